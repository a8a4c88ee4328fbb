"""The keys of the graph's derived tables."""

# A key is a place with the graph's id above it.
PLACE_BITS = 48
PLACE_MASK = (1 << PLACE_BITS) - 1


def key_range(graph_id: int) -> tuple[int, int]:
    """The lowest and highest keys of a namespace."""
    lowest = graph_id << PLACE_BITS
    return lowest, lowest | PLACE_MASK
