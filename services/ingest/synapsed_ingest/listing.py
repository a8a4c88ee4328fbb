"""What is on disk: the files that git would list, in or outside a repository."""

import os
import stat
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import rignore

from synapsed_ingest.skipping import too_large
from synapsed_shared.git import repository_root, run_git
from synapsed_shared.index_format import folder_of, hash64
from synapsed_shared.parsing import language_of
from synapsed_shared.path_rules import PathRules
from synapsed_shared.roles import Role, role_of


class Entry(NamedTuple):
    """A listed file, or a folder that is skipped whole."""

    # Differs whenever the file, or the reason to skip it, does.
    stamp: int
    size: int = 0
    changed_ns: int = 0
    skipped: str | None = None


@dataclass
class Listing:
    entries: dict[str, Entry] = field(default_factory=dict)
    # Where a listed file could appear: "src/", or "" for the root. Empty folders count.
    folders: set[str] = field(default_factory=set)


class Area:
    """Some paths and all that lies below them."""

    def __init__(self, paths: Collection[str]) -> None:
        self._paths = frozenset(paths)
        self._above = {folder.rstrip("/") for path in paths for folder in folders_above(path)}

    def holds(self, path: str) -> bool:
        while path not in self._paths:
            if not path:
                return False
            path = path.rpartition("/")[0]
        return True

    def touches(self, path: str) -> bool:
        return path in self._above or self.holds(path)


def folders_above(path: str) -> Iterator[str]:
    while path:
        path = folder_of(path)
        yield path


EVERYTHING = Area([""])


def stamp_of(status: os.stat_result) -> int:
    # A hash of integers is the same in every run.
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def is_settled(status: os.stat_result) -> bool:
    """Whether another change is sure to give another stamp, however coarse the file times."""
    resolution = 0.05 if status.st_mtime_ns % 10**9 else 2.0
    return all(abs(time.time() - at) > resolution for at in (status.st_mtime, status.st_ctime))


def list_files(root: Path, rules: PathRules, area: Area = EVERYTHING) -> Listing:
    lister = _Lister(root, rules, area)
    if repository_root(root) is None or not lister.add_repository(""):
        for path in lister.walk(area):
            lister.add(path)
    return lister.listing


def look_again(root: Path, rules: PathRules, paths: Collection[str]) -> Listing:
    """The state of files that are already known to be listed."""
    lister = _Lister(root, rules, EVERYTHING)
    for path in paths:
        lister.add(path)
    return lister.listing


class _Lister:
    def __init__(self, root: Path, rules: PathRules, area: Area) -> None:
        self.listing = Listing(folders={""})
        self._root = root
        self._prefix = os.path.join(root, "")
        self._rules = rules
        self._area = area
        self._open_folders = {"": True}

    def add_repository(self, prefix: str) -> bool:
        list_others = ("ls-files", "-z", "--exclude-standard", "--others")
        files = run_git(self._root / prefix, *list_others, "--cached")
        if files is None:
            return False
        for path in self._paths(files, prefix):
            if path.endswith("/"):
                self._skip(path[:-1], "it is a repository of its own; index it separately")
            elif self.add(path) and (self._root / path / ".git").exists():
                self.add_repository(path + "/")
        # git names no empty folder but the outermost, yet a file may soon appear in any of them.
        untracked = self._paths(run_git(self._root / prefix, *list_others, "--directory"), prefix)
        folders = [path[:-1] for path in untracked if path.endswith("/")]
        for path in self.walk(Area(folders)) if folders else ():
            if os.path.isdir(self._prefix + path):
                self._is_open(path + "/")
        return True

    def walk(self, area: Area) -> Iterator[str]:
        def relative(path: Path) -> str:
            return str(path)[len(self._prefix) :].replace(os.sep, "/")

        def is_left_out(entry: Path) -> bool:
            path = relative(entry)
            if not path:
                return False
            if entry.name == ".git" or not area.touches(path):
                return True
            return not self._is_open(folder_of(path))

        walker = rignore.walk(
            self._root,
            ignore_hidden=False,
            read_ignore_files=False,
            read_parents_ignores=False,
            require_git=False,
            should_exclude_entry=is_left_out,
        )
        while True:
            try:
                entry = next(walker, None)
            except OSError:
                continue  # a folder that cannot be read, or that has just gone
            if entry is None:
                return
            if path := relative(entry):
                yield path

    def add(self, path: str) -> bool:
        """List a path. True if it is a folder to look into."""
        if not self._is_open(folder_of(path)):
            return False
        try:
            status = os.lstat(self._prefix + path)
        except OSError:
            return False
        if stat.S_ISDIR(status.st_mode):
            return self._is_open(path + "/")
        if reason := _unusable(path, status) or self._rules.for_file(path) or _size(path, status):
            self._skip(path, reason)
        elif self._area.holds(path):
            self.listing.entries[path] = Entry(stamp_of(status), status.st_size, status.st_ctime_ns)
        return False

    def _paths(self, output: bytes | None, prefix: str) -> Iterator[str]:
        paths = (prefix + name for name in os.fsdecode(output or b"").split("\0") if name)
        if self._area is EVERYTHING:
            return paths
        return (path for path in paths if self._area.touches(path.rstrip("/")))

    def _is_open(self, folder: str) -> bool:
        if folder not in self._open_folders:
            self._open_folders[folder] = self._is_open(folder_of(folder)) and self._open(folder)
        return self._open_folders[folder]

    def _open(self, folder: str) -> bool:
        path = folder[:-1]
        if path in self.listing.entries:
            return False
        try:
            status = os.lstat(self._prefix + path)
        except OSError:
            return False
        # git still lists the tracked files of a folder that a link has since replaced.
        if reason := _unusable(path, status) or self._rules.for_folder(path):
            self._skip(path, reason)
            return False
        self.listing.folders.add(folder)
        return True

    def _skip(self, path: str, reason: str) -> None:
        if self._area.holds(path):
            storable = os.fsencode(path).decode(errors="backslashreplace")
            self.listing.entries[storable] = Entry(hash64(reason.encode()), skipped=reason)


def _unusable(path: str, status: os.stat_result) -> str | None:
    if stat.S_ISLNK(status.st_mode):
        return "it is a symbolic link"
    if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
        return "it is not a regular file"
    if not path.isascii() and os.fsencode(path).decode(errors="replace") != path:
        return "its name is not valid UTF-8"
    return None


def _size(path: str, status: os.stat_result) -> str | None:
    if not too_large(status.st_size, is_code=False):
        return None
    return too_large(status.st_size, role_of(path, language_of(path)) <= Role.TEST)
