"""A stored memory as clients see it. Every read of memories describes them here."""

from collections.abc import Sequence
from typing import Any

import msgspec

from synapsed_query.anchors.reading import reports_on
from synapsed_query.anchors.report import AnchorReport, worst_report
from synapsed_query.context import Context
from synapsed_query.memory.anchors import scope_path
from synapsed_query.memory.model import MEMORY_TYPE, Kind, Memory, State, now_ms

CUT_CHARACTERS = 500
_NAME_CHARACTERS = 80


class MemoryFacts(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a memory has that other entities lack."""

    memory_kind: Kind
    importance: float
    confidence: float
    tags: list[str]
    status: State
    # How its code has fared. Of several anchors, which ``anchors`` then lists, the worst.
    anchor: AnchorReport
    client: str
    created_at: int
    updated_at: int
    expires_at: int | None
    # Before this call.
    last_accessed_at: int | None
    # Left out where the text is cut, since it may be as long.
    metadata: dict[str, Any] | None = None
    superseded_by: list[str] = []
    anchors: list[AnchorReport] = []


class MemoryReply(MemoryFacts, omit_defaults=True):
    id: str
    type: str
    scope_path: str
    name: str
    content: str
    # The ids of memories that say nearly the same in other words, newest first.
    similar: list[str] = []


async def describe(
    context: Context,
    memories: Sequence[Memory],
    *,
    in_full: bool = False,
    is_use: bool = True,
    brief_anchors: bool = False,
) -> list[MemoryReply]:
    """Being returned counts as use, unless they are only drawn or reported on."""
    if not memories:
        return []
    view = await context.service.catalog.view(context.caller.workspace)
    projects = {project.id: project for project in view.projects.values()}
    reports = await reports_on(context, view, memories, brief_anchors)
    now, held = now_ms(), context.service.memories
    successors = await _visible_successors(context, memories)
    replies = [
        MemoryReply(
            id=memory.id,
            type=MEMORY_TYPE,
            scope_path=scope_path(projects[memory.project_id], memory.scope),
            name=name_of(memory),
            content=memory.text if in_full else cut(memory.text),
            memory_kind=memory.kind,
            importance=memory.importance,
            confidence=memory.confidence,
            tags=list(memory.tags),
            metadata=memory.metadata if in_full else None,
            status=memory.state(now),
            anchor=worst_report(own),
            anchors=own if len(own) > 1 else [],
            client=memory.client,
            created_at=memory.created_at,
            updated_at=memory.updated_at,
            expires_at=memory.expires_at,
            last_accessed_at=held.with_use(memory).last_accessed_at,
            superseded_by=[link.id for link in memory.superseded_by if link.id in successors],
        )
        for memory, own in zip(memories, reports, strict=True)
    ]
    if is_use and not context.caller.peeks:
        held.note_use(memories, now)
    return replies


async def _visible_successors(context: Context, memories: Sequence[Memory]) -> set[str]:
    """One may be in a project that the caller's token does not reach."""
    ids = {link.id for memory in memories for link in memory.superseded_by}
    if not ids or context.caller.grant.projects is None:
        return ids
    async with context.service.memories.store.read() as reads:
        return set(await reads.get(ids))


def name_of(memory: Memory) -> str:
    return memory.text[:_NAME_CHARACTERS]


def cut(text: str) -> str:
    return text if len(text) <= CUT_CHARACTERS else text[:CUT_CHARACTERS] + "…"
