"""What is stored about memories and candidates. Times are Unix milliseconds."""

import hashlib
import re
import time
import unicodedata
from typing import Any, Literal

import msgspec

from synapsed_shared.index_format import hash64
from synapsed_shared.words import index_words

Kind = Literal[
    "general",
    "convention",
    "decision",
    "warning",
    "bug_root_cause",
    "fact",
    "preference",
    "workflow",
    "anti_pattern",
    "file_note",
    "symbol_note",
    "command_note",
]
State = Literal["live", "superseded", "archived", "expired"]
CandidateStatus = Literal["pending", "promoted", "discarded"]
Action = Literal[
    "created", "restated", "edited", "confirmed", "superseded", "archived", "collected", "restored"
]

ANCHORED_TO = "ANCHORED_TO"
MEMORY_TYPE = "memory_entry"

MEMORY_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
# The dot of "git add ." or "cd .." is no full stop.
_FULL_STOP = re.compile(r"(?<=[^\s.])[.。]\Z")


class Anchor(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a memory is about."""

    # Scope.local: "" is the whole project.
    scope: str = ""
    relation: str = ANCHORED_TO
    # The snapshot_digest of the code that was there when it was written, if there was any.
    snapshot: str | None = None
    # The commit that was checked out then.
    commit: str = ""


class Successor(msgspec.Struct, frozen=True, omit_defaults=True):
    """A newer memory that retires this one."""

    id: str
    linked_at: int
    # Whether the graph shows SUPERSEDED_BY as well as SUPERSEDES.
    bidirectional: bool = False


class Memory(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    project_id: int
    text: str
    # Never empty. The first is the memory's own scope.
    anchors: tuple[Anchor, ...] = (Anchor(),)
    kind: Kind = "general"
    importance: float = 0.5
    confidence: float = 1.0
    tags: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}
    # Who wrote it first.
    client: str = ""
    # Imported from a system that promised to keep it, so never collected.
    permanent: bool = False
    created_at: int
    updated_at: int
    # When its text was last written, restated or confirmed.
    stated_at: int
    # From its own TTL only. Retention never sets this.
    expires_at: int | None = None
    archived_at: int | None = None
    superseded_by: tuple[Successor, ...] = ()
    last_accessed_at: int | None = None
    # When reuse last raised its importance.
    reinforced_at: int | None = None
    # The end of the last unused month that has been taken off its importance.
    decayed_at: int | None = None

    @property
    def scope(self) -> str:
        return self.anchors[0].scope

    def state(self, now: int) -> State:
        if self.expires_at is not None and self.expires_at <= now:
            return "expired"
        if self.superseded_by:
            return "superseded"
        return "live" if self.archived_at is None else "archived"


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    """One step in a memory's history."""

    at: int
    action: Action
    client: str = ""
    # What the fields that it changed held before, as JSON values.
    previous: dict[str, Any] = {}


class Candidate(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An observation that is not yet a memory."""

    id: str
    text: str
    project_id: int | None = None
    # Scope.local, or None when it was given no scope.
    scope: str | None = None
    confidence: float = 0.7
    status: CandidateStatus = "pending"
    source: str | None = None
    client: str = ""
    created_at: int
    decided_at: int | None = None
    # What it was promoted to, which may since have been deleted.
    memory_id: str | None = None


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def snapshot_digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()[:32]


def statement(text: str) -> str:
    """Equal for a text and its restatements: spacing and a final full stop do not count."""
    return _FULL_STOP.sub("", " ".join(unicodedata.normalize("NFC", text).split()))


def statement_key(memory: Memory) -> int:
    """What a store finds restatements by. It is stored, so changing it takes a migration."""
    return hash64(f"{memory.scope}\0{statement(memory.text)}".encode())


def words_of(memory: Memory) -> str:
    """A memory is also found by its tags, and by the file and symbol that it is about."""
    names = [
        part.partition(":")[2] or part for a in memory.anchors for part in a.scope.split("/")[-2:]
    ]
    return index_words(" ".join([memory.text, *memory.tags, *names]))
