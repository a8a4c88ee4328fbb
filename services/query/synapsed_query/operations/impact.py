"""What a change would reach."""

from typing import Annotated

import msgspec

from synapsed_query.briefing.allowance import DEFAULT_TOKENS, Allowance, MaxTokens
from synapsed_query.briefing.callers import FileCallers, Listing, direct_lines
from synapsed_query.briefing.notes import Note, fit_notes, memories_about, memories_at
from synapsed_query.briefing.subject import Change, diff_since, extent_of, subject_at, subject_of
from synapsed_query.context import Context
from synapsed_query.graph.calls import Unbound, count_unbound
from synapsed_query.graph.dangling import dangling_uses
from synapsed_query.graph.reach import Reached, reach_of
from synapsed_query.graph.together import Companion, changing_with
from synapsed_query.memory.outage import without_memory
from synapsed_query.operation import Request, clamp_count, operation
from synapsed_query.targets import resolve_code
from synapsed_query.workspace_state import progress_of, warnings_about

_DEFAULT_DEPTH = 3
_MAX_DEPTH = 6
# Unless a depth is asked for, indirect callers and further tests leave this much unspent: each
# says less than the one before it, and costs its reader as much.
_UNSPENT_SHARE = 0.4


class ImpactRequest(Request):
    target: str = ""
    since: Annotated[str, msgspec.Meta(max_length=1_000)] = ""
    depth: int | None = None
    max_tokens: MaxTokens = DEFAULT_TOKENS


class Impact(msgspec.Struct, kw_only=True, omit_defaults=True):
    target: str
    # Only of a diff.
    changed: list[Change] | None = None
    callers: list[FileCallers]
    unbound: Unbound
    tests: list[FileCallers]
    # Only with git history.
    changes_with: list[Companion] | None = None
    memories: list[Note]
    left_out: dict[str, int]
    warnings: list[str]


@operation("GET /api/impact", tool="synapse_impact", groups=("core",), needs="read")
async def impact(context: Context, request: ImpactRequest) -> Impact:
    """What a change breaks: callers, tests and co-changed files of a symbol or path, or of the
    diff since a git revision (default HEAD)."""
    workspace, node = await resolve_code(context, request.target)
    revision = request.since.strip() or ("HEAD" if node.type == "project" else "")
    diffs = await diff_since(context, workspace, revision, extent_of(node)) if revision else None
    depth = clamp_count(_DEFAULT_DEPTH if request.depth is None else request.depth, 1, _MAX_DEPTH)
    store = context.service.settings.store
    warnings = warnings_about(store, workspace, await progress_of(workspace))
    async with workspace.index.snapshot() as snapshot:
        subject = await (
            subject_at(snapshot, node) if diffs is None else subject_of(snapshot, diffs)
        )
        # A caller that is part of a diff may still be one that was overlooked.
        inside = {each.key for each in subject.nodes} if diffs is None else ()
        dangling = await dangling_uses(snapshot, subject.removed)
        reach = await reach_of(snapshot, subject.nodes, depth, inside=inside, known=dangling)
        unbound = await count_unbound(snapshot, subject.nodes)
        companions = await changing_with(snapshot, subject.paths)
        warnings += subject.warnings
        if not reach.is_complete:
            warnings.append("Too many callers to follow them all: further counts are too low.")
        answer = Impact(
            target=str(node.scope(workspace.project.name)),
            changed=None if diffs is None else [],
            callers=[],
            unbound=unbound,
            tests=[],
            changes_with=[] if workspace.record.options.include_git_history else None,
            memories=[],
            left_out={},
            warnings=warnings,
        )
        lines = await direct_lines(snapshot, reach.found)
    allowance = Allowance(request.max_tokens)
    allowance.start(answer, warnings)
    if subject.changes is not None:
        answer.changed = allowance.take("changed", subject.changes, 0.3)
    with without_memory(warnings):
        memories = await memories_about(
            context, workspace.project, workspace, subject.scopes, whole_project=False
        )
        # The change would make the notes on its direct callers suspect.
        scopes = [each.node.scope("") for each in reach.found if each.distance == 1]
        on_callers = await memories_at(context, workspace, scopes)
        memories += [memory for memory in on_callers if memory not in memories]
        answer.memories = await fit_notes(context, memories, allowance, 0.2)
    if companions:
        answer.changes_with = allowance.take("changes_with", companions, 0.08)
    unspent = int(allowance.total * _UNSPENT_SHARE) if request.depth is None else 0
    _list(answer, reach.found, lines, allowance, unspent, node.label if diffs is None else "")
    answer.left_out = allowance.left_out
    return answer


def _list(
    answer: Impact,
    found: list[Reached],
    lines: dict[tuple[int, int], str],
    allowance: Allowance,
    unspent: int,
    target: str,
) -> None:
    """Direct callers have the first claim, then a few tests, the calls' text, and the rest."""
    callers = Listing([each for each in found if not each.is_test], target, allowance)
    tests = Listing([each for each in found if each.is_test], target, allowance)
    callers.extend(allowance.total // 8 if tests.unshown else 0, max_distance=1)
    tests.extend(allowance.floor(0.11))
    callers.extend(0, max_distance=1)
    callers.quote(lines, unspent + allowance.total // 5)
    callers.extend(min(allowance.floor(0.07), (allowance.left + unspent) // 2))
    tests.extend(unspent)
    callers.extend(unspent)
    answer.callers, answer.tests = callers.groups, tests.groups
    direct = sum(each.distance == 1 for each in callers.unshown)
    allowance.leave_out("direct callers", direct)
    allowance.leave_out("indirect callers", len(callers.unshown) - direct)
    allowance.leave_out("tests", len(tests.unshown))
