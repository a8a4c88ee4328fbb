"""The keys of the graph's derived tables, and passing lists to and from SQL."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from synapsed_query.knowledge.storage import Integers

# A key is a place with the graph's id above it.
_PLACE_BITS = 48
PLACE_MASK = (1 << _PLACE_BITS) - 1


def key_range(graph_id: int) -> tuple[int, int]:
    """The lowest and highest keys of a namespace."""
    lowest = graph_id << _PLACE_BITS
    return lowest, lowest | PLACE_MASK


def as_json(values: Sequence[Any]) -> str:
    """For json_each, which takes a list of any length as one parameter."""
    return msgspec.json.encode(values).decode()


def integers(concatenated: str | None) -> Integers:
    """Read group_concat's result, which is several times quicker to fetch than a row apiece."""
    return np.fromstring(concatenated or "", np.int64, sep=",")
