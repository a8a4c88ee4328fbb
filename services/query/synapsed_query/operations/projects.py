"""Listing, renaming and joining projects."""

from dataclasses import replace

import msgspec

from synapsed_query.catalog import View
from synapsed_query.context import Context
from synapsed_query.memory.checks import MAX_LABEL_CHARACTERS, checked_text
from synapsed_query.memory.model import now_ms
from synapsed_query.memory.store import Area, live
from synapsed_query.operation import Request, operation
from synapsed_query.projects import ProjectEdits
from synapsed_shared.errors import Conflict, InvalidRequest
from synapsed_shared.scopes import Scope, parse_scope


class ProjectsRequest(Request):
    pass


class ProjectReply(msgspec.Struct):
    name: str
    scope: str
    key: str
    workspaces: list[str]
    # Live ones.
    memories: int


class ProjectList(msgspec.Struct):
    projects: list[ProjectReply]


@operation("GET /api/projects", needs="read")
async def list_projects(context: Context, request: ProjectsRequest) -> ProjectList:
    """List every project, with its key, its checkouts and how many memories it has."""
    view = await context.service.catalog.view(None)
    return ProjectList([await _reply(context, name) for name in sorted(view.projects)])


class RenameRequest(Request):
    name: str
    new_name: str


@operation("POST /api/projects/rename", effect="write", needs="owner")
async def rename_project(context: Context, request: RenameRequest) -> ProjectReply:
    """Change the name in `proj:NAME`. Memories and code ids stay as they are."""
    name = checked_text(_name(request.new_name), "new name", MAX_LABEL_CHARACTERS)
    async with context.service.catalog.registry.edit() as edits:
        view = await _view(edits)
        project = view.project(_name(request.name))
        if view.projects.get(name, project) != project:
            raise Conflict(
                f"There is already a project {name!r}. Choose another name, or make the two one "
                "with `synapsed project link`."
            )
        await edits.rename(project, name)
    return await _reply(context, name)


class JoinRequest(Request):
    name: str
    into: str


@operation("POST /api/projects/link", effect="destroy", needs="owner")
async def link_projects(context: Context, request: JoinRequest) -> ProjectReply:
    """Make two projects one: `into` gets the memories, checkouts and keys of `name`."""
    async with context.service.catalog.registry.edit() as edits:
        view = await _view(edits)
        source, target = view.project(_name(request.name)), view.project(_name(request.into))
        if source == target:
            raise InvalidRequest(f"Both names are {source.name!r}. Name two different projects.")
        await edits.join(source, target)
    return await _reply(context, target.name)


def _name(text: str) -> str:
    return parse_scope(text).project if text.startswith("proj:") else text.strip().rstrip("/")


async def _view(edits: ProjectEdits) -> View:
    return View({project.name: project for project in await edits.projects()}, [], None)


async def _reply(context: Context, name: str) -> ProjectReply:
    view = await context.service.catalog.view(None)
    project = view.project(name)
    where = replace(live(now_ms()), areas=[Area(project.id, Scope(name))])
    async with context.service.memories.store.read() as reads:
        count = await reads.count(where)
    roots = [each.record.root for each in view.workspaces if each.project == project]
    return ProjectReply(name, str(Scope(name)), project.key, roots, count)
