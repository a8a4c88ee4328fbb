"""What searching needs of every memory, kept in RAM and caught up by revision.

sqlite-vec holds the vectors, but scans them over ten times slower than this int8 copy.
"""

import json
from collections.abc import Sequence
from typing import Any, get_args

import numkong
import numpy as np
from numpy.typing import NDArray

from synapsed_query.memory.model import Kind
from synapsed_query.memory.sqlite import vectors as vector_tables
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.memory.sqlite.filters import IN_LIST
from synapsed_query.memory.sqlite.vectors import Table
from synapsed_query.memory.store import Filter
from synapsed_shared.vectors import quantize

Positions = NDArray[np.intp]

_KINDS = {kind: number for number, kind in enumerate(get_args(Kind))}
_NEVER = 2**63 - 1
_COLUMNS = {
    "entry": np.int64,
    "project_id": np.int64,
    "created_at": np.int64,
    "expires_at": np.int64,
    "word_count": np.float32,
    "superseded": np.bool_,
    "archived": np.bool_,
    "kind": np.int8,
}
_ROWS = f"""
    SELECT entry, project_id, created_at, coalesce(expires_at, {_NEVER}), word_count, superseded,
        archived_at IS NOT NULL, kind
    FROM memories WHERE entry {IN_LIST} ORDER BY entry"""
# Other reads get their turn between batches.
_BATCH = 2000


class Mirror:
    """Arrays with one item per memory, in entry order. For one task at a time."""

    _revision: int
    _size: int
    _deleted: int

    def __init__(self, database: Database) -> None:
        self._database = database
        self._model = ""
        self._clear(None)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._arrays[column][: self._size]

    async def catch_up(self, model: str) -> None:
        """With no ``model``, go on with the last one's vectors."""
        self._model = model or self._model
        [(revision, model_id, dimensions)] = await self._database.rows(
            "SELECT (SELECT coalesce(max(revision), 0) FROM memory_revisions), id, dimensions"
            " FROM (SELECT 1) LEFT JOIN memory_models ON name = ?",
            [self._model],
        )
        table = Table(model_id, self._model, dimensions) if model_id else None
        if table != self.table or self._deleted > max(_BATCH, self._size // 2):
            self._clear(table)
        if revision == self._revision:
            return
        [(changed,)] = await self._database.rows(
            "SELECT json_group_array(entry) FROM memory_revisions WHERE revision > ?",
            [self._revision],
        )
        entries = sorted(json.loads(changed))
        for start in range(0, len(entries), _BATCH):
            await self._load(entries[start : start + _BATCH], coming=len(entries) - start)
        self._revision = revision

    def passing(self, where: Filter) -> NDArray[np.bool_]:
        """Applies all of a filter but its tags, its importance and the scopes within projects."""
        mask = self["present"].copy()
        if where.areas is not None:
            mask &= _is_one_of(self["project_id"], [area.project_id for area in where.areas])
        if where.kinds:
            mask &= _is_one_of(self["kind"], [_KINDS[kind] for kind in where.kinds])
        if where.unexpired_at is not None:
            mask &= self["expires_at"] > where.unexpired_at
        if where.expired_at is not None:
            mask &= self["expires_at"] <= where.expired_at
        if where.superseded is not None:
            mask &= self["superseded"] == where.superseded
        if where.archived is not None:
            mask &= self["archived"] == where.archived
        return mask

    def positions(self, entries: Sequence[int] | NDArray[np.int64]) -> Positions:
        """Leaves out those written since the last catch_up."""
        wanted = np.asarray(entries, np.int64)
        if not self._size:
            return np.zeros(0, np.intp)
        found = np.minimum(np.searchsorted(self["entry"], wanted), self._size - 1)
        positions: Positions = found[self["entry"][found] == wanted]
        return positions

    def cosines(self, vector: NDArray[np.int8], positions: Positions) -> NDArray[np.float32]:
        """To about 0.003, and NaN where there is no vector."""
        # Picking rows out costs more than scanning them, unless they are few.
        few = len(positions) < self._size // 4
        rows = self["vector"][positions] if few else self["vector"]
        dots = np.asarray(numkong.cdist(vector[None], rows, metric="dot", out_dtype="float32"))[0]
        length = max(float(np.linalg.norm(vector.astype(np.float32))), 1.0)
        cosines: NDArray[np.float32] = (dots if few else dots[positions]) / length
        cosines /= self["length"][positions]
        return cosines

    def _clear(self, table: Table | None) -> None:
        self.table = table
        self._revision = self._size = self._deleted = 0
        types = _COLUMNS | {"present": np.bool_, "length": np.float32}
        self._arrays: dict[str, NDArray[Any]] = {name: np.zeros(0, t) for name, t in types.items()}
        self._arrays["vector"] = np.zeros((0, table.dimensions if table else 0), np.int8)

    async def _load(self, entries: list[int], coming: int) -> None:
        async with self._database.read() as connection:
            rows = await connection.rows(_ROWS, [json.dumps(entries)])
            blobs = await vector_tables.read(connection, self.table, entries) if self.table else []
        self["present"][self.positions(entries)] = False
        self._deleted += len(entries) - len(rows)
        if not rows:
            return
        columns = dict(zip(_COLUMNS, zip(*rows, strict=True), strict=True))
        columns["kind"] = tuple(_KINDS[kind] for kind in columns["kind"])
        # Entries are given out in rising order, so new ones go at the end.
        last = self["entry"][-1] if self._size else 0
        self._append([entry for entry in columns["entry"] if entry > last], coming)
        positions = self.positions(columns["entry"])
        for name, values in (columns | {"present": True, "length": np.nan}).items():
            self[name][positions] = values
        if blobs:
            floats = np.frombuffer(b"".join(blob for _, blob in blobs), np.float32)
            vectors = quantize(floats.reshape(len(blobs), -1))
            positions = self.positions([entry for entry, _ in blobs])
            self["vector"][positions] = vectors
            self["length"][positions] = np.linalg.norm(vectors.astype(np.float32), axis=1).clip(1)

    def _append(self, entries: list[int], coming: int) -> None:
        size = self._size + len(entries)
        if size > len(self._arrays["entry"]):
            room = (self._size + coming) * 5 // 4 + 64
            for name, old in self._arrays.items():
                self._arrays[name] = np.zeros((room, *old.shape[1:]), old.dtype)
                self._arrays[name][: self._size] = old[: self._size]
        self._arrays["entry"][self._size : size] = entries
        self._size = size


def _is_one_of(values: NDArray[Any], wanted: list[int]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = values == wanted[0] if len(wanted) == 1 else np.isin(values, wanted)
    return found
