"""Walking the graph outward from one entity."""

import contextlib
import hashlib
from collections.abc import Callable
from typing import Annotated

import msgspec

from synapsed_query.context import Context
from synapsed_query.graph.calls import Unbound
from synapsed_query.graph.code import CodeGraph
from synapsed_query.graph.model import Direction, GraphPart, Link, Vertex
from synapsed_query.knowledge.beside_code import KnowledgeGraph
from synapsed_query.memory.graph import MemoryGraph
from synapsed_query.memory.outage import without_memory
from synapsed_query.operation import Request, clamp_count, operation
from synapsed_query.operations.reading import unless_unsearched
from synapsed_shared.errors import NotFound

# Asked in this order what an id names. Code comes last, since it explains a miss.
GRAPH_PARTS: list[Callable[[Context], GraphPart]] = [
    KnowledgeGraph,
    MemoryGraph,
    CodeGraph,
]
MAX_NEIGHBORS = 500
_MAX_PATHS = 20
_BRIEF_CHARACTERS = 3_900


class NeighborsRequest(Request):
    entity_id: Annotated[
        str, msgspec.Meta(min_length=1, description="An id, scope, path, path::Symbol or symbol")
    ]
    depth: float = 1
    direction: Direction = "both"
    relation_filter: Annotated[
        list[str], msgspec.Meta(description="CALLS, IMPORTS, EXTENDS, CONTAINS, ANCHORED_TO, …")
    ] = []
    limit: float = 40
    offset: Annotated[int, msgspec.Meta(ge=0)] = 0


class Centre(msgspec.Struct, omit_defaults=True):
    id: str
    name: str
    type: str
    scope_path: str
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None


class Site(msgspec.Struct, omit_defaults=True):
    path: str
    line: int
    more_lines: list[int] = []


class Neighbor(msgspec.Struct, omit_defaults=True):
    entity_id: str
    name: str
    type: str
    relation: str
    direction: str
    depth: int
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    # Where the call or other reference is written.
    site: Site | None = None
    certainty: str | None = None


class DirectEdge(msgspec.Struct, rename="camel"):
    id: str
    source_id: str
    source_name: str
    source_type: str
    relation: str
    target_id: str
    target_name: str
    target_type: str
    depth: int = 1


class Neighborhood(msgspec.Struct, omit_defaults=True):
    entity: Centre
    neighbors: list[Neighbor]
    paths: list[DirectEdge]
    warnings: list[str]
    # Whenever a symbol's callers are among what was asked for.
    unbound: Unbound | None = None


@operation("GET /api/neighbors", tool="synapse_graph_neighbors", needs="read")
async def graph_neighbors(context: Context, request: NeighborsRequest) -> Neighborhood:
    """List what an entity is linked to: callers (direction in, relation CALLS), callees, imports,
    members and memories."""
    parts = [part(context) for part in GRAPH_PARTS]
    outages: list[str] = []
    start = await _find(parts, request.entity_id, outages)
    end = request.offset + clamp_count(request.limit, 1, MAX_NEIGHBORS)
    steps = await _walk(parts, start, request, end, outages)
    page = steps[request.offset : end]
    warnings = outages + [warning for part in parts for warning in await part.warnings(start)]
    if len(steps) > end:
        warnings.append(f"At least {len(steps) - end} more are left. Ask with offset={end}.")
    relations = {relation.upper() for relation in request.relation_filter or ["CALLS"]}
    wants_callers = request.direction != "out" and "CALLS" in relations
    code = next(part for part in parts if isinstance(part, CodeGraph))
    found = Neighborhood(
        entity=Centre(
            *(start.id, start.name, start.type, start.scope_path),
            *(start.path, start.start_line, start.end_line),
        ),
        neighbors=[neighbor for neighbor, _ in page],
        paths=[direct_edge(link) for neighbor, link in page if neighbor.depth == 1][:_MAX_PATHS],
        warnings=warnings,
        unbound=await code.unbound(start) if wants_callers else None,
    )
    if request.relation_filter:
        _shorten_paths(found)
    return found


def _shorten_paths(found: Neighborhood) -> None:
    """They only repeat the neighbours, and would double the answer to "who calls this?"."""
    if found.paths and len(msgspec.json.encode(found)) > _BRIEF_CHARACTERS:
        found.warnings.insert(0, "paths is cut short: see neighbors.")
    while found.paths and len(msgspec.json.encode(found)) > _BRIEF_CHARACTERS:
        found.paths.pop()


def direct_edge(link: Link) -> DirectEdge:
    source, target = link.source, link.target
    digest = hashlib.sha256(f"{source.id} {link.relation} {target.id}".encode()).hexdigest()
    return DirectEdge(
        *(digest[:16], source.id, source.name, source.type, link.relation),
        *(target.id, target.name, target.type),
    )


async def _find(parts: list[GraphPart], text: str, outages: list[str]) -> Vertex:
    with unless_unsearched(outages):
        for part in parts:
            with _if_reachable(part, outages):
                if vertex := await part.find(text):
                    return vertex
        raise NotFound(f"Nothing is called {text!r}. Search for it to get its id.")


def _if_reachable(part: GraphPart, outages: list[str]) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if isinstance(part, CodeGraph) else without_memory(outages)


async def _walk(
    parts: list[GraphPart],
    start: Vertex,
    request: NeighborsRequest,
    enough: int,
    outages: list[str],
) -> list[tuple[Neighbor, Link]]:
    """Breadth first. A vertex is listed at its least depth, once for each way it is linked."""
    relations = frozenset(request.relation_filter)
    relations |= {relation.upper() for relation in relations}
    depths = {start.id: 0}
    frontier = [start]
    steps: dict[tuple[str, str, str], tuple[Neighbor, Link]] = {}
    for depth in range(1, clamp_count(request.depth, 1, 5) + 1):
        if not frontier or len(steps) > enough:
            break
        near = {vertex.id for vertex in frontier}
        links: list[Link] = []
        for part in parts:
            with _if_reachable(part, outages):
                links += await part.links(frontier, request.direction, relations)
        frontier = []
        for link in links:
            ends = (("out", link.source, link.target), ("in", link.target, link.source))
            for direction, here, there in ends:
                if here.id not in near or request.direction not in (direction, "both"):
                    continue
                if there.id not in depths:
                    depths[there.id] = depth
                    frontier.append(there)
                is_recursion = depth == 1 and there.id == start.id
                if depths[there.id] == depth or is_recursion:
                    step = _neighbor(there, link, direction, depth), link
                    steps.setdefault((there.id, link.relation, direction), step)
    return list(steps.values())


def _neighbor(vertex: Vertex, link: Link, direction: str, depth: int) -> Neighbor:
    site = None
    if link.lines and link.source.path:
        site = Site(link.source.path, link.lines[0], list(link.lines[1:20]))
    return Neighbor(
        *(vertex.id, vertex.name, vertex.type, link.relation, direction, depth),
        *(vertex.path, vertex.start_line, vertex.end_line, site, link.certainty),
    )
