"""How a store's shared service and its replicas are found, claimed and stopped.

The service holds ``service.lock`` for as long as it lives and describes itself in
``service.json``. Removing that file asks it to stop, which works on every system and can never
hit another process. Each further query service does the same with ``replicas/N.lock`` and
``replicas/N.json``. Whoever starts or stops any of them holds ``start.lock`` meanwhile.
"""

import contextlib
import hashlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from synapsed_query.server.wire import base_url
from synapsed_shared import __version__
from synapsed_shared.errors import Conflict, Unavailable
from synapsed_shared.redaction import without_passwords
from synapsed_shared.settings import SECRETS, Settings, variable
from synapsed_shared.store import Store, refuse_full_disk, write_atomically

if TYPE_CHECKING:
    from filelock import BaseFileLock

POLL_SECONDS = 0.25
_STOP_SECONDS = 40.0
_PUBLISH_RETRIES = 20
_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_DATABASE_URL = variable("database_url")


class Presence(msgspec.Struct, frozen=True):
    """Other versions read this too, so fields may be added but never changed."""

    version: str
    on_demand: bool
    host: str
    # 0 until the service listens.
    port: int
    # How the owner's own clients get in.
    token: str
    # The SYNAPSE_* variables that it runs with, but for the secret ones.
    settings: dict[str, str]
    # Enough of those to tell that a client's are others.
    fingerprints: dict[str, str] = {}

    @property
    def url(self) -> str:
        return base_url(self.host, self.port)

    def has_memory_of(self, settings: Settings) -> bool:
        return self.fingerprints.get(_DATABASE_URL) == fingerprints(settings).get(_DATABASE_URL)


class Claim:
    """The right to be the store's shared service, or one of its replicas."""

    def __init__(self, settings: Settings, on_demand: bool, file: Path) -> None:
        self._settings = settings
        self._on_demand = on_demand
        self._file = file

    def publish(self, port: int, token: str) -> None:
        settings = self._settings
        host = _LOOPBACK_FOR_WILDCARD.get(settings.host, settings.host)
        hidden = set(map(variable, SECRETS))
        shown = {name: v for name, v in settings.as_environment().items() if name not in hidden}
        presence = Presence(
            __version__, self._on_demand, host, port, token, shown, fingerprints(settings)
        )
        content = msgspec.json.encode(presence)
        # Windows cannot replace a file at the moment that a waiting client reads it.
        for _ in range(_PUBLISH_RETRIES):
            with contextlib.suppress(PermissionError):
                return write_atomically(self._file, content)
            time.sleep(0.01)
        return write_atomically(self._file, content)

    def revoked(self) -> bool:
        return not self._file.exists()

    def wait_until_revoked(self) -> None:
        while not self.revoked():
            time.sleep(POLL_SECONDS)


@contextlib.contextmanager
def claim(settings: Settings, on_demand: bool = False, or_replica: bool = False) -> Iterator[Claim]:
    """Become the shared service. One started by hand takes over from one started on demand."""
    store = settings.store
    store.create()
    with contextlib.ExitStack() as stack:
        # The client that starts a service on demand already holds the lock.
        with contextlib.nullcontext() if on_demand else start_lock(store):
            if not on_demand and (running := read_presence(store)) and running.on_demand:
                stop_service(store)
            file = _service_file(store)
            if or_replica and _is_held(file):
                file = _free_replica_file(store)
            others = running_services(store)
            try:
                stack.enter_context(_lock(file).acquire(timeout=1))
            except TimeoutError:
                running = read_presence(store)
                raise Conflict(
                    f"Synapsed is already serving {store.database}"
                    f"{f' at {running.url}' if running and running.port else ''}. Add a folder "
                    "to it with `synapsed index PATH`, or end it with `synapsed stop`."
                ) from None
            for other in others:
                if not other.has_memory_of(settings):
                    raise other_memory()
            held = Claim(settings, on_demand, file)
            try:
                held.publish(0, "")
            except OSError:
                refuse_full_disk(store.folder)
                raise
            stack.callback(_withdraw, file)
        yield held


def other_memory() -> Conflict:
    return Conflict(
        f"The running service has another {_DATABASE_URL}, so memories would go to two places. "
        "Give both the same one, or run `synapsed stop` first."
    )


def fingerprints(settings: Settings) -> dict[str, str]:
    """Too short to recover a key from. A URL's leaves out its password, which may be rotated."""
    return {
        variable(name): hashlib.sha256(ascii(without_passwords(value)).encode()).hexdigest()[:8]
        for name in SECRETS
        if name != "token" and (value := getattr(settings, name))
    }


def read_presence(store: Store) -> Presence | None:
    """What the service last said of itself. After a crash that is out of date."""
    return _read(_service_file(store))


def announced_services(store: Store) -> Iterator[Presence]:
    """What the service and then each replica last said, without the cost of seeing who lives."""
    return filter(None, map(_read, _files(store)))


def running_services(store: Store) -> list[Presence]:
    return [presence for file in _files(store) if _is_held(file) and (presence := _read(file))]


def is_running(store: Store) -> bool:
    return _is_held(_service_file(store))


def stop_service(store: Store) -> bool:
    """Stop the service and wait for it; False if none ran. The caller holds the start lock."""
    return bool(_stop([_service_file(store)]))


def stop_all(store: Store) -> int:
    """Likewise for the service and its replicas. Gives the number that ran."""
    return _stop(list(_files(store)))


def start_lock(store: Store) -> "BaseFileLock":
    return _lock(store.folder / "start")


def _stop(files: list[Path]) -> int:
    running = sum(map(_is_held, files))
    deadline = time.monotonic() + _STOP_SECONDS
    while True:
        # Each time, since one that was just starting may have published itself again.
        for file in files:
            _withdraw(file)
        if not any(map(_is_held, files)):
            return running
        if time.monotonic() > deadline:
            raise Unavailable("The service has not stopped. End its `synapsed` process by hand.")
        time.sleep(0.02)


def _files(store: Store) -> Iterator[Path]:
    yield _service_file(store)
    # By both of a replica's files, since either may outlast the other.
    yield from sorted({file.with_suffix(".json") for file in store.folder.glob("replicas/[0-9]*")})


def _service_file(store: Store) -> Path:
    return store.folder / "service.json"


def _free_replica_file(store: Store) -> Path:
    folder = store.folder / "replicas"
    folder.mkdir(mode=0o700, exist_ok=True)
    files = (folder / f"{number}.json" for number in itertools.count(1))
    return next(itertools.filterfalse(_is_held, files))


def _read(file: Path) -> Presence | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Presence)
    except (OSError, msgspec.DecodeError):
        return None


def _is_held(file: Path) -> bool:
    try:
        with _lock(file).acquire(timeout=0):
            return False
    except TimeoutError:
        return True


def _withdraw(file: Path) -> None:
    # Windows refuses while a client is reading it.
    with contextlib.suppress(PermissionError):
        file.unlink(missing_ok=True)


def _lock(file: Path) -> "BaseFileLock":
    # Not at the top: it imports asyncio, which a client of a running service does not need.
    from filelock import FileLock

    return FileLock(file.with_suffix(".lock"), mode=0o600)
