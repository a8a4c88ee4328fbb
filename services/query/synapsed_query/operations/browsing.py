"""What a person needs to look around: source, whole diffs, skipped files and similar pairs."""

import asyncio
import contextlib
import difflib
from dataclasses import replace
from typing import Annotated

import msgspec

from synapsed_query.anchors.reading import verdicts_on
from synapsed_query.anchors.verdict import Difference
from synapsed_query.context import Context
from synapsed_query.memory.anchors import areas_now, projects_by_id, read_targets
from synapsed_query.memory.edits import require
from synapsed_query.memory.model import Memory, now_ms
from synapsed_query.memory.replies import MemoryReply, describe
from synapsed_query.memory.similar import similar_to
from synapsed_query.memory.store import Filter, live
from synapsed_query.operation import Request, clamp_count, operation
from synapsed_query.operations.reading import ReadRequest
from synapsed_query.operations.recalling import Offset
from synapsed_query.operations.remembering import MemoryId
from synapsed_query.targets import resolve_code, resolve_scopes
from synapsed_query.web.highlighting import Run, highlight
from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.index_format import hash64
from synapsed_shared.scopes import Scope

_MAX_LINES = 400
# Lexers are made of regular expressions, and some are slow on a very long line.
_MAX_LINE_CHARACTERS = 400
# difflib's time grows with the square of this.
_MAX_DIFFED_LINES = 2_000
# Each is compared with every memory of its project.
_COMPARED_MEMORIES = 500
_WATCHED_CANDIDATES = 500
_DISTINCT_FROM = "distinct_from"


class SourceRequest(ReadRequest):
    limit: float = _MAX_LINES


class Source(msgspec.Struct):
    path: str
    start_line: int
    lines: list[list[Run]]


@operation("GET /api/source", needs="read")
async def read_source(context: Context, request: SourceRequest) -> Source:
    """Up to 400 lines of a symbol or file, each as pairs of a style and its text."""
    workspace, node = await resolve_code(context, request.target)
    if node.type not in ("file", "symbol"):
        raise InvalidRequest(f"A {node.type} has no source. Name a file or a symbol.")
    async with workspace.index.snapshot() as snapshot:
        lines, symbols = await snapshot.lines(node), await snapshot.symbols_in(node.path)
    first = request.start_line or node.start_line
    last = min(
        request.end_line or node.end_line, first + clamp_count(request.limit, 1, _MAX_LINES) - 1
    )
    # A symbol never starts inside a string or a comment, so the lexer can start there too.
    origin = max((s.start_line for s in symbols if s.start_line <= first), default=1)
    origin = origin if first - origin <= _MAX_LINES else first
    # Reading on a little closes a string or comment that the last line leaves open.
    read = [
        line[:_MAX_LINE_CHARACTERS] + "…" * (len(line) > _MAX_LINE_CHARACTERS)
        for line in lines[origin - 1 : last + _MAX_LINES // 10]
    ]
    runs = await asyncio.to_thread(highlight, node.path, read)
    return Source(node.path, first, runs[first - origin : max(0, last - origin + 1)])


class WholeDiff(msgspec.Struct):
    scope_path: str
    diff: str


class WholeDiffs(msgspec.Struct):
    changes: list[WholeDiff]


@operation("GET /api/memory/{id}/diff", needs="read")
async def memory_diff(context: Context, request: MemoryId) -> WholeDiffs:
    """How a memory's code, and what that depends on, has changed. `anchor.diff` is cut shorter."""
    async with context.service.memories.store.read() as reads:
        memory = await require(reads, request.id)
    project = (await projects_by_id(context))[memory.project_id]
    [verdicts] = await verdicts_on(context, [memory])
    return WholeDiffs(
        [
            WholeDiff(str(change.place.scope(project.name)), await asyncio.to_thread(_diff, change))
            for verdict in verdicts
            for change in verdict.changes + verdict.dependencies
        ]
    )


def _diff(change: Difference) -> str:
    old, new = (piece.text.split("\n") if piece else [] for piece in (change.before, change.after))
    hunks = difflib.unified_diff(old[:_MAX_DIFFED_LINES], new[:_MAX_DIFFED_LINES], lineterm="")
    is_cut = max(len(old), len(new)) > _MAX_DIFFED_LINES
    rest = [f"… only the first {_MAX_DIFFED_LINES:,} lines were compared"] * is_cut
    return "\n".join(list(hunks)[2:] + rest)


class SkippedRequest(Request):
    reason: Annotated[str, msgspec.Meta(description="As /api/stats gives it")] = ""
    limit: float = 100
    offset: Offset = 0


class SkippedFile(msgspec.Struct):
    scope: str
    path: str
    reason: str


class SkippedFiles(msgspec.Struct):
    files: list[SkippedFile]
    total: int


@operation("GET /api/skipped", needs="read")
async def skipped_files(context: Context, request: SkippedRequest) -> SkippedFiles:
    """List the files that are left out of the index, and why. Those that git ignores are not."""
    files = []
    for target in await resolve_scopes(context, None):
        if target.workspace:
            async with target.workspace.index.snapshot() as snapshot:
                skipped = await snapshot.skipped(request.reason)
            files += [SkippedFile(str(Scope(target.project.name)), *each) for each in skipped]
    return SkippedFiles(files[request.offset :][: clamp_count(request.limit, 1, 500)], len(files))


class SimilarRequest(Request):
    scope: list[str] = []
    limit: float = 50


class Pair(msgspec.Struct):
    older: MemoryReply
    newer: MemoryReply
    cosine: float


class Pairs(msgspec.Struct):
    pairs: list[Pair]
    total: int
    warnings: list[str]


@operation("GET /api/similar", needs="read")
async def similar_pairs(context: Context, request: SimilarRequest) -> Pairs:
    """List live memories that say nearly the same, the latest first. A pair is left out once the
    metadata of one has the other's id in the list `distinct_from`."""
    targets, warnings = await read_targets(context, request.scope)
    where = replace(live(now_ms()), areas=await areas_now(context, targets))
    async with context.service.memories.store.read() as reads:
        latest = await reads.select(where, "updated", _COMPARED_MEMORIES + 1)
    if latest[_COMPARED_MEMORIES:]:
        del latest[_COMPARED_MEMORIES:]
        warnings.append(f"Similar pairs were sought for the latest {_COMPARED_MEMORIES} memories.")
    try:
        similar = await similar_to(context, latest, where)
    except Unavailable as error:
        return Pairs([], 0, [f"Similar pairs cannot be found. {error}"])
    found: dict[tuple[str, str], tuple[Memory, Memory, float]] = {}
    for memory in latest:
        for other, cosine in similar[memory.id]:
            older, newer = sorted((memory, other), key=lambda each: (each.stated_at, each.id))
            if not (_stands_apart(older, newer) or _stands_apart(newer, older)):
                found[older.id, newer.id] = older, newer, cosine
    page = list(found.values())[: clamp_count(request.limit, 1, 200)]
    members = [memory for older, newer, _ in page for memory in (older, newer)]
    replies = iter(await describe(context, members, in_full=True, is_use=False))
    pairs = [Pair(next(replies), next(replies), round(cosine, 3)) for *_, cosine in page]
    return Pairs(pairs, len(found), warnings)


def _stands_apart(memory: Memory, other: Memory) -> bool:
    ids = memory.metadata.get(_DISTINCT_FROM)
    return isinstance(ids, list) and other.id in ids


class RevisionRequest(Request):
    pass


class Revision(msgspec.Struct):
    revision: str
    demo: bool


@operation("GET /api/revision", needs="read")
async def store_revision(context: Context, request: RevisionRequest) -> Revision:
    """A value that differs after any change to memory or to an index. It is cheap to poll."""
    service, grant = context.service, context.caller.grant
    is_limited = grant.projects is not None or grant.graphs is not None
    workspaces = (await service.catalog.view(None)).workspaces
    memory: object = None
    with contextlib.suppress(Unavailable):
        memory = await (_visible_state(context) if is_limited else service.database.revision())
    state = (
        memory,
        service.settings.store.ingest_is_running(),
        [(workspace.record.requested, workspace.index.version()) for workspace in workspaces],
    )
    return Revision(str(hash64(repr(state).encode())), service.settings.demo)


async def _visible_state(context: Context) -> object:
    """The store's own counter would tell a limited token when others are at work."""
    names = list((await context.service.catalog.view(None)).projects)
    async with context.service.knowledge.read(context.caller.graph) as graph:
        graph_revision = await graph.revision()
    async with context.service.memories.store.read() as reads:
        latest = [(m.id, m.updated_at) for m in await reads.select(Filter(), "updated", 1)]
        pending = [
            c.id for c in await reads.select_candidates(None, "pending", _WATCHED_CANDIDATES)
        ]
        return names, graph_revision, await reads.count(Filter()), latest, pending
