"""Listing the memories whose code has changed."""

from collections import Counter
from dataclasses import replace
from typing import Annotated

import msgspec

from synapsed_query.anchors.ordering import with_status
from synapsed_query.anchors.reading import verdicts_on, workspaces_of
from synapsed_query.anchors.verdict import DOUBTFUL, Status
from synapsed_query.catalog import Workspace
from synapsed_query.context import Context
from synapsed_query.memory.anchors import areas_now
from synapsed_query.memory.model import now_ms
from synapsed_query.memory.replies import MemoryReply, describe
from synapsed_query.memory.store import live
from synapsed_query.operation import Request, clamp_count, operation
from synapsed_query.operations.recalling import Offset
from synapsed_query.targets import resolve_scopes
from synapsed_query.workspace_state import progress_of, warnings_about


class CheckRequest(Request):
    scope: list[str] = []
    since: Annotated[str, msgspec.Meta(max_length=1_000, pattern=r"^[^\x00]*$")] = ""
    limit: float = 50
    offset: Offset = 0


class Checked(msgspec.Struct):
    memories: list[MemoryReply]
    # Of all pages.
    counts: dict[Status, int]
    total: int
    warnings: list[str]


@operation("GET /api/check", needs="read")
async def check_memories(context: Context, request: CheckRequest) -> Checked:
    """List the stale, missing and suspect memories, in that order. With `since`, only those that
    changes after that git revision have put in doubt."""
    targets = await resolve_scopes(context, request.scope)
    workspaces, warnings = workspaces_of(targets), []
    where = replace(live(now_ms()), areas=await areas_now(context, targets))
    statuses = await with_status(context, workspaces, where, "importance", DOUBTFUL)
    if request.since:
        statuses = await _doubted_since(context, workspaces, statuses, request.since)
    for workspace in workspaces:
        store = context.service.settings.store
        warnings += warnings_about(store, workspace, await progress_of(workspace))
    entries = sorted(statuses, key=lambda entry: DOUBTFUL.index(statuses[entry]))
    end = request.offset + clamp_count(request.limit, 1, 500)
    if len(entries) > end:
        warnings.append(f"{len(entries) - end} more are left. Ask with offset={end}.")
    page = await context.service.memories.store.in_order(entries[request.offset : end])
    counts = Counter(statuses.values())
    return Checked(
        memories=await describe(context, page, in_full=True, is_use=False),
        counts={status: counts[status] for status in DOUBTFUL},
        total=len(entries),
        warnings=warnings,
    )


async def _doubted_since(
    context: Context, workspaces: list[Workspace], statuses: dict[int, Status], revision: str
) -> dict[int, Status]:
    anchors = context.service.anchors
    memories = await context.service.memories.store.in_order(list(statuses))
    verdicts = await verdicts_on(context, memories)
    endangered = set()
    for workspace in workspaces:
        history = anchors.history(workspace)
        start = await history.branch_point(revision)
        for memory, own in zip(memories, verdicts, strict=True):
            if memory.project_id != workspace.project.id:
                continue
            for change in (each for one in own for each in one.changes + one.dependencies):
                if await history.has_changed_since(start, change):
                    endangered.add(memory.id)
                    break
    holders = anchors.holders
    return {e: s for e, s in statuses.items() if e in holders and holders[e].id in endangered}
