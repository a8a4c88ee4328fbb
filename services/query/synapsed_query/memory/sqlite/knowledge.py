"""The knowledge graph in SQLite."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Self

from synapsed_query.connection import Connection
from synapsed_query.knowledge.model import Relation
from synapsed_query.knowledge.storage import (
    FIRST_OBSERVATION,
    NAME,
    POSITION_BITS,
    TYPE,
    EntityRow,
    GraphRows,
    GraphSize,
    Integers,
    ObservationRow,
    RelationRow,
    StoredEntity,
    StoredRelation,
    place_of,
)
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.memory.sqlite.knowledge_keys import PLACE_MASK, integers, key_range
from synapsed_query.memory.sqlite.knowledge_vectors import Sketches
from synapsed_query.memory.sqlite.memories import as_json
from synapsed_shared.store import INDEX_FORMAT
from synapsed_shared.vectors import Vectors
from synapsed_shared.words import index_words

# Trigrams are taken from lower-cased text, which leaves capitals free to serve as marks. The end
# mark is doubled so that every character starts a trigram.
_START, _END, _NUL = "S", "EE", "N"
_TRIGRAM = 3
# A namespace that nothing has been written to reads as this empty one.
_NO_GRAPH = 0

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
                await SqliteGraphEdits(connection, graph_id, {}).rebuild_words()
        return cls(database)

    @contextlib.asynccontextmanager
    async def read(self, namespace: str) -> AsyncIterator["SqliteGraphReads"]:
        async with self._database.read() as connection:
            # Once committed, a namespace keeps its id for good.
            if graph_id := self._ids.get(namespace) or await _graph_id(connection, namespace):
                self._ids[namespace] = graph_id
            yield SqliteGraphReads(connection, graph_id, self._sketches)

    @contextlib.asynccontextmanager
    async def edit(self, namespace: str) -> AsyncIterator["SqliteGraphEdits"]:
        async with self._database.write() as connection:
            yield await edit_graph(connection, namespace)


async def edit_graph(connection: Connection, namespace: str) -> "SqliteGraphEdits":
    """Begin changing a namespace within a write transaction."""
    # Not an upsert, which would use up an id at each write.
    graph_id = await _graph_id(connection, namespace) or await connection.value(
        "INSERT INTO knowledge_graphs (name, words_format) VALUES (?, ?) RETURNING id",
        (namespace, INDEX_FORMAT),
    )
    return SqliteGraphEdits(connection, graph_id, {})


async def all_graphs(connection: Connection) -> dict[str, "SqliteGraphReads"]:
    rows = await connection.rows("SELECT name, id FROM knowledge_graphs")
    return {name: SqliteGraphReads(connection, graph_id, {}) for name, graph_id in rows}


class SqliteGraphReads:
    def __init__(
        self, connection: Connection, graph_id: int, sketches: dict[int, Sketches]
    ) -> None:
        self._connection = connection
        self._id = graph_id
        self._keys = key_range(graph_id)
        self._sketches = sketches

    async def revision(self) -> int:
        sql = "SELECT revision FROM knowledge_graphs WHERE id = ?"
        return await self._connection.value(sql, (self._id,)) or 0

    async def size(self) -> GraphSize:
        [counts] = await self._connection.rows(
            "SELECT (SELECT count(*) FROM knowledge_entities WHERE graph_id = ?1),"
            " (SELECT count(*) FROM knowledge_entities e"
            "  JOIN knowledge_observations ON entity_id = e.id WHERE graph_id = ?1),"
            " (SELECT count(*) FROM knowledge_relations WHERE graph_id = ?1)",
            (self._id,),
        )
        return GraphSize(*counts)

    async def rows(self) -> GraphRows:
        entities = await self._connection.rows(
            "SELECT name, type, created FROM knowledge_entities WHERE graph_id = ? ORDER BY id",
            (self._id,),
        )
        observations = await self._connection.rows(
            "SELECT name, text, o.created FROM knowledge_entities e JOIN knowledge_observations o"
            " ON entity_id = e.id WHERE graph_id = ? ORDER BY e.id, position",
            (self._id,),
        )
        relations = await self._connection.rows(
            "SELECT source, target, type, created FROM knowledge_relations"
            " WHERE graph_id = ? ORDER BY id",
            (self._id,),
        )
        return GraphRows(
            [EntityRow(*row) for row in entities],
            [ObservationRow(*row) for row in observations],
            [RelationRow(Relation(*row[:3]), row[3]) for row in relations],
        )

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

    async def entities(self, ids: Sequence[int]) -> list[StoredEntity]:
        rows = await self._connection.rows(
            "SELECT e.id, e.name, e.type, position, text FROM json_each(?) wanted"
            " CROSS JOIN knowledge_entities e ON e.id = wanted.value"
            " LEFT JOIN knowledge_observations ON entity_id = e.id"
            " WHERE graph_id = ?",
            (as_json(ids), self._id),
        )
        entities: dict[int, StoredEntity] = {}
        for entity_id, name, entity_type, position, text in sorted(rows):
            if entity_id not in entities:
                entities[entity_id] = StoredEntity(entity_id, name, entity_type, {})
            if position is not None:
                entities[entity_id].observations[position] = text
        return [entities[entity_id] for entity_id in ids if entity_id in entities]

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

    async def nearest(self, vector: Vectors, model: str, limit: int) -> dict[int, float]:
        sketches = self._sketches.setdefault(self._id, Sketches(self._keys))
        return await sketches.nearest(self._connection, vector, model, limit)

    async def _matching(self, table: str, phrases: Sequence[str], limit: int = -1) -> Integers:
        quoted = " ".join('"' + phrase.replace('"', '""') + '"' for phrase in phrases)
        keys = await self._connection.value(
            f"SELECT group_concat(rowid) FROM (SELECT rowid FROM {table}(?)"
            " WHERE rowid BETWEEN ? AND ? ORDER BY rowid LIMIT +?)",
            (quoted, *self._keys, limit),
        )
        return integers(keys) & PLACE_MASK

    async def _relations(self, sql: str, parameters: Sequence[object]) -> list[StoredRelation]:
        rows = sorted(set(await self._connection.rows(sql, parameters)))
        return [StoredRelation(row[0], Relation(*row[1:4]), *row[4:]) for row in rows]


class SqliteGraphEdits(SqliteGraphReads):
    async def add_entities(self, rows: Sequence[EntityRow]) -> None:
        if not rows:
            return
        added = await self._connection.rows(
            "INSERT INTO knowledge_entities (graph_id, name, type, created)"
            " SELECT ?, value ->> 0, value ->> 1, value ->> 2 FROM json_each(?) ORDER BY key"
            " RETURNING id, name, type",
            (self._id, as_json(rows)),
        )
        names = {place_of(entity_id, NAME): name for entity_id, name, _ in added}
        types = {place_of(entity_id, TYPE): entity_type for entity_id, _, entity_type in added}
        await self._index(names | types, embedded=list(names))

    async def add_observations(self, rows: Sequence[ObservationRow]) -> None:
        if not rows:
            return
        ends = await self._connection.rows(
            "SELECT name, id, (SELECT max(position) FROM knowledge_observations"
            " WHERE entity_id = e.id) FROM knowledge_entities e"
            " WHERE graph_id = ? AND name IN (SELECT value FROM json_each(?))",
            (self._id, as_json([row.entity for row in rows])),
        )
        ids = {name: entity_id for name, entity_id, _ in ends}
        last = {name: position or FIRST_OBSERVATION - 1 for name, _, position in ends}
        values = []
        for row in rows:
            last[row.entity] += 1
            values.append((ids[row.entity], last[row.entity], row.text, row.created))
        await self._connection.many(
            "INSERT INTO knowledge_observations VALUES (?, ?, ?, ?)", values
        )
        texts = {place_of(entity_id, position): text for entity_id, position, text, _ in values}
        await self._index(texts, embedded=list(texts))

    async def add_relations(self, rows: Sequence[RelationRow]) -> list[Relation]:
        values = [(r.source, r.target, r.relation_type, created) for r, created in rows]
        added = await self._connection.rows(
            "INSERT OR IGNORE INTO knowledge_relations (graph_id, source, target, type, created)"
            " SELECT ?, value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?)"
            " ORDER BY key RETURNING id, source, target, type",
            (self._id, as_json(values)),
        )
        if added:
            await self._announce()
        return [Relation(*row[1:]) for row in sorted(added)]

    async def remove_entities(self, ids: Sequence[int]) -> None:
        await self._unindex(
            [
                place_of(entity.id, position)
                for entity in await self.entities(ids)
                for position in (NAME, TYPE, *entity.observations)
            ]
        )
        await self._connection.many(
            "DELETE FROM knowledge_entities WHERE id = ?", ((entity_id,) for entity_id in ids)
        )

    async def remove_observations(self, places: Sequence[int]) -> None:
        await self._unindex(places)
        await self._connection.many(
            "DELETE FROM knowledge_observations WHERE entity_id = ? AND position = ?",
            (divmod(place, 1 << POSITION_BITS) for place in places),
        )

    async def remove_relations(self, relations: Sequence[Relation]) -> None:
        await self._connection.many(
            "DELETE FROM knowledge_relations"
            " WHERE graph_id = ? AND source = ? AND target = ? AND type = ?",
            ((self._id, r.source, r.target, r.relation_type) for r in relations),
        )
        await self._announce()

    async def rebuild_words(self) -> None:
        texts = {
            place_of(entity.id, position): text
            for entity in await self.entities((await self.entity_ids()).tolist())
            for position, text in (
                {NAME: entity.name, TYPE: entity.type} | entity.observations
            ).items()
        }
        await self._put_texts("knowledge_words", index_words, texts)
        await self._connection.rows(
            "UPDATE knowledge_graphs SET words_format = ? WHERE id = ?", (INDEX_FORMAT, self._id)
        )

    async def _index(self, texts: dict[int, str], embedded: Sequence[int]) -> None:
        await self._put_texts("knowledge_trigrams", _marked, texts)
        await self._put_texts("knowledge_words", index_words, texts)
        await self._connection.many(
            "INSERT INTO knowledge_texts (key) VALUES (?)",
            ((self._keys[0] | place,) for place in embedded),
        )
        await self._announce()

    async def _put_texts(
        self, table: str, analyse: Callable[[str], str], texts: dict[int, str]
    ) -> None:
        # In order, because FTS5 writes out a segment whenever a rowid is lower than the last.
        await self._connection.many(
            f"INSERT OR REPLACE INTO {table} (rowid, text) VALUES (?, ?)",
            ((self._keys[0] | place, analyse(text)) for place, text in sorted(texts.items())),
        )
        if len(texts) >= _BULK:
            await self._connection.rows(f"INSERT INTO {table} ({table}) VALUES ('optimize')")

    async def _unindex(self, places: Sequence[int]) -> None:
        keys = [(self._keys[0] | place,) for place in sorted(places)]
        await self._connection.many("DELETE FROM knowledge_trigrams WHERE rowid = ?", keys)
        await self._connection.many("DELETE FROM knowledge_words WHERE rowid = ?", keys)
        await self._connection.many("DELETE FROM knowledge_texts WHERE key = ?", keys)
        await self._announce()

    async def _announce(self) -> None:
        await self._connection.rows(
            "UPDATE knowledge_graphs SET revision = revision + 1 WHERE id = ?", (self._id,)
        )


async def _graph_id(connection: Connection, namespace: str) -> int:
    sql = "SELECT id FROM knowledge_graphs WHERE name = ?"
    return await connection.value(sql, (namespace,)) or _NO_GRAPH


def _folded(text: str) -> str:
    return text.lower().replace("\0", _NUL)


def _marked(text: str) -> str:
    return _START + _folded(text) + _END
