"""The graph's vectors: which are still to be made, and which are nearest to a query."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synapsed_query.connection import Connection
from synapsed_query.knowledge.storage import POSITION_BITS, embedded_text
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.memory.sqlite.knowledge_keys import PLACE_MASK
from synapsed_query.memory.sqlite.memories import as_json
from synapsed_query.memory.sqlite.vectors import Table
from synapsed_shared.vectors import Vectors, normalize, quantize

# How many vectors are compared exactly. A graph with no more than this is searched exactly.
_SHORTLIST = 160
_LOAD_BATCH = 8192


class Waiting(NamedTuple):
    text_id: int
    # How far the model had got when this was handed out.
    after: int


class SqliteGraphVectorQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._has_dropped_others = False

    async def pending(self, model: str, limit: int) -> list[tuple[Waiting, str]]:
        done = "coalesce((SELECT last_text_id FROM knowledge_models WHERE name = ?3), 0)"
        rows = await self._database.rows(
            f"SELECT t.id, {done}, e.name, e.type, o.text FROM knowledge_texts t"
            " CROSS JOIN knowledge_entities e ON e.id = (key & ?1) >> ?2"
            " LEFT JOIN knowledge_observations o"
            "  ON entity_id = e.id AND position = key & ((1 << ?2) - 1)"
            f" WHERE t.id > {done} ORDER BY t.id LIMIT +?4",
            (PLACE_MASK, POSITION_BITS, model, limit),
        )
        return [(Waiting(text_id, after), embedded_text(*texts)) for text_id, after, *texts in rows]

    async def store(self, model: str, keys: Sequence[Waiting], vectors: Vectors) -> None:
        async with self._database.write() as connection:
            stored = await _stored_model(connection, model)
            if (stored.last_text_id if stored else 0) < keys[0].after:
                return  # another process has dropped this model's vectors meanwhile
            if stored:
                stored.check(vectors[0])
            model_id = await connection.value(
                "INSERT INTO knowledge_models VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
                " SET last_text_id = max(last_text_id, excluded.last_text_id) RETURNING id",
                (stored and stored.id, model, vectors.shape[1], keys[-1].text_id),
            )
            await connection.many(
                "INSERT OR IGNORE INTO knowledge_vectors"
                " SELECT id, ?, ? FROM knowledge_texts WHERE id = ?",
                [
                    (model_id, vector.tobytes(), key.text_id)
                    for key, vector in zip(keys, quantize(vectors), strict=True)
                ],
            )
            # Only once, or two processes with different models would undo each other for ever.
            if not self._has_dropped_others:
                await connection.rows("DELETE FROM knowledge_models WHERE id != ?", (model_id,))
                self._has_dropped_others = True


class Sketches:
    """The sign bits of one namespace's vectors, in RAM.

    Comparing bits picks a shortlist several times faster than comparing vectors, in an eighth of
    the memory. The shortlist is then read from the database, so nothing deleted is ever returned.
    """

    def __init__(self, keys: tuple[int, int]) -> None:
        self._keys = keys
        self._clear(0)

    async def nearest(
        self, connection: Connection, vector: Vectors, model: str, limit: int
    ) -> dict[int, float]:
        stored = await _stored_model(connection, model)
        if stored is None:
            return {}
        stored.check(vector)
        if self._model_id != stored.id:
            self._clear(stored.id)
        await self._catch_up(connection, stored.last_text_id)
        shortlist = self._shortlist(vector)
        rows = await connection.rows(
            "SELECT text_id, vector FROM json_each(?)"
            " CROSS JOIN knowledge_vectors ON text_id = value AND model_id = ?",
            (as_json(sorted(shortlist)), stored.id),
        )
        if len(rows) < len(shortlist) * 3 // 4:
            # So many have been deleted that they crowd out the rest.
            self._clear(stored.id)
            return await self.nearest(connection, vector, model, limit)
        if not rows:
            return {}
        cosines = normalize(_matrix([blob for _, blob in rows])) @ vector
        best = np.argsort(-cosines, kind="stable")[:limit].tolist()
        return {shortlist[rows[row][0]] & PLACE_MASK: float(cosines[row]) for row in best}

    def _clear(self, model_id: int) -> None:
        self._model_id = model_id
        self._last_id = 0
        self._count = 0
        # One column per vector: its id, its key, its bits. There is room to spare after ``_count``.
        self._columns = np.zeros((0, 0), np.uint64)

    async def _catch_up(self, connection: Connection, last_id: int) -> None:
        while self._last_id < last_id:
            rows = await connection.rows(
                "SELECT id, key, vector FROM knowledge_texts"
                " CROSS JOIN knowledge_vectors ON text_id = id AND model_id = ?1"
                " WHERE id > ?2 AND id <= ?3 AND +key BETWEEN ?4 AND ?5 ORDER BY id LIMIT +?6",
                (self._model_id, self._last_id, last_id, *self._keys, _LOAD_BATCH),
            )
            if rows:
                ids, keys, blobs = zip(*rows, strict=True)
                signs = _signs(_matrix(list(blobs)))
                self._append(np.vstack([np.array([ids, keys], np.uint64), signs.T]))
            self._last_id = rows[-1][0] if len(rows) == _LOAD_BATCH else last_id

    def _append(self, columns: NDArray[np.uint64]) -> None:
        count = self._count + columns.shape[1]
        if count > self._columns.shape[1]:
            larger = np.empty((len(columns), count * 3 // 2), np.uint64)
            if self._count:
                larger[:, : self._count] = self._columns[:, : self._count]
            self._columns = larger
        self._columns[:, self._count : count] = columns
        self._count = count

    def _shortlist(self, vector: Vectors) -> dict[int, int]:
        """The key of each, by id."""
        if not self._count:
            return {}
        columns = self._columns[:, : self._count]
        if self._count > _SHORTLIST:
            differing = np.zeros(self._count, np.uint16)
            for stored, wanted in zip(columns[2:], _signs(vector[None])[0], strict=True):
                differing += np.bitwise_count(stored ^ wanted)
            columns = columns[:2, _least(differing, _SHORTLIST)]
        return dict(zip(columns[0].tolist(), columns[1].tolist(), strict=True))


def _least(values: NDArray[np.uint16], count: int) -> NDArray[np.intp]:
    """Where the least are. A bound taken from a sample spares partitioning them all."""
    sample = values[:: max(1, len(values) // (count * 32))]
    within = np.flatnonzero(values <= np.partition(sample, count)[count])
    return within[np.argpartition(values[within], count)[:count]]


class _StoredModel(NamedTuple):
    id: int
    name: str
    dimensions: int
    last_text_id: int

    def check(self, vector: Vectors) -> None:
        Table(self.id, self.name, self.dimensions).check(vector)


async def _stored_model(connection: Connection, name: str) -> _StoredModel | None:
    rows = await connection.rows("SELECT * FROM knowledge_models WHERE name = ?", (name,))
    return _StoredModel(*rows[0]) if rows else None


def _matrix(blobs: list[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1)


def _signs(vectors: Vectors | NDArray[np.int8]) -> NDArray[np.uint64]:
    count, dimensions = vectors.shape
    positive = np.zeros((count, dimensions + -dimensions % 64), bool)
    positive[:, :dimensions] = vectors > 0
    return np.packbits(positive, axis=1).view(np.uint64)
