"""The memories about some code, in short."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec

from synapsed_query.anchors.reading import former_scopes
from synapsed_query.briefing.allowance import Allowance
from synapsed_query.catalog import Workspace
from synapsed_query.context import Context
from synapsed_query.memory.anchors import areas_now
from synapsed_query.memory.model import Memory, now_ms
from synapsed_query.memory.replies import MemoryReply, describe
from synapsed_query.memory.store import Area, live
from synapsed_query.projects import Project
from synapsed_query.targets import Target
from synapsed_shared.scopes import Scope

_MAX_MEMORIES = 50
_MAX_AREAS = 200


class Standing(msgspec.Struct, omit_defaults=True):
    """Whether the code is still as it was when the memory was written."""

    status: str
    reason: str | None = None


class Note(msgspec.Struct, omit_defaults=True):
    id: str
    memory_kind: str
    scope_path: str
    content: str
    # Left out when there is no code to check it against.
    anchor: Standing | None = None


async def memories_about(
    context: Context,
    project: Project,
    workspace: Workspace | None,
    scopes: Sequence[Scope],
    *,
    whole_project: bool,
) -> list[Memory]:
    """Those at or below the scopes, then those on what holds them; each most important first."""
    above = {outer.local for scope in scopes for outer in _holders(scope)}
    above |= {""} if whole_project else set()
    everywhere = replace(live(now_ms()), areas=[Area(project.id, Scope(project.name))])
    if len(scopes) > _MAX_AREAS:
        scopes = list(dict.fromkeys(Scope("", scope.path) for scope in scopes))[:_MAX_AREAS]
    areas = await areas_now(context, [Target(project, workspace, scope) for scope in scopes])
    if workspace and above - {""}:
        moves = await former_scopes(context, workspace)
        above |= {before for before, now in moves.items() if now in above}
    filters = [replace(everywhere, areas=areas)] if areas else []
    filters += [replace(everywhere, anchored_at=above)] if above else []
    async with context.service.memories.store.read() as reads:
        found = [m for f in filters for m in await reads.select(f, "importance", _MAX_MEMORIES)]
    return list({memory.id: memory for memory in found}.values())


async def memories_at(
    context: Context, workspace: Workspace, scopes: Sequence[Scope]
) -> list[Memory]:
    """Those on exactly these symbols, most important first."""
    wanted = {scope.local for scope in scopes if scope.symbol}
    if not wanted:
        return []
    moves = await former_scopes(context, workspace)
    wanted |= {before for before, now in moves.items() if now in wanted}
    project = workspace.project
    where = replace(
        live(now_ms()), areas=[Area(project.id, Scope(project.name))], anchored_at=wanted
    )
    async with context.service.memories.store.read() as reads:
        return await reads.select(where, "importance", _MAX_MEMORIES)


async def fit_notes(
    context: Context, memories: Sequence[Memory], allowance: Allowance, share: float
) -> list[Note]:
    """As many as fit. Only those count as used."""
    replies = await describe(context, memories, is_use=False, brief_anchors=True)
    shown = allowance.take("memories", list(map(_note, replies)), share)
    if not context.caller.peeks:
        context.service.memories.note_use(memories[: len(shown)], now_ms())
    return shown


def _note(reply: MemoryReply) -> Note:
    note = Note(reply.id, reply.memory_kind, reply.scope_path, reply.content)
    if reply.anchor and reply.anchor.status != "unchecked":
        note.scope_path = reply.anchor.scope_path
        note.anchor = Standing(reply.anchor.status, reply.anchor.reason)
    return note


def _holders(scope: Scope) -> Iterable[Scope]:
    symbol, path = scope.symbol, scope.path
    while symbol:
        symbol = symbol.rpartition(".")[0]
        yield Scope("", path, symbol)
    while path := path.rpartition("/")[0]:
        yield Scope("", path, is_directory=True)
