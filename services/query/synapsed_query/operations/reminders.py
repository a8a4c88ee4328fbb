"""Memories for a hook, which an agent waits for: on time, with their verdicts if those are."""

import asyncio
from dataclasses import replace
from typing import Annotated

import msgspec

from synapsed_query.anchors.ordering import trusted_first
from synapsed_query.anchors.reading import reports_on, workspaces_of
from synapsed_query.anchors.report import worst_report
from synapsed_query.anchors.verdict import Status
from synapsed_query.context import Context
from synapsed_query.memory.anchors import (
    areas_now,
    areas_of,
    projects_by_id,
    read_targets,
    scope_path,
)
from synapsed_query.memory.model import Kind, Memory, now_ms
from synapsed_query.memory.replies import cut
from synapsed_query.memory.store import live
from synapsed_query.operation import Request, operation
from synapsed_query.targets import Target


class RemindersRequest(Request):
    scope: list[str] = []
    limit: Annotated[int, msgspec.Meta(gt=0, le=200)] = 10
    # How long verdicts may take. With 0 there are none.
    wait_seconds: Annotated[float, msgspec.Meta(ge=0, le=60)] = 1


class Note(msgspec.Struct):
    id: str
    content: str
    memory_kind: Kind
    updated_at: int
    scope_path: str
    # None when it was not worked out in time.
    anchor_status: Status | None


class Reminders(msgspec.Struct):
    memories: list[Note]


# The loop holds its tasks only weakly.
_unfinished: set[asyncio.Task[list[Note]]] = set()


@operation("GET /api/reminders", needs="read")
async def reminders(context: Context, request: RemindersRequest) -> Reminders:
    """List the most important memories within a deadline. It does not count as their use."""
    targets, _ = await read_targets(context, request.scope)
    if request.wait_seconds:
        # Left to finish when it is late, so that the next request finds the verdicts ready.
        judging = asyncio.create_task(_judged(context, targets, request.limit))
        _unfinished.add(judging)
        judging.add_done_callback(_unfinished.discard)
        await asyncio.wait([judging], timeout=request.wait_seconds)
        if judging.done():
            return Reminders(judging.result())
    where = replace(live(now_ms()), areas=areas_of(targets))
    async with context.service.memories.store.read() as reads:
        memories = await reads.select(where, "importance", request.limit)
    projects = await projects_by_id(context)
    return Reminders(
        [_note(m, scope_path(projects[m.project_id], m.scope), None) for m in memories]
    )


async def _judged(context: Context, targets: list[Target], limit: int) -> list[Note]:
    where = replace(live(now_ms()), areas=await areas_now(context, targets))
    best, _ = await trusted_first(context, workspaces_of(targets), where, limit, [])
    view = await context.service.catalog.view(context.caller.workspace)
    reports = map(worst_report, await reports_on(context, view, best[:limit], in_brief=True))
    return [_note(m, r.scope_path, r.status) for m, r in zip(best, reports, strict=False)]


def _note(memory: Memory, place: str, status: Status | None) -> Note:
    return Note(memory.id, cut(memory.text), memory.kind, memory.updated_at, place, status)
