"""A copy in RAM of what ranking needs to know about every node, updated piece by piece."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numkong
import numpy as np
from numpy.typing import NDArray

from synapsed_query.code.snapshot import Snapshot, Versions
from synapsed_shared.vectors import Vectors, quantize
from synapsed_shared.words import index_words

Slots = NDArray[np.intp]
Scores = NDArray[np.float32]

_PAGE = 10_000
_CACHED_POSTINGS = 2_000_000
# BM25's term-frequency factor approaches k1 + 1.
_SATURATION = 2.2


class Postings(NamedTuple):
    slots: Slots
    # From 0 to 1: how much each node is about the word, however rare that is.
    strength: Scores


class NodeTable:
    """Nodes and files have slots in the order of their ids. Removed ones stay, marked dead."""

    def __init__(self) -> None:
        self.versions = Versions()
        self.ids = np.zeros(0, np.int64)
        self.keys = np.zeros(0, np.int64)
        self.file: Slots = np.zeros(0, np.intp)
        # The entity that a node stands for: itself, unless it is a piece.
        self.owner: Slots = np.zeros(0, np.intp)
        # Positions in ``classes``.
        self.node_class = np.zeros(0, np.int16)
        self.classes: dict[tuple[str, str], int] = {}
        self.alive = np.zeros(0, np.bool_)
        self.paths: list[str] = []
        self.file_role = np.zeros(0, np.int8)
        self.file_alive = np.zeros(0, np.bool_)
        self.file_start: Slots = np.zeros(0, np.intp)
        # For each word, the files with it in their own name, and in their folders' names.
        self.named_by: dict[str, list[int]] = defaultdict(list)
        self.placed_by: dict[str, list[int]] = defaultdict(list)
        self.name_lengths: list[int] = []
        # For whatever else is worked out from the nodes. Emptied when they change.
        self.derived: dict[str, Any] = {}
        self._file_ids = np.zeros(0, np.int64)
        self._vectors = np.zeros((0, 0), np.int8)
        self._inverse_norms: Scores = np.zeros(0, np.float32)
        self._postings: dict[str, Postings] = {}
        self._cached = 0

    async def caught_up(self, snapshot: Snapshot) -> "NodeTable":
        """This table with what it lacks added, or a new one when that is less work."""
        now = await snapshot.versions()
        if now.data == self.versions.data:
            return self
        is_mostly_dead = len(self.alive) > 2 * np.count_nonzero(self.alive) + _PAGE
        table = (
            NodeTable() if is_mostly_dead or self.versions.model not in ("", now.model) else self
        )
        await table._load(snapshot, now)
        return table

    async def postings(self, snapshot: Snapshot, words: Sequence[str]) -> list[Postings]:
        if self._cached > _CACHED_POSTINGS:
            self._forget_postings()
        if missing := [word for word in words if word not in self._postings]:
            rows = int(np.count_nonzero(self.alive))
            for word, (ids, scores) in zip(missing, await snapshot.postings(missing), strict=True):
                # FTS5's own rarity factor, which ranking replaces: it is nil in a small index.
                rarity = max(math.log((rows - len(ids) + 0.5) / (len(ids) + 0.5)), 1e-6)
                self._postings[word] = Postings(self.slots_of(ids), scores / (rarity * _SATURATION))
                self._cached += len(ids) + 20
        return [self._postings[word] for word in words]

    def cosines(self, vector: Vectors) -> Scores:
        """The cosine of every node with ``vector``; 0 for one that has no vector."""
        count = len(self.ids)
        if self._vectors.shape[1] != len(vector):
            return np.zeros(count, np.float32)
        query = quantize(vector)[None]
        dots = np.asarray(numkong.cdist(query, self._vectors[:count], metric="dot"))[0]
        cosines: Scores = dots.astype(np.float32) * self._inverse_norms
        return cosines / max(float(np.linalg.norm(query)), 1.0)

    def has_vectors(self) -> bool:
        return bool(self._vectors.size)

    def slots_of(self, ids: Sequence[int] | NDArray[np.int64]) -> Slots:
        return np.searchsorted(self.ids, ids)

    async def _load(self, snapshot: Snapshot, now: Versions) -> None:
        had_nodes = len(self.ids)
        file_ids = await snapshot.file_ids()
        if now.last_node != self.versions.last_node or len(file_ids) != self.file_alive.sum():
            last_file = int(self._file_ids[-1]) if self.paths else 0
            self._add_files(await snapshot.files_after(last_file))
            while page := await snapshot.node_page(int(self.ids.max(initial=0)), _PAGE):
                self._add_nodes(page)
                if len(page) < _PAGE:
                    break
            self.file_alive = np.isin(self._file_ids, file_ids)
            self.alive = self.file_alive[self.file]
            self.file_start = np.searchsorted(self.file, np.arange(len(self.paths)))
            self.derived = {}
            self._forget_postings()
        for after in range(self.versions.last_vector, now.last_vector if had_nodes else 0, _PAGE):
            if rows := await snapshot.vectors_between(after, after + _PAGE):
                ids, vectors = zip(*rows, strict=True)
                self._put_vectors(self.slots_of(ids), vectors)
        self.versions = now

    def _add_files(self, rows: list[tuple[int, str, int]]) -> None:
        for slot, (_, path, _) in enumerate(rows, len(self.paths)):
            folder, _, name = path.rpartition("/")
            name_words = set(index_words(name.rpartition(".")[0] or name).split())
            for word in name_words:
                self.named_by[word].append(slot)
            for word in set(index_words(folder).split()) - name_words:
                self.placed_by[word].append(slot)
            self.name_lengths.append(len(name_words))
            self.paths.append(path)
        self._file_ids = _extended(self._file_ids, [row[0] for row in rows])
        self.file_role = _extended(self.file_role, [row[2] for row in rows])

    def _add_nodes(self, rows: list[tuple[Any, ...]]) -> None:
        start = len(self.ids)
        ids, keys, file_ids, types, kinds, vectors = zip(*rows, strict=True)
        classes = [
            self.classes.setdefault(pair, len(self.classes))
            for pair in zip(types, kinds, strict=True)
        ]
        self.ids = _extended(self.ids, ids)
        self.keys = _extended(self.keys, keys)
        self.file = _extended(self.file, np.searchsorted(self._file_ids, file_ids))
        self.node_class = _extended(self.node_class, classes)
        # A piece follows its entity in the same file, which may have begun on the page before.
        file_start = int(np.searchsorted(self.file, self.file[start]))
        first_with_key: dict[int, int] = {}
        for slot, key in enumerate(self.keys[file_start:].tolist(), file_start):
            first_with_key.setdefault(key, slot)
        self.owner = _extended(self.owner, [first_with_key[key] for key in keys])
        self._inverse_norms = _extended(self._inverse_norms, np.zeros(len(rows)))
        slots = [slot for slot, vector in enumerate(vectors, start) if vector]
        self._put_vectors(np.array(slots, np.intp), [vector for vector in vectors if vector])

    def _put_vectors(self, slots: Slots, vectors: Sequence[bytes]) -> None:
        width = len(vectors[0]) if vectors else self._vectors.shape[1]
        if len(self._vectors) < len(self.ids) or width != self._vectors.shape[1]:
            # With room to spare, so that a save copies nothing. Untouched pages cost no memory.
            grown = np.zeros((2 * len(self.ids), width), np.int8)
            if self._vectors.size:
                grown[: len(self._vectors)] = self._vectors
            self._vectors = grown
        if vectors:
            matrix = np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), width)
            self._vectors[slots] = matrix
            squares = np.einsum("ij,ij->i", matrix, matrix, dtype=np.int32)
            self._inverse_norms[slots] = 1 / np.sqrt(np.maximum(squares, 1))

    def _forget_postings(self) -> None:
        self._postings, self._cached = {}, 0


def _extended(array: NDArray[Any], values: Any) -> NDArray[Any]:
    return np.concatenate([array, np.asarray(values, array.dtype)])
