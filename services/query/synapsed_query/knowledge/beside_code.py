"""Entities for the operations that also serve code: reading one, walking from one, counting."""

from collections.abc import Sequence

from synapsed_query.context import Context
from synapsed_query.graph.model import Direction, Link, Vertex
from synapsed_query.knowledge.model import ENTITY_TYPE, ID_PREFIX, scope_of
from synapsed_query.knowledge.storage import StoredEntity
from synapsed_query.knowledge.writing import entities_named
from synapsed_query.targets import resolve_code
from synapsed_shared.errors import InvalidRequest, NotFound


async def find_entity(context: Context, text: str) -> StoredEntity | None:
    """By its id, or by its bare name when that names no code."""
    async with context.service.knowledge.read(context.caller.graph) as graph:
        found = await entities_named(graph, [text.removeprefix(ID_PREFIX)])
    if text.startswith(ID_PREFIX) and not found:
        raise NotFound(
            f"The graph {context.caller.graph!r} has no {text}. Look for it with search_nodes."
        )
    if found and not text.startswith(ID_PREFIX) and await _names_code(context, text):
        return None
    return found[0] if found else None


async def entity_lines(context: Context, entity: StoredEntity) -> list[str]:
    """Its observations, then its relations."""
    async with context.service.knowledge.read(context.caller.graph) as graph:
        relations = [link.relation for link in await graph.relations_of([entity.name])]
    texts = [
        *entity.observations.values(),
        *(f"{r.source} -[{r.relation_type}]-> {r.target}" for r in relations),
    ]
    return "\n".join(texts).split("\n")


async def knowledge_tallies(context: Context) -> dict[str, dict[str, int]]:
    async with context.service.knowledge.read(context.caller.graph) as graph:
        size = await graph.size()
    return {
        "types": {ENTITY_TYPE: size.entities} if size.entities else {},
        "relations": {"knowledge_relation": size.relations} if size.relations else {},
    }


class KnowledgeGraph:
    """The entities' part of a walk."""

    def __init__(self, context: Context) -> None:
        self._context = context

    async def find(self, text: str) -> Vertex | None:
        entity = await find_entity(self._context, text)
        return self.vertex(entity.name) if entity else None

    async def links(
        self, vertices: Sequence[Vertex], direction: Direction, relations: frozenset[str]
    ) -> list[Link]:
        names = [vertex.name for vertex in vertices if vertex.type == ENTITY_TYPE]
        if not names:
            return []
        async with self._context.service.knowledge.read(self._context.caller.graph) as graph:
            found = [link.relation for link in await graph.relations_of(names)]
        return [
            Link(self.vertex(r.source), r.relation_type, self.vertex(r.target))
            for r in found
            if not relations or r.relation_type in relations
        ]

    async def warnings(self, start: Vertex) -> list[str]:
        return []

    def vertex(self, name: str) -> Vertex:
        return Vertex(ID_PREFIX + name, name, ENTITY_TYPE, scope_of(self._context.caller.graph))


async def _names_code(context: Context, text: str) -> bool:
    try:
        await resolve_code(context, text)
    except (NotFound, InvalidRequest):
        return False
    return True
