"""A copy in RAM of what ranking needs to know about every node, updated piece by piece."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code import ranking_rows, word_rows
from synapsed_query.code.file_names import FileNames
from synapsed_query.code.lexicon import Lexicon
from synapsed_query.code.occurrences import COLUMNS, Averages, Layout
from synapsed_query.code.scan import Scores as Scores
from synapsed_query.code.scan import Slots as Slots
from synapsed_query.code.scan import VectorScan
from synapsed_query.code.snapshot import Snapshot, Versions
from synapsed_shared.heap import trim_heap_when_due

_PAGE = 10_000
# Counts over the whole index are worked out again once its size has changed by the first share,
# or the second share of it has been replaced. Saves alone hardly move them.
_GROWTH = 0.02
_CHURN = 0.5
# Files that have appeared since then have their users counted at every change, up to this many.
_MOST_NEW_FILES = 30
# How far an average length may drift from the one that words' scores were worked out with.
_DRIFT = 0.03
# In an index with fewer nodes than this, all is worked out again after every change.
SMALL = 1_000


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
        # How many other files refer to each file.
        self.file_users = np.zeros(0, np.int64)
        self._users_by_path: dict[str, int] = {}
        self._new_paths: set[str] = set()
        # For whatever else is worked out from the nodes. Emptied when they change.
        self.derived: dict[Hashable, Any] = {}
        self._field_starts = np.zeros(1, np.uint32)
        self.lexicon = Lexicon(self._layout(), Averages())
        self.vectors = VectorScan()
        # Changes whenever the nodes do.
        self.edition = 0
        self._added = self._settled_count = 0
        self._users_are_behind = True
        self._file_ids = np.zeros(0, np.int64)
        # The id of every listed file, with nodes or without.
        self._listed: dict[str, int] = {}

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

    def slots_of(self, ids: Sequence[int] | NDArray[np.int64]) -> Slots:
        return self.ids.searchsorted(np.asarray(ids, np.int64))

    async def _load(self, snapshot: Snapshot, now: Versions) -> None:
        had_nodes = len(self.ids)
        if (now.last_file, now.file_count) != (self.versions.last_file, self.versions.file_count):
            await self._load_nodes(snapshot, now)
        for after in range(self.versions.last_vector, now.last_vector if had_nodes else 0, _PAGE):
            if rows := await ranking_rows.vectors_between(snapshot, after, after + _PAGE):
                ids, vectors = zip(*rows, strict=True)
                self.vectors.put(len(self.ids), self.slots_of(ids), vectors)
        # Edges are complete only once indexing is.
        if now.progress.state != "indexing":
            await self._count_users(snapshot)
        self.versions = now

    async def _count_users(self, snapshot: Snapshot) -> None:
        """A renamed file may have many users at once, or gain them over the next few saves."""
        if self._users_are_behind or len(self._new_paths) > _MOST_NEW_FILES:
            self._users_by_path = dict(await ranking_rows.users_per_file(snapshot))
            self._users_are_behind, self._new_paths = False, set()
        elif paths := list(self._new_paths):
            found = dict(await ranking_rows.users_per_file(snapshot, paths))
            counts = [found.get(path, 0) for path in paths]
            if counts == self._users_of(paths):
                return
            self._users_by_path.update(zip(paths, counts, strict=True))
        else:
            return
        self.file_users = np.array(self._users_of(self.paths), np.int64)
        self.derived = {}

    async def _load_nodes(self, snapshot: Snapshot, now: Versions) -> None:
        had = len(self.ids)
        written = await ranking_rows.files_after(snapshot, self.versions.last_file)
        self._add_files([row[:3] for row in written if row[3]])
        self._new_paths.update(row[1] for row in written if row[3] and row[1] not in self._listed)
        while page := await ranking_rows.node_page(snapshot, self.ids.max(initial=0).item(), _PAGE):
            self._add_nodes(page)
            if len(page) < _PAGE:
                break
        await self._find_removed(snapshot, written, now.file_count)
        was_alive, self.alive = self.alive, self.file_alive.take(self.file)
        self.vectors.drop(np.flatnonzero(was_alive & ~self.alive[:had]))
        self.node_count = int(np.count_nonzero(self.alive))
        self.file_count = int(np.count_nonzero(self.file_alive))
        new_files = np.arange(len(self.file_start), len(self.paths))
        self.file_start = _extended(self.file_start, self.file.searchsorted(new_files))
        self.file_sizes = np.diff(self.file_start, append=len(self.ids))
        self.derived = {}
        self.edition += 1
        self._added += len(self.ids) - had
        count = self.node_count
        has_grown = abs(count - self._settled_count) > _GROWTH * count
        if has_grown or self._added > _CHURN * count or count < SMALL:
            self._added, self._settled_count, self._users_are_behind = 0, count, True
        await self._update_lexicon(snapshot)

    async def _find_removed(
        self, snapshot: Snapshot, written: list[tuple[int, str, int, int]], count: int
    ) -> None:
        """A save replaces the file at its path. Only a removal needs every id to be read."""
        gone = [self._listed[path] for _, path, *_ in written if path in self._listed]
        self._listed.update((path, file_id) for file_id, path, *_ in written)
        if len(self._listed) != count:
            present = set((await ranking_rows.file_ids(snapshot)).tolist())
            gone += set(self._listed.values()) - present
            self._listed = {path: i for path, i in self._listed.items() if i in present}
        new = np.ones(len(self.paths) - len(self.file_alive), np.bool_)
        self.file_alive = _extended(self.file_alive, new) & ~np.isin(self._file_ids, gone)

    async def _update_lexicon(self, snapshot: Snapshot) -> None:
        layout, count = self._layout(), max(self.node_count, 1)
        lengths = np.diff(self._field_starts[::COLUMNS])
        words = int(lengths.sum(where=self.alive)) / count - COLUMNS
        averages = Averages(max(words, 1), count / max(self.file_count, 1))
        has_drifted = not np.allclose(averages, self.lexicon.averages, rtol=_DRIFT)
        if has_drifted or count < SMALL or not await self.lexicon.follow(snapshot, layout):
            self.lexicon = Lexicon(layout, averages)

    def _layout(self) -> Layout:
        return Layout(self.ids, self.alive, self.file, self.file_sizes, self._field_starts)

    def _add_files(self, rows: list[tuple[int, str, int]]) -> None:
        for _, path, _ in rows:
            self.paths.append(path)
            self.file_names.add(path)
        self._file_ids = _extended(self._file_ids, [row[0] for row in rows])
        self.file_role = _extended(self.file_role, [row[2] for row in rows])
        self.file_users = _extended(self.file_users, self._users_of([row[1] for row in rows]))

    def _users_of(self, paths: Sequence[str]) -> list[int]:
        return [self._users_by_path.get(path, 0) for path in paths]

    def _add_nodes(self, rows: list[tuple[Any, ...]]) -> None:
        start = len(self.ids)
        ids, keys, parents, file_ids, types, kinds, lines, private, vectors, sizes = zip(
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
        ends = np.cumsum(word_rows.column_lengths(sizes) + 1) + self._field_starts[-1]
        self._field_starts = _extended(self._field_starts, ends)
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
