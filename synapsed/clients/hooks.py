"""What Claude Code is told when a session starts, and when it reads a file."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from synapsed.commands.output import printable
from synapsed.on_demand import attach
from synapsed.project import registered_root, workspace_root, worktree_below
from synapsed_shared.errors import SynapseError
from synapsed_shared.scopes import parse_scope
from synapsed_shared.store import Store, write_atomically

_BRIEFING_MEMORIES = 8
_FILE_MEMORIES = 6
# Enough to find unseen ones behind those that were already told.
_ASKED_MEMORIES = 24
_MEMORY_CHARACTERS = 300
_FORGET_SESSIONS_SECONDS = 7 * 86_400
_DOUBTS = {
    "suspect": "suspect: something that its code uses has changed",
    "stale": "stale: its code has changed since it was written",
    "missing": "missing: its code is not in this checkout",
}


class _ToolInput(msgspec.Struct):
    file_path: str = ""


class Event(msgspec.Struct):
    hook_event_name: str
    session_id: str = ""
    # A subagent shares its session, but none of its context.
    agent_id: str = ""
    cwd: str = "."
    tool_input: _ToolInput = msgspec.field(default_factory=_ToolInput)


class _Told(msgspec.Struct):
    """What one context window has had from us."""

    # A session usually starts before its service does.
    awaits_briefing: bool = False
    # The verdict that each was told with.
    memories: dict[str, str | None] = {}


# From a workspace, scopes and whether verdicts are wanted, to memories.
_Ask = Callable[[Path, list[str], bool], list[Any]]


def respond(store: Store, event: Event, deliver: Callable[[str], None], patience: float) -> None:
    """Give ``deliver`` the context for an event, if there is any. Never starts the service.

    Verdicts that take over ``patience`` seconds are left out.
    """
    if not store.folder.is_dir():
        return
    name = hashlib.sha256(f"{event.session_id} {event.agent_id}".encode()).hexdigest()[:32]
    record, told = store.folder / "sessions" / name, _Told()

    def save() -> None:
        if event.session_id:
            record.parent.mkdir(mode=0o700, exist_ok=True)
            write_atomically(record, msgspec.json.encode(told))

    if is_start := event.hook_event_name == "SessionStart":
        told.awaits_briefing = True
        save()
    else:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            told = msgspec.json.decode(record.read_bytes(), type=_Told)
    folder, file = Path(event.cwd).resolve(), event.tool_input.file_path
    if (told.awaits_briefing or file) and (connection := attach(store)):

        def ask(root: Path, scope: list[str], judged: bool) -> list[Any]:
            arguments = {
                "scope": scope,
                "limit": _ASKED_MEMORIES,
                "wait_seconds": patience * judged,
            }
            reply = connection.call("GET /api/reminders", arguments, {"workspace": str(root)})
            return list(reply["memories"])

        lines: list[str] = []
        if told.awaits_briefing and (root := workspace_root(store, folder)):
            lines += _briefing(ask, root, told)
            told.awaits_briefing = False
        if file and (root := registered_root(store, path := (folder / file).resolve())):
            with contextlib.suppress(SynapseError):
                lines += _about_file(ask, root, path, told)
        if lines:
            deliver("\n".join(map(printable, lines)))
            # Only now: what came too late to be delivered has not been told.
            save()
    if is_start:
        _forget_old_sessions(record.parent)


def _briefing(ask: _Ask, root: Path, told: _Told) -> list[str]:
    memories = ask(root, [], True)
    opening = "Synapsed indexes this project and keeps memories about it (the synapse_* tools)."
    if not memories:
        return [f"{opening} It has no memories of it yet."]
    return [
        f"{opening} The most important notes from earlier sessions:",
        *_listed(memories, _BRIEFING_MEMORIES, told),
    ]


def _about_file(ask: _Ask, root: Path, path: Path, told: _Told) -> list[str]:
    # A subagent's worktree may have no index. The notes still apply, but the verdicts do not.
    unindexed = worktree_below(root, path)
    relative = path.relative_to(unindexed or root)
    memories = ask(root, [str(root / relative)], not unindexed)
    if not (untold := [memory for memory in memories if _is_news(memory, told)]):
        return []
    return [
        f"Synapsed has notes from earlier sessions about {_quoted(relative.as_posix())}:",
        *_listed(untold, _FILE_MEMORIES, told),
    ]


def _is_news(memory: Any, told: _Told) -> bool:
    """A memory is told again once it is rewritten, or is found to be in doubt."""
    status = memory["anchor_status"]
    return _mark(memory) not in told.memories or (
        status in _DOUBTS and status != told.memories[_mark(memory)]
    )


def _listed(memories: list[Any], limit: int, told: _Told) -> Iterator[str]:
    for memory in memories[:limit]:
        status = told.memories[_mark(memory)] = memory["anchor_status"]
        scope, facts = parse_scope(memory["scope_path"]), [memory["memory_kind"]]
        if scope.path:
            facts.append(_quoted("::".join(filter(None, (scope.path, scope.symbol)))))
        if scope.path and status != "unchecked":
            facts.append(_DOUBTS.get(status, status or "not checked against this code"))
        yield f"- [{', '.join(facts)}] {_quoted(memory['content'])} (id {memory['id']})"
    if len(memories) > limit:
        yield "There are more, which synapse_recall lists."


def _quoted(text: str) -> str:
    """On one line and in quotes, so that a note cannot pass for anything but a note."""
    text = " ".join(text.split())
    cut = text[:_MEMORY_CHARACTERS] + "…" * (len(text) > _MEMORY_CHARACTERS)
    return msgspec.json.encode(cut).decode()


def _mark(memory: Any) -> str:
    return f"{memory['id']} {memory['updated_at']}"


def _forget_old_sessions(folder: Path) -> None:
    for record in folder.glob("*"):
        if time.time() - record.stat().st_mtime > _FORGET_SESSIONS_SECONDS:
            record.unlink(missing_ok=True)
