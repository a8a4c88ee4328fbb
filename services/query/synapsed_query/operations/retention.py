"""Collecting unused memories, and purging expired ones."""

import msgspec

from synapsed_query.context import Context
from synapsed_query.memory.replies import describe
from synapsed_query.memory.retention import collect
from synapsed_query.memory.store import Filter
from synapsed_query.memory.writing import editing
from synapsed_query.operation import Request, operation

_LISTED = 200


class PurgeRequest(Request):
    pass


class Purged(msgspec.Struct, omit_defaults=True):
    deleted: int
    message: str
    revived: list[str] = []


@operation(
    "POST /api/memory/purge",
    tool="synapse_purge_expired",
    effect="destroy",
    needs="write",
    idempotent=True,
)
async def purge_expired(context: Context, request: PurgeRequest) -> Purged:
    """Delete the memories whose own TTL has passed."""
    async with editing(context, is_brief=False) as editor:
        expired = await editor.edits.select(Filter(expired_at=editor.now))
        revived = await editor.delete(expired)
    noun = "memory" if len(expired) == 1 else "memories"
    return Purged(len(expired), f"Deleted {len(expired)} expired {noun}.", revived)


class CollectRequest(Request):
    dry_run: bool = False


class Faded(msgspec.Struct, omit_defaults=True):
    id: str
    scope_path: str
    name: str
    importance: float
    previous_importance: float | None = None


class CollectionReport(msgspec.Struct):
    dry_run: bool
    examined: int
    decayed: int
    archived: int
    # Unused for long enough to go, but about code that has not changed.
    kept_for_their_code: int
    # The first 200 of each.
    decayed_memories: list[Faded]
    archived_memories: list[Faded]


@operation("POST /api/gc", effect="write", needs="owner", idempotent=True)
async def collect_memories(context: Context, request: CollectRequest) -> CollectionReport:
    """Lower the importance of unused memories, and archive those unused for too long."""
    done = await collect(context, request.dry_run)
    previous = {memory.id: importance for memory, importance in done.decayed}
    decayed, archived = [
        [
            Faded(reply.id, reply.scope_path, reply.name, reply.importance, previous.get(reply.id))
            for reply in await describe(
                context, memories[:_LISTED], is_use=False, brief_anchors=True
            )
        ]
        for memories in ([memory for memory, _ in done.decayed], done.archived)
    ]
    return CollectionReport(
        dry_run=request.dry_run,
        examined=done.examined,
        decayed=len(done.decayed),
        archived=len(done.archived),
        kept_for_their_code=done.kept_for_their_code,
        decayed_memories=decayed,
        archived_memories=archived,
    )
