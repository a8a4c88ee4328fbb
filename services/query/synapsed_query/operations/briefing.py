"""One briefing for a task: the code that matters, what is near it, and what is remembered."""

from collections.abc import Sequence

import msgspec

from synapsed_query.briefing.allowance import DEFAULT_TOKENS, Allowance, MaxTokens
from synapsed_query.briefing.notes import Note, fit_notes, memories_about
from synapsed_query.briefing.outline import MappedFile, draw_map
from synapsed_query.briefing.passages import Passage, Piece, study, write_passages
from synapsed_query.briefing.subject import extent_of
from synapsed_query.catalog import HOW_TO_ADD, Workspace
from synapsed_query.context import Context
from synapsed_query.memory.model import MEMORY_TYPE, Memory
from synapsed_query.memory.outage import without_memory
from synapsed_query.operation import Request, clamp_count, operation
from synapsed_query.search.engine import SearchRequest, search
from synapsed_query.targets import MAX_SCOPES, Target, key_of, resolve_scopes, why_missing
from synapsed_query.workspace_state import progress_of, warnings_about
from synapsed_shared.scopes import Scope

_TOKENS_PER_PIECE = 250
_LEAST_PIECES, _MOST_PIECES = 4, 30
# A hit that scores this much less than the best is about something else.
_LEAST_OF_BEST = 0.6
# An unrelated memory scores about a third.
_RELEVANT_MEMORY = 0.55
_MEMORIES_SEARCHED = 5


class ContextRequest(Request):
    task: str = ""
    paths: list[str] = []
    max_tokens: MaxTokens = DEFAULT_TOKENS


class Briefing(msgspec.Struct, kw_only=True, omit_defaults=True):
    code: list[Passage]
    # Only with no task, for the project or the folders that were named.
    map: list[MappedFile] | None = None
    memories: list[Note]
    left_out: dict[str, int]
    warnings: list[str]


@operation("POST /api/context", tool="synapse_context", groups=("core",), needs="read")
async def brief(context: Context, request: ContextRequest) -> Briefing:
    """Start here. For a task in words, or paths or symbols: the relevant code, its callers,
    callees and memories. With neither: a map of the repository."""
    task = request.task.strip()
    targets = await resolve_scopes(context, request.paths)
    workspaces = list({t.workspace.root: t.workspace for t in targets if t.workspace}.values())
    warnings = await _warnings(context, targets, workspaces)
    found = [(t.workspace, t.node) for t in targets if t.workspace and t.node]
    pieces = [Piece(w, node) for w, node in found if node.type in ("symbol", "file")]
    if task:
        most = clamp_count(request.max_tokens / _TOKENS_PER_PIECE, _LEAST_PIECES, _MOST_PIECES)
        hits = await _search(context, request, most, workspaces, warnings)
        # A named symbol comes first. In a named file, what matches the task does.
        pieces = _distinct([p for p in pieces if p.node.type == "symbol"] + hits + pieces)
    for piece in pieces:
        await study(piece)
    wide = [] if task else list(filter(_is_wide, targets))
    warnings = list(dict.fromkeys(warnings))
    answer = Briefing(
        code=[], map=[] if wide else None, memories=[], left_out={}, warnings=warnings
    )
    allowance = Allowance(request.max_tokens)
    allowance.start(answer, warnings)
    with without_memory(warnings):
        memories = await _memories(context, task, targets, pieces)
        answer.memories = await fit_notes(context, memories, allowance, 0.25)
    several = len(workspaces) > 1
    for position, workspace in enumerate(workspaces):
        own = [t for t in wide if t.workspace and t.workspace.root == workspace.root]
        if own and answer.map is not None:
            folders = [extent_of(t.node).path if t.node else "" for t in own]
            share = allowance.left / allowance.total / (len(workspaces) - position + bool(pieces))
            name = workspace.project.name if several else ""
            answer.map += await draw_map(workspace, folders, allowance, share, name)
    answer.code = write_passages(pieces, allowance, several)
    answer.left_out = allowance.left_out
    return answer


def _is_wide(target: Target) -> bool:
    is_folder = target.node is not None and target.node.type in ("directory", "package")
    return target.workspace is not None and (is_folder or not target.scope.local)


async def _warnings(
    context: Context, targets: list[Target], workspaces: list[Workspace]
) -> list[str]:
    warnings = [await why_missing(t) for t in targets if t.node is None and t.scope.local]
    for workspace in workspaces:
        progress = await progress_of(workspace)
        warnings += warnings_about(context.service.settings.store, workspace, progress)
    return warnings if workspaces else [*warnings, f"No code is indexed here. {HOW_TO_ADD}"]


async def _search(
    context: Context,
    request: ContextRequest,
    limit: int,
    workspaces: list[Workspace],
    warnings: list[str],
) -> list[Piece]:
    asked = SearchRequest(request.task, request.paths, ["symbol", "file"], limit)
    result = await search(context, asked)
    warnings += result.warnings
    hits = [hit for hit in result.results if hit.score >= _LEAST_OF_BEST * result.results[0].score]
    pieces = {}
    for workspace in workspaces:
        own = {key_of(h.entity_id): h for h in hits if h.entity_id.startswith(workspace.id_prefix)}
        async with workspace.index.snapshot() as snapshot:
            for key, node in (await snapshot.entities(own)).items():
                pieces[own[key].entity_id] = Piece(workspace, node, own[key].content or "")
    return [pieces[hit.entity_id] for hit in hits if hit.entity_id in pieces]


def _distinct(pieces: list[Piece]) -> list[Piece]:
    """Without repeats, or what lies in a function that is there already."""
    kept: dict[tuple[str, int | None], Piece] = {}
    for piece in pieces:
        owner = kept.get((piece.workspace.id_prefix, piece.node.parent))
        if not (owner and owner.node.kind in ("function", "method")):
            kept.setdefault((piece.workspace.id_prefix, piece.node.key), piece)
    return list(kept.values())


async def _memories(
    context: Context, task: str, targets: list[Target], pieces: Sequence[Piece]
) -> list[Memory]:
    """Those that match the task, then those on the code, then those on the whole project."""
    projects = {target.project: target.workspace for target in targets}
    memories: list[Memory] = []
    if task and projects:
        everywhere = [str(Scope(project.name)) for project in projects][:MAX_SCOPES]
        asked = SearchRequest(task, everywhere, [MEMORY_TYPE], _MEMORIES_SEARCHED, graph_weight=0)
        hits = (await search(context, asked)).results
        ids = [hit.entity_id for hit in hits if hit.score >= _RELEVANT_MEMORY]
        async with context.service.memories.store.read() as reads:
            found = await reads.get(ids)
        memories += [found[each] for each in ids if each in found]
    for project, workspace in projects.items():
        scopes = [piece.node.scope("") for piece in pieces if piece.workspace.project == project]
        scopes += [t.scope for t in targets if t.project == project and t.scope.local]
        memories += await memories_about(context, project, workspace, scopes, whole_project=True)
    return list({memory.id: memory for memory in memories}.values())
