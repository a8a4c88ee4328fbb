"""Memories' words in PostgreSQL's full-text search, and their vectors in pgvector."""

import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from synapsed_query.memory.backfill import StoredModel
from synapsed_query.memory.postgres import full_text
from synapsed_query.memory.postgres.database import PostgresDatabase
from synapsed_query.memory.sql.dialect import Dialect, Sql
from synapsed_query.memory.sql.filters import memory_condition
from synapsed_query.memory.sql.memories import SqlMemoryEdits, WordUses
from synapsed_query.memory.sql.store import SqlMemories
from synapsed_query.memory.store import Filter
from synapsed_shared.vectors import Vectors

# Aggregates a bigint column for ``unpacked``: many times quicker to fetch than a row apiece.
PACKED = "string_agg(int8send({}), '')"
# Marking the query's words and dropping the rest spares taking each whole tsvector apart.
_WORD_USES = f"""
    SELECT lexeme, {PACKED.format("entry << 8 | cardinality(positions)")}
    FROM memory_words, unnest(ts_filter(setweight(words, 'A', ?::text[]), '{{a}}'))
    WHERE words @@ ?::text::tsquery GROUP BY lexeme"""


def unpacked(packed: bytes | None) -> NDArray[np.int64]:
    return np.frombuffer(packed or b"", ">i8").astype(np.int64)


async def keep_only_model(connection: Sql, store_id: str, model: str, table: str) -> None:
    """This store now uses no other. Drops from ``table`` the models that no store uses."""
    await connection.rows("DELETE FROM store_models WHERE store = ?", (store_id,))
    await connection.rows("INSERT INTO store_models VALUES (?, ?)", (store_id, model))
    await connection.rows(f"DELETE FROM {table} WHERE name NOT IN (SELECT model FROM store_models)")


class PostgresMemories(SqlMemories):
    def __init__(self, database: PostgresDatabase, store_id: str) -> None:
        super().__init__(database, functools.partial(PostgresMemoryEdits, store_id=store_id))


class PostgresMemoryEdits(SqlMemoryEdits):
    dialect = Dialect(
        in_list="= ANY(?)",
        listed=list,
        has_tag='lower(m.tags COLLATE "C")::jsonb @> jsonb_build_array(lower(? COLLATE "C"))',
        json_rows="coalesce(json_agg(json_build_array({})), '[]')",
    )

    def __init__(self, connection: Sql, store_id: str) -> None:
        super().__init__(connection)
        self._store_id = store_id

    async def passing(self, where: Filter) -> NDArray[np.int64]:
        condition, values = memory_condition(where, self.dialect)
        sql = f"SELECT {PACKED.format('entry')} FROM memories m WHERE {condition}"
        return unpacked(await self._connection.value(sql, values))

    async def word_uses(self, words: Sequence[str]) -> WordUses:
        found = dict(await self._rows(_WORD_USES, [list(words), full_text.any_of(words)]))
        uses = [unpacked(found.get(word)) for word in words]
        places = np.repeat(np.arange(len(words)), list(map(len, uses)))
        return WordUses(places, *np.divmod(np.concatenate(uses), 1 << 8))

    async def vectors(
        self, model: StoredModel, entries: Sequence[int]
    ) -> tuple[list[int], Vectors]:
        rows = await self._rows(
            "SELECT entry, embedding FROM memory_vectors WHERE entry = ANY(?) AND model_id = ?",
            [list(entries), model.id],
        )
        return [entry for entry, _ in rows], np.array([vector.to_numpy() for _, vector in rows])

    async def cosines(
        self, model: StoredModel, pairs: Sequence[tuple[int, int]]
    ) -> list[tuple[int, int, float]]:
        return await self._rows(
            "SELECT a.entry, b.entry, cosine(a.embedding, b.embedding)"
            " FROM unnest(?1::bigint[], ?2::bigint[]) pair (one, other)"
            " JOIN memory_vectors a ON a.entry = one AND a.model_id = ?3"
            " JOIN memory_vectors b ON b.entry = other AND b.model_id = ?3",
            [*map(list, zip(*pairs, strict=True)), model.id],
        )

    async def drop_vectors_except(self, model: str) -> None:
        await keep_only_model(self._connection, self._store_id, model, "memory_models")

    async def _count_vectors(self, within: str) -> int:
        sql = f"SELECT count(*) FROM memory_vectors WHERE {within} GROUP BY model_id"
        return int(max((count for (count,) in await self._rows(sql)), default=0))

    async def _put_vectors(self, model: str, vectors: Mapping[int, Vectors]) -> None:
        first = next(iter(vectors.values()))
        [(model_id, dimensions)] = await self._rows(
            "WITH used AS (INSERT INTO store_models VALUES (?1, ?2) ON CONFLICT DO NOTHING),"
            " known AS (SELECT id, dimensions FROM memory_models WHERE name = ?2),"
            " added AS (INSERT INTO memory_models (name, dimensions) SELECT ?2, ?3"
            "  WHERE NOT EXISTS (TABLE known) RETURNING id, dimensions)"
            " TABLE known UNION ALL TABLE added",
            [self._store_id, model, len(first)],
        )
        StoredModel(model_id, model, dimensions).check(first)
        await self._connection.many(
            "INSERT INTO memory_vectors VALUES (?, ?, ?)"
            " ON CONFLICT (entry, model_id) DO UPDATE SET embedding = excluded.embedding",
            [(entry, model_id, vector) for entry, vector in vectors.items()],
        )

    async def _remove_vectors(self, entries: Sequence[int]) -> None:
        if entries:
            await self._rows("DELETE FROM memory_vectors WHERE entry = ANY(?)", [list(entries)])

    async def _add_words(self, words: Mapping[int, str]) -> None:
        await self._connection.many(
            "INSERT INTO memory_words VALUES (?, ?, ?::text::tsvector)",
            (
                (entry, part, vector)
                for entry, text in words.items()
                for part, vector in enumerate(full_text.counted_vectors(text))
            ),
        )

    async def _remove_words(self, entries: Sequence[int]) -> None:
        if entries:
            await self._rows("DELETE FROM memory_words WHERE entry = ANY(?)", [list(entries)])

    async def _announce(self, entries: Iterable[int]) -> None:
        await self._rows(
            "INSERT INTO memory_revisions (entry) SELECT unnest(?::bigint[])"
            " ON CONFLICT (entry) DO UPDATE SET revision = DEFAULT",
            [list(entries)],
        )
