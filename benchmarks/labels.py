"""A labelled set of code-search queries, and its score."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec


class Span(msgspec.Struct, frozen=True):
    path: str
    start_line: int = 0
    end_line: int = 10**9

    def overlaps(self, other: "Span") -> bool:
        return (
            self.path == other.path
            and self.start_line <= other.end_line
            and other.start_line <= self.end_line
        )


class Labelled(msgspec.Struct):
    query: str
    category: str
    relevant: list[str | Span]
    secondary: list[str | Span] = []

    def ndcg(self, hits: Sequence[Span]) -> float:
        """NDCG@10. A target gains at the first hit that overlaps it; repeats gain nothing."""
        targets = [Span(t) if isinstance(t, str) else t for t in self.relevant + self.secondary]
        ranks = {
            next((rank for rank, hit in enumerate(hits[:10], 1) if hit.overlaps(target)), None)
            for target in targets
        }
        ideal = range(1, min(len(targets), 10) + 1)
        return sum(map(_gain, filter(None, ranks))) / sum(map(_gain, ideal))


class Lookup(msgspec.Struct):
    """A query that one line answers."""

    query: str
    place: Span

    def reciprocal_rank(self, hits: Sequence[Span]) -> float:
        ranks = (rank for rank, hit in enumerate(hits[:10], 1) if hit.overlaps(self.place))
        return 1 / next(ranks, math.inf)


def read_labels(folder: Path) -> dict[str, list[Labelled]]:
    """The queries for each repository, from NAME.jsonl files."""
    decoder = msgspec.json.Decoder(Labelled)
    return {f.stem: decoder.decode_lines(f.read_bytes()) for f in sorted(folder.glob("*.jsonl"))}


def _gain(rank: int) -> float:
    return 1 / math.log2(rank + 1)
