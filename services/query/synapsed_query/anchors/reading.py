"""What reads of memories ask about anchors, each answered for the caller's own workspace."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from synapsed_query.anchors.ledger import Key, Ledger, key_of
from synapsed_query.anchors.report import AnchorReport, report_of
from synapsed_query.anchors.verdict import Status, Verdict, worst
from synapsed_query.catalog import View, Workspace
from synapsed_query.context import Context
from synapsed_query.memory.model import Memory
from synapsed_query.projects import Project
from synapsed_query.targets import Target
from synapsed_query.workspace_state import progress_of
from synapsed_shared.errors import Unavailable
from synapsed_shared.scopes import Scope

# How long a read may spend on finding moved code, and on asking git. The rest is done later.
LOOKUP_SECONDS = 5.0
_SEARCH_SECONDS = 0.1
_BLAME_SECONDS = 2.0

_NOT_ABOUT_CODE = Verdict("unchecked")
_NO_CODE_HERE = Verdict("unchecked", reason="Its project is not indexed here.")


async def verdicts_on(
    context: Context, memories: Sequence[Memory], view: View | None = None
) -> list[list[Verdict]]:
    """For each memory, one for each of its anchors."""
    keys = [[key_of(anchor) for anchor in memory.anchors] for memory in memories]
    wanted: dict[int, set[Key]] = defaultdict(set)
    for memory, own in zip(memories, keys, strict=True):
        wanted[memory.project_id].update(filter(None, own))
    found: dict[int, dict[Key, Verdict]] = {}
    if any(wanted.values()):
        view = view or await _view(context)
        for project in view.projects.values():
            if some := wanted.get(project.id):
                found[project.id] = await _judged(context, view.workspace_of(project), some)
    return [
        [found.get(m.project_id, {}).get(k, _NO_CODE_HERE) if k else _NOT_ABOUT_CODE for k in own]
        for m, own in zip(memories, keys, strict=True)
    ]


async def reports_on(
    context: Context, view: View, memories: Sequence[Memory], in_brief: bool = False
) -> list[list[AnchorReport]]:
    """In brief, they leave out lines, the diffs of dependencies and the commit."""
    projects = {project.id: project for project in view.projects.values()}
    reports, doubted = [], []
    judged = await verdicts_on(context, memories, view)
    for memory, verdicts in zip(memories, judged, strict=True):
        project = projects[memory.project_id]
        prefix, own = str(Scope(project.name)), []
        for anchor, verdict in zip(memory.anchors, verdicts, strict=True):
            own.append(report_of(verdict, project.name, prefix + anchor.scope, in_brief))
            if changes := verdict.changes or verdict.dependencies:
                doubted.append((own[-1], project, anchor.commit, changes[0]))
        reports.append(own)
    if doubted and not in_brief:
        deadline = asyncio.get_running_loop().time() + _BLAME_SECONDS
        for report, project, commit, change in doubted:
            workspace = view.workspace_of(project)
            if workspace and asyncio.get_running_loop().time() < deadline:
                history = context.service.anchors.history(workspace)
                report.commit = await history.responsible(commit, change)
    return reports


async def statuses_of(
    context: Context, workspaces: Iterable[Workspace], entries: Collection[int]
) -> dict[int, Status]:
    """For the memories that are about code in these workspaces, as of ``anchors.catch_up``."""
    anchors = context.service.anchors
    statuses: dict[int, Status] = {}
    for workspace in workspaces:
        ledger, project_id = anchors.ledger(workspace), workspace.project.id
        fresh = ledger.fresh if ledger.is_current else set()
        unsure = {}
        for entry in entries:
            if (holder := anchors.holders.get(entry)) and holder.project_id == project_id:
                if fresh.issuperset(holder.keys):
                    statuses[entry] = "fresh"
                else:
                    unsure[entry] = holder.keys
        if unsure:
            verdicts = await _judged(context, workspace, set().union(*unsure.values()))
            statuses |= {e: worst(verdicts[k].status for k in keys) for e, keys in unsure.items()}
    return statuses


async def arrivals(context: Context, workspace: Workspace, scope: Scope) -> tuple[int, ...]:
    """The entries of the memories whose code has moved to a scope, or to below it."""
    ledger = await with_moves(context, workspace, LOOKUP_SECONDS)
    entries = context.service.anchors.entries[workspace.project.id]
    return tuple(
        entry
        for key, place in ledger.moved.items()
        if place.path.startswith(scope.path) and scope.covers(place.scope(scope.project))
        for entry in entries.get(key, ())
    )


async def former_scopes(context: Context, workspace: Workspace) -> dict[str, str]:
    """From the local scope that code was recorded at to the one where it now is."""
    ledger = await with_moves(context, workspace, LOOKUP_SECONDS)
    return {key.place.scope("").local: now.scope("").local for key, now in ledger.moved.items()}


async def called_by_new_names(
    context: Context, workspaces: Iterable[Workspace], words: Collection[str]
) -> dict[int, float]:
    """The entries about code whose new name is in a query, with the share of it that that is."""
    shares: dict[int, float] = {}
    asked = frozenset(words)
    for workspace in workspaces:
        ledger = await with_moves(context, workspace, _SEARCH_SECONDS)
        entries = context.service.anchors.entries[workspace.project.id]
        for key, name in ledger.new_names.items():
            if name <= asked:
                shares |= dict.fromkeys(entries.get(key, ()), len(name) / len(asked))
    return shares


async def with_moves(context: Context, workspace: Workspace, seconds: float) -> Ledger:
    await context.service.anchors.catch_up()
    ledger = await context.service.anchors.full_ledger(workspace)
    # Memories can be read without an index.
    with contextlib.suppress(Unavailable):
        await ledger.find_moved(seconds)
    return ledger


async def may_be_unchanged(context: Context, project: Project, memory: Memory) -> bool:
    """Whether any checkout has some of its code as recorded, or cannot tell right now."""
    keys = {key for key in map(key_of, memory.anchors) if key and key.snapshot}
    for workspace in (await _view(context)).workspaces if keys else ():
        if workspace.project != project:
            continue
        with contextlib.suppress(Unavailable):
            if (await progress_of(workspace)).state not in ("indexing", "failed"):
                verdicts = await _judged(context, workspace, keys)
                if all(verdict.changes for verdict in verdicts.values()):
                    continue
        return True
    return False


def workspaces_of(targets: Iterable[Target]) -> list[Workspace]:
    return list({t.project.id: t.workspace for t in targets if t.workspace}.values())


async def _judged(
    context: Context, workspace: Workspace | None, keys: Collection[Key]
) -> dict[Key, Verdict]:
    if workspace is None:
        return {}
    try:
        return await context.service.anchors.ledger(workspace).judge(keys)
    except Unavailable as error:
        return dict.fromkeys(keys, Verdict("unchecked", reason=str(error)))


async def _view(context: Context) -> View:
    return await context.service.catalog.view(context.caller.workspace)
