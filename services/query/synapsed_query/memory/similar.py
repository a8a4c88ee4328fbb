"""Memories that say nearly the same in other words. One may correct the other, so both stay."""

from collections.abc import Sequence

from synapsed_query.context import MODEL_PATIENCE_SECONDS, Context
from synapsed_query.memory.model import Memory
from synapsed_query.memory.store import Filter
from synapsed_shared.errors import Unavailable
from synapsed_shared.scopes import parse_scope

SIMILAR_COSINE = 0.85
# Of the nearest, the newest few are shown: a correction is newer than what it corrects.
_CONSIDERED = 20
_SHOWN = 5


async def similar_to(
    context: Context, memories: Sequence[Memory], where: Filter
) -> dict[str, list[tuple[Memory, float]]]:
    """By id, with cosines, newest first. Raises Unavailable without a model.

    Worked out when asked, so it is right after any edit, import or change of model.
    """
    if not memories:
        return {}
    held = context.service.memories
    await held.backfill.catch_up(MODEL_PATIENCE_SECONDS)
    model = (await context.service.model.embedder()).name
    ids = [memory.id for memory in memories]
    nearest = await held.store.similar(where, model, ids, SIMILAR_COSINE, _CONSIDERED)
    found = {}
    for memory in memories:
        related = [pair for pair in nearest.get(memory.id, ()) if _overlap(memory, pair[0])]
        found[memory.id] = sorted(related, key=lambda pair: -pair[0].stated_at)[:_SHOWN]
    return found


async def in_groups(
    context: Context, memories: Sequence[Memory], where: Filter, warnings: list[str]
) -> list[list[Memory]]:
    """Each of ``memories`` with those like it, newest first, in the place of its first member."""
    try:
        similar = await similar_to(context, memories, where)
    except Unavailable as error:
        similar = {}
        warnings.append(f"Similar memories are not shown together. {error}")
    groups: list[list[Memory]] = []
    group_of: dict[str, list[Memory]] = {}
    for memory in memories:
        if memory.id in group_of:
            continue
        members = [memory, *(other for other, _ in similar.get(memory.id, ()))]
        group = next((group_of[each.id] for each in members if each.id in group_of), None)
        if group is None:
            groups.append(group := [])
        group += [each for each in members if each.id not in group_of]
        group_of |= dict.fromkeys((each.id for each in group), group)
    return [sorted(group, key=lambda memory: -memory.stated_at) for group in groups]


def _overlap(one: Memory, other: Memory) -> bool:
    """Like notes on two different files are two facts, not a fact and its correction."""
    if one.scope == other.scope:
        return True
    first, second = (parse_scope(f"proj:_{memory.scope}") for memory in (one, other))
    return first.covers(second) or second.covers(first)
