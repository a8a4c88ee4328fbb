"""Memories as a source of search hits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from synapsed_query.anchors.ordering import discount
from synapsed_query.anchors.reading import called_by_new_names, workspaces_of
from synapsed_query.context import Context
from synapsed_query.memory import ranking
from synapsed_query.memory.anchors import areas_now, areas_of
from synapsed_query.memory.model import MEMORY_TYPE, Kind, Memory, now_ms
from synapsed_query.memory.replies import MemoryReply, describe
from synapsed_query.memory.store import Filter, Matches, live
from synapsed_query.search.source import Candidates, GraphPath, Hit, Query, Ranks, Selection, Source
from synapsed_shared.errors import Unavailable
from synapsed_shared.scopes import parse_scope

_ARCHIVED_NAMED = 3


async def memory_sources(
    context: Context, selection: Selection, where: Filter | None = None, emphasis: float = 1.0
) -> Sequence[Source]:
    """Live memories, unless ``where`` says otherwise. A kind may be given as a type."""
    where = replace(where or live(now_ms()), areas=await areas_now(context, selection.targets))
    if selection.types and MEMORY_TYPE not in selection.types:
        kinds = where.kinds or get_args(Kind)
        where = replace(where, kinds=[kind for kind in kinds if kind in selection.types])
        if not where.kinds:
            return []
    return [MemorySource(context, selection, where, emphasis)]


class MemorySource:
    """Its entries are the store's. It serves one search."""

    def __init__(
        self, context: Context, selection: Selection, where: Filter, emphasis: float
    ) -> None:
        self._context = context
        self._held = context.service.memories
        self._asked = selection.targets if selection.is_scoped else []
        self._workspaces = workspaces_of(selection.targets)
        self._where = where
        self._emphasis = emphasis

    async def gather(self, query: Query) -> Candidates:
        vector, model = await query.embedding
        warnings = await self._fill_in_vectors() if vector is not None else []
        with_archived = replace(self._where, archived=None)
        matches = await self._held.store.match(with_archived, query.words, model, vector)
        renamed = await called_by_new_names(self._context, self._workspaces, query.words)
        for position in np.flatnonzero(np.isin(matches.entries, list(renamed))) if renamed else ():
            matches.lexical[position] += renamed[int(matches.entries[position])]
        hidden = matches.archived & (self._where.archived is False)
        if hidden.any():
            warnings += await self._mention_archived(matches, hidden)
        candidates = ranking.offer(matches, ~hidden, with_neighbours=query.graph_depth > 0)
        if self._workspaces:
            ranking.favour_paraphrase(candidates, matches)
        await discount(self._context, self._workspaces, candidates)
        words, meaning, graph = (worth * self._emphasis for worth in candidates.blend)
        candidates.blend, candidates.warnings = (words, meaning, graph), warnings
        return candidates

    async def hits(self, query: Query, entries: Sequence[int]) -> list[Hit | None]:
        async with self._held.store.read() as reads:
            found = await reads.at_entries(entries)
        replies = await describe(self._context, list(found.values()), brief_anchors=True)
        hits = {e: self._hit(found[e], reply) for e, reply in zip(found, replies, strict=True)}
        return [hits.get(entry) for entry in entries]

    async def _fill_in_vectors(self) -> list[str]:
        waiting = "Some memories have no vector yet and are found by their words alone."
        try:
            return [] if await self._held.backfill.catch_up() else [waiting]
        except Unavailable as error:
            return [f"{waiting} {error}"]

    async def _mention_archived(self, matches: Matches, archived: NDArray[np.bool_]) -> list[str]:
        entries = ranking.good_matches(matches, archived)
        if not entries:
            return []
        async with self._held.store.read() as reads:
            best = await reads.at_entries(entries[:_ARCHIVED_NAMED])
        count = "1 archived memory matches"
        if len(entries) > 1:
            count = f"{len(entries)} archived memories match"
        return [
            f"{count} too ({', '.join(memory.id for memory in best.values())}). Use synapse_read, "
            "or synapse_memory_search with include_archived; synapse_update_memory restores one."
        ]

    def _hit(self, memory: Memory, reply: MemoryReply) -> Hit:
        scope = parse_scope((reply.anchors or [reply.anchor])[0].scope_path)
        place = scope.symbol or scope.path or scope.package or scope.commit
        return Hit(
            entity_id=reply.id,
            type=reply.type,
            scope_path=reply.scope_path,
            name=reply.name,
            content=reply.content,
            confidence=reply.confidence,
            score=0,
            ranks=Ranks(),
            matched_scopes=[
                str(target.scope)
                for target in self._asked
                if any(area.scope.covers(scope) for area in areas_of([target]))
            ],
            graph_paths=[GraphPath(memory.anchors[0].relation, reply.name, place)] if place else [],
            memory_kind=reply.memory_kind,
            importance=reply.importance,
            tags=reply.tags,
            status=None if reply.status == "live" else reply.status,
            anchor=reply.anchor,
        )
