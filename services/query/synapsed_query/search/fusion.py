"""Merging every source's candidates into one order."""

from collections import Counter
from collections.abc import Hashable, Sequence
from operator import attrgetter, itemgetter

import msgspec

from synapsed_query.search.source import CHANNEL_DEPTH, Candidates

RRF_K = 60
# How many of the best by RRF are scored again.
_RESCORED = 100


class Fused(msgspec.Struct, gc=False):
    source: int
    entry: Hashable
    # Lexical, vector and graph.
    ranks: list[int | None]
    rrf: float = 0.0
    score: float = 0.0


def fuse(gathered: Sequence[Candidates], weights: tuple[float, float, float]) -> list[Fused]:
    """Reciprocal rank fusion picks the best entries, and their scores then order them.

    Ranks alone cannot tell a channel's sure hit from its best guess, which scores can.
    """
    best = _by_reciprocal_rank(gathered, weights)[:_RESCORED]
    for source, offer in enumerate(gathered):
        items = [item for item in best if item.source == source]
        for weight, worth, scores in zip(weights, offer.blend, _channels(offer), strict=True):
            for item in items:
                if (score := scores.get(item.entry, 0)) > 0:
                    item.score += weight * worth * score
        if offer.groups:
            _spread_groups(sorted(items, key=attrgetter("score"), reverse=True), offer)
    return sorted(best, key=attrgetter("score"), reverse=True)


def _by_reciprocal_rank(
    gathered: Sequence[Candidates], weights: tuple[float, float, float]
) -> list[Fused]:
    fused: dict[tuple[int, Hashable], Fused] = {}
    for channel, weight in enumerate(weights):
        merged = [
            (score, source, entry)
            for source, offer in enumerate(gathered if weight else ())
            for entry, score in _channels(offer)[channel].items()
            if score > 0
        ]
        merged.sort(key=itemgetter(0), reverse=True)
        for rank, (_, source, entry) in enumerate(merged[:CHANNEL_DEPTH], 1):
            if (item := fused.get((source, entry))) is None:
                item = fused[source, entry] = Fused(source, entry, [None, None, None])
            item.ranks[channel] = rank
            item.rrf += weight / (RRF_K + rank)
    return sorted(fused.values(), key=attrgetter("rrf"), reverse=True)


def _spread_groups(ordered: list[Fused], offer: Candidates) -> None:
    """Let other groups in among one group's entries. They trade scores, so that a source whose best
    entries share a group loses no ground to other sources."""
    seen: Counter[Hashable] = Counter()
    merits = []
    for item in ordered:
        group = offer.groups.get(item.entry, item.entry)
        merits.append((item.score * offer.decay ** min(seen[group], 3), item))
        seen[group] += 1
    merits.sort(key=itemgetter(0), reverse=True)
    for score, (_, item) in zip([item.score for item in ordered], merits, strict=True):
        item.score = score


def _channels(offer: Candidates) -> tuple[dict[Hashable, float], ...]:
    return offer.lexical, offer.vector, offer.graph
