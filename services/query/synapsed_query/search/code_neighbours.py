"""The graph channel: what lies near the best hits of the other two."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from synapsed_query.code import ranking_rows
from synapsed_query.code.snapshot import Snapshot
from synapsed_query.code.table import NodeTable

_FRONTIER = 20


class Step(NamedTuple):
    """An edge between two slots."""

    source: int
    relation: str
    target: int


@dataclass
class Nearness:
    # By the slot of an entity, and of a file that the edges lead into from another.
    nodes: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    files: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    reached_by: dict[int, Step] = field(default_factory=dict)


async def spread(
    snapshot: Snapshot, table: NodeTable, seeds: dict[int, float], depth: int
) -> Nearness:
    """Each seed passes its weight on, shared among its edges and halved at every step."""
    near, frontier = Nearness(), seeds
    for _ in range(depth):
        slots = list(frontier)
        file_keys = table.keys[table.file_start[table.file[slots]]].tolist()
        asked = list(zip(slots, table.keys[slots].tolist(), file_keys, strict=True))
        links = await ranking_rows.links(snapshot, asked) if asked else []
        others = table.slots_of([link[1] for link in links])
        degrees = Counter(link[0] for link in links)
        own_files = dict(zip(slots, table.file[slots].tolist(), strict=True))
        reached: dict[int, float] = defaultdict(float)
        for (slot, _, relation, outward), other, file in zip(
            links, others.tolist(), table.file[others].tolist(), strict=True
        ):
            share = frontier[slot] / math.sqrt(1 + degrees[slot]) / 2
            reached[other] += share
            near.nodes[other] += share
            if file != own_files[slot]:
                near.files[file] += share
            if other not in near.reached_by:
                source, target = (slot, other) if outward else (other, slot)
                near.reached_by[other] = Step(source, relation, target)
        best = sorted(reached, key=reached.__getitem__, reverse=True)[:_FRONTIER]
        frontier = {slot: reached[slot] for slot in best}
    return near
