"""The graph's vectors that are still to be made."""

import abc
from collections.abc import Sequence
from typing import NamedTuple

from synapsed_query.knowledge.storage import POSITION_BITS, embedded_text
from synapsed_query.memory.backfill import StoredModel
from synapsed_query.memory.sql.dialect import Sql, SqlDatabase
from synapsed_query.memory.sql.graph_keys import PLACE_MASK
from synapsed_shared.vectors import Vectors

_DONE = "coalesce((SELECT last_text_id FROM knowledge_models WHERE name = ?1), 0)"
_PENDING = f"""
    SELECT t.id, {_DONE}, e.name, e.type, o.text FROM knowledge_texts t
    LEFT JOIN knowledge_entities e ON e.id = (key & {PLACE_MASK}) >> {POSITION_BITS}
    LEFT JOIN knowledge_observations o
        ON entity_id = e.id AND position = key & {(1 << POSITION_BITS) - 1}
    WHERE t.id > {_DONE} ORDER BY t.id LIMIT {{:d}}"""


class Waiting(NamedTuple):
    text_id: int
    # How far the model had got when this was handed out.
    after: int


class GraphModel(NamedTuple):
    model: StoredModel
    last_text_id: int


async def stored_model(connection: Sql, name: str) -> GraphModel | None:
    sql = "SELECT id, name, dimensions, last_text_id FROM knowledge_models WHERE name = ?"
    rows = await connection.rows(sql, (name,))
    return GraphModel(StoredModel(*rows[0][:3]), rows[0][3]) if rows else None


class SqlGraphVectorQueue(abc.ABC):
    def __init__(self, database: SqlDatabase) -> None:
        self._database = database
        self._has_dropped_others = False

    async def pending(self, model: str, limit: int) -> list[tuple[Waiting, str]]:
        async with self._database.read_once() as connection:
            rows = await connection.rows(_PENDING.format(limit), (model,))
        return [(Waiting(text_id, after), embedded_text(*texts)) for text_id, after, *texts in rows]

    async def store(self, model: str, keys: Sequence[Waiting], vectors: Vectors) -> None:
        async with self._database.write() as connection:
            stored, last_id = await stored_model(connection, model), keys[-1].text_id
            if (stored.last_text_id if stored else 0) < keys[0].after:
                return  # another process has dropped this model's vectors meanwhile
            if stored:
                stored.model.check(vectors[0])
                model_id = stored.model.id
                await connection.rows(
                    "UPDATE knowledge_models SET last_text_id = ? WHERE id = ?",
                    (max(last_id, stored.last_text_id), model_id),
                )
            else:
                model_id = await connection.value(
                    "INSERT INTO knowledge_models (name, dimensions, last_text_id)"
                    " VALUES (?, ?, ?) RETURNING id",
                    (model, vectors.shape[1], last_id),
                )
            await self._insert(connection, model_id, [key.text_id for key in keys], vectors)
            # Only once, or two processes with different models would undo each other for ever.
            if not self._has_dropped_others:
                await self._drop_except(connection, model)
                self._has_dropped_others = True

    @abc.abstractmethod
    async def _insert(
        self, connection: Sql, model_id: int, text_ids: list[int], vectors: Vectors
    ) -> None:
        """Skips a text that has gone, or has its vector."""

    @abc.abstractmethod
    async def _drop_except(self, connection: Sql, model: str) -> None: ...
