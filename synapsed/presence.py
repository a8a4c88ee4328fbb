"""How a store's one shared service is found, claimed and stopped.

The service holds ``service.lock`` for as long as it lives and describes itself in
``service.json``. Removing that file asks it to stop, which works on every system and can never
hit another process. Whoever starts or stops the service holds ``start.lock`` meanwhile.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from synapsed_query.server.wire import base_url
from synapsed_shared import __version__
from synapsed_shared.errors import Conflict, Unavailable
from synapsed_shared.settings import Settings
from synapsed_shared.store import Store, write_atomically

if TYPE_CHECKING:
    from filelock import BaseFileLock

_STOP_SECONDS = 30.0
_PUBLISH_RETRIES = 20
_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Presence(msgspec.Struct, frozen=True):
    """Other versions read this too, so fields may be added but never changed."""

    version: str
    on_demand: bool
    host: str
    # 0 until the service listens.
    port: int
    token: str
    # The SYNAPSE_* variables that it runs with.
    settings: dict[str, str]

    @property
    def url(self) -> str:
        return base_url(self.host, self.port)


class Claim:
    """The right to be the store's shared service."""

    def __init__(self, settings: Settings, on_demand: bool) -> None:
        self._settings = settings
        self._on_demand = on_demand
        self._file = _presence_file(settings.store)

    def publish(self, port: int, token: str) -> None:
        settings = self._settings
        host = _LOOPBACK_FOR_WILDCARD.get(settings.host, settings.host)
        presence = Presence(
            __version__, self._on_demand, host, port, token, settings.as_environment()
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


@contextlib.contextmanager
def claim(settings: Settings, on_demand: bool = False) -> Iterator[Claim]:
    """Become the shared service. One started by hand takes over from one started on demand."""
    store = settings.store
    store.create()
    with contextlib.ExitStack() as stack:
        # The client that starts a service on demand already holds the lock.
        with contextlib.nullcontext() if on_demand else start_lock(store):
            if not on_demand and (running := read_presence(store)) and running.on_demand:
                stop_service(store)
            try:
                stack.enter_context(_lock(store, "service.lock").acquire(timeout=1))
            except TimeoutError:
                running = read_presence(store)
                raise Conflict(
                    f"Synapsed is already serving {store.database}"
                    f"{f' at {running.url}' if running and running.port else ''}. Add a folder "
                    "to it with `synapsed index PATH`, or end it with `synapsed stop`."
                ) from None
            held = Claim(settings, on_demand)
            held.publish(0, "")
            stack.callback(_withdraw, store)
        yield held


def read_presence(store: Store) -> Presence | None:
    """What the service last said of itself. After a crash that is out of date."""
    try:
        return msgspec.json.decode(_presence_file(store).read_bytes(), type=Presence)
    except (OSError, msgspec.DecodeError):
        return None


def is_running(store: Store) -> bool:
    try:
        with _lock(store, "service.lock").acquire(timeout=0):
            return False
    except TimeoutError:
        return True


def stop_service(store: Store) -> bool:
    """Stop the service and wait for it; False if none ran. The caller holds the start lock."""
    was_running = is_running(store)
    deadline = time.monotonic() + _STOP_SECONDS
    _withdraw(store)
    while is_running(store):
        if time.monotonic() > deadline:
            raise Unavailable("The service has not stopped. End its `synapsed` process by hand.")
        time.sleep(0.02)
        # A service that was just starting may have published itself again.
        _withdraw(store)
    return was_running


def start_lock(store: Store) -> "BaseFileLock":
    return _lock(store, "start.lock")


def _withdraw(store: Store) -> None:
    # Windows refuses while a client is reading it.
    with contextlib.suppress(PermissionError):
        _presence_file(store).unlink(missing_ok=True)


def _lock(store: Store, name: str) -> "BaseFileLock":
    # Not at the top: it imports asyncio, which a client of a running service does not need.
    from filelock import FileLock

    return FileLock(store.folder / name, mode=0o600)


def _presence_file(store: Store) -> Path:
    return store.folder / "service.json"
