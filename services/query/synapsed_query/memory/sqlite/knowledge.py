"""The knowledge graph in SQLite."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from synapsed_query.knowledge.model import Relation
from synapsed_query.knowledge.sketches import Sketches, signs_of
from synapsed_query.knowledge.storage import EntityRow, Integers, RelationRow, StoredRelation
from synapsed_query.memory.sql.dialect import Sql, as_json
from synapsed_query.memory.sql.graph_keys import PLACE_MASK
from synapsed_query.memory.sql.graph_vectors import SqlGraphVectorQueue
from synapsed_query.memory.sql.graphs import SqlGraph, ensure_graph, graph_id_of
from synapsed_query.memory.sqlite.database import Database, integers
from synapsed_shared.store import INDEX_FORMAT
from synapsed_shared.vectors import Vectors, normalize, quantize
from synapsed_shared.words import index_words

# Trigrams are taken from lower-cased text, which leaves capitals free to serve as marks. The end
# mark is doubled so that every character starts a trigram.
_START, _END, _NUL = "S", "EE", "N"
_TRIGRAM = 3

# After a write of this many texts, merging the index makes every search quicker.
_BULK = 20_000

# Look-ups join json_each and sort in Python: the temporary table behind IN or ORDER BY costs more
# than a small query itself. A limit is "+?", because "LIMIT ?" is prepared again at each use.
_RELATIONS = """
    SELECT r.id, r.source, r.target, r.type, s.id, t.id FROM {}
    LEFT JOIN knowledge_entities s ON s.graph_id = r.graph_id AND s.name = r.source
    LEFT JOIN knowledge_entities t ON t.graph_id = r.graph_id AND t.name = r.target
"""


class SqliteKnowledge:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._ids: dict[str, int] = {}
        self._sketches: dict[int, Sketches] = {}

    @classmethod
    async def open(cls, database: Database) -> Self:
        """Analyses the texts again if another version of the program did it."""
        outdated = "SELECT id FROM knowledge_graphs WHERE words_format != ?"
        for (graph_id,) in await database.rows(outdated, (INDEX_FORMAT,)):
            async with database.write() as connection:
                await SqliteGraph(connection, graph_id).rebuild_words()
        return cls(database)

    async def exists(self, namespace: str) -> bool:
        return (await self._database.state()).has_graph(namespace)

    @contextlib.asynccontextmanager
    async def read(self, namespace: str) -> AsyncIterator["SqliteGraph"]:
        async with self._database.read() as connection:
            # Once committed, a namespace keeps its id for good.
            if graph_id := self._ids.get(namespace) or await graph_id_of(connection, namespace):
                self._ids[namespace] = graph_id
            yield SqliteGraph(connection, graph_id, self._sketches)

    @contextlib.asynccontextmanager
    async def edit(self, namespace: str) -> AsyncIterator["SqliteGraph"]:
        async with self._database.write() as connection:
            yield SqliteGraph(connection, await ensure_graph(connection, namespace))


class SqliteGraphVectorQueue(SqlGraphVectorQueue):
    async def _insert(
        self, connection: Sql, model_id: int, text_ids: list[int], vectors: Vectors
    ) -> None:
        await connection.many(
            "INSERT OR IGNORE INTO knowledge_vectors"
            " SELECT id, ?, ? FROM knowledge_texts WHERE id = ?",
            [
                (model_id, vector.tobytes(), text_id)
                for text_id, vector in zip(text_ids, quantize(vectors), strict=True)
            ],
        )

    async def _drop_except(self, connection: Sql, model: str) -> None:
        await connection.rows("DELETE FROM knowledge_models WHERE name != ?", (model,))


class SqliteGraph(SqlGraph):
    signs_column = "vector"

    async def entity_ids(self) -> Integers:
        sql = "SELECT group_concat(id) FROM knowledge_entities WHERE graph_id = ?"
        ids = integers(await self._connection.value(sql, (self._id,)))
        ids.sort()
        return ids

    async def ids_of(self, names: Sequence[str]) -> dict[str, int]:
        rows = await self._connection.rows(
            "SELECT name, e.id FROM json_each(?)"
            " CROSS JOIN knowledge_entities e ON graph_id = ? AND name = value",
            (as_json(names), self._id),
        )
        return dict(rows)

    async def relations_of(self, names: Sequence[str], limit: int = -1) -> list[StoredRelation]:
        at_end = _RELATIONS.format(
            "json_each(?2) wanted CROSS JOIN knowledge_relations r {}"
            " ON r.graph_id = ?1 AND r.{} = wanted.value"
        )
        # Left to itself, SQLite scans the namespace in the other index, which covers the query.
        incoming = at_end.format("INDEXED BY knowledge_relations_by_target", "target")
        return await self._relations(
            f"{at_end.format('', 'source')} UNION ALL {incoming} LIMIT +?3",
            (self._id, as_json(list(set(names))), limit),
        )

    async def loose_relations(self) -> list[StoredRelation]:
        return await self._relations(
            _RELATIONS.format("knowledge_relations r")
            + "WHERE r.graph_id = ? AND s.id IS NULL AND t.id IS NULL",
            (self._id,),
        )

    async def containing(self, text: str) -> Integers:
        folded = _folded(text)
        if len(folded) >= _TRIGRAM:
            return await self._matching("knowledge_trigrams", [folded])
        keys = await self._connection.value(
            "SELECT group_concat(doc) FROM knowledge_trigram_uses"
            " WHERE term >= ? AND term <= ? AND doc BETWEEN ? AND ?",
            (folded, folded.ljust(_TRIGRAM, "\U0010ffff"), *self._keys),
        )
        return integers(keys) & PLACE_MASK

    async def equal_to(self, text: str) -> Integers:
        return await self._matching("knowledge_trigrams", [_marked(text)])

    async def with_words(self, words: Sequence[str], limit: int) -> Integers:
        return await self._matching("knowledge_words", words, limit)

    async def with_each_word(self, words: Sequence[str], limit: int) -> list[Integers]:
        return [await self.with_words([word], limit) for word in words]

    async def _entity_rows(self, ids: Sequence[int]) -> list[Any]:
        return await self._connection.rows(
            "SELECT e.id, e.name, e.type, position, text FROM json_each(?) wanted"
            " CROSS JOIN knowledge_entities e ON e.id = wanted.value"
            " LEFT JOIN knowledge_observations ON entity_id = e.id"
            " WHERE graph_id = ?",
            (as_json(ids), self._id),
        )

    async def _matching(self, table: str, phrases: Sequence[str], limit: int = -1) -> Integers:
        quoted = " ".join('"' + phrase.replace('"', '""') + '"' for phrase in phrases)
        keys = await self._connection.value(
            f"SELECT group_concat(rowid) FROM (SELECT rowid FROM {table}(?)"
            " WHERE rowid BETWEEN ? AND ? ORDER BY rowid LIMIT +?)",
            (quoted, *self._keys, limit),
        )
        return integers(keys) & PLACE_MASK

    async def _last_positions(self, names: Sequence[str]) -> list[Any]:
        return await self._connection.rows(
            "SELECT name, id, (SELECT max(position) FROM knowledge_observations"
            " WHERE entity_id = e.id) FROM knowledge_entities e"
            " WHERE graph_id = ? AND name IN (SELECT value FROM json_each(?))",
            (self._id, as_json(names)),
        )

    async def _insert_entities(self, rows: Sequence[EntityRow]) -> list[Any]:
        return await self._connection.rows(
            "INSERT INTO knowledge_entities (graph_id, name, type, created)"
            " SELECT ?, value ->> 0, value ->> 1, value ->> 2 FROM json_each(?) ORDER BY key"
            " RETURNING id, name, type",
            (self._id, as_json(rows)),
        )

    async def _insert_relations(self, rows: Sequence[RelationRow]) -> list[Any]:
        values = [(r.source, r.target, r.relation_type, created) for r, created in rows]
        return await self._connection.rows(
            "INSERT OR IGNORE INTO knowledge_relations (graph_id, source, target, type, created)"
            " SELECT ?, value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?)"
            " ORDER BY key RETURNING id, source, target, type",
            (self._id, as_json(values)),
        )

    async def _delete_relations(self, relations: Sequence[Relation]) -> None:
        await self._connection.many(
            "DELETE FROM knowledge_relations"
            " WHERE graph_id = ? AND source = ? AND target = ? AND type = ?",
            ((self._id, r.source, r.target, r.relation_type) for r in relations),
        )

    async def _add_texts(self, texts: Mapping[int, str]) -> None:
        await self._put_texts("knowledge_trigrams", _marked, texts)
        await self._reword(texts)

    async def _reword(self, texts: Mapping[int, str]) -> None:
        await self._put_texts("knowledge_words", index_words, texts)

    async def _remove_texts(self, keys: Sequence[tuple[int]]) -> None:
        await self._connection.many("DELETE FROM knowledge_trigrams WHERE rowid = ?", keys)
        await self._connection.many("DELETE FROM knowledge_words WHERE rowid = ?", keys)

    def _signs(self, stored: Sequence[bytes]) -> NDArray[np.uint64]:
        return signs_of(_matrix(stored))

    async def _cosines(self, model_id: int, ids: list[int], vector: Vectors) -> dict[int, float]:
        rows = await self._connection.rows(
            "SELECT text_id, vector FROM json_each(?)"
            " CROSS JOIN knowledge_vectors ON text_id = value AND model_id = ?",
            (as_json(ids), model_id),
        )
        if not rows:
            return {}
        found, blobs = zip(*rows, strict=True)
        return dict(zip(found, (normalize(_matrix(blobs)) @ vector).tolist(), strict=True))

    async def _put_texts(
        self, table: str, analyse: Callable[[str], str], texts: Mapping[int, str]
    ) -> None:
        # In order, because FTS5 writes out a segment whenever a rowid is lower than the last.
        await self._connection.many(
            f"INSERT OR REPLACE INTO {table} (rowid, text) VALUES (?, ?)",
            ((self._keys[0] | place, analyse(text)) for place, text in sorted(texts.items())),
        )
        if len(texts) >= _BULK:
            await self._connection.rows(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def _matrix(blobs: Sequence[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1)


def _folded(text: str) -> str:
    return text.lower().replace("\0", _NUL)


def _marked(text: str) -> str:
    return _START + _folded(text) + _END
