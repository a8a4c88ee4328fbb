"""The rules of a memory's life, as pure functions from one version of it to the next."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from synapsed_query.memory.model import Action, Anchor, Change, Memory, Successor

DAY = 24 * 60 * 60 * 1000
MONTH = 30 * DAY

KEPT_FOR_GOOD_ABOVE = 0.8
SHORT_LIFE_BELOW = 0.3
MONTHLY_DECAY = 0.05
REUSE_GAIN = 0.1

# What a history records. The other fields only tell when something happened.
_RECORDED = (
    *("text", "kind", "importance", "confidence", "tags", "metadata", "permanent"),
    *("expires_at", "archived_at", "superseded_by"),
)


def restated(old: Memory, new: Memory) -> Memory:
    """One memory out of two that say the same. It lives as long as either would have."""
    lives = (old.expires_at, new.expires_at)
    return replace(
        old,
        kind=old.kind if new.kind == "general" else new.kind,
        importance=max(old.importance, new.importance),
        confidence=max(old.confidence, new.confidence),
        tags=tuple(dict.fromkeys(old.tags + new.tags)),
        metadata=old.metadata | new.metadata,
        anchors=merged_anchors(old.anchors, new.anchors),
        expires_at=None if None in lives else max(filter(None, lives)),
        archived_at=None,
        stated_at=new.stated_at,
    )


def merged_anchors(old: Iterable[Anchor], new: Iterable[Anchor]) -> tuple[Anchor, ...]:
    """The new ones' record of the code wins, unless they found no code."""
    merged = {(anchor.scope, anchor.relation): anchor for anchor in old}
    for anchor in new:
        if anchor.snapshot or (anchor.scope, anchor.relation) not in merged:
            merged[anchor.scope, anchor.relation] = anchor
    return tuple(merged.values())


def superseded(old: Memory, successor: Successor) -> Memory:
    links = {link.id: link for link in old.superseded_by}
    known = links.get(successor.id, successor)
    links[successor.id] = replace(
        known, bidirectional=known.bidirectional or successor.bidirectional
    )
    return replace(old, superseded_by=tuple(links[key] for key in sorted(links)))


def restored(memory: Memory, now: int) -> Memory:
    """Live again, whatever had retired it."""
    expires_at = None if memory.state(now) == "expired" else memory.expires_at
    return replace(memory, archived_at=None, superseded_by=(), expires_at=expires_at)


def reinforced(memory: Memory, now: int) -> Memory:
    """After an explicit read or a confirmation, which counts once a day."""
    if memory.reinforced_at is not None and now - memory.reinforced_at < DAY:
        return memory
    importance = min(1.0, _tidy(memory.importance + REUSE_GAIN))
    return replace(memory, importance=importance, reinforced_at=now, last_accessed_at=now)


def decayed(memory: Memory, now: int) -> Memory:
    """Less important by each whole month unused that has not been counted yet."""
    since = max(_last_use(memory), memory.decayed_at or 0)
    months = (now - since) // MONTH
    if months <= 0 or not 0 < memory.importance <= KEPT_FOR_GOOD_ABOVE:
        return memory
    importance = max(0.0, _tidy(memory.importance - months * MONTHLY_DECAY))
    return replace(memory, importance=importance, decayed_at=since + months * MONTH)


def has_outlived(memory: Memory, now: int) -> bool:
    """Whether, once decayed, it has gone unused for longer than its importance keeps it."""
    if memory.permanent or memory.importance > KEPT_FOR_GOOD_ABOVE:
        return False
    # One that has only just fallen below still has its month.
    months = 1 if _tidy(memory.importance + MONTHLY_DECAY) < SHORT_LIFE_BELOW else 6
    return now - _last_use(memory) >= months * MONTH


def change(before: Memory, after: Memory, action: Action, client: str, now: int) -> Change:
    previous = {
        name: getattr(before, name)
        for name in _RECORDED
        if getattr(before, name) != getattr(after, name)
    }
    scopes = [anchor.scope for anchor in before.anchors]
    if scopes != [anchor.scope for anchor in after.anchors]:
        previous["scopes"] = scopes
    return Change(now, action, client, msgspec.to_builtins(previous))


def _last_use(memory: Memory) -> int:
    return max(memory.updated_at, memory.last_accessed_at or 0)


def _tidy(importance: float) -> float:
    # Or 0.35 - 0.05 would fall below 0.3.
    return round(importance, 6)
