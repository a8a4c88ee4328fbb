"""Hybrid search."""

import msgspec

from synapsed_query.anchors.report import AnchorReport
from synapsed_query.context import Context
from synapsed_query.memory.model import Memory
from synapsed_query.operation import Request, operation
from synapsed_query.search.engine import SearchRequest, SearchResult, search
from synapsed_query.search.source import GraphPath, Hit, Ranks


@operation("POST /api/query", tool="synapse_hybrid_query", groups=("core",), needs="read")
async def hybrid_query(context: Context, request: SearchRequest) -> SearchResult:
    """Search code, docs and memories by words, meaning and calls. Hits are excerpts: synapse_read
    gives the rest."""
    return await search(context, request)


class QueryString(Request):
    q: str
    scope: list[str] = []
    type: list[str] = []
    limit: float = 10
    vector_weight: float = 1
    lexical_weight: float = 1
    graph_weight: float = 1
    graph_depth: float = 1


class Entity(msgspec.Struct):
    id: str
    type: str
    scope_path: str
    name: str
    content: str | None
    confidence: float
    path: str | None
    start_line: int | None
    end_line: int | None
    signature: str | None
    metadata: dict[str, object] | None = None
    created_at: int | None = None
    updated_at: int | None = None
    anchor: AnchorReport | None = None


class Match(msgspec.Struct):
    score: float
    ranks: Ranks
    matched_scopes: list[str]
    entity: Entity
    graph_paths: list[GraphPath]


class Matches(msgspec.Struct):
    query: str
    count: int
    results: list[Match]
    warnings: list[str]
    vector_retrieval_used: bool


@operation("GET /api/search", needs="read")
async def search_by_url(context: Context, request: QueryString) -> Matches:
    """Hybrid search from a query string. A negative weight counts as 1."""
    weights = (request.vector_weight, request.lexical_weight, request.graph_weight)
    vector, lexical, graph = (1 if weight < 0 else weight for weight in weights)
    found = await search(
        context,
        SearchRequest(
            *(request.q, request.scope, request.type, request.limit),
            *(vector, lexical, graph, request.graph_depth),
        ),
    )
    async with context.service.memories.store.read() as reads:
        memories = await reads.get([hit.entity_id for hit in found.results if hit.memory_kind])
    matches = [
        Match(hit.score, hit.ranks, hit.matched_scopes, _entity(hit, memories), hit.graph_paths)
        for hit in found.results
    ]
    return Matches(request.q, len(matches), matches, found.warnings, found.vector_retrieval_used)


def _entity(hit: Hit, memories: dict[str, Memory]) -> Entity:
    entity = Entity(
        *(hit.entity_id, hit.type, hit.scope_path, hit.name, hit.content, hit.confidence),
        *(hit.path, hit.start_line, hit.end_line, hit.signature),
    )
    if memory := memories.get(hit.entity_id):
        entity.metadata, entity.anchor = memory.metadata, hit.anchor
        entity.created_at, entity.updated_at = memory.created_at, memory.updated_at
    return entity
