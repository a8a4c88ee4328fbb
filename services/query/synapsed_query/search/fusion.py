"""Merging every source's candidates into one order."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synapsed_query.search.source import CHANNEL_DEPTH, Candidates, Ranks

RRF_K = 60
# How many of the best by RRF are scored again.
_RESCORED = 100
# The score of a good hit, in any source.
_GOOD = 1.0
_RANKS = np.arange(1, CHANNEL_DEPTH + 1)
_CHANNELS = np.arange(3)[:, None]


class Fused(NamedTuple):
    source: int
    entry: int
    score: float
    ranks: Ranks


def fuse(
    gathered: Sequence[Candidates], weights: tuple[float, float, float], limit: int = _RESCORED
) -> list[Fused]:
    """Reciprocal rank fusion picks the best entries, and their scores then order them.

    Ranks alone cannot tell a channel's sure hit from its best guess, which scores can.
    """
    if not any(len(offer.entries) for offer in gathered):
        return []
    weight = np.array(weights)
    scores = np.maximum(np.concatenate([offer.scores for offer in gathered], axis=1), 0)
    ranks = _ranks(scores) * ((scores > 0) & (weight[:, None] > 0))
    fused = weight @ ((ranks > 0) / (RRF_K + ranks))
    best = (-fused).argsort(kind="stable")[: min(_RESCORED, np.count_nonzero(fused))]
    sources = np.repeat(np.arange(len(gathered)), [len(offer.entries) for offer in gathered])[best]
    worths = weight * [offer.blend for offer in gathered]
    totals = (worths[sources] * scores.T[best]).sum(axis=1)
    order = (-totals).argsort(kind="stable")
    best, sources, totals = best[order], sources[order], totals[order]
    starts = itertools.accumulate((len(offer.entries) for offer in gathered), initial=0)
    for source, (offer, start) in enumerate(zip(gathered, starts, strict=False)):
        if offer.groups is not None:
            own = sources == source
            best[own] = start + _spread_groups(best[own] - start, totals[own], offer)
    places = _page(sources, totals, limit)
    page = best[places]
    entries = np.concatenate([offer.entries for offer in gathered])[page]
    columns = (sources[places], entries, totals[places], ranks.T[page])
    return [
        Fused(source, entry, total, Ranks(lexical or None, vector or None, graph or None))
        for source, entry, total, (lexical, vector, graph) in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def _page(sources: NDArray[np.intp], totals: NDArray[np.float64], limit: int) -> NDArray[np.intp]:
    """The first places, but one source never takes them all from another's good hit."""
    places = np.arange(min(limit, len(sources)))
    others = np.flatnonzero(sources != sources[:1])
    if len(others) and 1 < limit <= others[0] and totals[others[0]] >= _GOOD:
        places[-1] = others[0]
    return places


def _ranks(scores: NDArray[np.float32]) -> NDArray[np.intp]:
    """From 1 in each channel, and 0 past its depth."""
    ranks = np.zeros(scores.shape, np.intp)
    leaders = (-scores).argsort(kind="stable")[:, :CHANNEL_DEPTH]
    ranks[_CHANNELS, leaders] = _RANKS[: leaders.shape[1]]
    return ranks


def _spread_groups(
    ordered: NDArray[np.intp], scores: NDArray[np.float64], offer: Candidates
) -> NDArray[np.intp]:
    """Let other groups in among one group's entries. They trade places, so that a source whose best
    entries share a group loses no ground to other sources."""
    assert offer.groups is not None
    seen: dict[int, int] = {}
    earlier = []
    for group in offer.groups[ordered].tolist():
        earlier.append(count := seen.get(group, 0))
        seen[group] = count + 1
    merits = scores * offer.decay ** np.minimum(earlier, 3)
    return ordered[(-merits).argsort(kind="stable")]
