"""The vectors of an index's nodes in RAM, and finding the nearest."""

import math
from collections.abc import Sequence
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from synapsed_shared.vectors import Vectors, quantize

Slots = NDArray[np.intp]
Scores = NDArray[np.float32]

# Of Django's 57,000 vectors, this many hold 99.9% of a query's nearest ten.
_SHORTLIST = 1_000
_SHORTLIST_SHARE = 0.02
_SAMPLE_EVERY = 16


class VectorScan:
    """By slot. It keeps spare room, so that a save copies nothing: untouched pages are free."""

    def __init__(self) -> None:
        self.width = 0
        # Each slot's row of vectors. Row 0 stands for none, and a removed node's is used again.
        self._rows = np.zeros(0, np.int32)
        self._free_rows: list[int] = []
        self._row_count = 1
        self._vectors = np.zeros((0, 0), np.int8)
        self._inverse_norms = np.zeros(0, np.float32)
        # By slot, a bit for each dimension, with each 64 dimensions of all nodes side by side.
        self._signs = np.zeros((0, 0), np.uint64)

    def put(self, count: int, slots: Slots, vectors: Sequence[bytes]) -> None:
        """Make room for ``count`` nodes, and keep these vectors for these slots."""
        self.width = len(vectors[0]) if vectors else self.width
        if len(self._rows) < count or self.width != self._vectors.shape[1]:
            room = max(2 * count, len(self._rows))
            self._rows = _grown(self._rows, room)
            self._vectors = _grown(self._vectors[: self._row_count], room + 1, self.width)
            self._inverse_norms = _grown(self._inverse_norms, room + 1)
            self._signs = _grown(self._signs, -(-self.width // 64), room)
        if vectors:
            self.drop(slots)
            rows = self._rows[slots] = self._take_rows(len(slots))
            matrix = np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), self.width)
            self._vectors[rows] = matrix
            squares = np.einsum("ij,ij->i", matrix, matrix, dtype=np.int32)
            self._inverse_norms[rows] = 1 / np.sqrt(np.maximum(squares, 1))
            self._signs[:, slots] = _bits(matrix > 0).T

    def drop(self, slots: Slots) -> None:
        rows = self._rows[slots]
        self._free_rows += rows[rows > 0].tolist()
        self._rows[slots] = 0

    def cosines(self, vector: Vectors, slots: Slots) -> Scores:
        """Exact, and 0 for a node that has no vector."""
        if self.width != len(vector) or not len(slots):
            return np.zeros(len(slots), np.float32)
        query, rows = quantize(vector), self._rows[slots]
        products = numkong.dot(self._vectors.take(rows, axis=0), query[None])
        cosines: Scores = np.array(products, np.float32) * self._inverse_norms[rows]
        cosines /= max(math.sqrt(np.square(query, dtype=np.int32).sum()), 1.0)
        return cosines

    def shortlist(self, vector: Vectors, priors: Scores) -> Slots:
        """The nodes whose cosine times prior may be among the highest. A prior of 0 excludes one.

        Comparing signs alone reads an eighth of the memory that the cosines would.
        """
        wanted = max(_SHORTLIST, int(_SHORTLIST_SHARE * len(priors)))
        if self.width != len(vector):
            return np.zeros(0, np.intp)
        if np.count_nonzero(priors[::_SAMPLE_EVERY]) * _SAMPLE_EVERY > 2 * wanted:
            likeness = self._likeness(vector, len(priors)) * priors
            rank = -wanted // _SAMPLE_EVERY
            if (least := np.partition(likeness[::_SAMPLE_EVERY], rank)[rank]) > 0:
                return np.flatnonzero(likeness >= least)
        return np.flatnonzero(priors > 0)

    def _take_rows(self, count: int) -> NDArray[np.int32]:
        reused = [self._free_rows.pop() for _ in range(min(count, len(self._free_rows)))]
        first, self._row_count = self._row_count, self._row_count + count - len(reused)
        return np.array([*reused, *range(first, self._row_count)], np.int32)

    def _likeness(self, vector: Vectors, count: int) -> Scores:
        """Roughly in proportion to the cosine. The query's weaker half would add mostly noise."""
        sizes = np.abs(vector)
        strong = sizes >= np.sort(sizes)[len(sizes) // 2]
        compared = np.count_nonzero(strong)
        distances = np.zeros(count, np.min_scalar_type(compared))
        differing = np.empty(count, np.uint64)
        for signs, own, mask in zip(self._signs, _bits(vector > 0), _bits(strong), strict=True):
            np.bitwise_xor(signs[:count], own, out=differing)
            differing &= mask
            distances += np.bitwise_count(differing)
        likeness: Scores = np.float32(compared / 2) - distances.astype(np.float32)
        return likeness


def _grown(array: NDArray[Any], *shape: int) -> NDArray[Any]:
    grown = np.zeros(shape, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown


def _bits(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.packbits(flags, axis=-1)
    if missing := -packed.shape[-1] % 8:
        packed = np.concatenate([packed, np.zeros((*packed.shape[:-1], missing), np.uint8)], -1)
    return packed.view(np.uint64)
