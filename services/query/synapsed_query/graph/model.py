"""What a walk asks of each store that holds part of the graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Direction = Literal["in", "out", "both"]


@dataclass(frozen=True)
class Vertex:
    id: str
    name: str
    type: str
    scope_path: str
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None


@dataclass(frozen=True)
class Link:
    source: Vertex
    relation: str
    target: Vertex
    # For a reference in code: its lines in the source's file, and "resolved" or "likely".
    lines: tuple[int, ...] = ()
    certainty: str | None = None


class GraphPart(Protocol):
    """Made for one request, from its context."""

    async def find(self, text: str) -> Vertex | None:
        """The vertex that ``text`` names, or None if it is not one of this part's."""

    async def links(
        self, vertices: Sequence[Vertex], direction: Direction, relations: frozenset[str]
    ) -> list[Link]:
        """This part's links at any of ``vertices``, whoever's those are. No relations means all."""

    async def warnings(self, start: Vertex) -> list[str]:
        """What a walk from ``start`` may be missing."""
