"""File events for one workspace. They are only hints: any of them may be lost."""

import contextlib
import os
import queue
import sys
import threading
from collections.abc import Callable
from pathlib import Path

# The documented lower level of watchfiles. Unlike watch(), it tells when the watches are in place.
from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

from synapsed_shared.git import git_line

# inotify needs a watch per folder, so ignored ones such as node_modules are best left out.
# Elsewhere one watch covers a whole tree.
_PER_FOLDER = sys.platform == "linux"
_QUIET_MILLISECONDS = 20
_GROUP_MILLISECONDS = 100
# The system drops events without notice when too many come at once.
_FLOOD = 1_000
# Changes to these may change what git lists, or its history.
_GIT_STATE = ("index", "HEAD", "info/exclude", "logs/HEAD")
_EVERYTHING = frozenset({""})


class Watcher:
    """Calls back on its own thread, with paths from the root; "" stands for everything."""

    def __init__(
        self,
        root: Path,
        on_events: Callable[[frozenset[str]], object],
        on_blind_spots: Callable[[frozenset[str]], object],
    ) -> None:
        # Why events cannot be had, when they cannot.
        self.problem = ""
        self._root = root
        self._prefix = os.path.join(root, "")
        self._on_events = on_events
        # Told of folders that may have changed while they had no watch.
        self._on_blind_spots = on_blind_spots
        self._offered: queue.SimpleQueue[set[str]] = queue.SimpleQueue()
        self._watched: set[str] = set()
        self._git_state: set[str] = set()
        self._notify: RustNotify | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        self._thread.start()

    def cover(self, folders: set[str]) -> None:
        """Watch these folders too, named as Listing names them."""
        self._offered.put(folders if _PER_FOLDER else {""})

    def stop(self) -> None:
        self._stopping.set()
        self._offered.put(set())
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            offered = set() if self._notify else self._offered.get()
            while not self._offered.empty():
                offered = offered | self._offered.get()
            if offered - self._watched:
                self._restart(self._watched | offered)
            self._relay(_GROUP_MILLISECONDS)
        self._close()

    def _restart(self, folders: set[str]) -> None:
        """The set of folders is fixed when a watch starts, so a new one takes over."""
        git_folder = git_line(self._root, "rev-parse", "--absolute-git-dir")
        self._git_state = {str(Path(git_folder, name)) for name in _GIT_STATE if git_folder}
        folders = {folder for folder in folders if os.path.isdir(self._prefix + folder)}
        paths = [os.path.normpath(self._prefix + folder) for folder in folders]
        paths += filter(os.path.isdir, set(map(os.path.dirname, self._git_state)))
        try:
            successor = RustNotify(paths, False, False, 0, not _PER_FOLDER, True)
        except FileNotFoundError:
            self._offered.put(folders)
            return
        except (OSError, WatchfilesRustInternalError) as error:
            self.problem = (
                f"File events are unavailable ({error}). On Linux, raise "
                "fs.inotify.max_user_watches and fs.inotify.max_user_instances."
            )
            self._close()
            self._on_blind_spots(frozenset())
            return
        self._relay(1)
        blind = folders - self._watched
        self._close()
        self._notify, self._watched, self.problem = successor, folders, ""
        self._on_blind_spots(frozenset(folder.rstrip("/") for folder in blind))

    def _relay(self, timeout: int) -> None:
        if self._notify is None:
            return
        try:
            events = self._notify.watch(_GROUP_MILLISECONDS, _QUIET_MILLISECONDS, timeout, None)
        except (WatchfilesRustInternalError, OSError):
            # One file name that is not UTF-8 ends a watch.
            self._offered.put(self._watched)
            self._close()
            return
        if isinstance(events, str):
            return
        changed = {path for _, path in events}
        paths = {
            path[len(self._prefix) :].replace(os.sep, "/")
            for path in changed
            if (path + os.sep).startswith(self._prefix)
        }
        # A folder that was removed or renamed has lost its watch, even if it is back by now.
        if lost := tuple({f"{path}/" if path else "" for path in paths} & self._watched):
            self._watched = {folder for folder in self._watched if not folder.startswith(lost)}
        paths = {path for path in paths if not path.startswith(".git/")}
        if len(paths) > _FLOOD or ".git" in paths or changed & self._git_state:
            paths |= _EVERYTHING
        if paths:
            self._on_events(frozenset(paths))

    def _close(self) -> None:
        if self._notify:
            with contextlib.suppress(WatchfilesRustInternalError):
                self._notify.close()
        self._notify, self._watched = None, set()
