"""What Claude Code is told when a session starts, and when it reads a file."""

import contextlib
import hashlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from synapsed.client import Connection
from synapsed.commands.output import printable
from synapsed.on_demand import attach
from synapsed.project import registered_root, workspace_root, worktree_below
from synapsed_shared.errors import SynapseError
from synapsed_shared.store import Store, write_atomically

_BRIEFING_MEMORIES = 8
_FILE_MEMORIES = 6
# Enough to find unseen ones behind those that were already told.
_ASKED_MEMORIES = 24
_MEMORY_CHARACTERS = 300
_FORGET_SESSIONS_SECONDS = 7 * 86_400
_VERDICTS = {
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
    memories: set[str] = set()


def respond(store: Store, event: Event, deliver: Callable[[str], None]) -> None:
    """Give ``deliver`` the context for an event, if there is any. Never starts the service."""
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
        lines: list[str] = []
        if told.awaits_briefing and (root := workspace_root(store, folder)):
            lines += _briefing(connection, root, told)
            told.awaits_briefing = False
        if file and (root := registered_root(store, path := (folder / file).resolve())):
            with contextlib.suppress(SynapseError):
                lines += _about_file(connection, root, path, told)
        if lines:
            deliver("\n".join(map(printable, lines)))
            # Only now: what came too late to be delivered has not been told.
            save()
    if is_start:
        _forget_old_sessions(record.parent)


def _briefing(connection: Connection, root: Path, told: _Told) -> list[str]:
    memories = _recall(connection, root, [], _BRIEFING_MEMORIES + 1)
    opening = "Synapsed indexes this project and keeps memories about it (the synapse_* tools)."
    if not memories:
        return [f"{opening} It has no memories of it yet."]
    return [
        f"{opening} The most important notes from earlier sessions:",
        *_listed(memories, _BRIEFING_MEMORIES, told),
    ]


def _about_file(connection: Connection, root: Path, path: Path, told: _Told) -> list[str]:
    # A subagent's worktree may have no index. The notes still apply, but the verdicts do not.
    unindexed = worktree_below(root, path)
    relative = path.relative_to(unindexed or root)
    memories = _recall(connection, root, [str(root / relative)], _ASKED_MEMORIES)
    for memory in memories if unindexed else ():
        memory["anchor"] = memory.get("anchor", {}) | {"status": "not checked in this worktree"}
    if not (untold := [memory for memory in memories if _mark(memory) not in told.memories]):
        return []
    return [
        f"Synapsed has notes from earlier sessions about {_quoted(relative.as_posix())}:",
        *_listed(untold, _FILE_MEMORIES, told),
    ]


def _recall(connection: Connection, root: Path, scopes: list[str], limit: int) -> list[Any]:
    arguments = {"scopes": scopes, "limit": limit}
    return list(connection.call("GET /api/recall", arguments, {"workspace": str(root)})["memories"])


def _listed(memories: list[Any], limit: int, told: _Told) -> Iterator[str]:
    for memory in memories[:limit]:
        told.memories.add(_mark(memory))
        anchor = memory.get("anchor", {})
        facts = [memory["memory_kind"]]
        if path := anchor.get("path"):
            symbol = anchor["scope_path"].partition("/sym:")[2]
            facts.append(_quoted(f"{path}::{symbol}" if symbol else path))
        if (status := anchor.get("status", "unchecked")) != "unchecked":
            facts.append(_VERDICTS.get(status, status))
        yield f"- [{', '.join(facts)}] {_quoted(memory['content'])} (id {memory['id']})"
    if len(memories) > limit:
        yield "There are more, which synapse_recall lists."


def _quoted(text: str) -> str:
    """On one line and in quotes, so that a note cannot pass for anything but a note."""
    text = " ".join(text.split())
    cut = text[:_MEMORY_CHARACTERS] + "…" * (len(text) > _MEMORY_CHARACTERS)
    return msgspec.json.encode(cut).decode()


def _mark(memory: Any) -> str:
    """A memory is told again once it is rewritten or its verdict changes."""
    return f"{memory['id']} {memory['updated_at']} {memory.get('anchor', {}).get('status')}"


def _forget_old_sessions(folder: Path) -> None:
    for record in folder.glob("*"):
        if time.time() - record.stat().st_mtime > _FORGET_SESSIONS_SECONDS:
            record.unlink(missing_ok=True)
