"""The files that wait to be parsed, in the order that users want them."""

import itertools
from collections.abc import Iterable

from synapsed_shared.parsing import LANGUAGES, language_of
from synapsed_shared.roles import role_of

# Large enough that the queue costs little, small enough that a save never waits long.
_BATCH_BYTES = 256 * 1024
# The files of a branch switch are all waited for, so the parsers should finish together.
_SAVED_BATCH_BYTES = 96 * 1024
_BYTES_PER_FILE = 1024
# Up to here a draft would gain a second at most, and cost a quarter more work.
_UNDRAFTED_BYTES = 3 * 2**20
_NAMED_PATHS = 5


class Backlog:
    """Files just saved come first; then source, tests and prose.

    Words take a fifth as long to read as symbols and calls do. So where much code is new, it is
    taken twice: as a draft, for its words, and in full once no file is without them.
    """

    def __init__(self) -> None:
        self._saved: dict[str, int] = {}
        self._found: dict[str, int] = {}
        # Those of the found that search knows nothing of yet.
        self._unseen: dict[str, int] = {}
        self._bytes_until_drafts = 0
        # New code whose words are not stored yet, and code of which only the words are.
        self._wordless: set[str] = set()
        self._drafted: set[str] = set()
        # A file is in one job at a time, so that an old result never overwrites a newer one.
        # False marks one that has since gone.
        self._taken: dict[str, bool] = {}
        self._taken_saves: set[str] = set()

    def __len__(self) -> int:
        others = self._taken.keys() | self._saved.keys()
        return len(self._found) + sum(path not in self._found for path in others)

    def __contains__(self, path: str) -> bool:
        return path in self._saved or path in self._found or path in self._taken

    @property
    def has_saves(self) -> bool:
        return bool(self._saved or self._taken_saves)

    @property
    def is_drafted(self) -> bool:
        """Whether drafts have made all new code searchable, ahead of its symbols."""
        return bool(self._drafted) and not self._wordless

    def paths(self) -> list[str]:
        return [*self._saved, *self._found, *self._taken]

    def first_paths(self) -> list[str]:
        waiting = itertools.chain(self._saved, self._taken, self._found)
        return list(dict.fromkeys(itertools.islice(waiting, _NAMED_PATHS)))

    def add(self, sizes: dict[str, int], *, just_saved: bool, unseen: set[str]) -> None:
        """``unseen`` are those that may be drafted."""
        if not self._unseen:
            self._bytes_until_drafts = _UNDRAFTED_BYTES
        added = sizes.keys() if just_saved else sizes.keys() - self._found.keys()
        for path in sorted(added, key=lambda path: (role_of(path, language_of(path)), path)):
            if just_saved:
                self._stop_waiting(path)
                self._saved[path] = sizes[path]
            elif path not in self._saved:
                self._found[path] = sizes[path]
                if path in unseen and path not in self._taken:
                    self._unseen[path] = sizes[path]
                    if language_of(path) in LANGUAGES:
                        self._wordless.add(path)

    def discard(self, path: str) -> None:
        self._stop_waiting(path)
        self._wordless.discard(path)
        self._drafted.discard(path)
        if path in self._taken:
            self._taken[path] = False

    def take(self, *, saved_only: bool) -> dict[str, bool]:
        """The next batch, with whether each file is for a draft. Empty when nothing can start."""
        batch = self._take(self._saved, _SAVED_BATCH_BYTES)
        self._taken_saves.update(batch)
        if not batch and not saved_only:
            drafts = self._take(self._unseen) if self._bytes_until_drafts <= 0 else None
            return drafts or self._take(self._found)
        return batch

    def is_wanted(self, path: str) -> bool:
        """Whether the result for a taken file is still wanted."""
        return self._taken[path]

    def finish(self, paths: Iterable[str]) -> None:
        for path in paths:
            del self._taken[path]
            self._taken_saves.discard(path)
            self._wordless.discard(path)
            if path not in self._found:
                self._drafted.discard(path)

    def _take(self, waiting: dict[str, int], limit: int = _BATCH_BYTES) -> dict[str, bool]:
        batch, size = {}, 0
        for path, file_size in waiting.items():
            if size >= limit:
                break
            if path not in self._taken:
                batch[path] = waiting is self._unseen and language_of(path) in LANGUAGES
                size += file_size + _BYTES_PER_FILE
        self._bytes_until_drafts -= size
        for path, is_draft in batch.items():
            self._taken[path] = True
            if is_draft:
                del self._unseen[path]
                self._drafted.add(path)
            else:
                self._stop_waiting(path)
        return batch

    def _stop_waiting(self, path: str) -> None:
        for waiting in (self._saved, self._found, self._unseen):
            waiting.pop(path, None)
