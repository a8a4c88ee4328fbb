"""What searching needs of every memory, kept in RAM and caught up by revision.

sqlite-vec and pgvector hold the vectors, but scan them over ten times slower than this int8 copy.
"""

from collections.abc import Sequence
from typing import Any, get_args

import numkong
import numpy as np
from numpy.typing import NDArray

from synapsed_query.memory.backfill import StoredModel
from synapsed_query.memory.model import Kind
from synapsed_query.memory.store import Filter, Revision
from synapsed_shared.vectors import Vectors, quantize

Positions = NDArray[np.intp]

_KINDS = {kind: number for number, kind in enumerate(get_args(Kind))}
_COLUMNS = {
    "entry": np.int64,
    "project_id": np.int64,
    "created_at": np.int64,
    "expires_at": np.int64,
    "word_count": np.float32,
    "superseded": np.bool_,
    "archived": np.bool_,
    "kind": np.int8,
}
_TOLERATED_DELETIONS = 2000


class Mirror:
    """Arrays with one item per memory, in entry order. For one task at a time."""

    def __init__(self, era: int = 0, model: StoredModel | None = None) -> None:
        self.revision = Revision(era)
        self.model = model
        self._size = self._deleted = 0
        types = _COLUMNS | {"present": np.bool_, "length": np.float32}
        self._arrays: dict[str, NDArray[Any]] = {name: np.zeros(0, t) for name, t in types.items()}
        self._arrays["vector"] = np.zeros((0, model.dimensions if model else 0), np.int8)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._arrays[column][: self._size]

    def can_catch_up(self, era: int, model: StoredModel | None) -> bool:
        """Otherwise a new one must take its place."""
        is_sparse = self._deleted > max(_TOLERATED_DELETIONS, self._size // 2)
        return (era, model) == (self.revision.era, self.model) and not is_sparse

    def passing(self, where: Filter) -> NDArray[np.bool_]:
        """Applies all of a filter but its tags, its importance and the scopes within projects."""
        mask = self["present"].copy()
        if where.areas is not None:
            mask &= _is_one_of(self["project_id"], [area.project_id for area in where.areas])
        if where.kinds:
            mask &= _is_one_of(self["kind"], [_KINDS[kind] for kind in where.kinds])
        if where.unexpired_at is not None:
            mask &= self["expires_at"] > where.unexpired_at
        if where.expired_at is not None:
            mask &= self["expires_at"] <= where.expired_at
        if where.superseded is not None:
            mask &= self["superseded"] == where.superseded
        if where.archived is not None:
            mask &= self["archived"] == where.archived
        return mask

    def positions(self, entries: Sequence[int] | NDArray[np.int64]) -> Positions:
        """Leaves out those written since it last caught up."""
        wanted = np.asarray(entries, np.int64)
        if not self._size:
            return np.zeros(0, np.intp)
        found = np.minimum(np.searchsorted(self["entry"], wanted), self._size - 1)
        positions: Positions = found[self["entry"][found] == wanted]
        return positions

    def slots_of(self, entries: NDArray[np.int64], slots: NDArray[np.int32]) -> NDArray[np.int32]:
        """``slots`` are by position. An entry written since it last caught up has -1."""
        known = self["entry"]
        positions = np.minimum(known.searchsorted(entries), self._size - 1)
        return np.where(known[positions] == entries, slots[positions], -1)

    def cosines(self, vector: NDArray[np.int8], positions: Positions) -> NDArray[np.float32]:
        """To about 0.003, and NaN where there is no vector."""
        # Picking rows out costs more than scanning them, unless they are few.
        few = len(positions) < self._size // 4
        rows = self["vector"][positions] if few else self["vector"]
        dots = np.asarray(numkong.cdist(vector[None], rows, metric="dot", out_dtype="float32"))[0]
        length = max(float(np.linalg.norm(vector.astype(np.float32))), 1.0)
        cosines: NDArray[np.float32] = (dots if few else dots[positions]) / length
        cosines /= self["length"][positions]
        return cosines

    def load(self, entries: list[int], rows: list[Any], coming: int) -> None:
        """``rows`` are the _COLUMNS of those ``entries`` that still exist. They lose their vectors.

        ``coming`` is how many entries there are to load, these included.
        """
        self["present"][self.positions(entries)] = False
        self._deleted += len(entries) - len(rows)
        if not rows:
            return
        columns = dict(zip(_COLUMNS, zip(*rows, strict=True), strict=True))
        columns["kind"] = tuple(_KINDS[kind] for kind in columns["kind"])
        # Entries are given out in rising order, so new ones go at the end.
        last = self["entry"][-1] if self._size else 0
        self._append([entry for entry in columns["entry"] if entry > last], coming)
        positions = self.positions(columns["entry"])
        for name, values in (columns | {"present": True, "length": np.nan}).items():
            self[name][positions] = values

    def load_vectors(self, entries: list[int], floats: Vectors) -> None:
        if entries:
            vectors, positions = quantize(floats), self.positions(entries)
            self["vector"][positions] = vectors
            self["length"][positions] = np.linalg.norm(vectors.astype(np.float32), axis=1).clip(1)

    def _append(self, entries: list[int], coming: int) -> None:
        size = self._size + len(entries)
        if size > len(self._arrays["entry"]):
            room = (self._size + coming) * 5 // 4 + 64
            for name, old in self._arrays.items():
                self._arrays[name] = np.zeros((room, *old.shape[1:]), old.dtype)
                self._arrays[name][: self._size] = old[: self._size]
        self._arrays["entry"][self._size : size] = entries
        self._size = size


def _is_one_of(values: NDArray[Any], wanted: list[int]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = values == wanted[0] if len(wanted) == 1 else np.isin(values, wanted)
    return found
