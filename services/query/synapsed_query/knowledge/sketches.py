"""The sign bits of one namespace's vectors, in RAM.

Comparing bits picks a shortlist several times faster than comparing vectors, in an eighth of the
memory. The shortlist is then read from the database, so nothing deleted is ever returned.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from synapsed_shared.vectors import Vectors

# How many vectors are compared exactly. A graph with no more than this is searched exactly.
_SHORTLIST = 160


class Sketches:
    def __init__(self, model_id: int) -> None:
        self.model_id = model_id
        # It has every text up to this id.
        self.last_id = 0
        self._count = 0
        # One column per vector: its id, its key, its bits. There is room to spare after ``_count``.
        self._columns = np.zeros((0, 0), np.uint64)

    def add(self, ids: Sequence[int], keys: Sequence[int], signs: NDArray[np.uint64]) -> None:
        columns = np.vstack([np.array([ids, keys], np.uint64), signs.T])
        count = self._count + columns.shape[1]
        if count > self._columns.shape[1]:
            larger = np.empty((len(columns), count * 3 // 2), np.uint64)
            if self._count:
                larger[:, : self._count] = self._columns[:, : self._count]
            self._columns = larger
        self._columns[:, self._count : count] = columns
        self._count = count

    def shortlist(self, vector: Vectors) -> dict[int, int]:
        """The key of each, by id."""
        if not self._count:
            return {}
        columns = self._columns[:, : self._count]
        if self._count > _SHORTLIST:
            differing = np.zeros(self._count, np.uint16)
            for stored, wanted in zip(columns[2:], signs_of(vector[None])[0], strict=True):
                differing += np.bitwise_count(stored ^ wanted)
            columns = columns[:2, _least(differing, _SHORTLIST)]
        return dict(zip(columns[0].tolist(), columns[1].tolist(), strict=True))


def _least(values: NDArray[np.uint16], count: int) -> NDArray[np.intp]:
    """Where the least are. A bound taken from a sample spares partitioning them all."""
    sample = values[:: max(1, len(values) // (count * 32))]
    within = np.flatnonzero(values <= np.partition(sample, count)[count])
    return within[np.argpartition(values[within], count)[:count]]


def signs_of(vectors: Vectors | NDArray[np.int8]) -> NDArray[np.uint64]:
    count, dimensions = vectors.shape
    positive = np.zeros((count, dimensions + -dimensions % 64), bool)
    positive[:, :dimensions] = vectors > 0
    return np.packbits(positive, axis=1).view(np.uint64)
