"""The knowledge graph's nine tools. Names, arguments and answers are those of server-memory."""

from typing import Annotated, Any

import msgspec
import numpy as np

from synapsed_query.context import Context
from synapsed_query.knowledge import writing
from synapsed_query.knowledge.model import (
    Entity,
    Relation,
    check_names,
    check_observations,
    stamps,
)
from synapsed_query.knowledge.paging import Page, page_of, whole_graph
from synapsed_query.knowledge.storage import RelationRow
from synapsed_query.operation import Request, operation

_GROUPS = ("graph",)
Limit = Annotated[int, msgspec.Meta(ge=1)]


def as_text(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


class CreateEntities(Request):
    entities: list[Entity]


class CreatedEntities(msgspec.Struct):
    entities: list[Entity]


@operation(
    "POST /api/knowledge/entities",
    tool="create_entities",
    effect="write",
    needs="write",
    groups=_GROUPS,
    text=lambda result: as_text(result.entities),
)
async def create_entities(context: Context, request: CreateEntities) -> CreatedEntities:
    """Add entities (people, services, concepts) to the knowledge graph. A name that exists is
    skipped and left out of the reply: use add_observations for it."""
    for entity in request.entities:
        check_names(entity.name, entity.entity_type)
        check_observations(*entity.observations)
    async with context.service.knowledge.edit(context.caller.graph) as graph:
        return CreatedEntities(await writing.create_entities(graph, request.entities))


class Relations(Request):
    relations: list[Relation]


class CreatedRelations(msgspec.Struct):
    relations: list[Relation]


@operation(
    "POST /api/knowledge/relations",
    tool="create_relations",
    effect="write",
    needs="write",
    groups=_GROUPS,
    text=lambda result: as_text(result.relations),
)
async def create_relations(context: Context, request: Relations) -> CreatedRelations:
    """Link knowledge-graph entities by name. Write relationType in the active voice: works_at."""
    for relation in request.relations:
        check_names(relation.source, relation.target, relation.relation_type)
    async with context.service.knowledge.edit(context.caller.graph) as graph:
        rows = list(map(RelationRow, request.relations, stamps()))
        return CreatedRelations(await graph.add_relations(rows))


class NewObservations(msgspec.Struct, rename="camel"):
    entity_name: str
    contents: list[str]


class AddObservations(Request):
    observations: list[NewObservations]


class Added(msgspec.Struct, rename="camel"):
    entity_name: str
    added_observations: list[str]


class AddedObservations(msgspec.Struct):
    results: list[Added]


@operation(
    "POST /api/knowledge/observations",
    tool="add_observations",
    effect="write",
    needs="write",
    groups=_GROUPS,
    text=lambda result: as_text(result.results),
)
async def add_observations(context: Context, request: AddObservations) -> AddedObservations:
    """Add facts, one per string, to existing knowledge-graph entities."""
    for new in request.observations:
        check_observations(*new.contents)
    additions = [(new.entity_name, new.contents) for new in request.observations]
    async with context.service.knowledge.edit(context.caller.graph) as graph:
        added = await writing.add_observations(graph, additions)
    return AddedObservations([Added(name, list(texts)) for name, texts in added])


class DeleteEntities(Request, rename="camel"):
    entity_names: list[str]


class Deleted(msgspec.Struct):
    success: bool
    message: str


def _message(result: Deleted) -> str:
    return result.message


@operation(
    "POST /api/knowledge/entities/delete",
    tool="delete_entities",
    effect="destroy",
    needs="write",
    idempotent=True,
    groups=_GROUPS,
    text=_message,
)
async def delete_entities(context: Context, request: DeleteEntities) -> Deleted:
    """Delete knowledge-graph entities for good, with their observations and relations."""
    async with context.service.knowledge.edit(context.caller.graph) as graph:
        await writing.delete_entities(graph, request.entity_names)
    return Deleted(True, "Entities deleted successfully")


class Deletion(msgspec.Struct, rename="camel"):
    entity_name: str
    observations: list[str]


class DeleteObservations(Request):
    deletions: list[Deletion]


@operation(
    "POST /api/knowledge/observations/delete",
    tool="delete_observations",
    effect="destroy",
    needs="write",
    idempotent=True,
    groups=_GROUPS,
    text=_message,
)
async def delete_observations(context: Context, request: DeleteObservations) -> Deleted:
    """Delete observations, by their exact text, from knowledge-graph entities."""
    deletions = [(deletion.entity_name, deletion.observations) for deletion in request.deletions]
    async with context.service.knowledge.edit(context.caller.graph) as graph:
        await writing.delete_observations(graph, deletions)
    return Deleted(True, "Observations deleted successfully")


@operation(
    "POST /api/knowledge/relations/delete",
    tool="delete_relations",
    effect="destroy",
    needs="write",
    idempotent=True,
    groups=_GROUPS,
    text=_message,
)
async def delete_relations(context: Context, request: Relations) -> Deleted:
    """Delete relations from the knowledge graph."""
    async with context.service.knowledge.edit(context.caller.graph) as graph:
        await graph.remove_relations(request.relations)
    return Deleted(True, "Relations deleted successfully")


class Paged(Request, kw_only=True):
    cursor: str = ""
    limit: Limit | None = None


@operation("GET /api/knowledge", tool="read_graph", groups=_GROUPS, text=as_text, needs="read")
async def read_graph(context: Context, request: Paged) -> Page:
    """Read the whole knowledge graph. A large one comes in pages: pass nextCursor as cursor."""
    async with context.service.knowledge.read(context.caller.graph) as graph:
        return await whole_graph(graph, request.cursor, request.limit)


class SearchNodes(Paged):
    query: str


@operation(
    "GET /api/knowledge/search", tool="search_nodes", groups=_GROUPS, text=as_text, needs="read"
)
async def search_nodes(context: Context, request: SearchNodes) -> Page:
    """Find knowledge-graph entities whose name, type or observations contain the query, best
    first, with their relations. When few do, matches by word or meaning follow."""
    return await context.service.knowledge.search(
        context.caller.graph, request.query, request.cursor, request.limit
    )


class OpenNodes(Paged):
    names: list[str]


@operation(
    "GET /api/knowledge/entities", tool="open_nodes", groups=_GROUPS, text=as_text, needs="read"
)
async def open_nodes(context: Context, request: OpenNodes) -> Page:
    """Get knowledge-graph entities by exact name, with their relations."""
    async with context.service.knowledge.read(context.caller.graph) as graph:
        ids = sorted((await graph.ids_of(request.names)).values())
        return await page_of(graph, np.array(ids, np.int64), request.cursor, request.limit)
