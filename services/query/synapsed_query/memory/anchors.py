"""Between the scopes that a request names and the memories that are anchored there."""

import contextlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from synapsed_query.anchors.reading import arrivals
from synapsed_query.context import Context
from synapsed_query.memory.store import Area
from synapsed_query.moment import one_moment
from synapsed_query.projects import Project
from synapsed_query.targets import Target, resolve_scopes, resolve_target
from synapsed_shared.errors import InvalidRequest, NotFound
from synapsed_shared.index_format import folder_of, scope_key
from synapsed_shared.scopes import Scope, parse_scope


async def locate_all(
    context: Context, project: Project, local_scopes: Collection[str]
) -> dict[str, Target | None]:
    """What is at each local scope in the caller's workspace. Exact spellings take one query."""
    view = await context.service.catalog.view(context.caller.workspace)
    if (workspace := view.workspace_of(project)) is None:
        return dict.fromkeys(local_scopes)
    keys = {}
    for local in local_scopes:
        with contextlib.suppress(InvalidRequest):
            keys[local] = scope_key(parse_scope(scope_path(project, local)))
    async with workspace.index.snapshot() as snapshot:
        nodes = await snapshot.entities(keys.values())
    found: dict[str, Target | None] = dict.fromkeys(local_scopes)
    with one_moment():
        for local, key in keys.items():
            if node := nodes.get(key):
                found[local] = Target(project, workspace, node.scope(project.name), node)
            else:
                with contextlib.suppress(InvalidRequest, NotFound):
                    found[local] = await resolve_target(context, scope_path(project, local))
    return found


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


async def areas_now(context: Context, targets: Iterable[Target]) -> list[Area]:
    """Like areas_of, with the memories whose code has moved into each. Listings start here."""
    await context.service.memories.lift_expired_links()
    areas = []
    for target in targets:
        for area in areas_of([target]):
            arrived: tuple[int, ...] = ()
            if target.workspace and area.scope.path:
                arrived = await arrivals(context, target.workspace, area.scope)
            areas.append(replace(area, arrived=arrived))
    return areas


async def projects_by_id(context: Context) -> dict[int, Project]:
    view = await context.service.catalog.view(None)
    return {project.id: project for project in view.projects.values()}


def scope_path(project: Project, local: str) -> str:
    return f"{Scope(project.name)}{local}"
