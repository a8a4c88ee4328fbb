"""Memories' part of the graph: what each is anchored to, and what supersedes what."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from synapsed_query.anchors.reading import former_scopes, verdicts_on
from synapsed_query.context import Context
from synapsed_query.graph.code import code_vertex
from synapsed_query.graph.model import Direction, Link, Vertex
from synapsed_query.memory.anchors import locate_all, projects_by_id, scope_path
from synapsed_query.memory.model import MEMORY_TYPE, Memory, now_ms
from synapsed_query.memory.replies import name_of
from synapsed_query.memory.store import Area, live
from synapsed_query.projects import Project
from synapsed_query.targets import resolve_target
from synapsed_shared.scopes import Scope, parse_scope

_CODE_TYPES = frozenset({"project", "package", "directory", "file", "symbol", "commit"})
_MAX_ANCHORED = 2_000


class MemoryGraph:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.service.memories.store
        self._projects: dict[int, Project] = {}
        self._code: dict[tuple[int, str], Vertex | None] = {}

    async def find(self, text: str) -> Vertex | None:
        """A memory by its id, or the newest at a scope that has no code."""
        async with self._store.read() as reads:
            found = list((await reads.get([text])).values())
        if not found and text.startswith("proj:"):
            target = await resolve_target(self._context, text)
            if target.node is None:
                found = await self._anchored_at(target.project, [target.scope.local], 1)
        self._projects = await projects_by_id(self._context)
        return self._vertex(found[0]) if found else None

    async def links(
        self, vertices: Sequence[Vertex], direction: Direction, relations: frozenset[str]
    ) -> list[Link]:
        self._projects = await projects_by_id(self._context)
        links = await self._into_code(vertices) if direction != "out" else []
        if ids := [vertex.id for vertex in vertices if vertex.type == MEMORY_TYPE]:
            links += await self._of_memories(ids)
        return [link for link in links if not relations or link.relation in relations]

    async def warnings(self, start: Vertex) -> list[str]:
        return []

    async def _into_code(self, vertices: Sequence[Vertex]) -> list[Link]:
        places: dict[str, dict[str, Vertex]] = defaultdict(dict)
        for vertex in vertices:
            if vertex.type in _CODE_TYPES and vertex.scope_path.startswith("proj:"):
                scope = parse_scope(vertex.scope_path)
                places[scope.project][scope.local] = vertex
        view = await self._context.service.catalog.view(self._context.caller.workspace)
        for name, vertex_at in places.items():
            if name in view.projects and (workspace := view.workspace_of(view.projects[name])):
                moves = await former_scopes(self._context, workspace)
                vertex_at |= {old: vertex_at[new] for old, new in moves.items() if new in vertex_at}
        return [
            Link(self._vertex(memory), anchor.relation, here[anchor.scope])
            for project in self._projects.values()
            if (here := places.get(project.name))
            for memory in await self._anchored_at(project, here, _MAX_ANCHORED)
            for anchor in memory.anchors
            if anchor.scope in here
        ]

    async def _of_memories(self, ids: list[str]) -> list[Link]:
        async with self._store.read() as reads:
            asked = await reads.get(ids)
            known = {memory.id: memory for memory in await reads.predecessors(ids)} | asked
            known |= await reads.get({s.id for m in asked.values() for s in m.superseded_by})
        self._projects = await projects_by_id(self._context)
        links = await self._anchor_links(list(asked.values()))
        now = now_ms()
        shown = {id_ for id_, m in known.items() if id_ in asked or m.state(now) != "expired"}
        for old in known.values():
            for successor in old.superseded_by:
                ends = {old.id, successor.id}
                if ends <= shown and not ends.isdisjoint(asked):
                    older, newer = self._vertex(old), self._vertex(known[successor.id])
                    links.append(Link(newer, "SUPERSEDES", older))
                    links += [Link(older, "SUPERSEDED_BY", newer)] * successor.bidirectional
        return links

    async def _anchor_links(self, memories: list[Memory]) -> list[Link]:
        judged = await verdicts_on(self._context, memories)
        ends = [
            (memory, anchor, verdict.place.scope("").local if verdict.place else anchor.scope)
            for memory, verdicts in zip(memories, judged, strict=True)
            for anchor, verdict in zip(memory.anchors, verdicts, strict=True)
        ]
        wanted: dict[int, set[str]] = defaultdict(set)
        for memory, _, local in ends:
            if (memory.project_id, local) not in self._code:
                wanted[memory.project_id].add(local)
        for project_id, scopes in wanted.items():
            found = await locate_all(self._context, self._projects[project_id], scopes)
            for local, target in found.items():
                self._code[project_id, local] = None
                if target and target.workspace and target.node:
                    self._code[project_id, local] = code_vertex(target.workspace, target.node)
        return [
            Link(self._vertex(memory), anchor.relation, code)
            for memory, anchor, local in ends
            if (code := self._code[memory.project_id, local])
        ]

    async def _anchored_at(
        self, project: Project, scopes: Collection[str], limit: int
    ) -> list[Memory]:
        areas = [Area(project.id, Scope(project.name))]
        where = replace(live(now_ms()), areas=areas, anchored_at=scopes)
        async with self._store.read() as reads:
            return await reads.select(where, "updated", limit)

    def _vertex(self, memory: Memory) -> Vertex:
        scope = scope_path(self._projects[memory.project_id], memory.scope)
        return Vertex(memory.id, name_of(memory), MEMORY_TYPE, scope)
