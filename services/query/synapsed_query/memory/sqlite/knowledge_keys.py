"""The keys of the graph's derived tables, and reading many of them at once."""

import numpy as np

from synapsed_query.knowledge.storage import Integers

# A key is a place with the graph's id above it.
_PLACE_BITS = 48
PLACE_MASK = (1 << _PLACE_BITS) - 1


def key_range(graph_id: int) -> tuple[int, int]:
    """The lowest and highest keys of a namespace."""
    lowest = graph_id << _PLACE_BITS
    return lowest, lowest | PLACE_MASK


def integers(concatenated: str | None) -> Integers:
    """Read group_concat's result, which is several times quicker to fetch than a row apiece."""
    return np.fromstring(concatenated or "", np.int64, sep=",")
