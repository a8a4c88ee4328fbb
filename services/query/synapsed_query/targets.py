"""From what a client wrote to the project and entity that it means."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from synapsed_query.catalog import HOW_TO_ADD, View, Workspace, containing
from synapsed_query.code.snapshot import Node, Snapshot
from synapsed_query.context import Context
from synapsed_query.projects import Project
from synapsed_query.workspace_state import explain_path, progress_of
from synapsed_shared.errors import InvalidRequest, NotFound
from synapsed_shared.index_format import node_key, scope_key
from synapsed_shared.scopes import Scope, clean_path, parse_scope
from synapsed_shared.words import query_words

MAX_SCOPES = 100
MAX_TARGET_CHARACTERS = 4_096
_CODE_ID = re.compile(r"[0-9a-f]{32}")
COMMIT_HASH = re.compile(r"[0-9a-fA-F]{7,64}")
_OVERLOAD = re.compile(r"~\d+(?=\.|$)")
_LOOKS_LIKE_PATH = re.compile(r"/|^\.|\.[a-z]{1,4}$")
_FILE_ENDING = re.compile(r"(?:/(?:__init__|index|mod))?\.\w+$")
_CHOICES = 10


@dataclass(frozen=True)
class Target:
    project: Project
    # The checkout that this caller reads. None for a project with no code here.
    workspace: Workspace | None
    # As we would write it, when there is a node.
    scope: Scope
    # None when nothing indexed is there.
    node: Node | None = None

    @property
    def entity_id(self) -> str | None:
        return entity_id(self.workspace, self.node.key) if self.workspace and self.node else None


def entity_id(workspace: Workspace, key: int) -> str:
    return workspace.id_prefix + key.to_bytes(8, signed=True).hex()


def key_of(code_id: str) -> int:
    return int.from_bytes(bytes.fromhex(code_id[16:]), signed=True)


async def resolve_target(context: Context, text: str | None, *, create: bool = False) -> Target:
    """Read a scope URI, an entity id, a path, ``path::Symbol`` or a symbol's name.

    No text means the caller's project. With ``create``, a new project name makes that project.
    Raises when the text could mean several things, but not when it matches no code.
    """
    text = (text or "").strip()
    if len(text) > MAX_TARGET_CHARACTERS:
        raise InvalidRequest(f"A scope is at most {MAX_TARGET_CHARACTERS:,} characters long.")
    catalog = context.service.catalog
    view = await catalog.view(context.caller.workspace)
    if not text:
        project = view.only_project()
        return await _at(project, view.workspace_of(project), Scope(project.name))
    if text.startswith("proj:"):
        scope = parse_scope(text)
        name = scope.project
        project = await catalog.project_named(name) if create else view.project(name)
        return await _at(project, view.workspace_of(project), scope)
    if _CODE_ID.fullmatch(text):
        return await _by_id(view, text)
    return await _by_shorthand(view, text)


async def resolve_scopes(context: Context, scopes: Sequence[str] | None) -> list[Target]:
    """What a read covers. With no scopes, that is the caller's project, or else all of them."""
    if scopes and len(scopes) > MAX_SCOPES:
        raise InvalidRequest(f"Give at most {MAX_SCOPES} scopes, or one that covers them.")
    if scopes:
        return [await resolve_target(context, text) for text in dict.fromkeys(scopes)]
    view = await context.service.catalog.view(context.caller.workspace)
    return [Target(p, view.workspace_of(p), Scope(p.name)) for p in view.default_projects()]


async def resolve_code(context: Context, text: str) -> tuple[Workspace, Node]:
    """Like resolve_target, for something that has to be in an index."""
    target = await resolve_target(context, text)
    if target.workspace is None:
        raise NotFound(f"The project {target.project.name!r} has no code here. {HOW_TO_ADD}")
    if target.node is None:
        raise NotFound(await why_missing(target))
    return target.workspace, target.node


async def source_of(target: Target) -> str | None:
    """The indexed text of a file or symbol."""
    if not (target.workspace and target.node and target.node.type in ("file", "symbol")):
        return None
    async with target.workspace.index.snapshot() as snapshot:
        if (node := await snapshot.entity(target.node.key)) is None:
            return None
        return "\n".join((await snapshot.lines(node))[node.start_line - 1 : node.end_line])


async def why_missing(target: Target) -> str:
    """Why a target has no node, and what may have been meant."""
    message = f"Nothing is indexed at {target.scope}."
    if target.workspace is None:
        return message
    if target.scope.commit:
        return f"{message} With --git, the latest commits of the checked-out branch are."
    if (await progress_of(target.workspace)).state == "indexing":
        message += " The project is still being indexed."
    if target.scope.path:
        indexed, reason = await explain_path(target.workspace, target.scope.path)
        if not indexed:
            message = f"{target.scope.path} is not indexed: {reason}."
    closest = await closest_scopes(target)
    return f"{message} Closest: {', '.join(closest)}." if closest else message


async def closest_scopes(target: Target, limit: int = 3) -> list[str]:
    scope = target.scope
    wanted = scope.symbol or scope.package or scope.path.rpartition("/")[2]
    words = query_words(wanted if scope.symbol else wanted.rpartition(".")[0] or wanted)
    if target.workspace is None or not words:
        return []
    async with target.workspace.index.snapshot() as snapshot:
        nodes = await snapshot.best_named(words[:20], 50) + await snapshot.symbols_in(scope.path)

    def likeness(node: Node) -> float:
        names = {node.label.lower(), node.name.lower()}
        return max(difflib.SequenceMatcher(None, wanted.lower(), name).ratio() for name in names)

    ranked = sorted(
        ((likeness(node), node.path == scope.path, node.id), node) for node in set(nodes)
    )
    return [str(n.scope(scope.project)) for (like, *_), n in ranked[::-1][:limit] if like > 0.5]


async def _at(project: Project, workspace: Workspace | None, scope: Scope) -> Target:
    if workspace is None:
        return Target(project, None, scope)
    return _only(str(scope), await _matches(workspace, scope)) or Target(project, workspace, scope)


async def _by_id(view: View, code_id: str) -> Target:
    for workspace in filter(None, map(view.workspace_of, view.projects.values())):
        if code_id.startswith(workspace.id_prefix):
            async with workspace.index.snapshot() as snapshot:
                if node := await snapshot.entity(key_of(code_id)):
                    return _found(workspace, node)
    raise NotFound(f"No code has the id {code_id}. It may have been renamed; search for it again.")


async def _by_shorthand(view: View, text: str) -> Target:
    place, separator, symbol = text.partition("::")
    if Path(place).is_absolute():
        return await _by_absolute_path(view, Path(place), symbol)
    readings = [Scope("", clean_path(place.replace("\\", "/")), symbol.replace("::", "."))]
    as_name = Scope("", symbol=text.replace("::", "."))
    readings += [as_name] if "/" not in place else []
    readings += [Scope("", commit=text)] if COMMIT_HASH.fullmatch(text) else []
    for reading in readings:
        matches = [m for w in view.default_workspaces() for m in await _matches(w, reading)]
        if target := _only(text, matches):
            return target
    if not separator and text in view.projects:
        project = view.projects[text]
        return await _at(project, view.workspace_of(project), Scope(text))
    if len(view.default_projects()) != 1:
        raise NotFound(
            f"No project has {text!r}. "
            + ("Name the project, as in proj:NAME/file:PATH." if view.projects else HOW_TO_ADD)
        )
    project = view.only_project()
    meant = readings[0] if _LOOKS_LIKE_PATH.search(place) else as_name
    return Target(
        project, view.workspace_of(project), Scope(project.name, meant.path, meant.symbol)
    )


async def _by_absolute_path(view: View, path: Path, symbol: str) -> Target:
    # Where a link on this machine leads is not for every caller to learn.
    written = path
    try:
        path = path.parent.resolve() / path.name if path.is_file() else path.resolve()
    except (OSError, ValueError, RuntimeError):
        raise InvalidRequest(f"{str(path)!r} is not a usable path.") from None
    workspace = containing(view.workspaces, path)
    if workspace is None:
        raise NotFound(f"{written} is in no indexed workspace. {HOW_TO_ADD}")
    relative = clean_path(path.relative_to(workspace.root).as_posix())
    scope = Scope(workspace.project.name, relative, symbol.replace("::", "."))
    return await _at(workspace.project, workspace, scope)


async def _matches(workspace: Workspace, scope: Scope) -> list[Target]:
    async with workspace.index.snapshot() as snapshot:
        return [_found(workspace, node) for node in await _nodes_at(snapshot, scope)]


async def _nodes_at(snapshot: Snapshot, scope: Scope) -> list[Node]:
    if scope.commit:
        return await snapshot.commits_starting(scope.commit)
    # "file:src" may name a folder.
    keys = [scope_key(scope), *([node_key(scope.path + "/")] if scope.path else [])]
    found = await snapshot.entities(keys[:1] if scope.symbol else keys)
    if found or not scope.symbol:
        return list(found.values())[:1]
    # The owners may be left out, and so may the file.
    name = _OVERLOAD.sub("", scope.symbol).rpartition(".")[2]
    nodes = await snapshot.symbols_in(scope.path) or await snapshot.symbols_named([name], 100_000)
    place = Scope("", scope.path)
    matching = [
        node
        for node in nodes
        if place.covers(Scope("", node.path))
        and any(
            f".{spelling}".endswith(f".{scope.symbol}")
            for spelling in (node.qualified_name, _OVERLOAD.sub("", node.qualified_name))
        )
    ]
    # As in an import or a traceback: flask.app.Flask.
    matching = matching or [
        node
        for node in nodes
        if not scope.path and f".{_dotted_name(node)}".endswith(f".{scope.symbol}")
    ]
    return [node for node in matching if node.kind != "section"] or matching


def _dotted_name(node: Node) -> str:
    module = _FILE_ENDING.sub("", node.path).replace("/", ".")
    return f"{module}.{_OVERLOAD.sub('', node.qualified_name)}"


def _found(workspace: Workspace, node: Node) -> Target:
    return Target(workspace.project, workspace, node.scope(workspace.project.name), node)


def _only(text: str, matches: list[Target]) -> Target | None:
    if len(matches) > 1:
        more = f" and {len(matches) - _CHOICES} more" if len(matches) > _CHOICES else ""
        choices = ", ".join(str(match.scope) for match in matches[:_CHOICES])
        raise InvalidRequest(
            f"{text!r} matches {len(matches)} things. Choose one: {choices}{more}."
        )
    return matches[0] if matches else None
