"""What search asks of each store it reads: an index, the memories, the knowledge graph."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from synapsed_query.anchors.report import AnchorReport
from synapsed_shared.vectors import Vectors

if TYPE_CHECKING:
    from synapsed_query.targets import Target

# How many candidates each channel of each source offers.
CHANNEL_DEPTH = 100


class Embedding(NamedTuple):
    # Of unit length. None when the vector channel is off or has no model.
    vector: Vectors | None = None
    # The embedder that made it, since only vectors of one model can be compared.
    model: str = ""


@dataclass(frozen=True)
class Query:
    text: str
    # From words.query_words. Empty when the lexical channel is off.
    words: list[str]
    # Under way while the words are looked up. Any number of sources may await it.
    embedding: Awaitable[Embedding]
    # 0 when the graph channel is off.
    graph_depth: int


@dataclass(frozen=True)
class Selection:
    """Which entries a search may return."""

    # From targets.resolve_scopes.
    targets: "list[Target]"
    # False when the client gave no scopes, and the targets are the default ones.
    is_scoped: bool
    # Empty for all.
    types: frozenset[str]


class Ranks(msgspec.Struct):
    """A hit's place in each channel, from 1."""

    fts: int | None = None
    vector: int | None = None
    graph: int | None = None


class GraphPath(msgspec.Struct):
    relation: str
    source: str
    target: str


class Hit(msgspec.Struct, kw_only=True, omit_defaults=True):
    entity_id: str
    type: str
    scope_path: str
    name: str
    # Code: the lines that matched, each after its number. A memory: the start of its text.
    content: str | None
    confidence: float
    # Search fills in these two.
    score: float
    ranks: Ranks
    matched_scopes: list[str]
    graph_paths: list[GraphPath]
    path: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    signature: str | None = None
    memory_kind: str | None = None
    importance: float | None = None
    tags: list[str] | None = None
    # Of a memory that is not live.
    status: str | None = None
    # Of every memory.
    anchor: AnchorReport | None = None
    entity_type: str | None = None


@dataclass
class Candidates:
    """One source's best entries per channel, filtered before they were cut to CHANNEL_DEPTH.

    Scores mean the same in every source, so that lists merge: see ``scores``. An entry that one
    channel offers should have its score in the others too, where that is known.
    """

    # Each once. Of those that score alike, the earlier is preferred.
    entries: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    # A row for each channel and a column for each entry, with 0 where a channel has no say.
    # Lexical: about 1 when an entry has every word of the query, the rare ones counting most.
    # Vector: the cosine. Graph: from 0 to 1, how near it is to the best of the other two channels.
    scores: NDArray[np.float32] = field(default_factory=lambda: np.zeros((3, 0), np.float32))
    # What a point of lexical, vector and graph score is worth in the final order. Good hits of
    # any source should come to about 1 in all, and unrelated ones to under a third of that.
    blend: tuple[float, float, float] = (1.0, 1.0, 0.1)
    # Each further entry of one group, such as a file, counts for ``decay`` of the one before.
    decay: float = 0.85
    groups: NDArray[Any] | None = None
    warnings: list[str] = field(default_factory=list)


class Source(Protocol):
    async def gather(self, query: Query) -> Candidates: ...

    async def hits(self, query: Query, entries: Sequence[int]) -> list[Hit | None]:
        """Describe the entries that made the page, in order; None for one that has since gone."""
