"""One search, from the query's text to a page of hits."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Annotated

import msgspec

from synapsed_query.catalog import HOW_TO_ADD
from synapsed_query.context import MODEL_PATIENCE_SECONDS, Context
from synapsed_query.knowledge.source import knowledge_sources
from synapsed_query.memory.outage import optional
from synapsed_query.memory.source import memory_sources
from synapsed_query.moment import one_moment
from synapsed_query.operation import Request, clamp, clamp_count
from synapsed_query.search.budget import fit
from synapsed_query.search.code_source import code_sources
from synapsed_query.search.fusion import fuse
from synapsed_query.search.source import Embedding, Hit, Query, Selection, Source
from synapsed_query.targets import resolve_scopes
from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.vectors import Vectors
from synapsed_shared.words import query_words

MAX_QUERY_CHARACTERS = 10_000
_MAX_WORDS = 64

_memories, _knowledge = optional(memory_sources), optional(knowledge_sources)


class SearchRequest(Request):
    query: Annotated[str, msgspec.Meta(description="A question, keywords or an identifier")]
    scopes: Annotated[
        list[str], msgspec.Meta(description="Paths, symbols or proj: URIs. Default: your project")
    ] = []
    types: Annotated[
        list[str], msgspec.Meta(description="file, symbol, function, class, memory_entry, …")
    ] = []
    limit: float = 10
    vector_weight: float = 1
    lexical_weight: float = 1
    graph_weight: float = 1
    graph_depth: float = 1


class SearchResult(msgspec.Struct):
    results: list[Hit]
    vector_retrieval_used: bool
    warnings: list[str]


async def select(context: Context, request: SearchRequest) -> Selection:
    targets = await resolve_scopes(context, request.scopes)
    return Selection(targets, bool(request.scopes), frozenset(request.types))


async def all_sources(context: Context, selection: Selection) -> list[Source]:
    return [*await other_than_memories(context, selection), *await _memories(context, selection)]


async def other_than_memories(context: Context, selection: Selection) -> list[Source]:
    return [*await code_sources(context, selection), *await _knowledge(context, selection)]


async def search(
    context: Context, request: SearchRequest, sources: Sequence[Source] | None = None
) -> SearchResult:
    """Search ``sources``, or else all that the request selects."""
    with one_moment():
        return await _search(context, request, sources)


async def _search(
    context: Context, request: SearchRequest, sources: Sequence[Source] | None
) -> SearchResult:
    weights = _weights(request)
    warnings: list[str] = []
    query = await _prepare(context, request, weights, warnings)
    if sources is None:
        selection = await select(context, request)
        sources = await all_sources(context, selection)
        if not any(target.workspace for target in selection.targets):
            warnings.append(f"No code is indexed here. {HOW_TO_ADD}")
    # In turn: they share one thread, and each task would wait its own round of a busy loop.
    gathered = [await source.gather(query) for source in sources]
    page = fuse(gathered, weights, clamp_count(request.limit, 1, 50))
    hits = []
    for position, source in enumerate(sources):
        items = [item for item in page if item.source == position]
        described = await source.hits(query, [item.entry for item in items]) if items else []
        for item, hit in zip(items, described, strict=True):
            if hit:
                hit.score, hit.ranks = round(item.score, 4), item.ranks
                hits.append((item.score, hit))
        warnings += gathered[position].warnings
    if request.types and not hits:
        warnings.append(
            "Only the given types were searched. Types are singular and in lower case, such as "
            "file, symbol, function, method, class, section and memory_entry."
        )
    result = SearchResult(
        results=[hit for _, hit in sorted(hits, key=lambda pair: -pair[0])],
        vector_retrieval_used=any(candidates.scores[1].any() for candidates in gathered),
        warnings=list(dict.fromkeys(warnings)),
    )
    fit(result.results, overhead=len(msgspec.json.encode(result.warnings)) + 100)
    return result


def _weights(request: SearchRequest) -> tuple[float, float, float]:
    lexical, vector, graph = (
        clamp(weight, 0, 10)
        for weight in (request.lexical_weight, request.vector_weight, request.graph_weight)
    )
    if not (lexical or vector or graph):
        raise InvalidRequest("Every channel has weight 0. Give at least one a weight above it.")
    return lexical, vector, graph


async def _prepare(
    context: Context,
    request: SearchRequest,
    weights: tuple[float, float, float],
    warnings: list[str],
) -> Query:
    text = request.query.strip()
    if not text:
        raise InvalidRequest("The query is empty. Give a question, keywords or an identifier.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InvalidRequest(f"A query is at most {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
    lexical_weight, vector_weight, graph_weight = weights
    # The graph channel starts from the others' best, so alone it still needs words to start from.
    words = query_words(text) if lexical_weight or not vector_weight else []
    if len(words) > _MAX_WORDS:
        warnings.append(f"Only the first {_MAX_WORDS} words of the query were looked up.")
    embedding: asyncio.Future[Embedding] = asyncio.Future()
    embedding.set_result(Embedding())
    if vector_weight:
        try:
            # Awaited here, so that no index is held while the model loads.
            embedder = await context.service.model.embedder(MODEL_PATIENCE_SECONDS)
            vector = context.service.model.embed_query(embedder, text)
            embedding = asyncio.create_task(_embedding(vector, embedder.name, warnings))
        except Unavailable as error:
            warnings.append(f"Searched without vectors. {error}")
    depth = clamp_count(request.graph_depth, 1, 3) if graph_weight else 0
    return Query(text, words[:_MAX_WORDS], embedding, depth)


async def _embedding(vector: Awaitable[Vectors], model: str, warnings: list[str]) -> Embedding:
    try:
        return Embedding(await vector, model)
    except Unavailable as error:
        warnings.append(f"Searched without vectors. {error}")
        return Embedding()
