"""Writing a new memory. Remembering, anchoring and promoting all go this way."""

import contextlib
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from synapsed_query.anchors.recording import Recorder
from synapsed_query.anchors.report import AnchorReport
from synapsed_query.context import MODEL_PATIENCE_SECONDS, Context
from synapsed_query.memory.anchors import scope_path
from synapsed_query.memory.checks import checked_metadata, checked_tags, checked_text
from synapsed_query.memory.edits import Editor
from synapsed_query.memory.model import Kind, Memory, now_ms
from synapsed_query.memory.replies import cut, describe
from synapsed_query.memory.similar import similar_to
from synapsed_query.memory.store import live
from synapsed_shared.errors import SynapseError, Unavailable
from synapsed_shared.vectors import Vectors

MAX_TTL_SECONDS = 10**9


@dataclass(frozen=True)
class Draft:
    text: str
    target: str | None = None
    relation: str = ""
    kind: Kind = "general"
    importance: float = 0.5
    confidence: float = 1.0
    ttl_seconds: int | None = None
    tags: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    supersedes: Sequence[str] = ()
    extra_targets: Sequence[str] = ()


class Similar(msgspec.Struct):
    entity_id: str
    scope_path: str
    content: str
    similarity: float


class Stored(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What is stored, which after a merge is more than was sent."""

    entity_id: str
    scope_path: str
    relation: str
    memory_kind: Kind
    importance: float
    expires_at: int | None
    tags: list[str]
    anchored_to_entity_id: str | None
    embedded: bool
    embed_error: str | None
    merged_into: str | None
    merged_similarity: float | None
    similar: list[Similar]
    anchor: AnchorReport | None = None
    anchors: list[AnchorReport] = []
    superseded: list[str] = []
    promoted_candidate: str | None = None
    warnings: list[str] = []


@dataclass(frozen=True)
class Embedding:
    """A text's vector, or why there is none yet. No write fails for want of one."""

    model: str = ""
    vectors: Vectors | None = None
    error: str | None = None

    async def store(self, editor: Editor, memory: Memory) -> None:
        if self.vectors is not None:
            await editor.edits.put_vectors(self.model, [memory], self.vectors)


async def write(
    context: Context, draft: Draft, also: Callable[[Editor, Memory], Awaitable[None]] | None = None
) -> Stored:
    """``also`` runs in the same transaction, on the stored memory."""
    text, tags = checked_text(draft.text), checked_tags(draft.tags)
    metadata = checked_metadata(draft.metadata)
    recorder = Recorder(context)
    targets = await recorder.targets([draft.target, *draft.extra_targets])
    target, anchors = targets[0], await recorder.anchors(targets, text, draft.relation)
    embedding = await embed(context, text)
    async with editing(context) as editor:
        new = Memory(
            id=str(uuid.uuid4()),
            project_id=target.project.id,
            text=text,
            anchors=anchors,
            kind=draft.kind,
            importance=draft.importance,
            confidence=draft.confidence,
            tags=tags,
            metadata=metadata,
            client=editor.client,
            created_at=editor.now,
            updated_at=editor.now,
            stated_at=editor.now,
            expires_at=expiry(editor.now, draft.ttl_seconds),
        )
        await editor.edits.put_snapshots(recorder.codes)
        memory = await editor.add(new)
        if memory.text == text:
            await embedding.store(editor, memory)
        superseded = [old for old in dict.fromkeys(draft.supersedes) if old != memory.id]
        for old in superseded:
            await editor.supersede(old, memory)
        if also:
            await also(editor, memory)
    is_merged = memory.id != new.id
    stored = Stored(
        entity_id=memory.id,
        scope_path=scope_path(target.project, anchors[0].scope),
        relation=anchors[0].relation,
        memory_kind=memory.kind,
        importance=memory.importance,
        expires_at=memory.expires_at,
        tags=list(memory.tags),
        anchored_to_entity_id=target.entity_id,
        embedded=embedding.error is None,
        embed_error=embedding.error,
        merged_into=memory.id if is_merged else None,
        merged_similarity=1.0 if is_merged else None,
        similar=[],
        superseded=superseded,
        warnings=recorder.warnings,
    )
    # It is stored by now, so a failure here must not read as a failed write.
    with contextlib.suppress(SynapseError):
        [reply] = await describe(context, [memory], is_use=False)
        stored.anchor, stored.anchors = reply.anchor, reply.anchors
        if stored.embedded:
            similar = await similar_to(context, [memory], live(editor.now))
            stored.similar = [
                Similar(m.id, scope_path(target.project, m.scope), cut(m.text), round(cosine, 3))
                for m, cosine in similar[memory.id]
            ]
    if stored.similar:
        stored.warnings.append(
            "The similar memories are still live. If this replaces one, call "
            "synapse_link_memories with that one as source_id and this one as target_id."
        )
    return stored


@contextlib.asynccontextmanager
async def editing(context: Context, is_brief: bool = True) -> AsyncIterator[Editor]:
    async with context.service.memories.store.edit(is_brief) as edits:
        # Read under the write lock, so that times follow the order of commits.
        yield Editor(edits, context.caller.client, now_ms())


async def embed(context: Context, text: str) -> Embedding:
    model = context.service.model
    try:
        vectors = await model.embed([text], MODEL_PATIENCE_SECONDS)
    except Unavailable as error:
        return Embedding(error=f"{error} The vector will be filled in later.")
    return Embedding((await model.embedder()).name, vectors)


def expiry(now: int, ttl_seconds: int | None) -> int | None:
    return now + 1000 * min(ttl_seconds, MAX_TTL_SECONDS) if ttl_seconds else None
