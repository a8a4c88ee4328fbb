"""A verdict as clients see it."""

from typing import Literal

import msgspec

from synapsed_query.anchors.history import Commit
from synapsed_query.anchors.verdict import SEVERITY, Status, Verdict

_DEPENDENCIES_SHOWN = 5
_DIFFS_SHOWN = 2


class Dependency(msgspec.Struct, omit_defaults=True):
    scope_path: str
    change: Literal["changed", "removed"]
    diff: str | None = None


class AnchorReport(msgspec.Struct, omit_defaults=True):
    status: Status
    # Where the code is now; where it was, if it is missing.
    scope_path: str
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    moved_from: str | None = None
    reason: str | None = None
    diff: str | None = None
    dependencies: list[Dependency] = []
    candidates: list[str] = []
    commit: Commit | None = None


def worst_report(reports: list[AnchorReport]) -> AnchorReport:
    return min(reports, key=lambda report: SEVERITY.index(report.status))


def report_of(verdict: Verdict, project: str, written_at: str, in_brief: bool) -> AnchorReport:
    """``written_at`` is the scope that the anchor was stored with."""
    now_at = str(verdict.place.scope(project)) if verdict.place else written_at
    report = AnchorReport(verdict.status, now_at, reason=verdict.reason or None)
    if now_at != written_at:
        report.moved_from = written_at
    if verdict.place and verdict.lines and not in_brief:
        report.path = verdict.place.path
        report.start_line, report.end_line = verdict.lines
    if diffs := [change.diff for change in verdict.changes if change.diff]:
        report.diff = "\n@@\n".join(diffs[:_DIFFS_SHOWN])
    for position, each in enumerate(verdict.dependencies[:_DEPENDENCIES_SHOWN]):
        shows_diff = each.diff and position < _DIFFS_SHOWN and not in_brief
        report.dependencies.append(
            Dependency(
                str(each.place.scope(project)),
                "changed" if each.after else "removed",
                each.diff if shows_diff else None,
            )
        )
    report.candidates += (str(place.scope(project)) for place in verdict.candidates)
    return report
