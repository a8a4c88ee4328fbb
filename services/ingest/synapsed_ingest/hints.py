"""When to look at the disk again, and where: file events, and a timer behind them."""

import asyncio
import time
from pathlib import Path

from synapsed_ingest.reconcile import Difference
from synapsed_ingest.watcher import Watcher

_BLIND_RESCAN_SECONDS = 3.0
# A larger tree is rescanned less often, so that the timer costs it no more than a smaller one.
_FILES_PER_INTERVAL = 10_000
_PATIENCE_SECONDS = 2.0
_MAX_IGNORED = 10_000
_IGNORED_PAUSE_SECONDS = 2.0
_NO_EVENTS = "A change came with no file event, as on some network and container mounts."


class Hints:
    def __init__(self, root: Path, rescan_seconds: float, wake: asyncio.Event, watch: bool) -> None:
        self._rescan_seconds = rescan_seconds
        self._wake = wake
        self._saved: set[str] = set()
        self._unchecked: set[str] = set()
        self._unchecked_since = 0.0
        # Spares a new listing each time a log or a build product is written. Their events are put
        # off rather than dropped: a file that was briefly gone looks like an ignored one.
        self._ignored: set[str] = set()
        self._put_off: set[str] = set()
        self._put_off_until = 0.0
        self._rescanned = time.monotonic()
        self._missed_events = False
        loop = asyncio.get_running_loop()
        self._watcher = (
            Watcher(
                root,
                lambda paths: loop.call_soon_threadsafe(self._on_events, paths),
                lambda paths: loop.call_soon_threadsafe(self.check, paths),
            )
            if watch
            else None
        )

    def close(self) -> None:
        if self._watcher:
            self._watcher.stop()

    @property
    def problem(self) -> str:
        """Why changes are found only by the timer, when they are."""
        return (self._watcher and self._watcher.problem) or _NO_EVENTS * self._missed_events

    @property
    def mode(self) -> str:
        return "off" if not self._watcher else "timer" if self.problem else "events"

    def check(self, paths: frozenset[str] = frozenset({""})) -> None:
        if not self._unchecked:
            self._unchecked_since = time.monotonic()
        self._unchecked |= paths
        self._wake.set()

    @property
    def has_unchecked(self) -> bool:
        return bool(self._unchecked)

    def can_wait(self) -> bool:
        """Whether a look at more than the saved files may be left until those are indexed."""
        return self.has_unchecked and time.monotonic() < self._unchecked_since + _PATIENCE_SECONDS

    def take_saved(self) -> set[str]:
        saved, self._saved = self._saved, set()
        return saved

    def take_unchecked(self) -> set[str]:
        unchecked, self._unchecked = self._unchecked, set()
        if self._put_off and time.monotonic() > self._put_off_until:
            unchecked, self._put_off = unchecked | self._put_off, set()
            self._put_off_until = time.monotonic() + _IGNORED_PAUSE_SECONDS
        return unchecked

    def is_due(self, files: int) -> bool:
        """Whether there is something to look at that wakes nobody."""
        return bool(self._put_off) or self.timer_is_due(files)

    def timer_is_due(self, files: int) -> bool:
        interval = min(self._rescan_seconds, _BLIND_RESCAN_SECONDS if self.problem else 1e9)
        interval *= max(1, files / _FILES_PER_INTERVAL)
        return bool(self._watcher) and time.monotonic() - self._rescanned > interval

    def note(self, paths: set[str], difference: Difference) -> None:
        if "" in paths:
            self._rescanned = time.monotonic()
        rules_changed = "" in paths or any(path.endswith(".gitignore") for path in paths)
        if rules_changed or len(self._ignored) > _MAX_IGNORED:
            self._ignored.clear()
        self._ignored -= paths
        self._ignored |= {path for path in difference.ignored if not path.endswith(".gitignore")}
        if self._watcher:
            self._watcher.cover(difference.folders)

    def note_missed_event(self) -> None:
        self._missed_events = True

    def _on_events(self, paths: frozenset[str]) -> None:
        self._missed_events = False
        self._put_off |= paths & self._ignored
        if "" in paths:
            self.check()
        if fresh := paths - self._ignored - {""}:
            self._saved |= fresh
            self._wake.set()
