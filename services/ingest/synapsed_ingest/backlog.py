"""The files that wait to be parsed, in the order that users want them."""

import itertools
from collections.abc import Iterable

from synapsed_shared.parsing import language_of
from synapsed_shared.roles import role_of

# Large enough that the queue costs little, small enough that a save never waits long.
_BATCH_BYTES = 256 * 1024
_BYTES_PER_FILE = 1024
_NAMED_PATHS = 5


class Backlog:
    """Files just saved come first; then source, tests and prose."""

    def __init__(self) -> None:
        self._saved: dict[str, int] = {}
        self._found: dict[str, int] = {}
        # A file is in one job at a time, so that an old result never overwrites a newer one.
        # False marks one that has since gone.
        self._taken: dict[str, bool] = {}
        self._taken_saves: set[str] = set()

    def __len__(self) -> int:
        return len(self._saved) + len(self._found) + len(self._taken)

    def __contains__(self, path: str) -> bool:
        return path in self._saved or path in self._found or path in self._taken

    @property
    def has_saves(self) -> bool:
        return bool(self._saved or self._taken_saves)

    def paths(self) -> list[str]:
        return [*self._saved, *self._found, *self._taken]

    def first_paths(self) -> list[str]:
        waiting = itertools.chain(self._saved, self._taken, self._found)
        return list(dict.fromkeys(itertools.islice(waiting, _NAMED_PATHS)))

    def add(self, sizes: dict[str, int], *, just_saved: bool) -> None:
        for path in sorted(sizes, key=lambda path: (role_of(path, language_of(path)), path)):
            if just_saved:
                self._found.pop(path, None)
                self._saved[path] = sizes[path]
            elif path not in self._saved:
                self._found[path] = sizes[path]

    def discard(self, path: str) -> None:
        self._saved.pop(path, None)
        self._found.pop(path, None)
        if path in self._taken:
            self._taken[path] = False

    def take(self, *, saved_only: bool) -> list[str]:
        """The next batch; empty when nothing can start."""
        for waiting in (self._saved,) if saved_only else (self._saved, self._found):
            batch, size = [], 0
            for path, file_size in waiting.items():
                if size >= _BATCH_BYTES:
                    break
                if path not in self._taken:
                    batch.append(path)
                    size += file_size + _BYTES_PER_FILE
            for path in batch:
                del waiting[path]
                self._taken[path] = True
            if waiting is self._saved:
                self._taken_saves.update(batch)
            if batch:
                return batch
        return []

    def is_wanted(self, path: str) -> bool:
        """Whether the result for a taken file is still wanted."""
        return self._taken[path]

    def finish(self, paths: Iterable[str]) -> None:
        for path in paths:
            del self._taken[path]
            self._taken_saves.discard(path)
