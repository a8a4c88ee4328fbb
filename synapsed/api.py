"""The Python API: every operation, in the caller's own process."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Callable, Collection, Coroutine
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import msgspec

from synapsed.adoption import with_own_store
from synapsed_query.catalog import Workspace
from synapsed_query.context import Caller, Context
from synapsed_query.opening import open_service
from synapsed_query.operation import Operation, RequestT, parse_request
from synapsed_query.operations import (
    briefing,
    candidates,
    checking,
    impact,
    knowledge,
    neighbors,
    projects,
    reading,
    recalling,
    remembering,
    retention,
    search,
    workspaces,
)
from synapsed_query.search.engine import SearchRequest
from synapsed_query.transfer import export, importing
from synapsed_query.workspace_state import progress_of
from synapsed_shared.embedder import Embedder
from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.index_format import Progress
from synapsed_shared.settings import Settings

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_POLL_SECONDS = 0.1


def _method(
    operation: Operation[RequestT, T], request: Callable[P, RequestT]
) -> Callable[Concatenate["Synapse", P], Coroutine[Any, Any, T]]:
    """A method that takes the request's fields. Naming the request lets type checkers see them."""

    async def method(self: "Synapse", /, *args: P.args, **kwargs: P.kwargs) -> T:
        fields = msgspec.structs.fields(operation.request_type)
        if len(args) > len(fields):
            raise TypeError(f"{operation.name}() takes at most {len(fields)} arguments")
        names = {field.name: field.encode_name for field in fields}
        given = dict(zip(names, args, strict=False)) | kwargs
        arguments = {names.get(name, name): value for name, value in given.items()}
        return await operation.call(self.context, msgspec.to_builtins(arguments, enc_hook=_path))

    method.__name__, method.__doc__ = operation.name, operation.description
    return method


def _path(value: object) -> str:
    if not isinstance(value, os.PathLike):
        raise InvalidRequest(f"An argument cannot be a {type(value).__name__}.")
    return str(Path(value).absolute())


class Synapse:
    """A store, open for the length of an ``async with`` block.

    It shares the store safely with a running service. Keyword arguments override ``settings``, or
    else the ``SYNAPSE_*`` variables. With a ``workspace``, requests default to its project.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        embedder: Embedder | None = None,
        workspace: str | os.PathLike[str] | None = None,
        graph: str = "default",
        client: str = "python",
        **overrides: Any,
    ) -> None:
        self.settings = Settings.load(
            settings.as_environment() if settings else os.environ, **overrides
        )
        self._embedder = embedder
        self._caller = Caller(Path(workspace).resolve() if workspace else None, graph, client)
        self._stack = contextlib.AsyncExitStack()
        self._context: Context | None = None

    async def __aenter__(self) -> Self:
        self.settings = await asyncio.to_thread(with_own_store, self.settings, logger.warning)
        service = await self._stack.enter_async_context(open_service(self.settings, self._embedder))
        self._context = Context(service, self._caller)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._context = None
        await self._stack.aclose()

    @property
    def context(self) -> Context:
        if self._context is None:
            raise InvalidRequest("The store is not open. Use `async with Synapse() as synapse:`.")
        return self._context

    async def embedder(self) -> Embedder:
        """The embedder in use, loaded."""
        return await self.context.service.model.embedder()

    async def index(
        self,
        path: str | os.PathLike[str],
        *,
        embed: bool = True,
        project_key: str | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        **options: Any,
    ) -> workspaces.IndexReport:
        """Register a folder and index it until complete: here, or by the worker if one runs.

        ``options`` are parse_ast, include_git_history, depth, include and exclude.
        """
        arguments = {
            "workspace_path": os.path.abspath(os.path.expanduser(path)),
            "options": options,
            "project_key": project_key,
        }
        request = parse_request(workspaces.IndexRequest, arguments)
        record = await workspaces.register_workspace(self.context, request)
        workspace = await workspaces.registered(self.context, record)
        indexing = asyncio.create_task(self._index(workspace, embed))
        try:
            while not indexing.done():
                await asyncio.wait([indexing], timeout=_POLL_SECONDS)
                if on_progress:
                    on_progress(await progress_of(workspace))
        finally:
            indexing.cancel()
            await asyncio.wait([indexing])
        indexing.result()
        return await workspaces.index_report(self.context, workspace)

    async def export_to(
        self,
        path: str | os.PathLike[str],
        *,
        projects: Collection[str] = (),
        graphs: Collection[str] = (),
    ) -> None:
        """Write all of memory as JSON Lines; or, if any are named, these projects and graphs."""
        # A full disk must not keep memory from being exported to another.
        with contextlib.suppress(Unavailable):
            await self.context.service.memories.save_uses()
        content = await export.export(self.context.service.whole, projects, graphs)
        await asyncio.to_thread(export.save, content, Path(path))

    async def import_from(
        self, path: str | os.PathLike[str], *, project: str | None = None
    ) -> importing.Report:
        """Add an export, a server-memory file, a WrongSynapse or MUKI database, or what is at
        the postgresql:// URL of the PostgreSQL memory server's database."""
        return await importing.import_from(self.context, path, project)

    async def _index(self, workspace: Workspace, embed: bool) -> None:
        async def by_us() -> bool:
            # Slow to import, and not needed while a worker runs.
            from synapsed_ingest.service import index_once

            model = self.context.service.model if embed else None
            return await index_once(self.settings, workspace.record, model)

        finished = ("ready", "failed") if embed else ("ready", "failed", "embedding")
        # The lock is tried again and again, in case its holder leaves with the work undone.
        while self.settings.store.ingest_is_running() or not await by_us():
            if (await progress_of(workspace)).state in finished:
                return
            await asyncio.sleep(_POLL_SECONDS)

    hybrid_query = _method(search.hybrid_query, SearchRequest)
    graph_neighbors = _method(neighbors.graph_neighbors, neighbors.NeighborsRequest)
    read = _method(reading.read, reading.ReadRequest)
    impact = _method(impact.impact, impact.ImpactRequest)
    brief = _method(briefing.brief, briefing.ContextRequest)
    status = _method(workspaces.status, workspaces.StatusRequest)
    stats = _method(workspaces.stats, workspaces.StatsRequest)
    forget_workspace = _method(workspaces.forget_workspace, workspaces.ForgetRequest)

    remember = _method(remembering.remember, remembering.RememberRequest)
    anchor_memory = _method(remembering.anchor_memory, remembering.AnchorRequest)
    update_memory = _method(remembering.update_memory, remembering.UpdateRequest)
    link_memories = _method(remembering.link_memories, remembering.LinkRequest)
    delete_memory = _method(remembering.delete_memory, remembering.MemoryId)
    get_memory = _method(recalling.get_memory, remembering.MemoryId)
    recall = _method(recalling.recall, recalling.RecallRequest)
    memory_search = _method(recalling.memory_search, recalling.MemorySearchRequest)
    check_memories = _method(checking.check_memories, checking.CheckRequest)
    list_memories = _method(recalling.list_memories, recalling.ListRequest)
    memory_graph = _method(recalling.memory_graph, recalling.DrawingRequest)
    record_observation = _method(candidates.record_observation, candidates.ObservationRequest)
    promote_candidate = _method(candidates.promote_candidate, candidates.PromoteRequest)
    discard_candidate = _method(candidates.discard_candidate, candidates.CandidateId)
    list_candidates = _method(candidates.list_candidates, candidates.CandidatesRequest)
    purge_expired = _method(retention.purge_expired, retention.PurgeRequest)
    collect_memories = _method(retention.collect_memories, retention.CollectRequest)
    list_projects = _method(projects.list_projects, projects.ProjectsRequest)
    rename_project = _method(projects.rename_project, projects.RenameRequest)
    link_projects = _method(projects.link_projects, projects.JoinRequest)

    create_entities = _method(knowledge.create_entities, knowledge.CreateEntities)
    create_relations = _method(knowledge.create_relations, knowledge.Relations)
    add_observations = _method(knowledge.add_observations, knowledge.AddObservations)
    delete_entities = _method(knowledge.delete_entities, knowledge.DeleteEntities)
    delete_observations = _method(knowledge.delete_observations, knowledge.DeleteObservations)
    delete_relations = _method(knowledge.delete_relations, knowledge.Relations)
    read_graph = _method(knowledge.read_graph, knowledge.Paged)
    search_nodes = _method(knowledge.search_nodes, knowledge.SearchNodes)
    open_nodes = _method(knowledge.open_nodes, knowledge.OpenNodes)
