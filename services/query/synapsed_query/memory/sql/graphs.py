"""One namespace of the knowledge graph in its tables, within one transaction."""

import abc
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from synapsed_query.knowledge.model import Relation
from synapsed_query.knowledge.sketches import Sketches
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
from synapsed_query.memory.sql.dialect import Sql
from synapsed_query.memory.sql.graph_keys import PLACE_MASK, key_range
from synapsed_query.memory.sql.graph_vectors import GraphModel, stored_model
from synapsed_shared.store import INDEX_FORMAT
from synapsed_shared.vectors import Vectors

# A namespace that nothing has been written to reads as this empty one.
NO_GRAPH = 0
_LOAD_BATCH = 8192


async def graph_id_of(connection: Sql, namespace: str) -> int:
    sql = "SELECT id FROM knowledge_graphs WHERE name = ?"
    return await connection.value(sql, (namespace,)) or NO_GRAPH


async def ensure_graph(connection: Sql, namespace: str) -> int:
    """Its id, within a write transaction."""
    # Not an upsert, which would use up an id at each write.
    graph_id: int = await graph_id_of(connection, namespace) or await connection.value(
        "INSERT INTO knowledge_graphs (name, words_format) VALUES (?, ?) RETURNING id",
        (namespace, INDEX_FORMAT),
    )
    return graph_id


class SqlGraph(abc.ABC):
    # The column of knowledge_vectors that ``_signs`` reads.
    signs_column: ClassVar[str]

    def __init__(
        self, connection: Sql, graph_id: int, sketches: dict[int, Sketches] | None = None
    ) -> None:
        """``sketches`` are by graph id, and outlast the transaction."""
        self._connection = connection
        self._id = graph_id
        self._keys = key_range(graph_id)
        self._sketches = {} if sketches is None else sketches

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

    async def entities(self, ids: Sequence[int]) -> list[StoredEntity]:
        rows = await self._entity_rows(ids) if ids else []
        entities: dict[int, StoredEntity] = {}
        for entity_id, name, entity_type, position, text in sorted(rows):
            if entity_id not in entities:
                entities[entity_id] = StoredEntity(entity_id, name, entity_type, {})
            if position is not None:
                entities[entity_id].observations[position] = text
        return [entities[entity_id] for entity_id in ids if entity_id in entities]

    async def nearest(self, vector: Vectors, model: str, limit: int) -> dict[int, float]:
        stored = await self._model(model)
        if stored is None:
            return {}
        stored.model.check(vector)
        sketches = self._sketches.get(self._id)
        if sketches is None or sketches.model_id != stored.model.id:
            sketches = self._sketches[self._id] = Sketches(stored.model.id)
        if sketches.last_id < stored.last_text_id:
            await self._catch_up(sketches, model)
        shortlist = sketches.shortlist(vector)
        cosines = (
            await self._cosines(stored.model.id, sorted(shortlist), vector) if shortlist else {}
        )
        if len(cosines) < len(shortlist) * 3 // 4:
            # So many have been deleted that they crowd out the rest.
            self._sketches.pop(self._id, None)
            return await self.nearest(vector, model, limit)
        best = sorted(cosines, key=lambda text_id: (-cosines[text_id], text_id))[:limit]
        return {shortlist[text_id] & PLACE_MASK: cosines[text_id] for text_id in best}

    async def add_entities(self, rows: Sequence[EntityRow]) -> None:
        if not rows:
            return
        added = sorted(await self._insert_entities(rows))
        names = {place_of(entity_id, NAME): name for entity_id, name, _ in added}
        types = {place_of(entity_id, TYPE): entity_type for entity_id, _, entity_type in added}
        await self._index(names | types, embedded=list(names))

    async def add_observations(self, rows: Sequence[ObservationRow]) -> None:
        if not rows:
            return
        ends = await self._last_positions(list({row.entity for row in rows}))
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
        added = await self._insert_relations(rows) if rows else []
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
        await self._delete_relations(relations)
        await self._announce()

    async def rebuild_words(self) -> None:
        texts = {
            place_of(entity.id, position): text
            for entity in await self.entities((await self.entity_ids()).tolist())
            for position, text in (
                {NAME: entity.name, TYPE: entity.type} | entity.observations
            ).items()
        }
        await self._reword(texts)
        await self._connection.rows(
            "UPDATE knowledge_graphs SET words_format = ? WHERE id = ?", (INDEX_FORMAT, self._id)
        )

    @abc.abstractmethod
    async def entity_ids(self) -> Integers: ...

    @abc.abstractmethod
    async def ids_of(self, names: Sequence[str]) -> dict[str, int]: ...

    @abc.abstractmethod
    async def relations_of(self, names: Sequence[str], limit: int = -1) -> list[StoredRelation]: ...

    @abc.abstractmethod
    async def loose_relations(self) -> list[StoredRelation]: ...

    @abc.abstractmethod
    async def containing(self, text: str) -> Integers: ...

    @abc.abstractmethod
    async def equal_to(self, text: str) -> Integers: ...

    @abc.abstractmethod
    async def with_words(self, words: Sequence[str], limit: int) -> Integers: ...

    @abc.abstractmethod
    async def with_each_word(self, words: Sequence[str], limit: int) -> list[Integers]: ...

    @abc.abstractmethod
    async def _entity_rows(self, ids: Sequence[int]) -> list[Any]:
        """Id, name and type, with each observation's position and text, or else with nulls."""

    @abc.abstractmethod
    async def _last_positions(self, names: Sequence[str]) -> list[Any]:
        """Name, id and the position of the last observation, if there is one."""

    @abc.abstractmethod
    async def _insert_entities(self, rows: Sequence[EntityRow]) -> list[Any]:
        """Gives id, name and type."""

    @abc.abstractmethod
    async def _insert_relations(self, rows: Sequence[RelationRow]) -> list[Any]:
        """Gives id, source, target and type of those that were new."""

    @abc.abstractmethod
    async def _delete_relations(self, relations: Sequence[Relation]) -> None: ...

    @abc.abstractmethod
    async def _add_texts(self, texts: Mapping[int, str]) -> None:
        """Make the text at each place searchable."""

    @abc.abstractmethod
    async def _reword(self, texts: Mapping[int, str]) -> None: ...

    @abc.abstractmethod
    async def _remove_texts(self, keys: Sequence[tuple[int]]) -> None: ...

    @abc.abstractmethod
    def _signs(self, stored: Sequence[bytes]) -> NDArray[np.uint64]: ...

    @abc.abstractmethod
    async def _cosines(self, model_id: int, ids: list[int], vector: Vectors) -> dict[int, float]:
        """By text id."""

    async def _model(self, name: str) -> GraphModel | None:
        return await stored_model(self._connection, name)

    async def _catch_up(self, sketches: Sketches, model: str) -> None:
        """Other tasks may be doing the same, each as far as its own snapshot reaches."""
        stored = await stored_model(self._connection, model)
        last_id = stored.last_text_id if stored else 0
        while (after := sketches.last_id) < last_id:
            rows = await self._connection.rows(
                f"SELECT id, key, {self.signs_column} FROM knowledge_texts"
                " CROSS JOIN knowledge_vectors WHERE text_id = id AND model_id = ?1 AND id > ?2"
                " AND id <= ?3 AND +key BETWEEN ?4 AND ?5 ORDER BY id LIMIT ?6",
                (sketches.model_id, after, last_id, *self._keys, _LOAD_BATCH),
            )
            if sketches.last_id == after:
                if rows:
                    ids, keys, signs = zip(*rows, strict=True)
                    sketches.add(ids, keys, self._signs(signs))
                sketches.last_id = rows[-1][0] if len(rows) == _LOAD_BATCH else last_id

    async def _relations(self, sql: str, parameters: Sequence[object]) -> list[StoredRelation]:
        rows = sorted(set(await self._connection.rows(sql, parameters)))
        return [StoredRelation(row[0], Relation(*row[1:4]), *row[4:]) for row in rows]

    async def _index(self, texts: dict[int, str], embedded: Sequence[int]) -> None:
        await self._add_texts(texts)
        await self._connection.many(
            "INSERT INTO knowledge_texts (key) VALUES (?)",
            ((self._keys[0] | place,) for place in embedded),
        )
        await self._announce()

    async def _unindex(self, places: Sequence[int]) -> None:
        keys = [(self._keys[0] | place,) for place in sorted(places)]
        await self._remove_texts(keys)
        await self._connection.many("DELETE FROM knowledge_texts WHERE key = ?", keys)
        await self._announce()

    async def _announce(self) -> None:
        await self._connection.rows(
            "UPDATE knowledge_graphs SET revision = revision + 1 WHERE id = ?", (self._id,)
        )
