"""Whether something sampled through a soak has stayed level."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

# How far the last third of a soak may be above the middle third: as a share, or else in units.
ALLOWANCES = {"Memory (MB)": (0.03, 0.0), "File descriptors": (0.0, 5.0), "WAL (MB)": (0.1, 1.0)}


class Trend(NamedTuple):
    middle: float
    last: float
    limit: float
    highest: float

    @property
    def is_flat(self) -> bool:
        return self.last <= self.limit


def trend(name: str, samples: Sequence[float]) -> Trend:
    """Compare the medians of the middle and last thirds. In the first, caches are filling."""
    third = len(samples) // 3
    middle = float(statistics.median(samples[third:-third]))
    share, units = ALLOWANCES[name]
    limit = middle + max(share * middle, units)
    return Trend(middle, float(statistics.median(samples[-third:])), limit, float(max(samples)))
