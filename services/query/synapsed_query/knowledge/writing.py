"""The rules for changing a graph, for the tools and for import alike."""

from collections.abc import Iterable, Sequence

from synapsed_query.knowledge.model import Entity, stamps
from synapsed_query.knowledge.storage import (
    EntityRow,
    GraphEdits,
    GraphReads,
    ObservationRow,
    StoredEntity,
    place_of,
)
from synapsed_shared.errors import NotFound

Additions = Sequence[tuple[str, Sequence[str]]]


async def create_entities(graph: GraphEdits, entities: Sequence[Entity]) -> list[Entity]:
    """Add those whose names are new. One named twice gets the observations of both."""
    clock = stamps()
    rows = [EntityRow(entity.name, entity.entity_type, next(clock)) for entity in entities]
    created = {row.name: Entity(row.name, row.type, []) for row in await add_entities(graph, rows)}
    additions = [(e.name, e.observations) for e in entities if e.name in created]
    for name, added in await add_observations(graph, additions):
        created[name].observations += added
    return list(created.values())


async def add_entities(graph: GraphEdits, rows: Sequence[EntityRow]) -> list[EntityRow]:
    """Store the first row of each new name, and return those."""
    known = await graph.ids_of([row.name for row in rows])
    new: dict[str, EntityRow] = {}
    for row in rows:
        if row.name not in known:
            new.setdefault(row.name, row)
    await graph.add_entities(list(new.values()))
    return list(new.values())


async def add_observations(graph: GraphEdits, additions: Additions) -> Additions:
    """Add texts to the entities named, and return the same list with only those that were new."""
    held = await _observations_held(graph, [name for name, _ in additions])
    added = [
        (name, [text for text in texts if _is_new(text, held[name])]) for name, texts in additions
    ]
    clock = stamps()
    await graph.add_observations(
        [ObservationRow(name, text, next(clock)) for name, texts in added for text in texts]
    )
    return added


async def add_dated_observations(graph: GraphEdits, rows: Sequence[ObservationRow]) -> int:
    """As :func:`add_observations`, for texts that bring their own times. Counts the new ones."""
    held = await _observations_held(graph, [row.entity for row in rows])
    new = [row for row in rows if _is_new(row.text, held[row.entity])]
    await graph.add_observations(new)
    return len(new)


async def delete_entities(graph: GraphEdits, names: Sequence[str]) -> None:
    """Relations that mention a name go too, whether or not there is such an entity."""
    await graph.remove_relations([stored.relation for stored in await graph.relations_of(names)])
    await graph.remove_entities(list((await graph.ids_of(names)).values()))


async def delete_observations(graph: GraphEdits, deletions: Additions) -> None:
    unwanted = {(name, text) for name, texts in deletions for text in texts}
    await graph.remove_observations(
        [
            place_of(entity.id, position)
            for entity in await entities_named(graph, [name for name, _ in deletions])
            for position, text in entity.observations.items()
            if (entity.name, text) in unwanted
        ]
    )


async def entities_named(graph: GraphReads, names: Iterable[str]) -> list[StoredEntity]:
    return await graph.entities(list((await graph.ids_of(list(dict.fromkeys(names)))).values()))


async def _observations_held(graph: GraphReads, names: Sequence[str]) -> dict[str, set[str]]:
    held = {e.name: set(e.observations.values()) for e in await entities_named(graph, names)}
    for name in names:
        if name not in held:
            raise NotFound(
                f"Entity with name {name} not found. Nothing was saved: "
                "make it with create_entities first."
            )
    return held


def _is_new(text: str, held: set[str]) -> bool:
    """Also counts it as held from now on."""
    is_new = text not in held
    held.add(text)
    return is_new
