"""Adding and removing workspaces, and reporting on them."""

import asyncio
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

import msgspec

from synapsed_query.catalog import HOW_TO_ADD, Workspace, containing
from synapsed_query.context import Context
from synapsed_query.knowledge.beside_code import knowledge_tallies
from synapsed_query.memory.outage import why_unreachable, without_memory
from synapsed_query.memory.reading import memory_tallies
from synapsed_query.operation import Request, clamp, clamp_count, operation
from synapsed_query.targets import MAX_TARGET_CHARACTERS
from synapsed_query.workspace_state import explain_path, progress_of, wait_for, warnings_about
from synapsed_shared import __version__
from synapsed_shared.errors import InvalidRequest, NotFound, Unavailable
from synapsed_shared.index_format import Progress, State
from synapsed_shared.scopes import Scope, clean_path
from synapsed_shared.workspaces import MAX_DEPTH, WorkspaceRecord, remove_record, request_indexing

# A small repository's vectors take a moment, and its first search is better for them.
_FEW_VECTORS = 2_000
_FEW_VECTORS_SECONDS = 5.0


class Options(Request):
    """An option that is left out stays as it was."""

    parse_ast: bool | None = None
    include_git_history: bool | None = None
    depth: float | None = None
    include: list[str] | None = None
    exclude: Annotated[list[str], msgspec.Meta(description="As in .gitignore")] | None = None


class IndexRequest(Request):
    workspace_path: Annotated[str, msgspec.Meta(min_length=1)]
    options: Options = msgspec.field(default_factory=Options)
    project_key: str | None = None
    # Under the 60 s after which some clients give up on a call.
    wait_seconds: float = 45


class IndexReport(msgspec.Struct, rename="camel"):
    project_name: str
    project_scope: str
    root: str
    state: State
    entities_created: int
    entities_updated: int
    entities_deleted: int
    files_scanned: int
    files_skipped: int
    files_parsed: int
    files_failed: int
    symbols_indexed: int
    relations_indexed: int
    commits_indexed: int
    embeddings_stored: int
    warnings: list[str]


@operation(
    "POST /api/workspaces",
    tool="synapse_index_workspace",
    effect="write",
    needs="owner",
    idempotent=True,
    groups=("core",),
)
async def index_workspace(context: Context, request: IndexRequest) -> IndexReport:
    """Index a project folder and keep watching it. Needed only once."""
    store = context.service.settings.store
    workspace = await registered(context, await register_workspace(context, request))
    seconds = clamp(request.wait_seconds, 0, 3600)
    await wait_for(store, workspace, lambda progress: progress.state != "indexing", seconds)
    await wait_for(
        store,
        workspace,
        lambda progress: progress.state != "embedding" or progress.pending_vectors > _FEW_VECTORS,
        min(seconds, _FEW_VECTORS_SECONDS),
    )
    return await index_report(context, workspace)


async def register_workspace(context: Context, request: IndexRequest) -> WorkspaceRecord:
    options = msgspec.structs.asdict(request.options)
    if request.options.depth is not None:
        options["depth"] = clamp_count(request.options.depth, 1, MAX_DEPTH)
    return await asyncio.to_thread(
        request_indexing,
        context.service.settings.store,
        _absolute(context, request.workspace_path),
        project_key=request.project_key,
        **options,
    )


async def registered(context: Context, record: WorkspaceRecord) -> Workspace:
    return await _workspace_at(context, Path(record.root))


async def index_report(context: Context, workspace: Workspace) -> IndexReport:
    progress = await progress_of(workspace)
    if progress.state == "failed":
        raise Unavailable(f"Indexing {workspace.root} failed. {progress.error}")
    async with workspace.index.snapshot() as snapshot:
        files, skipped, symbols = await snapshot.counts()
        tallies = await snapshot.tallies()
    return IndexReport(
        project_name=workspace.project.name,
        project_scope=str(Scope(workspace.project.name)),
        root=workspace.record.root,
        state=progress.state,
        files_scanned=files + skipped,
        files_skipped=skipped,
        symbols_indexed=symbols,
        relations_indexed=sum(tallies["relations"].values()),
        commits_indexed=tallies.get("types", {}).get("commit", 0),
        warnings=_warnings(context, workspace, progress),
        **msgspec.structs.asdict(progress.counts),
    )


class ForgetRequest(Request):
    workspace_path: Annotated[str, msgspec.Meta(min_length=1)]


class Forgotten(msgspec.Struct):
    root: str
    scope: str


@operation("DELETE /api/workspaces", effect="destroy", needs="owner")
async def forget_workspace(context: Context, request: ForgetRequest) -> Forgotten:
    """Stop watching a folder and drop its index. Its memories stay."""
    workspace = await _workspace_at(context, _absolute(context, request.workspace_path))
    remove_record(context.service.settings.store, workspace.record)
    return Forgotten(workspace.record.root, str(Scope(workspace.project.name)))


class StatusRequest(Request):
    path: Annotated[str, msgspec.Meta(description="A file, to learn why it is not indexed")] = ""


class WorkspaceStatus(msgspec.Struct):
    scope: str
    root: str
    state: State
    # All code can be found by its words, which in a large first index precedes its symbols.
    searchable: bool
    pending_files: int
    pending_vectors: int
    files: int
    skipped_files: int
    symbols: int
    # "events", "timer" or "off".
    watching: str
    warnings: list[str]


class PathStatus(msgspec.Struct):
    path: str
    indexed: bool
    # Why it is not indexed, or why only in part.
    reason: str | None


class Status(msgspec.Struct, omit_defaults=True):
    version: str
    ingest_running: bool
    model: str
    workspaces: list[WorkspaceStatus]
    warnings: list[str]
    file: PathStatus | None = None


@operation("GET /api/status", tool="synapse_status", groups=("core",), needs="read")
async def status(context: Context, request: StatusRequest) -> Status:
    """List the workspaces and how current each is."""
    settings = context.service.settings
    view = await context.service.catalog.view(context.caller.workspace)
    workspaces, file = view.workspaces, None
    if request.path:
        path = _absolute(context, request.path, view.default_workspaces())
        if workspace := containing(workspaces, path):
            relative = clean_path(path.relative_to(workspace.root).as_posix())
            indexed, reason = await explain_path(workspace, relative)
            workspaces, file = [workspace], PathStatus(relative or ".", indexed, reason or None)
        else:
            # Resolved, it would tell where this machine's links and home folders are.
            shown = str(path) if context.caller.grant.allows("owner") else request.path
            file = PathStatus(shown, False, "it is in no registered workspace")
    warnings = [] if view.workspaces else [f"No project is indexed. {HOW_TO_ADD}"]
    if outage := await why_unreachable(context.service):
        warnings.append(outage)
    return Status(
        version=__version__,
        ingest_running=settings.store.ingest_is_running(),
        model=settings.embedding_model,
        workspaces=[await _workspace_status(context, workspace) for workspace in workspaces],
        warnings=warnings,
        file=file,
    )


class StatsRequest(Request):
    pass


class Stats(msgspec.Struct):
    entities: int
    relations: int
    vectors: int
    candidates: int
    fts_rows: int = msgspec.field(name="ftsRows")
    # Counts by name under "types", "relations", "languages" and "skipped".
    breakdown: dict[str, dict[str, int]] = {}
    warnings: list[str] = []


@operation("GET /api/stats", needs="read")
async def stats(context: Context, request: StatsRequest) -> Stats:
    """Count what the store holds, with one workspace for each project."""
    view = await context.service.catalog.view(context.caller.workspace)
    parts: list[dict[str, dict[str, int]]] = []
    warnings: list[str] = []
    with without_memory(warnings):
        parts += [await knowledge_tallies(context), await memory_tallies(context)]
    for workspace in filter(None, map(view.workspace_of, view.projects.values())):
        async with workspace.index.snapshot() as snapshot:
            parts.append(await snapshot.tallies())
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for tallies in parts:
        for group, counts in tallies.items():
            totals[group].update(counts)
    return Stats(
        entities=totals["types"].total(),
        relations=totals["relations"].total(),
        vectors=totals["rows"]["vectors"],
        candidates=totals["rows"]["candidates"],
        fts_rows=totals["rows"]["words"],
        breakdown={
            group: dict(totals[group].most_common())
            for group in ("types", "relations", "languages", "skipped")
        },
        warnings=warnings,
    )


async def _workspace_status(context: Context, workspace: Workspace) -> WorkspaceStatus:
    try:
        progress = await progress_of(workspace)
        async with workspace.index.snapshot() as snapshot:
            files, skipped, symbols = await snapshot.counts()
    except Unavailable as error:
        progress, files, skipped, symbols = Progress(state="failed", error=str(error)), 0, 0, 0
    is_watched = context.service.settings.store.ingest_is_running()
    return WorkspaceStatus(
        scope=str(Scope(workspace.project.name)),
        root=workspace.record.root,
        state=progress.state,
        searchable=progress.state in ("embedding", "ready") or progress.is_drafted,
        pending_files=progress.pending_files,
        pending_vectors=progress.pending_vectors,
        files=files,
        skipped_files=skipped,
        symbols=symbols,
        watching=progress.watching if is_watched else "off",
        warnings=_warnings(context, workspace, progress),
    )


def _warnings(context: Context, workspace: Workspace, progress: Progress) -> list[str]:
    warnings = warnings_about(context.service.settings.store, workspace, progress)
    if progress.watch_problem:
        warnings.append(f"{progress.watch_problem} The disk is checked every few seconds instead.")
    if progress.model_problem:
        warnings.append(f"Search has only words and the graph. {progress.model_problem}")
    return warnings


async def _workspace_at(context: Context, path: Path) -> Workspace:
    workspaces = (await context.service.catalog.view(None)).workspaces
    for workspace in workspaces:
        if workspace.root == path.resolve():
            return workspace
    roots = ", ".join(workspace.record.root for workspace in workspaces) or "none"
    raise NotFound(f"{path} is not a registered workspace. Those are: {roots}.")


def _absolute(context: Context, text: str, bases: list[Workspace] | None = None) -> Path:
    """A client's path. The service's own current folder means nothing to the client."""
    if len(text) > MAX_TARGET_CHARACTERS:
        raise InvalidRequest(f"A path is at most {MAX_TARGET_CHARACTERS:,} characters long.")
    try:
        path = Path(text).expanduser()
        base = bases[0].root if bases and len(bases) == 1 else context.caller.workspace
        if base is None and not path.is_absolute():
            raise InvalidRequest(f"{text!r} is relative, but to what? Give the whole path.")
        path = base / path if base else path
        # A link is asked about as itself, since links are what the index does not follow.
        return path.parent.resolve() / path.name if path.is_file() else path.resolve()
    except (OSError, ValueError, RuntimeError):
        raise InvalidRequest(f"{text!r} is not a usable path.") from None
