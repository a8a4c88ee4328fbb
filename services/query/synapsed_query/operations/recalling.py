"""Listing, searching and reading memories."""

import math
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np

from synapsed_query.anchors.ordering import in_order_of_trust, trusted_first, with_status
from synapsed_query.anchors.reading import workspaces_of
from synapsed_query.anchors.verdict import Status
from synapsed_query.context import Context
from synapsed_query.graph.model import Vertex
from synapsed_query.memory.anchors import areas_now, read_targets
from synapsed_query.memory.edits import require
from synapsed_query.memory.graph import MemoryGraph
from synapsed_query.memory.model import Change, Kind, now_ms
from synapsed_query.memory.reading import read_memory
from synapsed_query.memory.replies import MemoryReply, describe
from synapsed_query.memory.similar import in_groups
from synapsed_query.memory.source import memory_sources
from synapsed_query.memory.store import Filter, live
from synapsed_query.operation import Request, clamp_count, operation
from synapsed_query.operations.neighbors import DirectEdge, direct_edge
from synapsed_query.operations.remembering import MemoryId, Share, Tags
from synapsed_query.search.budget import cut
from synapsed_query.search.engine import SearchRequest, other_than_memories, search
from synapsed_query.search.source import Hit, Selection, Source
from synapsed_shared.words import query_words

Count = Annotated[int, msgspec.Meta(gt=0)]
Offset = Annotated[int, msgspec.Meta(ge=0, le=10**9)]

# In a search for memories, code comes first only where it matches far better.
_MEMORY_EMPHASIS = 1.5
_MAX_WORDS = 64
_MAX_PATHS = 50


class RecallRequest(Request):
    scopes: Annotated[
        list[str], msgspec.Meta(description="Paths, symbols or proj: URIs. Default: your project")
    ] = []
    memory_kinds: list[Kind] = []
    importance_min: Share = 0
    tags: Tags = []
    anchor_status: list[Status] = []
    include_expired: bool = False
    include_superseded: bool = False
    include_archived: bool = False
    limit: Count = 20


class MemoryList(msgspec.Struct, omit_defaults=True):
    memories: list[MemoryReply]
    count: int
    warnings: list[str] = []


@operation("GET /api/recall", tool="synapse_recall", groups=("core",), needs="read")
async def recall(context: Context, request: RecallRequest) -> MemoryList:
    """List memories, most important first. Distrust one whose anchor.status is stale, suspect or
    missing: its code changed."""
    targets, warnings = await read_targets(context, request.scopes)
    where = replace(
        _states(request),
        areas=await areas_now(context, targets),
        kinds=request.memory_kinds,
        tags=[tag.strip() for tag in request.tags],
        importance_min=request.importance_min,
    )
    limit = min(request.limit, 200)
    only = request.anchor_status
    best, displaced = await trusted_first(context, workspaces_of(targets), where, limit, only)
    groups = await in_groups(context, best[:limit], where, warnings)
    group_of = {memory.id: group for group in groups for memory in group}
    listed = [memory for group in groups for memory in group if not only or memory in best]
    if listed != best[:limit]:
        listed = await in_order_of_trust(context, listed)
    replies = await describe(context, listed[:limit])
    for reply in replies:
        reply.similar = [other.id for other in group_of[reply.id] if other.id != reply.id][:5]
    if displaced:
        warnings.append(
            f"{displaced} whose code has changed gave way to others. List them with anchor_status."
        )
    if max(len(best), len(listed)) > limit:
        warnings.append(f"More than {limit} match. Raise limit, add a filter, or search.")
    return MemoryList(replies, len(replies), warnings)


class MemorySearchRequest(SearchRequest):
    scopes: list[str] = []
    types: list[str] = []
    memory_kinds: list[Kind] = []
    limit: Count = 10
    graph_depth: Annotated[int, msgspec.Meta(ge=1, le=3)] = 1
    include_expired: bool = False
    include_superseded: bool = False
    include_archived: bool = False


class MemoryHits(msgspec.Struct):
    query: str
    count: int
    results: list[Hit]
    warnings: list[str]
    vector_retrieval_used: bool


@operation("POST /api/memory/search", tool="synapse_memory_search", needs="read")
async def memory_search(context: Context, request: MemorySearchRequest) -> MemoryHits:
    """Search with memories put ahead of code. With memory_kinds, only memories."""
    targets, warnings = await read_targets(context, request.scopes)
    selection = Selection(targets, bool(request.scopes), frozenset(request.types))
    where = replace(_states(request), kinds=request.memory_kinds)
    sources: list[Source] = [*await memory_sources(context, selection, where, _MEMORY_EMPHASIS)]
    if not request.memory_kinds:
        sources += await other_than_memories(context, selection)
    found = await search(context, request, sources)
    for hit in found.results:
        if hit.memory_kind is None:
            hit.memory_kind, hit.importance, hit.tags = "general", 0.5, []
    return MemoryHits(
        query=request.query,
        count=len(found.results),
        results=found.results,
        warnings=warnings + found.warnings,
        vector_retrieval_used=found.vector_retrieval_used,
    )


class ListRequest(Request):
    scope: list[str] = []
    q: Annotated[str, msgspec.Meta(max_length=10_000)] = ""
    kind: list[Kind] = []
    tag: Tags = []
    anchor_status: list[Status] = []
    include_expired: bool = False
    include_superseded: bool = False
    include_archived: bool = False
    limit: float = 50
    offset: Offset = 0


@operation("GET /api/memory", needs="read")
async def list_memories(context: Context, request: ListRequest) -> MemoryList:
    """Page through memories in full: the latest update first, or by how well they match `q`."""
    targets, warnings = await read_targets(context, request.scope)
    where = replace(_states(request), areas=await areas_now(context, targets))
    where = replace(where, kinds=request.kind, tags=[tag.strip() for tag in request.tag])
    limit, store = clamp_count(request.limit, 1, 500), context.service.memories.store
    if only := request.anchor_status:
        chosen = await with_status(context, workspaces_of(targets), where, "written", only)
        where = replace(where, entries=list(chosen))
    if request.q.strip():
        matches = await store.match(where, query_words(request.q)[:_MAX_WORDS], "", None)
        order = np.argsort(matches.lexical, kind="stable")[::-1][
            : np.count_nonzero(matches.lexical)
        ]
        entries = matches.entries[order[request.offset :][: limit + 1]].tolist()
        async with store.read() as reads:
            found = await reads.at_entries(entries)
        page = [found[entry] for entry in entries if entry in found]
    else:
        async with store.read() as reads:
            page = await reads.select(where, "updated", limit + 1, request.offset)
    if len(page) > limit:
        warnings.append(f"More are left. Ask with offset={request.offset + limit}.")
    replies = await describe(context, page[:limit], in_full=True)
    return MemoryList(replies, len(replies), warnings)


class MemoryDetail(MemoryReply, kw_only=True, omit_defaults=True):
    graph_paths: list[DirectEdge]
    history: list[Change]


@operation("GET /api/memory/{id}", needs="read")
async def get_memory(context: Context, request: MemoryId) -> MemoryDetail:
    """Read one memory in full, in any state, with its links and its history."""
    await context.service.memories.lift_expired_links()
    async with context.service.memories.store.read() as reads:
        memory = await require(reads, request.id)
    reply, history = await read_memory(context, memory)
    links = await MemoryGraph(context).links([_vertex(reply)], "both", frozenset())
    paths = [direct_edge(link) for link in links[:_MAX_PATHS]]
    return MemoryDetail(**msgspec.structs.asdict(reply), graph_paths=paths, history=history)


class DrawingRequest(Request):
    scope: list[str] = []
    limit: float = 500


class Position(msgspec.Struct):
    x: int
    y: int


class DrawnNode(msgspec.Struct):
    id: str
    label: str
    type: str
    scope_path: str
    confidence: float
    position: Position
    # Of a memory.
    anchor_status: Status | None = None


class DrawnEdge(msgspec.Struct):
    id: str
    source: str
    target: str
    relation: str


class Drawing(msgspec.Struct):
    nodes: list[DrawnNode]
    edges: list[DrawnEdge]
    truncated: bool


@operation("GET /api/graph/memory", needs="read")
async def memory_graph(context: Context, request: DrawingRequest) -> Drawing:
    """Live memories and what they are linked to, laid out on a grid."""
    targets, _ = await read_targets(context, request.scope)
    limit = clamp_count(request.limit, 1, 2000)
    where = replace(live(now_ms()), areas=await areas_now(context, targets))
    async with context.service.memories.store.read() as reads:
        memories = await reads.select(where, "updated", limit + 1)
    replies = await describe(context, memories, is_use=False, brief_anchors=True)
    own = [_vertex(reply) for reply in replies]
    links = await MemoryGraph(context).links(own, "both", frozenset())
    # Each memory is followed by what it points at, so that a cut keeps edges whole.
    ends: dict[str, list[Vertex]] = {vertex.id: [vertex] for vertex in own}
    for link in links:
        ends.get(link.source.id, []).append(link.target)
    vertices = list({vertex.id: vertex for group in ends.values() for vertex in group}.values())
    confidence = {memory.id: memory.confidence for memory in memories}
    statuses = {reply.id: reply.anchor.status for reply in replies}
    columns = math.isqrt(min(len(vertices), limit)) + 1
    nodes = [
        DrawnNode(
            *(vertex.id, cut(vertex.name, 60), vertex.type, vertex.scope_path),
            confidence.get(vertex.id, 1.0),
            Position(260 * (place % columns), 120 * (place // columns)),
            statuses.get(vertex.id),
        )
        for place, vertex in enumerate(vertices[:limit])
    ]
    drawn = {node.id for node in nodes}
    edges = [
        DrawnEdge(direct_edge(link).id, link.source.id, link.target.id, link.relation)
        for link in links
        if {link.source.id, link.target.id} <= drawn
    ]
    return Drawing(nodes, edges, truncated=len(vertices) > limit)


def _states(request: RecallRequest | MemorySearchRequest | ListRequest) -> Filter:
    return Filter(
        unexpired_at=None if request.include_expired else now_ms(),
        superseded=None if request.include_superseded else False,
        archived=None if request.include_archived else False,
    )


def _vertex(reply: MemoryReply) -> Vertex:
    return Vertex(reply.id, reply.name, reply.type, reply.scope_path)
