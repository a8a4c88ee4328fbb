"""The postings of the words that searches use, read from FTS5 once and kept current in RAM."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code import word_rows
from synapsed_query.code.occurrences import (
    COLUMNS,
    NOWHERE,
    Averages,
    Layout,
    Occurrences,
    Postings,
)
from synapsed_query.code.scan import Slots
from synapsed_query.code.snapshot import Snapshot

# Positions are half of what is held. With more words in all than this, FTS5 matches the phrases.
# Django has 4.5 million.
_MOST_POSITIONS = 12_000_000
# In bytes. The second is enough for a large index's common words.
_LEAST_CAPACITY, _CAPACITY_PER_NODE = 100_000_000, 400
_COST_OF_A_WORD = 700
# Past any of these, starting afresh is less work. The first is in characters, read at one time.
_LARGEST_CHANGE = 1_000_000
_MOST_CHANGES = 300
_MOST_CHANGED_WORDS = 1_000_000


@dataclass(slots=True)
class Word:
    # May include removed nodes.
    postings: Postings
    # How many slots there were when it was last brought up to date.
    through: int
    # The nodes that have it now.
    count: int = 0
    edition: int = -1

    @property
    def size(self) -> int:
        slots, _, files, _, positions = self.postings
        return 2 * (slots.nbytes + files.nbytes) + positions.nbytes + _COST_OF_A_WORD


class _Change(NamedTuple):
    """The nodes from ``start`` to before ``end`` were written together."""

    start: int
    end: int
    occurrences: Occurrences


class Lexicon:
    """A save costs the reading of that file's words, and no word is looked up in FTS5 again."""

    def __init__(self, layout: Layout, averages: Averages) -> None:
        self.averages = averages
        self._layout = layout
        self._keeps_positions = layout.field_starts[-1] <= _MOST_POSITIONS
        self._capacity = max(_LEAST_CAPACITY, _CAPACITY_PER_NODE * len(layout.ids))
        self._edition = 0
        self._first_slots = len(layout.ids)
        self._changes: list[_Change] = []
        # The least recently used first.
        self._words: dict[str, Word] = {}
        self._size = 0
        self._vocabulary: NDArray[np.int64] | None = None

    @property
    def has_room(self) -> bool:
        """For words that no search has asked for yet."""
        return self._size < 0.8 * self._capacity

    def know_vocabulary(self, hashes: Sequence[int]) -> None:
        """``hashes`` are of every word, read since this was made. Any other then costs no query."""
        self._vocabulary = np.sort(np.array([*hashes, np.iinfo(np.int64).max], np.int64))

    async def follow(self, snapshot: Snapshot, layout: Layout) -> bool:
        """Take in what has changed. If it cannot, a new one must take its place."""
        start, end = len(self._layout.ids), len(layout.ids)
        self._layout = layout
        self._edition += 1
        self._changes = [
            each for each in self._changes if layout.alive[each.start : each.end].any()
        ]
        if end > start:
            # A character costs about as much to take in as a byte held would to read again.
            most = min(_LARGEST_CHANGE, self._size)
            texts = await word_rows.recent(snapshot, int(layout.ids[start]), most)
            if len(texts) != (end - start) * COLUMNS:
                return False
            fields = np.arange(start * COLUMNS, end * COLUMNS)
            found = Occurrences.in_fields(layout, self.averages, fields, texts)
            self._changes.append(_Change(start, end, found))
        size = sum(len(change.occurrences) for change in self._changes)
        return len(self._changes) <= _MOST_CHANGES and size <= _MOST_CHANGED_WORDS

    async def look_up(self, snapshot: Snapshot, words: Sequence[str]) -> list[Word]:
        """Each is good until the index next changes."""
        if unknown := [word for word in dict.fromkeys(words) if word not in self._words]:
            await self._read(snapshot, unknown)
        found = [self._current(word) for word in words]
        while self._size > self._capacity:
            self._size -= self._words.pop(next(iter(self._words))).size
        return found

    async def in_a_row(self, snapshot: Snapshot, words: Sequence[str], limit: int) -> Slots:
        """The first nodes that have these words one after another."""
        # Until it is warm, reading the filler would take longer than FTS5 takes for the phrase.
        if not self._keeps_positions or self._vocabulary is None:
            # Matching takes FTS5 long, and most queries have no node with all their words.
            held = [self._current(word).postings.slots for word in words if word in self._words]
            if held and not len(reduce(_in_both, sorted(held, key=len))):
                return np.zeros(0, np.intp)
            return self._layout.ids.searchsorted(await word_rows.quoting(snapshot, words, limit))
        starts = None
        # The rarest first, which leaves the others least to do.
        for offset in sorted(range(len(words)), key=lambda each: self._cost(words[each])):
            [word] = await self.look_up(snapshot, [words[offset]])
            positions, shift = word.postings.positions, np.uint32(offset)
            if starts is None:
                starts = positions[positions.searchsorted(shift) :] - shift
            else:
                starts = _in_both(starts + shift, positions) - shift
            if not len(starts):
                break
        fields = self._layout.field_starts.searchsorted(() if starts is None else starts, "right")
        slots = np.unique((fields - 1) // COLUMNS)
        found: Slots = slots[self._layout.alive[slots]][:limit]
        return found

    def _cost(self, word: str) -> int:
        return len(held.postings.positions) if (held := self._words.get(word)) else sys.maxsize

    async def _read(self, snapshot: Snapshot, words: list[str]) -> None:
        stored, layout = words, self._layout
        if (vocabulary := self._vocabulary) is not None:
            hashes = list(map(hash, words))
            nearest = vocabulary[vocabulary.searchsorted(hashes)].tolist()
            stored = [w for w, own, near in zip(words, hashes, nearest, strict=True) if own == near]
        read = {}
        if stored:
            counts, ids, columns, offsets = await word_rows.occurrences(snapshot, stored)
            numbers = {word: number for number, word in enumerate(stored)}
            fields = np.searchsorted(layout.ids, ids) * COLUMNS + columns
            owners = np.repeat(np.arange(len(stored)), counts)
            found = Occurrences(layout, self.averages, numbers, owners, fields, offsets)
            read = {w: Word(self._joined([found.of(w)]), len(layout.ids)) for w in stored}
        for word in words:
            held = self._words[word] = read.get(word) or Word(NOWHERE, self._first_slots)
            self._size += held.size

    def _current(self, text: str) -> Word:
        word = self._words[text] = self._words.pop(text)
        if word.edition == self._edition:
            return word
        postings, added = word.postings, []
        for start, _, occurrences in reversed(self._changes):
            if start < word.through:
                break
            if text in occurrences.numbers:
                added.append(occurrences.of(text))
        if added:
            postings = self._joined([postings, *reversed(added)])
        if len(postings.slots):
            word.count = int(np.count_nonzero(self._layout.alive.take(postings.slots)))
        # Removed nodes do no harm, and clearing them out after every save would cost more.
        if word.count < 0.9 * len(postings.slots):
            postings = _alive(postings, self._layout)
        self._size -= word.size
        word.postings, word.through, word.edition = postings, len(self._layout.ids), self._edition
        self._size += word.size
        return word

    def _joined(self, parts: Sequence[Postings]) -> Postings:
        joined = Postings(*map(np.concatenate, zip(*parts, strict=True)))
        return joined if self._keeps_positions else joined._replace(positions=NOWHERE.positions)


def _in_both(few: NDArray[Any], many: NDArray[Any]) -> NDArray[Any]:
    """Both are in rising order."""
    if not len(many):
        return many
    found: NDArray[Any] = few[many.take(many.searchsorted(few), mode="clip") == few]
    return found


def _alive(postings: Postings, layout: Layout) -> Postings:
    slots, strength, files, file_strength, positions = postings
    nodes = layout.alive[slots]
    # A file's nodes go together, and each node's positions lie together.
    in_files = nodes[np.flatnonzero(np.diff(layout.file[slots], prepend=-1))]
    firsts = positions.searchsorted(layout.field_starts[slots * COLUMNS])
    places = np.repeat(nodes, np.diff(firsts, append=len(positions)))
    return Postings(
        slots[nodes], strength[nodes], files[in_files], file_strength[in_files], positions[places]
    )
