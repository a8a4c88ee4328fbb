"""The graph channel: what lies near the best hits of the other two."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from synapsed_query.code import ranking_rows
from synapsed_query.code.snapshot import Snapshot
from synapsed_query.code.table import NodeTable, Scores, Slots

_SEEDS = 10
# A seed with nine tenths of the best one's score has under half of its say.
_SHARPNESS = 8
# One with less than this share has too little say to be worth reading its edges.
_WEAKEST_SEED = 0.6
_FAIR_MATCH = 0.63
_FRONTIER = 20
# A match more often hands the work on to what it uses than does it for its callers or its owner.
_INWARD = 0.1
_TO_OWNER = 0.02


class Step(NamedTuple):
    """An edge between two slots."""

    source: int
    relation: str
    target: int


@dataclass
class Nearness:
    """By the slots of entities, from 0 to 1."""

    neighbours: dict[int, float]
    # Of the matches themselves, those that lie directly in a class that matched well.
    members: dict[int, float]
    reached_by: dict[int, Step]


async def nearness(
    snapshot: Snapshot, table: NodeTable, matches: Slots, scores: Scores, depth: int
) -> Nearness:
    """``matches`` come best first. The best pass their scores on, shared among their edges."""
    seeds = _seeds(matches.tolist(), scores.tolist())
    near = Nearness({}, {}, {})
    parents = table.parent[matches]
    for seed in seeds.keys() & parents.tolist():
        if table.parent[seed] >= 0:
            near.members |= dict.fromkeys(matches[parents == seed].tolist(), math.sqrt(seeds[seed]))
    totals: dict[int, float] = defaultdict(float)
    frontier = seeds
    for left in reversed(range(depth)):
        reached = await _pass_on(snapshot, table, frontier, near.reached_by)
        for slot, share in reached.items():
            totals[slot] += share
        if left:
            frontier = {slot: reached[slot] / 4 for slot in _best(reached, _FRONTIER)}
    near.neighbours = {slot: math.sqrt(min(total, 1)) for slot, total in totals.items()}
    for slot in near.members:
        near.reached_by.setdefault(slot, Step(int(table.parent[slot]), "CONTAINS", slot))
    return near


def _seeds(matches: list[int], scores: list[float]) -> dict[int, float]:
    """Shares of 1, or of less when even the best is weak: its neighbours must not overtake it."""
    top = scores[0]
    best: dict[int, float] = {}
    for slot, score in zip(matches, scores, strict=True):
        if len(best) == _SEEDS or score <= _WEAKEST_SEED * top:
            break
        best.setdefault(slot, score)
    says = [math.exp(_SHARPNESS * (score / top - 1)) for score in best.values()]
    whole = min(top / _FAIR_MATCH, 1) ** 2
    return {slot: whole * say / sum(says) for slot, say in zip(best, says, strict=True)}


async def _pass_on(
    snapshot: Snapshot, table: NodeTable, shares: dict[int, float], reached_by: dict[int, Step]
) -> dict[int, float]:
    slots = list(shares)
    file_keys = table.keys[table.file_start[table.file[slots]]].tolist()
    asked = list(zip(slots, table.keys[slots].tolist(), file_keys, strict=True))
    links = await ranking_rows.links(snapshot, asked) if asked else []
    others = table.slots_of([link[1] for link in links]).tolist()
    degrees = Counter((slot, outward) for slot, _, _, outward in links)
    reached: dict[int, float] = defaultdict(float)
    for (slot, _, relation, outward), other in zip(links, others, strict=True):
        share = shares[slot] / math.sqrt(1 + degrees[slot, outward])
        reached[other] += share if outward else _INWARD * share
        if other not in reached_by:
            source, target = (slot, other) if outward else (other, slot)
            reached_by[other] = Step(source, relation, target)
    for slot, parent in zip(slots, table.parent[slots].tolist(), strict=True):
        if parent >= 0:
            reached[parent] += _TO_OWNER * shares[slot]
            reached_by.setdefault(parent, Step(parent, "CONTAINS", slot))
    return reached


def _best(scores: dict[int, float], count: int) -> list[int]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:count]
