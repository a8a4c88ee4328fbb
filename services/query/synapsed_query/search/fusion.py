"""Merging every source's candidates into one order."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from synapsed_query.search.source import CHANNEL_DEPTH, Candidates, Ranks

RRF_K = 60
# How many of the best by RRF are scored again.
_RESCORED = 100
# Each further hit in a file counts for this much of the one before it.
SAME_GROUP_DECAY = 0.85


@dataclass
class Fused:
    source: int
    entry: Hashable
    ranks: list[int | None] = field(default_factory=lambda: [None, None, None])
    rrf: float = 0.0
    score: float = 0.0

    def channel_ranks(self) -> Ranks:
        return Ranks(*self.ranks)


def fuse(gathered: Sequence[Candidates], weights: tuple[float, float, float]) -> list[Fused]:
    """Reciprocal rank fusion picks the best entries, and their scores then order them.

    Ranks alone cannot tell a channel's sure hit from its best guess, which scores can.
    """
    channels = [(each.lexical, each.vector, each.graph) for each in gathered]
    fused: dict[tuple[int, Hashable], Fused] = {}
    for channel, weight in enumerate(weights):
        merged = [
            (score, source, entry)
            for source, scores in enumerate(channels if weight else ())
            for entry, score in scores[channel].items()
            if score > 0
        ]
        merged.sort(key=itemgetter(0), reverse=True)
        for rank, (_, source, entry) in enumerate(merged[:CHANNEL_DEPTH], 1):
            if (item := fused.get((source, entry))) is None:
                item = fused[source, entry] = Fused(source, entry)
            item.ranks[channel] = rank
            item.rrf += weight / (RRF_K + rank)
    best = sorted(fused.values(), key=lambda item: item.rrf, reverse=True)[:_RESCORED]
    for item in best:
        parts = zip(weights, gathered[item.source].blend, channels[item.source], strict=True)
        item.score = sum(
            w * worth * max(scores.get(item.entry, 0), 0) for w, worth, scores in parts
        )
    best.sort(key=lambda item: item.score, reverse=True)
    seen: Counter[Hashable] = Counter()
    for item in best:
        if (group := gathered[item.source].groups.get(item.entry)) is not None:
            item.score *= SAME_GROUP_DECAY ** min(seen[item.source, group], 3)
            seen[item.source, group] += 1
    return sorted(best, key=lambda item: item.score, reverse=True)
