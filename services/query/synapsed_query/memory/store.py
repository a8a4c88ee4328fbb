"""What the rules of memory ask of a database. A store keeps and finds; it decides nothing."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from synapsed_query.memory.model import Anchor, Candidate, CandidateStatus, Change, Kind, Memory
from synapsed_shared.scopes import Scope
from synapsed_shared.vectors import Vectors

# "written" is oldest first. The others are highest first, and then the latest written first.
Order = Literal["written", "updated", "importance"]


@dataclass(frozen=True)
class Area:
    """A project, or the part of it that a scope covers. The scope's project name is ignored."""

    project_id: int
    scope: Scope
    # The entries of memories that were anchored elsewhere, to code that has since moved here.
    arrived: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Filter:
    """The default lets every memory through."""

    # One of its anchors lies in one of these. None is everywhere.
    areas: Sequence[Area] | None = None
    # One of its anchors is exactly one of these local scopes.
    anchored_at: Collection[str] = ()
    # It is one of these. None lets all through.
    entries: Sequence[int] | None = None
    kinds: Collection[Kind] = ()
    # It has all of them, ASCII case aside.
    tags: Collection[str] = ()
    importance_min: float = 0.0
    unexpired_at: int | None = None
    expired_at: int | None = None
    # None lets both kinds through.
    superseded: bool | None = None
    archived: bool | None = None


def live(now: int) -> Filter:
    return Filter(unexpired_at=now, superseded=False, archived=False)


@dataclass(frozen=True)
class Matches:
    """How memories score against a query: one item of each array per memory, in writing order.

    A store may leave out those that neither score well nor were written next to one that does.
    """

    entries: NDArray[np.int64]
    project_ids: NDArray[np.int64]
    created_at: NDArray[np.int64]
    archived: NDArray[np.bool_]
    word_counts: NDArray[np.float32]
    # About 1 with every word of the query, the rare ones counting most; 0 with none.
    lexical: NDArray[np.float32]
    # NaN where there is no vector to compare.
    cosine: NDArray[np.float32]


class Revision(NamedTuple):
    # Differs once the database may have been replaced, as by a restore. Numbers then start anew.
    era: int = 0
    number: int = 0


class Anchored(NamedTuple):
    entry: int
    # A deleted memory has no id and no anchors.
    id: str
    project_id: int
    anchors: list[Anchor]


class MemoryReads(Protocol):
    """One snapshot. What does not exist is left out of an answer."""

    async def get(self, ids: Collection[str]) -> dict[str, Memory]: ...
    async def at_entries(self, entries: Collection[int]) -> dict[int, Memory]:
        """An entry is the store's own number for a memory, as searches give it."""

    async def select(
        self, where: Filter, order: Order = "written", limit: int | None = None, offset: int = 0
    ) -> list[Memory]: ...
    async def select_ids(self, where: Filter) -> list[str]:
        """Oldest first."""

    async def count(self, where: Filter) -> int: ...
    async def with_statement(self, project_id: int, key: int) -> list[Memory]:
        """Those with this statement_key, oldest first."""

    async def predecessors(self, ids: Collection[str]) -> list[Memory]:
        """Those that one of ``ids`` supersedes."""

    async def history(self, ids: Collection[str]) -> dict[str, list[Change]]:
        """Oldest first."""

    async def snapshots(self, digests: Collection[str]) -> dict[str, str]: ...
    async def get_candidates(self, ids: Collection[str]) -> dict[str, Candidate]: ...
    async def select_candidates(
        self,
        areas: Sequence[Area] | None = None,
        status: CandidateStatus | None = None,
        limit: int | None = None,
        offset: int = 0,
        unplaced: bool = True,
    ) -> list[Candidate]:
        """Newest first. With ``unplaced``, one with no project lies in every whole project."""

    async def totals(self, projects: Collection[int] | None = None) -> dict[str, int]:
        """How many "candidates" and "vectors" there are, and edges by the name of the relation."""

    async def collected_at(self) -> int | None: ...


class MemoryEdits(MemoryReads, Protocol):
    """One transaction, alone among writers, and durable once it ends."""

    async def put(self, memories: Sequence[Memory]) -> None:
        """Add or replace by id. A changed text loses its vectors.

        Successors and snapshots that they name must exist by the end of the transaction.
        """

    async def add_history(self, changes: Sequence[tuple[str, Change]]) -> None:
        """Append to the history of each memory id."""

    async def put_snapshots(self, codes: Collection[str]) -> None:
        """Keep each under its snapshot_digest, until the last anchor that names it goes."""

    async def delete(self, ids: Collection[str]) -> None:
        """With their history. No remaining memory may name one as its successor."""

    async def put_candidates(self, candidates: Sequence[Candidate]) -> None: ...
    async def put_vectors(self, model: str, memories: Sequence[Memory], vectors: Vectors) -> None:
        """Skips a memory that has gone, or whose text is no longer the one given."""

    async def drop_vectors_except(self, model: str) -> None:
        """Those of a model that another store uses stay too."""

    async def mark_used(self, times: Mapping[str, int]) -> None:
        """Move last_accessed_at forward, never back."""

    async def set_collected_at(self, at: int) -> None: ...


class MemoryStore(Protocol):
    def read(self) -> contextlib.AbstractAsyncContextManager[MemoryReads]: ...
    def edit(
        self, is_brief: bool = False
    ) -> contextlib.AbstractAsyncContextManager[MemoryEdits]: ...

    # Each of these four is one statement, for reads that a transaction would slow.
    async def select_entries(self, where: Filter, order: Order, limit: int = -1) -> list[int]: ...
    async def in_order(self, entries: Sequence[int]) -> list[Memory]: ...
    async def snapshots(self, digests: Collection[str]) -> dict[str, str]: ...
    async def expired_successors(self, now: int) -> list[str]:
        """The ids of expired memories that an unexpired one is still superseded by."""

    async def anchors_since(self, since: Revision) -> tuple[Revision, list[Anchored]]:
        """The latest revision, and each memory written or deleted since: in a new era, all."""

    async def match(
        self, where: Filter, words: Sequence[str], model: str, vector: Vectors | None
    ) -> Matches: ...

    async def similar(
        self, where: Filter, model: str, ids: Sequence[str], cosine_min: float, limit: int
    ) -> dict[str, list[tuple[Memory, float]]]:
        """For each id, the nearest other memories of its project and their cosines, best first."""

    async def without_vector(self, model: str, limit: int) -> list[Memory]:
        """Newest first."""


class Database(Protocol):
    """Where all of memory is kept."""

    @property
    def location(self) -> str:
        """For messages. It holds no password."""

    async def revision(self) -> int:
        """Changes whenever any process commits. Raises Unavailable while it cannot be reached."""
