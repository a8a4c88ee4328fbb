"""The vectors of an index's nodes in RAM, and finding the nearest."""

from collections.abc import Sequence

import numkong
import numpy as np
from numpy.typing import NDArray

from synapsed_shared.vectors import Vectors, quantize

Slots = NDArray[np.intp]
Scores = NDArray[np.float32]

# Of Django's 57,000 vectors, this many hold 99.7% of a query's nearest ten.
_SHORTLIST = 2_000
_SHORTLIST_SHARE = 0.02
_SAMPLE_EVERY = 16


class VectorScan:
    """By slot. It keeps spare room, so that a save copies nothing: untouched pages are free."""

    def __init__(self, capacity: int = 0, width: int = 0) -> None:
        self.width = width
        self._vectors = np.zeros((capacity, width), np.int8)
        self._inverse_norms = np.zeros(capacity, np.float32)
        # A bit for each dimension, with each 64 dimensions of all nodes side by side.
        self._signs = np.zeros((-(-width // 64), capacity), np.uint64)

    def extended(self, count: int, slots: Slots, vectors: Sequence[bytes]) -> "VectorScan":
        """With room for ``count`` nodes, and these vectors at these slots."""
        scan, held = self, len(self._vectors)
        width = len(vectors[0]) if vectors else self.width
        if held < count or width != self.width:
            scan = VectorScan(2 * count, width)
            if self.width:
                scan._vectors[:held] = self._vectors
                scan._inverse_norms[:held] = self._inverse_norms
                scan._signs[:, :held] = self._signs
        if vectors:
            matrix = np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), width)
            scan._vectors[slots] = matrix
            squares = np.einsum("ij,ij->i", matrix, matrix, dtype=np.int32)
            scan._inverse_norms[slots] = 1 / np.sqrt(np.maximum(squares, 1))
            scan._signs[:, slots] = _bits(matrix > 0).T
        return scan

    def cosines(self, vector: Vectors, slots: Slots) -> Scores:
        """Exact, and 0 for a node that has no vector."""
        if self.width != len(vector) or not len(slots):
            return np.zeros(len(slots), np.float32)
        query = quantize(vector)[None]
        products = np.array(numkong.dot(self._vectors.take(slots, axis=0), query), np.float32)
        cosines: Scores = products * self._inverse_norms[slots]
        cosines /= max(float(np.linalg.norm(query)), 1.0)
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


def _bits(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.packbits(flags, axis=-1)
    if missing := -packed.shape[-1] % 8:
        packed = np.concatenate([packed, np.zeros((*packed.shape[:-1], missing), np.uint8)], -1)
    return packed.view(np.uint64)
