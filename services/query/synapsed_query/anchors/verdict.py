"""What is found when an anchor is held against a workspace."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec

from synapsed_query.anchors.record import Extent, Piece, Place

Status = Literal["fresh", "suspect", "stale", "missing", "unchecked"]

# The worst first. A memory with several anchors has the worst of their statuses.
DOUBTFUL: tuple[Status, ...] = ("stale", "missing", "suspect")
SEVERITY: tuple[Status, ...] = (*DOUBTFUL, "fresh", "unchecked")


class Difference(msgspec.Struct, frozen=True):
    """One recorded piece that is no longer as it was."""

    before: Piece
    # None when it is gone.
    after: Piece | None
    diff: str = ""

    @property
    def place(self) -> Place:
        return (self.after or self.before).place

    @property
    def label(self) -> str:
        return self.place.label + self.before.extent * self.before.is_field


class Seen(NamedTuple):
    """A symbol that a verdict was based on, and a hash of its text."""

    path: str
    symbol: str
    extent: Extent
    text_hash: int


class Verdict(msgspec.Struct, frozen=True):
    status: Status
    # Where the code is now, if it is there.
    place: Place | None = None
    lines: tuple[int, int] | None = None
    reason: str = ""
    # The changes to the code itself, and to what it depends on.
    changes: tuple[Difference, ...] = ()
    dependencies: tuple[Difference, ...] = ()
    candidates: tuple[Place, ...] = ()
    # It holds until one of these files changes, or another gains most of one of these word lists.
    paths: frozenset[str] = frozenset()
    probes: tuple[tuple[str, ...], ...] = ()
    # When nothing else in those files had a say: the symbols that did.
    seen: tuple[Seen, ...] = ()
    # It holds only while the index is partial.
    is_provisional: bool = False


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=SEVERITY.index, default="unchecked")
