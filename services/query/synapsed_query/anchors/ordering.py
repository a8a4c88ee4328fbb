"""Putting memories whose code is in doubt after the others, and picking memories by status."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from synapsed_query.anchors.reading import statuses_of, verdicts_on
from synapsed_query.anchors.verdict import Status, worst
from synapsed_query.catalog import Workspace
from synapsed_query.context import Context
from synapsed_query.memory.model import Memory
from synapsed_query.memory.store import Filter, Order
from synapsed_query.search.source import Candidates

# What is left of a search score. A note with no code to check is as good as a fresh one.
WORTH: dict[Status, float] = {
    "fresh": 1.0,
    "unchecked": 1.0,
    "suspect": 0.85,
    "stale": 0.7,
    "missing": 0.6,
}
# A page of search has at most 50 hits, so those further down are not worth judging.
_JUDGED_HITS = 60
_ENTRIES_AT_FIRST = 64


class Page(NamedTuple):
    # One more than the limit, if there are more.
    memories: list[Memory]
    # How many would have been on it but for the doubt about their code.
    displaced: int = 0


async def trusted_first(
    context: Context,
    workspaces: Sequence[Workspace],
    where: Filter,
    limit: int,
    only: Collection[Status] = (),
) -> Page:
    """The most important memories of each status, from the most trusted status down."""
    store, anchors = context.service.memories.store, context.service.anchors
    if only:
        found = await with_status(context, workspaces, where, "importance", only)
        return Page(
            await store.in_order(sorted(found, key=lambda e: -WORTH[found[e]])[: limit + 1])
        )
    await anchors.catch_up()
    wanted, count = limit + 1, max(_ENTRIES_AT_FIRST, 2 * limit)
    while True:
        entries = await store.select_entries(where, "importance", count)
        statuses: dict[int, Status] = {}
        trusted = 0
        # No further than the page reaches, since a verdict may have to be worked out.
        for start in range(0, len(entries), step := max(wanted, count // 4)):
            some = entries[start : start + step]
            statuses |= await statuses_of(context, workspaces, some)
            trusted += sum(WORTH[statuses.get(entry, "unchecked")] == 1 for entry in some)
            if trusted >= wanted:
                entries = entries[: start + step]
                break
        if trusted >= wanted or len(entries) < count:
            break
        count *= 8
    page = sorted(entries, key=lambda entry: -WORTH[statuses.get(entry, "unchecked")])[:wanted]
    return Page(await store.in_order(page), len(set(entries[:limit]) - set(page[:limit])))


async def with_status(
    context: Context,
    workspaces: Sequence[Workspace],
    where: Filter,
    order: Order,
    wanted: Collection[Status],
) -> dict[int, Status]:
    """The entries of all the memories that have one of these statuses, in order."""
    entries = await context.service.memories.store.select_entries(where, order)
    await context.service.anchors.catch_up()
    statuses = await statuses_of(context, workspaces, entries)
    return {e: status for e in entries if (status := statuses.get(e, "unchecked")) in wanted}


async def in_order_of_trust(context: Context, memories: Sequence[Memory]) -> list[Memory]:
    """Those of equal status keep their order."""
    verdicts = await verdicts_on(context, memories)
    worths = [WORTH[worst(verdict.status for verdict in own)] for own in verdicts]
    return [memories[place] for place in sorted(range(len(memories)), key=lambda i: -worths[i])]


async def discount(
    context: Context, workspaces: Sequence[Workspace], candidates: Candidates
) -> None:
    """Lower the scores of the memories in doubt. Their entries must be the store's."""
    lexical, vector, _ = candidates.scores
    best = (-lexical - vector).argsort(kind="stable")[:_JUDGED_HITS]
    entries = candidates.entries[best].tolist()
    statuses = await statuses_of(context, workspaces, entries)
    if any(WORTH[status] < 1 for status in set(statuses.values())):
        candidates.scores[:, best] *= [WORTH[statuses.get(entry, "unchecked")] for entry in entries]
