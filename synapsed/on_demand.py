"""Reaching the shared service, and starting it when there is none."""

import contextlib
import os
import re
import threading
import time
from pathlib import Path

import msgspec

from synapsed.client import Connection, Unreachable
from synapsed.commands.output import notice
from synapsed.presence import (
    Presence,
    announced_services,
    fingerprints,
    is_running,
    other_memory,
    read_presence,
    start_lock,
    stop_service,
)
from synapsed_shared import __version__
from synapsed_shared.errors import SynapseError, Unavailable
from synapsed_shared.settings import SECRETS, Settings, variable
from synapsed_shared.store import Store, refuse_full_disk

_START_SECONDS = 60.0
_MAX_LOG_BYTES = 5 * 2**20


def connect(settings: Settings) -> Connection:
    connection = attach(settings.store)
    if connection is None or _is_outdated(connection.service):
        connection = _start(settings)
    try:
        if connection.service.has_memory_of(settings):
            settings.refuse_second_memory()
        elif settings.database_url:
            raise other_memory()
    except SynapseError:
        connection.close()
        raise
    for difference in _differences(settings, connection.service):
        notice(f"Note: {difference} Run `synapsed stop` to start it afresh.")
    return connection


def attach(store: Store) -> Connection | None:
    """Connect only if the service, or else one of its replicas, is running."""
    for service in announced_services(store):
        if service.port:
            with contextlib.suppress(Unreachable):
                return Connection(service)
    return None


def log_file(store: Store) -> Path:
    return store.folder / "service.log"


def _start(settings: Settings) -> Connection:
    # Before an outdated service that does have the URL is stopped.
    settings.refuse_second_memory()
    store = settings.store
    store.create()
    with start_lock(store):
        if (service := read_presence(store)) and _is_outdated(service):
            stop_service(store)
        launch: _Launch | None = None
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            if (launch is None or launch.ended.is_set()) and not is_running(store):
                if launch:
                    # Then the log had no room for its last words.
                    refuse_full_disk(store.folder)
                    raise Unavailable(f"The service could not start. {launch.last_words()}")
                # Clears the record of one that crashed, whose port may be anyone's by now.
                stop_service(store)
                launch = _Launch(settings)
            if connection := attach(store):
                return connection
            time.sleep(0.02)
    raise Unavailable(
        f"The service has not answered for {_START_SECONDS:.0f} s. See {log_file(store)}, "
        "or run `synapsed stop` and try again."
    )


class _Launch:
    """A supervisor of our starting, which outlives us and shares none of our streams."""

    def __init__(self, settings: Settings) -> None:
        from subprocess import DEVNULL

        from synapsed.processes import spawn

        self._log = log_file(settings.store)
        descriptor = os.open(self._log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        with os.fdopen(descriptor, "ab") as log:
            if self._log.stat().st_size > _MAX_LOG_BYTES:
                log.truncate(0)
            self._offset = self._log.stat().st_size
            process = spawn(settings, ["supervisor"], stdin=DEVNULL, stdout=log, stderr=log)
        self.ended = threading.Event()

        def reap() -> None:
            process.wait()
            self.ended.set()

        threading.Thread(target=reap, daemon=True).start()

    def last_words(self) -> str:
        lines = self._log.read_bytes()[self._offset :].decode(errors="replace").splitlines()
        errors = [
            line.removeprefix("Error: ")
            for line in map(_message, lines)
            if line.startswith("Error: ")
        ]
        return errors[-1] if errors else f"See {self._log}."


def _message(line: str) -> str:
    """What a line of the log says, in either format."""
    try:
        return str(msgspec.json.decode(line, type=dict).get("message"))
    except msgspec.DecodeError:
        return line


def _is_outdated(service: Presence) -> bool:
    return service.on_demand and _release(service.version) < _release(__version__)


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _differences(settings: Settings, service: Presence) -> list[str]:
    """What the user asked for that the running service does not do."""
    found = []
    if _release(service.version) < _release(__version__):
        found.append(f"The running service is version {service.version}, not {__version__}.")
    others = [name for name, _ in fingerprints(settings).items() - service.fingerprints.items()]
    others += [variable("token")] * (settings.token not in ("", service.token))
    found += [f"The running service has another {name}." for name in sorted(others)]
    defaults = Settings().as_environment()
    ignored = set(map(variable, ("db_path", "web_open", *SECRETS)))
    for name, wanted in settings.as_environment().items():
        actual = service.settings.get(name, "")
        if name in ignored or wanted in (defaults[name], actual):
            continue
        if name != variable("port") or settings.port not in (0, service.port):
            found.append(f"The running service has {name}={actual}, not {wanted}.")
    return found
