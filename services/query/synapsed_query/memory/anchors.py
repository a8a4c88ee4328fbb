"""Between a memory's anchors and the code: recording it, and finding it again."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from synapsed_query.context import Caller, Context
from synapsed_query.memory.checks import MAX_LABEL_CHARACTERS, checked_text
from synapsed_query.memory.model import ANCHORED_TO, Anchor, Memory, snapshot_digest
from synapsed_query.memory.store import Area
from synapsed_query.projects import Project
from synapsed_query.targets import Target, resolve_scopes, resolve_target, source_of
from synapsed_query.workspace_state import progress_of
from synapsed_shared.errors import InvalidRequest, NotFound, Unavailable
from synapsed_shared.git import git_line
from synapsed_shared.index_format import folder_of
from synapsed_shared.scopes import Scope


@dataclass
class Recorder:
    """Makes anchors, and gathers the code that must be stored with them."""

    context: Context
    codes: set[str] = field(default_factory=set)

    async def anchor(self, target: Target, relation: str = "") -> Anchor:
        relation = checked_text(relation.strip() or ANCHORED_TO, "relation", MAX_LABEL_CHARACTERS)
        code = await source_of(target)
        if code is None or target.workspace is None:
            return Anchor(target.scope.local, relation)
        self.codes.add(code)
        commit = await asyncio.to_thread(
            git_line, target.workspace.root, "rev-parse", "--verify", "--quiet", "HEAD"
        )
        return Anchor(target.scope.local, relation, snapshot_digest(code), commit)

    async def renewed(self, memory: Memory) -> tuple[Anchor, ...]:
        """Its anchors with the code as it is now. One whose code is gone keeps its record."""
        project = (await projects_by_id(self.context))[memory.project_id]
        anchors = []
        for old in memory.anchors:
            target = await locate(self.context, project, old)
            new = target and await self.anchor(target, old.relation)
            anchors.append(new if new and new.snapshot else old)
        return tuple(anchors)


async def locate(context: Context, project: Project, anchor: Anchor) -> Target | None:
    """What an anchor points at in the caller's workspace, if that is there."""
    try:
        target = await resolve_target(context, scope_path(project, anchor.scope))
    except (InvalidRequest, NotFound):
        return None
    return target if target.node else None


async def may_be_unchanged(context: Context, project: Project, anchor: Anchor, code: str) -> bool:
    """Whether any checkout has the code as recorded, spacing aside, or cannot tell right now."""
    for workspace in (await context.service.catalog.view(None)).workspaces:
        if workspace.project != project:
            continue
        try:
            if (await progress_of(workspace)).state in ("indexing", "failed"):
                return True
            target = await locate(Context(context.service, Caller(workspace.root)), project, anchor)
            current = await source_of(target) if target else None
        except Unavailable:
            return True
        if current is not None and current.split() == code.split():
            return True
    return False


async def read_targets(context: Context, scopes: Sequence[str]) -> tuple[list[Target], list[str]]:
    """What a read of memories covers, and warnings. An unknown project simply has none yet."""
    try:
        return await resolve_scopes(context, scopes), []
    except NotFound as error:
        if len(scopes) == 1:
            return [], [str(error)]
    found = [await read_targets(context, [scope]) for scope in scopes]
    return [t for targets, _ in found for t in targets], [w for _, some in found for w in some]


def areas_of(targets: Iterable[Target]) -> list[Area]:
    areas = []
    for target in targets:
        areas.append(Area(target.project.id, target.scope))
        if target.node and target.node.type == "package":
            folder = folder_of(target.node.path).rstrip("/")
            areas.append(Area(target.project.id, Scope(target.project.name, folder)))
    return areas


async def projects_by_id(context: Context) -> dict[int, Project]:
    view = await context.service.catalog.view(None)
    return {project.id: project for project in view.projects.values()}


def scope_path(project: Project, local: str) -> str:
    return f"{Scope(project.name)}{local}"
