"""The service as a limited token has it: other projects and graphs are simply not there.

Operations need not know. The wrappers have only the methods that are confined here, so one that
serves the whole store, or is added later, is out of a limited token's reach.
"""

import contextlib
import uuid
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, cast

import msgspec

from synapsed_query.context import Context
from synapsed_query.grant import Grant
from synapsed_query.knowledge.graphs import Knowledge
from synapsed_query.knowledge.paging import Page
from synapsed_query.knowledge.storage import GraphEdits, GraphReads
from synapsed_query.memory.model import Candidate, CandidateStatus, Change, Memory
from synapsed_query.memory.service import Memories
from synapsed_query.memory.store import (
    Area,
    Filter,
    Matches,
    MemoryEdits,
    MemoryReads,
    MemoryStore,
    Order,
)
from synapsed_shared.errors import Forbidden
from synapsed_shared.scopes import Scope
from synapsed_shared.vectors import Vectors

KeyT = TypeVar("KeyT")
OwnedT = TypeVar("OwnedT", Memory, Candidate)

# Nobody can name it, so it stays empty.
_NO_GRAPH = uuid.uuid4().hex


async def confined(context: Context) -> Context:
    """What an operation is given, for one call."""
    service, caller, grant = context.service, context.caller, context.caller.grant
    if grant.allows("owner"):
        return context
    if grant.projects is not None:
        catalog = await service.catalog.limited_to(grant.projects)
        memories = _Memories(service.memories, _Bounds(catalog.project_ids))
        service = replace(service, catalog=catalog, memories=memories)
    if grant.graphs is not None:
        service = replace(service, knowledge=_Knowledge(service.knowledge, grant))
    # Use raises a memory's importance and keeps it from fading, which is a change too.
    return Context(service, caller if grant.allows("write") else replace(caller, peeks=True))


class _Knowledge(Knowledge):
    def __init__(self, whole: Knowledge, grant: Grant) -> None:
        self._whole, self._grant = whole, grant

    async def exists(self, namespace: str) -> bool:
        return self._grant.allows_graph(namespace) and await self._whole.exists(namespace)

    def read(self, namespace: str) -> contextlib.AbstractAsyncContextManager[GraphReads]:
        """Search and reading also look in the graph, and must go on without one."""
        return self._whole.read(namespace if self._grant.allows_graph(namespace) else _NO_GRAPH)

    @contextlib.asynccontextmanager
    async def edit(self, namespace: str) -> AsyncIterator[GraphEdits]:
        self._grant.require_graph(namespace)
        async with self._whole.edit(namespace) as graph:
            yield graph

    async def search(self, namespace: str, query: str, cursor: str, limit: int | None) -> Page:
        self._grant.require_graph(namespace)
        return await self._whole.search(namespace, query, cursor, limit)

    async def catch_up(self) -> str:
        return await self._whole.catch_up()


class _Bounds:
    def __init__(self, project_ids: frozenset[int]) -> None:
        self.ids = project_ids

    def areas(self, asked: Sequence[Area] | None) -> list[Area]:
        if asked is None:
            return [Area(project_id, Scope("")) for project_id in self.ids]
        return [area for area in asked if area.project_id in self.ids]

    def filter(self, where: Filter) -> Filter:
        return replace(where, areas=self.areas(where.areas))

    def within(self, found: Mapping[KeyT, OwnedT]) -> dict[KeyT, OwnedT]:
        return {key: each for key, each in found.items() if each.project_id in self.ids}

    def require(self, changed: Sequence[Memory] | Sequence[Candidate]) -> None:
        if any(each.project_id not in self.ids for each in changed):
            raise Forbidden(
                "That would also change a memory outside this token's projects, so nothing was "
                "changed. Ask the store's owner to do it."
            )


class _Memories(Memories):
    def __init__(self, whole: Memories, bounds: _Bounds) -> None:
        self.store = cast(MemoryStore, _Store(whole.store, bounds))
        self.backfill = whole.backfill
        self._whole = whole

    async def lift_expired_links(self) -> None:
        await self._whole.lift_expired_links()

    def note_use(self, memories: Iterable[Memory], now: int) -> None:
        self._whole.note_use(memories, now)

    def with_use(self, memory: Memory) -> Memory:
        return self._whole.with_use(memory)


class _Store:
    def __init__(self, whole: MemoryStore, bounds: _Bounds) -> None:
        self._whole, self._bounds = whole, bounds

    @contextlib.asynccontextmanager
    async def read(self) -> AsyncIterator[MemoryReads]:
        async with self._whole.read() as reads:
            yield cast(MemoryReads, _Reads(reads, self._bounds))

    @contextlib.asynccontextmanager
    async def edit(self, is_brief: bool = False) -> AsyncIterator[MemoryEdits]:
        async with self._whole.edit(is_brief) as edits:
            yield cast(MemoryEdits, _Edits(edits, self._bounds))

    async def select_entries(self, where: Filter, order: Order, limit: int = -1) -> list[int]:
        return await self._whole.select_entries(self._bounds.filter(where), order, limit)

    async def in_order(self, entries: Sequence[int]) -> list[Memory]:
        return [m for m in await self._whole.in_order(entries) if m.project_id in self._bounds.ids]

    async def match(
        self, where: Filter, words: Sequence[str], model: str, vector: Vectors | None
    ) -> Matches:
        return await self._whole.match(self._bounds.filter(where), words, model, vector)

    async def similar(
        self, where: Filter, model: str, ids: Sequence[str], cosine_min: float, limit: int
    ) -> dict[str, list[tuple[Memory, float]]]:
        return await self._whole.similar(self._bounds.filter(where), model, ids, cosine_min, limit)


class _Reads:
    def __init__(self, whole: MemoryReads, bounds: _Bounds) -> None:
        self._reads, self._bounds = whole, bounds

    async def get(self, ids: Collection[str]) -> dict[str, Memory]:
        return self._bounds.within(await self._reads.get(ids))

    async def at_entries(self, entries: Collection[int]) -> dict[int, Memory]:
        return self._bounds.within(await self._reads.at_entries(entries))

    async def select(
        self, where: Filter, order: Order = "written", limit: int | None = None, offset: int = 0
    ) -> list[Memory]:
        return await self._reads.select(self._bounds.filter(where), order, limit, offset)

    async def count(self, where: Filter) -> int:
        return await self._reads.count(self._bounds.filter(where))

    async def with_statement(self, project_id: int, key: int) -> list[Memory]:
        is_within = project_id in self._bounds.ids
        return await self._reads.with_statement(project_id, key) if is_within else []

    async def predecessors(self, ids: Collection[str]) -> list[Memory]:
        return [m for m in await self._reads.predecessors(ids) if m.project_id in self._bounds.ids]

    async def history(self, ids: Collection[str]) -> dict[str, list[Change]]:
        found = await self._reads.history(await self.get(ids))
        return {key: [await self._shown(each) for each in steps] for key, steps in found.items()}

    async def _shown(self, change: Change) -> Change:
        """Without the ids of other projects' memories."""
        if not (links := change.previous.get("superseded_by")):
            return change
        visible = await self.get([link["id"] for link in links])
        kept = [link for link in links if link["id"] in visible]
        return msgspec.structs.replace(change, previous=change.previous | {"superseded_by": kept})

    async def get_candidates(self, ids: Collection[str]) -> dict[str, Candidate]:
        return self._bounds.within(await self._reads.get_candidates(ids))

    async def select_candidates(
        self,
        areas: Sequence[Area] | None = None,
        status: CandidateStatus | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Candidate]:
        """One with no project may be about any, so it is left out."""
        within = self._bounds.areas(areas)
        return await self._reads.select_candidates(within, status, limit, offset, unplaced=False)

    async def totals(self) -> dict[str, int]:
        return await self._reads.totals(self._bounds.ids)


class _Edits(_Reads):
    def __init__(self, whole: MemoryEdits, bounds: _Bounds) -> None:
        super().__init__(whole, bounds)
        self._edits = whole

    async def predecessors(self, ids: Collection[str]) -> list[Memory]:
        """These are about to be unlinked, and one that was passed over would be left dangling."""
        self._bounds.require(found := await self._edits.predecessors(ids))
        return found

    async def put(self, memories: Sequence[Memory]) -> None:
        self._bounds.require(memories)
        await self._edits.put(memories)

    async def add_history(self, changes: Sequence[tuple[str, Change]]) -> None:
        await self._require([memory_id for memory_id, _ in changes])
        await self._edits.add_history(changes)

    async def put_snapshots(self, codes: Collection[str]) -> None:
        await self._edits.put_snapshots(codes)

    async def delete(self, ids: Collection[str]) -> None:
        await self._require(ids)
        await self._edits.delete(ids)

    async def put_candidates(self, candidates: Sequence[Candidate]) -> None:
        self._bounds.require(candidates)
        await self._edits.put_candidates(candidates)

    async def put_vectors(self, model: str, memories: Sequence[Memory], vectors: Vectors) -> None:
        self._bounds.require(memories)
        await self._edits.put_vectors(model, memories, vectors)

    async def _require(self, ids: Collection[str]) -> None:
        self._bounds.require(list((await self._edits.get(ids)).values()))
