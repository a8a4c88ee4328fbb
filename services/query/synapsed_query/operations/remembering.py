"""Writing, changing and removing memories."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from synapsed_query.anchors.recording import Recorder
from synapsed_query.context import Context
from synapsed_query.memory import lifecycle
from synapsed_query.memory.anchors import projects_by_id, scope_path
from synapsed_query.memory.checks import checked_metadata, checked_tags, checked_text
from synapsed_query.memory.edits import Editor, require
from synapsed_query.memory.model import Action, Kind, Memory
from synapsed_query.memory.replies import MemoryReply, describe
from synapsed_query.memory.writing import (
    Draft,
    Embedding,
    Stored,
    editing,
    embed,
    expiry,
    write,
)
from synapsed_query.operation import Request, operation
from synapsed_shared.errors import Conflict, InvalidRequest

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Tags = Annotated[list[str], msgspec.Meta(max_length=10)]
ExtraScopes = Annotated[list[str], msgspec.Meta(max_length=10)]
TargetScope = Annotated[
    str, msgspec.Meta(description="Path, path::Symbol or proj: URI. Default: your project")
]


class RememberRequest(Request):
    text: str
    target_scope: TargetScope = ""
    memory_kind: Kind = "general"
    importance: Share = 0.5
    ttl_seconds: Annotated[int, msgspec.Meta(gt=0)] | None = None
    tags: Tags = []
    relation_type: str = ""
    metadata: dict[str, Any] = {}
    supersedes: Annotated[
        list[str], msgspec.Meta(max_length=100, description="Ids of memories this replaces")
    ] = []
    extra_scopes: ExtraScopes = []


@operation(
    "POST /api/memory", tool="synapse_remember", effect="write", needs="write", groups=("core",)
)
async def remember(context: Context, request: RememberRequest) -> Stored:
    """Store a fact for later sessions, tied to the code it is about. Importance above 0.8 never
    fades."""
    draft = Draft(
        text=request.text,
        target=request.target_scope,
        relation=request.relation_type,
        kind=request.memory_kind,
        importance=request.importance,
        ttl_seconds=request.ttl_seconds,
        tags=request.tags,
        metadata=request.metadata,
        supersedes=request.supersedes,
        extra_targets=request.extra_scopes,
    )
    return await write(context, draft)


class AnchorRequest(Request):
    content: str
    target_scope: str = ""
    relation_type: str = ""
    metadata: dict[str, Any] = {}


@operation(tool="synapse_anchor_memory", effect="write", needs="write")
async def anchor_memory(context: Context, request: AnchorRequest) -> Stored:
    """Attach a note to a symbol, file or project. A short form of synapse_remember."""
    draft = Draft(
        request.content, request.target_scope, request.relation_type, metadata=request.metadata
    )
    return await write(context, draft)


class LinkRequest(Request):
    source_id: Annotated[str, msgspec.Meta(description="The old memory")]
    target_id: Annotated[str, msgspec.Meta(description="The new memory")]
    bidirectional: bool = False


class Linked(msgspec.Struct):
    relation: str
    source_id: str
    target_id: str
    bidirectional: bool


@operation(
    "POST /api/memory/link",
    tool="synapse_link_memories",
    effect="write",
    needs="write",
    idempotent=True,
)
async def link_memories(context: Context, request: LinkRequest) -> Linked:
    """Retire a memory in favour of a newer one. synapse_update_memory can restore it."""
    async with editing(context) as editor:
        new = await require(editor.edits, request.target_id)
        await editor.supersede(request.source_id, new, request.bidirectional)
    return Linked("SUPERSEDES", request.source_id, request.target_id, request.bidirectional)


class MemoryId(Request):
    id: str


class Deleted(msgspec.Struct, omit_defaults=True):
    id: str
    deleted: bool
    # Memories that only it superseded, and which are live again.
    revived: list[str] = []


@operation("DELETE /api/memory/{id}", effect="destroy", needs="write")
async def delete_memory(context: Context, request: MemoryId) -> Deleted:
    """Remove a memory and its history for good."""
    async with editing(context) as editor:
        revived = await editor.delete([await require(editor.edits, request.id)])
    return Deleted(request.id, True, revived)


class UpdateRequest(MemoryId):
    action: Literal["edit", "confirm", "archive", "restore", "delete"] = "edit"
    text: str | None = None
    target_scope: str | None = None
    memory_kind: Kind | None = None
    importance: Share | None = None
    ttl_seconds: Annotated[int, msgspec.Meta(ge=0, description="0 removes it")] | None = None
    tags: Tags | None = None
    metadata: dict[str, Any] | None = None
    extra_scopes: ExtraScopes | None = None
    if_updated_at: int | None = None


class Updated(MemoryReply, kw_only=True, omit_defaults=True):
    deleted: bool = False
    revived: list[str] = []
    warnings: list[str] = []


_ACTIONS: dict[str, Action] = {
    "edit": "edited",
    "confirm": "confirmed",
    "archive": "archived",
    "restore": "restored",
}


@operation(
    "PATCH /api/memory/{id}",
    tool="synapse_update_memory",
    effect="destroy",
    needs="write",
    groups=("core",),
)
async def update_memory(context: Context, request: UpdateRequest) -> Updated:
    """Edit, re-anchor, archive, restore or delete a memory, or confirm that it still holds. Only
    delete is final."""
    if request == UpdateRequest(request.id, if_updated_at=request.if_updated_at):
        raise InvalidRequest("Nothing to change. Give an action, or a field such as text or tags.")
    async with context.service.memories.store.read() as reads:
        seen = await require(reads, request.id)
    if request.action == "delete":
        [reply] = await describe(context, [seen], in_full=True, is_use=False)
        async with editing(context) as editor:
            revived = await editor.delete([await _as_expected(editor, request)])
        return Updated(**msgspec.structs.asdict(reply), deleted=True, revived=revived)
    # The slow parts come before the transaction, which then applies them to the latest version.
    recorder = Recorder(context)
    fields = _given_fields(request) | await _new_place(recorder, seen, request)
    embedding = Embedding() if request.text is None else await embed(context, request.text)
    async with editing(context) as editor:
        before = await _as_expected(editor, request)
        after = _updated(before, request, fields, editor.now)
        await editor.edits.put_snapshots(recorder.codes)
        after = await editor.save(before, after, _ACTIONS[request.action])
        await embedding.store(editor, after)
    [reply] = await describe(context, [after], in_full=True)
    return Updated(**msgspec.structs.asdict(reply), warnings=recorder.warnings)


async def _as_expected(editor: Editor, request: UpdateRequest) -> Memory:
    memory = await require(editor.edits, request.id)
    if request.if_updated_at not in (None, memory.updated_at):
        raise Conflict(
            f"The memory has changed meanwhile: its updated_at is {memory.updated_at}, not "
            f"{request.if_updated_at}. Read it again, then repeat the change if it still applies."
        )
    return memory


def _given_fields(request: UpdateRequest) -> dict[str, Any]:
    fields = {
        "text": None if request.text is None else checked_text(request.text),
        "tags": None if request.tags is None else checked_tags(request.tags),
        "kind": request.memory_kind,
        "importance": request.importance,
    }
    return {name: value for name, value in fields.items() if value is not None}


async def _new_place(recorder: Recorder, memory: Memory, request: UpdateRequest) -> dict[str, Any]:
    """Whoever rewrites or confirms a memory speaks of the code as it is now."""
    note = request.text or memory.text
    if not request.target_scope and request.extra_scopes is None:
        is_restated = request.action == "confirm" or note != memory.text
        return {"anchors": await recorder.renewed(memory, note)} if is_restated else {}
    # target_scope takes the place of the first anchor, and extra_scopes of all the others.
    project = (await projects_by_id(recorder.context))[memory.project_id]
    first, *others = await recorder.targets(
        [request.target_scope or scope_path(project, ""), *(request.extra_scopes or ())]
    )
    named = [first, *others] if request.target_scope else others
    new = await recorder.anchors(named, note, memory.anchors[0].relation)
    if not request.target_scope:
        anchors = await recorder.renewed(replace(memory, anchors=memory.anchors[:1]), note) + new
    elif request.extra_scopes is None and first.project == project:
        anchors = new + await recorder.renewed(replace(memory, anchors=memory.anchors[1:]), note)
    else:
        anchors = new
    return {"project_id": first.project.id, "anchors": lifecycle.merged_anchors((), anchors)}


def _updated(memory: Memory, request: UpdateRequest, fields: dict[str, Any], now: int) -> Memory:
    if request.action == "confirm" or fields.get("text", memory.text) != memory.text:
        memory = replace(memory, stated_at=now)
    if request.action == "confirm":
        memory = lifecycle.reinforced(memory, now)
    elif request.action == "restore":
        memory = lifecycle.restored(memory, now)
    elif request.action == "archive":
        memory = replace(memory, archived_at=memory.archived_at or now)
    if request.ttl_seconds is not None:
        memory = replace(memory, expires_at=expiry(now, request.ttl_seconds))
    if given := request.metadata:
        merged = (memory.metadata | given).items()
        kept = {key: value for key, value in merged if value is not None or key not in given}
        memory = replace(memory, metadata=checked_metadata(kept))
    return replace(memory, **fields)
