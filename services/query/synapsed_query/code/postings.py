"""FTS5's BM25 scores, one word at a time. BM25 is a sum over words, so each can be kept."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code import ranking_rows
from synapsed_query.code.snapshot import Snapshot

# About 8 bytes each.
CAPACITY = 4_000_000
_COST_OF_A_WORD = 50
# BM25's term-frequency factor approaches k1 + 1.
_SATURATION = 2.2


class Postings(NamedTuple):
    slots: NDArray[np.int32]
    # From 0 to 1: how much each node is about the word, however rare that is.
    strength: NDArray[np.float32]
    # The index's last node id when this was read.
    through: int = 0
    edition: int = -1


_NONE = Postings(np.zeros(0, np.int32), np.zeros(0, np.float32))


class PostingsCache:
    """After a save, a word costs only the reading of its new nodes."""

    def __init__(self) -> None:
        self._words: dict[str, Postings] = {}
        self._size = 0

    async def get(
        self,
        snapshot: Snapshot,
        words: Sequence[str],
        ids: NDArray[np.int64],
        alive: NDArray[np.bool_],
        edition: int,
    ) -> list[Postings]:
        """``ids`` and ``alive`` are by slot, and ``edition`` changes whenever they do."""
        held = {word: self._words.get(word, _NONE) for word in words}
        if behind := [(w, old.through) for w, old in held.items() if old.edition != edition]:
            rows, last = int(np.count_nonzero(alive)), int(ids[-1]) if len(ids) else 0
            read = await ranking_rows.postings(snapshot, behind)
            for (word, _), (new_ids, scores) in zip(behind, read, strict=True):
                old = held[word]
                kept = alive[old.slots]
                slots = np.append(old.slots[kept], np.searchsorted(ids, new_ids)).astype(np.int32)
                # FTS5's own rarity factor is nil in a small index, so ranking applies its own.
                rarity = max(math.log((rows - len(slots) + 0.5) / (len(slots) + 0.5)), 1e-6)
                strength = np.append(old.strength[kept], scores / (rarity * _SATURATION))
                held[word] = Postings(slots, strength, last, edition)
        for word, postings in held.items():
            self._keep(word, postings)
        return [held[word] for word in words]

    def _keep(self, word: str, postings: Postings) -> None:
        """As the most recently used, making room by dropping the least."""
        self._drop(word)
        self._words[word] = postings
        self._size += len(postings.slots) + _COST_OF_A_WORD
        while self._size > CAPACITY:
            self._drop(next(iter(self._words)))

    def _drop(self, word: str) -> None:
        if dropped := self._words.pop(word, None):
            self._size -= len(dropped.slots) + _COST_OF_A_WORD
