"""What the graph's rules need from a database."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from synapsed_query.knowledge.model import Relation
from synapsed_shared.vectors import Vectors

Integers = NDArray[np.int64]

# A place is one text of one entity: its id, shifted by POSITION_BITS, plus the text's position.
# Searches answer in places, so that ranking many matches needs no look-up per match.
POSITION_BITS = 20
NAME, TYPE, FIRST_OBSERVATION = range(3)


class StoredEntity(NamedTuple):
    # Rises with each new entity, and is never used again.
    id: int
    name: str
    type: str
    # By position, in the order written.
    observations: dict[int, str]


class StoredRelation(NamedTuple):
    id: int
    relation: Relation
    # None for an end that names no entity.
    source_id: int | None
    target_id: int | None


# In these three, ``created`` is in microseconds since 1970.
class EntityRow(NamedTuple):
    name: str
    type: str
    created: int


class ObservationRow(NamedTuple):
    entity: str
    text: str
    created: int


class RelationRow(NamedTuple):
    relation: Relation
    created: int


class GraphRows(NamedTuple):
    """Each in the order written."""

    entities: list[EntityRow]
    observations: list[ObservationRow]
    relations: list[RelationRow]


class GraphSize(NamedTuple):
    entities: int
    observations: int
    relations: int


class GraphReads(Protocol):
    """One namespace, as of one moment."""

    async def revision(self) -> int:
        """Differs after each write to this namespace, by any process."""

    async def size(self) -> GraphSize: ...
    async def rows(self) -> GraphRows: ...
    async def entity_ids(self) -> Integers:
        """All of them, ascending."""

    async def ids_of(self, names: Sequence[str]) -> dict[str, int]: ...
    async def entities(self, ids: Sequence[int]) -> list[StoredEntity]:
        """Those that exist, in the order asked for."""

    async def relations_of(self, names: Sequence[str], limit: int = -1) -> list[StoredRelation]:
        """Those with one of ``names`` at either end, oldest first. A limit keeps any of them."""

    async def loose_relations(self) -> list[StoredRelation]:
        """Those with an entity at neither end, oldest first."""

    async def containing(self, text: str) -> Integers:
        """The places that hold ``text``, which is not empty, when both are lower-cased."""

    async def equal_to(self, text: str) -> Integers:
        """The places that hold ``text`` and nothing more, when both are lower-cased."""

    async def with_words(self, words: Sequence[str], limit: int) -> Integers:
        """Up to ``limit`` places that hold all of these query words, ascending."""

    async def with_each_word(self, words: Sequence[str], limit: int) -> list[Integers]:
        """What with_words gives for each by itself."""

    async def nearest(self, vector: Vectors, model: str, limit: int) -> dict[int, float]:
        """Place to cosine, the nearest first. Empty when the vectors are another model's."""


class GraphEdits(GraphReads, Protocol):
    """One namespace, inside one transaction. Nothing here checks for repeats but relations."""

    async def add_entities(self, rows: Sequence[EntityRow]) -> None: ...
    async def add_observations(self, rows: Sequence[ObservationRow]) -> None: ...
    async def add_relations(self, rows: Sequence[RelationRow]) -> list[Relation]:
        """Returns those that were new."""

    async def remove_entities(self, ids: Sequence[int]) -> None:
        """With their observations, but not their relations."""

    async def remove_observations(self, places: Sequence[int]) -> None: ...
    async def remove_relations(self, relations: Sequence[Relation]) -> None: ...


class KnowledgeStore(Protocol):
    async def exists(self, namespace: str) -> bool: ...
    def read(self, namespace: str) -> contextlib.AbstractAsyncContextManager[GraphReads]: ...
    def edit(self, namespace: str) -> contextlib.AbstractAsyncContextManager[GraphEdits]: ...


def place_of(entity_id: int, position: int) -> int:
    return entity_id << POSITION_BITS | position


def entities_at(places: Integers) -> Integers:
    return places >> POSITION_BITS


def positions_at(places: Integers) -> Integers:
    return places & ((1 << POSITION_BITS) - 1)


def embedded_text(name: str, entity_type: str, observation: str | None) -> str:
    """What the vector of an observation, or of the entity itself, is made from."""
    return f"{name} ({entity_type})" if observation is None else f"{name}: {observation}"
