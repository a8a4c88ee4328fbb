"""Runs the query service and the ingest worker as two processes, and restarts one that dies."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable

import msgspec

from synapsed.presence import POLL_SECONDS, Claim
from synapsed.processes import IDLE_EXIT, seconds_to_stop, spawn
from synapsed_shared.errors import Unavailable
from synapsed_shared.settings import Settings
from synapsed_shared.workspaces import request_all

logger = logging.getLogger(__name__)

# A child that ran this long was healthy, so it is restarted at once.
_STEADY_SECONDS = 10.0
_LONGEST_PAUSE_SECONDS = 30.0


def supervise(
    settings: Settings, claim: Claim, query_options: list[str], on_ready: Callable[[], None]
) -> None:
    """Return after a signal, `synapsed stop` or an idle exit, with both children gone."""
    signalled: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signalled.append(number))
    request_all(settings.store)
    listening = threading.Event()

    def hear(report: bytes) -> None:
        port, token = msgspec.json.decode(report, type=tuple[int, str])
        # A restart keeps the address that clients know.
        query.settings = msgspec.structs.replace(settings, port=port)
        if not claim.revoked():
            claim.publish(port, token)
            if not listening.is_set():
                listening.set()
                on_ready()

    query = _Child(settings, ["query", *query_options], hear)
    services = [_Child(settings, ["ingest"]), query]
    # The demo stops last, since it removes a folder that the worker is watching.
    children = [*services, _Child(settings, ["demo"])] if settings.demo else services
    try:
        while not signalled and not claim.revoked():
            for child in children:
                code = child.tend()
                if child is query and code == IDLE_EXIT:
                    return
                if child is query and code == 1 and not listening.is_set():
                    raise StartFailed("The query service could not start.")
                if code is not None:
                    logger.warning("The %s process ended (%s). Restarting it.", child.role, code)
            time.sleep(POLL_SECONDS)
    finally:
        for child in services:
            child.ask_to_stop()
        for child in children:
            child.finish()


class StartFailed(Unavailable):
    """The query service has already printed why."""


class _Child:
    """Its stdin is its lifeline: it stops when that closes, however the supervisor ended."""

    def __init__(
        self,
        settings: Settings,
        arguments: list[str],
        on_report: Callable[[bytes], None] | None = None,
    ) -> None:
        self.settings = settings
        self.role = arguments[0]
        self._arguments = arguments
        self._on_report = on_report
        self._process: subprocess.Popen[bytes] | None = None
        self._started = self._pause = self._next_start = 0.0

    def tend(self) -> int | None:
        """Start the process if that is due. Returns its exit code when it has just ended."""
        now = time.monotonic()
        if self._process is None:
            if now >= self._next_start:
                self._start()
            return None
        if (code := self._process.poll()) is not None:
            self.finish()
            if now - self._started > _STEADY_SECONDS:
                self._pause = 0
            self._next_start = now + self._pause
            self._pause = min(_LONGEST_PAUSE_SECONDS, self._pause * 2 or POLL_SECONDS)
        return code

    def ask_to_stop(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()

    def finish(self) -> None:
        if self._process is None:
            return
        self.ask_to_stop()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds_to_stop(self.settings, self.role) + 2)
        self._process.kill()
        if sys.platform != "win32":
            # Its own children too, such as a parser that never returns.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._process = None

    def _start(self) -> None:
        self._started = time.monotonic()
        stdout = subprocess.PIPE if self._on_report else subprocess.DEVNULL
        self._process = spawn(self.settings, self._arguments, subprocess.PIPE, stdout)
        threading.Thread(target=self._listen, args=(self._process,), daemon=True).start()

    def _listen(self, process: subprocess.Popen[bytes]) -> None:
        if process.stdout and self._on_report:
            with process.stdout:
                if report := process.stdout.readline():
                    self._on_report(report)
