"""Keeping a page of hits small enough for an agent to read."""

from collections.abc import Callable, Iterator
from functools import partial

import msgspec

from synapsed_query.search.source import Hit

CHARACTERS_PER_HIT = 600
_SMALLEST_BUDGET = 10 * CHARACTERS_PER_HIT


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def fit(hits: list[Hit], overhead: int) -> None:
    """Shorten hits, the last ones first, until they fit. No hit is dropped."""
    sizes = [_size(hit) for hit in hits]
    excess = sum(sizes) + overhead - max(_SMALLEST_BUDGET, CHARACTERS_PER_HIT * len(hits))
    for shorten in _steps():
        for position in reversed(range(len(hits))):
            if excess <= 0:
                return
            shorten(hits[position])
            excess -= sizes[position] - (size := _size(hits[position]))
            sizes[position] = size


def _steps() -> Iterator[Callable[[Hit], None]]:
    for lines, width, paths in ((3, 500, 1), (2, 500, 0), (1, 300, 0), (1, 100, 0), (1, 40, 0)):
        yield partial(_shorten, lines=lines, width=width, paths=paths)


def _shorten(hit: Hit, lines: int, width: int, paths: int) -> None:
    del hit.graph_paths[paths:]
    if hit.content and hit.start_line:
        hit.content = "\n".join(hit.content.split("\n")[:lines])
    hit.content = hit.content and cut(hit.content, width)
    hit.signature = hit.signature and cut(hit.signature, width)
    if anchor := hit.anchor:
        anchor.diff = anchor.diff and cut(anchor.diff, width)
        if width <= 100:
            anchor.moved_from, anchor.dependencies, anchor.candidates = None, [], []


def _size(hit: Hit) -> int:
    return len(msgspec.json.encode(hit).decode()) + 1
