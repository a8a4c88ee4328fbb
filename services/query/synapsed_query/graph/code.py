"""The indexes' part of the graph."""

from collections import defaultdict
from collections.abc import Sequence

from synapsed_query.catalog import Workspace
from synapsed_query.code.links import commits_of
from synapsed_query.code.snapshot import Edge, Node, Snapshot
from synapsed_query.context import Context
from synapsed_query.graph.calls import MAX_EDGES, Unbound, count_unbound, edges_reaching
from synapsed_query.graph.model import Direction, Link, Vertex
from synapsed_query.targets import entity_id, key_of, resolve_code
from synapsed_query.workspace_state import progress_of, warnings_about
from synapsed_shared.index_format import CHANGED_IN, folder_of

_RELATIONS = ("CALLS", "IMPORTS", "EXTENDS", "OVERRIDES", "REFERENCES", CHANGED_IN)


def code_vertex(workspace: Workspace, node: Node) -> Vertex:
    return Vertex(
        id=entity_id(workspace, node.key),
        name=node.name or workspace.project.name,
        type=node.type,
        scope_path=str(node.scope(workspace.project.name)),
        path=node.path,
        start_line=node.start_line or None,
        end_line=node.end_line or None,
    )


class CodeGraph:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._start: Workspace | None = None

    async def find(self, text: str) -> Vertex:
        self._start, node = await resolve_code(self._context, text)
        return code_vertex(self._start, node)

    async def links(
        self, vertices: Sequence[Vertex], direction: Direction, relations: frozenset[str]
    ) -> list[Link]:
        links = []
        for prefix, workspace in (await self._workspaces()).items():
            if keys := [key_of(vertex.id) for vertex in vertices if vertex.id[:16] == prefix]:
                async with workspace.index.snapshot() as snapshot:
                    edges = await _edges(snapshot, keys, direction, relations)
                    links += await _as_links(snapshot, workspace, edges)
        return links

    async def warnings(self, start: Vertex) -> list[str]:
        workspace = (await self._workspaces()).get(start.id[:16])
        store = self._context.service.settings.store
        return warnings_about(store, workspace, await progress_of(workspace)) if workspace else []

    async def unbound(self, start: Vertex) -> Unbound | None:
        """None unless it is a symbol."""
        workspace = (await self._workspaces()).get(start.id[:16])
        if workspace is None or start.type != "symbol":
            return None
        async with workspace.index.snapshot() as snapshot:
            return await count_unbound(
                snapshot, (await snapshot.entities([key_of(start.id)])).values()
            )

    async def _workspaces(self) -> dict[str, Workspace]:
        view = await self._context.service.catalog.view(self._context.caller.workspace)
        workspaces = [*map(view.workspace_of, view.projects.values()), self._start]
        return {workspace.id_prefix: workspace for workspace in workspaces if workspace}


async def _edges(
    snapshot: Snapshot, keys: list[int], direction: Direction, relations: frozenset[str]
) -> list[Edge]:
    nodes = (await snapshot.entities(keys)).values()
    edges = []
    if direction != "out":
        edges += await edges_reaching(snapshot, nodes, list(relations or _RELATIONS))
    if direction != "in":
        edges += await snapshot.edges_from(keys, MAX_EDGES)
        if files := [node.key for node in nodes if node.type == "file"]:
            edges += await commits_of(snapshot, files)
    if not relations or "CONTAINS" in relations:
        for node in nodes:
            owners = await _owners(snapshot, node) if direction != "out" else []
            members = await _members(snapshot, node) if direction != "in" else []
            edges += [Edge(owner, "CONTAINS", node.key) for owner in owners]
            edges += [Edge(node.key, "CONTAINS", member.key) for member in members]
    return [edge for edge in edges if not relations or edge.relation in relations]


async def _owners(snapshot: Snapshot, node: Node) -> list[int]:
    owners = [] if node.parent is None else [node.parent]
    if node.type in ("file", "directory"):
        folder = folder_of(node.stored_path)
        owners += [p.key for p in await snapshot.packages() if folder_of(p.path) == folder]
    return owners


async def _members(snapshot: Snapshot, node: Node) -> list[Node]:
    if node.type in ("file", "symbol"):
        return [each for each in await snapshot.symbols_in(node.path) if each.parent == node.key]
    if node.type == "commit":
        return []
    if node.type == "package":
        return await snapshot.in_folder(folder_of(node.path))
    packages = await snapshot.packages() if node.type == "project" else []
    return packages + await snapshot.in_folder(node.stored_path)


async def _as_links(snapshot: Snapshot, workspace: Workspace, edges: list[Edge]) -> list[Link]:
    """One link for all the edges that differ only in their line; source before tests."""
    grouped: dict[tuple[int, str, int], list[Edge]] = defaultdict(list)
    for edge in edges:
        grouped[edge.source, edge.relation, edge.target].append(edge)
    nodes = await snapshot.entities({key for s, _, t in grouped for key in (s, t)})
    vertices = {key: code_vertex(workspace, node) for key, node in nodes.items()}

    def order(triple: tuple[int, str, int]) -> tuple[object, ...]:
        source, target = nodes[triple[0]], nodes[triple[2]]
        places = (source.path, source.start_line, target.path, target.start_line)
        # Commits come last, the latest first. A commit's doc ends in its date.
        age = -int(target.doc[-10:].replace("-", "")) if target.type == "commit" else -(10**9)
        return max(source.role, target.role), age, triple[1], *places, target.name

    links = []
    # Edges follow their files by a moment, so an end may be gone.
    for triple in sorted((t for t in grouped if t[0] in nodes and t[2] in nodes), key=order):
        source, relation, target = triple
        lines = tuple(sorted({edge.line for edge in grouped[triple] if edge.line}))
        proven = any(edge.resolved for edge in grouped[triple])
        certainty = ("resolved" if proven else "likely") if lines else None
        links.append(Link(vertices[source], relation, vertices[target], lines, certainty))
    return links
