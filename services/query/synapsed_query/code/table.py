"""A copy in RAM of what ranking needs to know about every node, updated piece by piece."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code import ranking_rows
from synapsed_query.code.file_names import FileNames
from synapsed_query.code.postings import Postings, PostingsCache
from synapsed_query.code.scan import Scores as Scores
from synapsed_query.code.scan import Slots as Slots
from synapsed_query.code.scan import VectorScan
from synapsed_query.code.snapshot import Snapshot, Versions
from synapsed_shared.heap import trim_heap_when_due

_PAGE = 10_000
# Averages and counts over the whole index are worked out again once its size has changed by the
# first share, or the second share of it has been replaced. Saves alone hardly move them.
_GROWTH = 0.02
_CHURN = 0.5


class NodeTable:
    """Nodes and files have slots in the order of their ids. Removed ones stay, marked dead."""

    def __init__(self) -> None:
        self.versions = Versions()
        self.ids = np.zeros(0, np.int64)
        self.keys = np.zeros(0, np.int64)
        self.file: Slots = np.zeros(0, np.intp)
        # The entity that a node stands for: itself, unless it is a piece.
        self.owner: Slots = np.zeros(0, np.intp)
        # The symbol or file that holds a symbol; for any other node, -1.
        self.parent: Slots = np.zeros(0, np.intp)
        # Positions in ``classes``.
        self.node_class = np.zeros(0, np.int16)
        self.classes: dict[tuple[str, str], int] = {}
        self.lines = np.zeros(0, np.int32)
        self.is_private = np.zeros(0, np.bool_)
        self.alive = np.zeros(0, np.bool_)
        self.paths: list[str] = []
        self.file_role = np.zeros(0, np.int8)
        self.file_alive = np.zeros(0, np.bool_)
        self.file_start: Slots = np.zeros(0, np.intp)
        self.file_sizes: Slots = np.zeros(0, np.intp)
        self.file_names = FileNames()
        # Of those alive.
        self.node_count = self.file_count = 0
        # By path: how many other files refer to a file.
        self.users: dict[str, int] = {}
        # For whatever else is worked out from the nodes. Emptied when they change.
        self.derived: dict[Hashable, Any] = {}
        # A new one when the old one's scores have drifted.
        self.postings_cache = PostingsCache()
        self.vectors = VectorScan()
        # Changes whenever the nodes do.
        self.edition = 0
        self._added = self._settled_count = 0
        self._users_are_behind = True
        self._file_ids = np.zeros(0, np.int64)

    async def caught_up(self, snapshot: Snapshot) -> "NodeTable":
        """This table with what it lacks added, or a new one when that is less work."""
        if await snapshot.data_version() == self.versions.data:
            return self
        now = await snapshot.versions()
        is_mostly_dead = len(self.alive) > 2 * np.count_nonzero(self.alive) + _PAGE
        table = (
            NodeTable() if is_mostly_dead or self.versions.model not in ("", now.model) else self
        )
        await table._load(snapshot, now)
        # Each save replaces arrays with slightly longer ones, which do not fit the holes left.
        trim_heap_when_due()
        return table

    async def postings(self, snapshot: Snapshot, words: Sequence[str]) -> list[Postings]:
        return await self.postings_cache.get(snapshot, words, self.ids, self.alive, self.edition)

    def slots_of(self, ids: Sequence[int] | NDArray[np.int64]) -> Slots:
        return np.searchsorted(self.ids, ids)

    async def _load(self, snapshot: Snapshot, now: Versions) -> None:
        had_nodes = len(self.ids)
        file_ids = await ranking_rows.file_ids(snapshot)
        if now.last_node != self.versions.last_node or len(file_ids) != self.file_count:
            await self._load_nodes(snapshot, file_ids)
        for after in range(self.versions.last_vector, now.last_vector if had_nodes else 0, _PAGE):
            if rows := await ranking_rows.vectors_between(snapshot, after, after + _PAGE):
                ids, vectors = zip(*rows, strict=True)
                self.vectors.put(len(self.ids), self.slots_of(ids), vectors)
        # Edges are complete only once indexing is.
        if self._users_are_behind and now.progress.state != "indexing":
            self.users = dict(await ranking_rows.users_per_file(snapshot))
            self._users_are_behind, self.derived = False, {}
        self.versions = now

    async def _load_nodes(self, snapshot: Snapshot, file_ids: NDArray[np.int64]) -> None:
        had = len(self.ids)
        self._add_files(
            await ranking_rows.files_after(snapshot, self._file_ids.max(initial=0).item())
        )
        while page := await ranking_rows.node_page(snapshot, self.ids.max(initial=0).item(), _PAGE):
            self._add_nodes(page)
            if len(page) < _PAGE:
                break
        self.file_alive = np.isin(self._file_ids, file_ids)
        was_alive, self.alive = self.alive, self.file_alive[self.file]
        self.vectors.drop(np.flatnonzero(was_alive & ~self.alive[:had]))
        self.node_count, self.file_count = int(np.count_nonzero(self.alive)), len(file_ids)
        self.file_start = np.searchsorted(self.file, np.arange(len(self.paths)))
        self.file_sizes = np.diff(self.file_start, append=len(self.ids))
        self.derived = {}
        self.edition += 1
        self._added += len(self.ids) - had
        count = self.node_count
        has_grown = abs(count - self._settled_count) > _GROWTH * count
        if has_grown or self._added > _CHURN * count or count < _PAGE:
            self.postings_cache, self._users_are_behind = PostingsCache(), True
            self._added, self._settled_count = 0, count

    def _add_files(self, rows: list[tuple[int, str, int]]) -> None:
        for _, path, _ in rows:
            self.paths.append(path)
            self.file_names.add(path)
        self._file_ids = _extended(self._file_ids, [row[0] for row in rows])
        self.file_role = _extended(self.file_role, [row[2] for row in rows])

    def _add_nodes(self, rows: list[tuple[Any, ...]]) -> None:
        start = len(self.ids)
        ids, keys, parents, file_ids, types, kinds, lines, private, vectors = zip(
            *rows, strict=True
        )
        classes = [
            self.classes.setdefault(pair, len(self.classes))
            for pair in zip(types, kinds, strict=True)
        ]
        self.ids = _extended(self.ids, ids)
        self.keys = _extended(self.keys, keys)
        self.file = _extended(self.file, np.searchsorted(self._file_ids, file_ids))
        self.node_class = _extended(self.node_class, classes)
        self.lines = _extended(self.lines, lines)
        self.is_private = _extended(self.is_private, private)
        # A piece follows its entity in the same file, which may have begun on the page before.
        file_start = int(np.searchsorted(self.file, self.file[start]))
        first_with_key: dict[int, int] = {}
        for slot, key in enumerate(self.keys[file_start:].tolist(), file_start):
            first_with_key.setdefault(key, slot)
        self.owner = _extended(self.owner, [first_with_key[key] for key in keys])
        self.parent = _extended(self.parent, [first_with_key.get(key, -1) for key in parents])
        slots = np.array([slot for slot, vector in enumerate(vectors, start) if vector], np.intp)
        self.vectors.put(len(self.ids), slots, list(filter(None, vectors)))


def _extended(array: NDArray[Any], values: Any) -> NDArray[Any]:
    return np.concatenate([array, np.asarray(values, array.dtype)])
