"""The knowledge graph in PostgreSQL."""

import contextlib
import hashlib
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synapsed_query.knowledge.model import Relation
from synapsed_query.knowledge.sketches import Sketches, signs_of
from synapsed_query.knowledge.storage import EntityRow, Integers, RelationRow, StoredRelation
from synapsed_query.memory.backfill import StoredModel
from synapsed_query.memory.postgres import full_text
from synapsed_query.memory.postgres.database import PostgresDatabase
from synapsed_query.memory.postgres.memories import PACKED, keep_only_model, unpacked
from synapsed_query.memory.sql.dialect import NO_LIMIT, Sql
from synapsed_query.memory.sql.graph_keys import PLACE_MASK
from synapsed_query.memory.sql.graph_vectors import GraphModel, SqlGraphVectorQueue, Waiting
from synapsed_query.memory.sql.graphs import NO_GRAPH, SqlGraph, ensure_graph
from synapsed_query.memory.sql.state import State
from synapsed_shared.vectors import Vectors, quantize
from synapsed_shared.words import index_words

_RELATIONS = """
    SELECT r.id, r.source, r.target, r.type, s.id, t.id FROM knowledge_relations r
    LEFT JOIN knowledge_entities s ON s.digest = r.source_digest
    LEFT JOIN knowledge_entities t ON t.digest = r.target_digest
"""
_KEYS = f"SELECT {PACKED.format('key')} FROM"
# The "+" keeps the planner from walking a whole namespace in order, in the hope of early matches.
_MATCHING = f"""
    SELECT ({_KEYS} (SELECT key FROM knowledge_words
        WHERE words @@ query::tsquery AND +key BETWEEN ?2 AND ?3 ORDER BY +key LIMIT ?4) found)
    FROM unnest(?1::text[]) WITH ORDINALITY asked (query, number) ORDER BY number"""
_LIKE_SPECIALS = re.compile(r"[\\%_]")


class PostgresKnowledge:
    def __init__(self, database: PostgresDatabase) -> None:
        self._database = database
        self._era = 0
        self._sketches: dict[int, Sketches] = {}

    async def exists(self, namespace: str) -> bool:
        return (await self._database.state()).has_graph(namespace)

    @contextlib.asynccontextmanager
    async def read(self, namespace: str) -> AsyncIterator["PostgresGraph"]:
        state = await self._database.state()
        if state.era != self._era:
            self._era, self._sketches = state.era, {}
        async with self._database.read() as connection:
            yield _GraphInState(connection, namespace, state, self._sketches)

    @contextlib.asynccontextmanager
    async def edit(self, namespace: str) -> AsyncIterator["PostgresGraph"]:
        async with self._database.write() as connection:
            yield PostgresGraph(connection, await ensure_graph(connection, namespace))


class PostgresGraphVectorQueue(SqlGraphVectorQueue):
    def __init__(self, database: PostgresDatabase, store_id: str) -> None:
        super().__init__(database)
        self._postgres = database
        self._store_id = store_id

    async def pending(self, model: str, limit: int) -> list[tuple[Waiting, str]]:
        state = await self._postgres.state()
        *_, done = state.graph_models.get(model, (0,))
        if done >= state.last_text_id:
            return []
        waiting = await super().pending(model, limit)
        # Another process may just have made the vectors that are not among these.
        self._postgres.doubt_state()
        return waiting

    async def _insert(
        self, connection: Sql, model_id: int, text_ids: list[int], vectors: Vectors
    ) -> None:
        signs = signs_of(quantize(vectors))
        await connection.many(
            "INSERT INTO knowledge_vectors SELECT id, ?2, ?3, ?4 FROM knowledge_texts"
            " WHERE id = ?1 ON CONFLICT DO NOTHING",
            [
                (text_id, model_id, bits.tobytes(), vector)
                for text_id, bits, vector in zip(text_ids, signs, vectors, strict=True)
            ],
        )

    async def _drop_except(self, connection: Sql, model: str) -> None:
        await keep_only_model(connection, self._store_id, model, "knowledge_models")


class PostgresGraph(SqlGraph):
    signs_column = "signs"

    async def entity_ids(self) -> Integers:
        sql = f"SELECT {PACKED.format('id')} FROM knowledge_entities WHERE graph_id = ?"
        return np.sort(unpacked(await self._connection.value(sql, (self._id,))))

    async def ids_of(self, names: Sequence[str]) -> dict[str, int]:
        if not names or self._id == NO_GRAPH:
            return {}
        sql = "SELECT name, id FROM knowledge_entities WHERE digest = ANY(?)"
        found = dict(await self._connection.rows(sql, (self._digests(names),)))
        return {name: found[name] for name in names if name in found}

    async def relations_of(self, names: Sequence[str], limit: int = -1) -> list[StoredRelation]:
        return await self._relations(
            f"{_RELATIONS} WHERE r.source_digest = ANY(?1) UNION ALL"
            f"{_RELATIONS} WHERE r.target_digest = ANY(?1) LIMIT ?2",
            (self._digests(names), NO_LIMIT if limit < 0 else limit),
        )

    async def loose_relations(self) -> list[StoredRelation]:
        sql = f"{_RELATIONS} WHERE r.graph_id = ? AND s.id IS NULL AND t.id IS NULL"
        return await self._relations(sql, (self._id,))

    async def containing(self, text: str) -> Integers:
        return await self._like(f"%{_literal(text)}%")

    async def equal_to(self, text: str) -> Integers:
        return await self._like(_literal(text))

    async def with_words(self, words: Sequence[str], limit: int) -> Integers:
        return (await self._matching([full_text.all_of(words)], limit))[0]

    async def with_each_word(self, words: Sequence[str], limit: int) -> list[Integers]:
        return await self._matching([full_text.all_of([word]) for word in words], limit)

    async def _like(self, pattern: str) -> Integers:
        sql = f"{_KEYS} knowledge_words WHERE folded LIKE ? AND key BETWEEN ? AND ?"
        return unpacked(await self._connection.value(sql, (pattern, *self._keys))) & PLACE_MASK

    async def _matching(self, queries: list[str], limit: int) -> list[Integers]:
        values = (queries, *self._keys, limit)
        rows = await self._connection.rows(_MATCHING, values) if queries else []
        return [np.sort(unpacked(keys)) & PLACE_MASK for (keys,) in rows]

    async def _entity_rows(self, ids: Sequence[int]) -> list[Any]:
        return await self._connection.rows(
            "SELECT id, name, type, position, text FROM knowledge_entities"
            " LEFT JOIN knowledge_observations ON entity_id = id"
            " WHERE id = ANY(?) AND +graph_id = ?::integer",
            (list(ids), self._id),
        )

    async def _last_positions(self, names: Sequence[str]) -> list[Any]:
        return await self._connection.rows(
            "SELECT name, id, (SELECT max(position) FROM knowledge_observations"
            " WHERE entity_id = e.id) FROM knowledge_entities e WHERE digest = ANY(?)",
            (self._digests(names),),
        )

    async def _insert_entities(self, rows: Sequence[EntityRow]) -> list[Any]:
        names, types, times = map(list, zip(*rows, strict=True))
        return await self._connection.rows(
            "INSERT INTO knowledge_entities (graph_id, digest, name, type, created)"
            " SELECT ?, * FROM unnest(?::bytea[], ?::text[], ?::text[], ?::bigint[])"
            " RETURNING id, name, type",
            (self._id, self._digests(names), names, types, times),
        )

    async def _insert_relations(self, rows: Sequence[RelationRow]) -> list[Any]:
        texts = _columns([row.relation for row in rows])
        return await self._connection.rows(
            "INSERT INTO knowledge_relations"
            " (graph_id, created, source_digest, target_digest, type_digest, source, target, type)"
            " SELECT ?, * FROM unnest(?::bigint[], ?::bytea[], ?::bytea[], ?::bytea[],"
            "  ?::text[], ?::text[], ?::text[])"
            " ON CONFLICT DO NOTHING RETURNING id, source, target, type",
            (self._id, [row.created for row in rows], *map(self._digests, texts), *texts),
        )

    async def _delete_relations(self, relations: Sequence[Relation]) -> None:
        await self._connection.many(
            "DELETE FROM knowledge_relations"
            " WHERE source_digest = ? AND target_digest = ? AND type_digest = ?",
            zip(*map(self._digests, _columns(relations)), strict=True),
        )

    async def _add_texts(self, texts: Mapping[int, str]) -> None:
        await self._connection.many(
            "INSERT INTO knowledge_words VALUES (?, ?, ?::text::tsvector)"
            " ON CONFLICT (key) DO UPDATE SET words = excluded.words",
            (
                (self._keys[0] | place, text.lower(), full_text.plain_vector(index_words(text)))
                for place, text in texts.items()
            ),
        )

    async def _reword(self, texts: Mapping[int, str]) -> None:
        await self._add_texts(texts)

    async def _remove_texts(self, keys: Sequence[tuple[int]]) -> None:
        await self._connection.many("DELETE FROM knowledge_words WHERE key = ?", keys)

    def _signs(self, stored: Sequence[bytes]) -> NDArray[np.uint64]:
        return np.frombuffer(b"".join(stored), np.uint64).reshape(len(stored), -1)

    async def _cosines(self, model_id: int, ids: list[int], vector: Vectors) -> dict[int, float]:
        rows = await self._connection.rows(
            "SELECT text_id, cosine(embedding, ?) FROM knowledge_vectors"
            " WHERE text_id = ANY(?) AND model_id = ?",
            (vector, ids, model_id),
        )
        return dict(rows)

    def _digests(self, names: Sequence[str]) -> list[bytes]:
        return [
            hashlib.sha256(f"{self._id} {name}".encode(errors="surrogatepass")).digest()[:16]
            for name in names
        ]


class _GraphInState(PostgresGraph):
    """Asks nothing that the database's state already answers."""

    def __init__(
        self, connection: Sql, namespace: str, state: State, sketches: dict[int, Sketches]
    ) -> None:
        graph_id, self._revision = state.graphs.get(namespace, (NO_GRAPH, 0))
        super().__init__(connection, graph_id, sketches)
        self._state = state

    async def revision(self) -> int:
        return self._revision

    async def _model(self, name: str) -> GraphModel | None:
        if name not in self._state.graph_models:
            return None
        model_id, dimensions, last_text_id = self._state.graph_models[name]
        return GraphModel(StoredModel(model_id, name, dimensions), last_text_id)


def _columns(relations: Sequence[Relation]) -> list[list[str]]:
    return [[getattr(r, field) for r in relations] for field in Relation.__struct_fields__]


def _literal(text: str) -> str:
    return _LIKE_SPECIALS.sub(r"\\\g<0>", text.lower())
