"""The store of memories: transactions, and searching by words and by meaning."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from synapsed_query.memory.backfill import StoredModel
from synapsed_query.memory.mirror import Mirror, Positions
from synapsed_query.memory.model import Memory
from synapsed_query.memory.ranking import bm25
from synapsed_query.memory.sql.dialect import Sql, SqlDatabase
from synapsed_query.memory.sql.memories import SqlMemoryEdits, SqlMemoryReads
from synapsed_query.memory.store import Anchored, Filter, Matches, Order, Revision
from synapsed_shared.vectors import Vectors, quantize

# Well above the error of an int8 cosine, so that the shortlist misses nothing.
_ROUNDING_MARGIN = 0.02
# A scan of more vectors than this would hold up other requests, so it runs in a thread.
_QUICK_SCAN = 20_000
# Other reads get their turn between batches.
_LOAD_BATCH = 2000


class SqlMemories:
    """Asks nothing that the database's state already answers."""

    def __init__(self, database: SqlDatabase, tables: Callable[[Sql], SqlMemoryEdits]) -> None:
        self._database = database
        self._tables = tables
        self._model = ""
        self._mirror = Mirror()
        self._lock = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def read(self) -> AsyncIterator[SqlMemoryReads]:
        async with self._database.read() as connection:
            yield self._tables(connection)

    @contextlib.asynccontextmanager
    async def edit(self, is_brief: bool = False) -> AsyncIterator[SqlMemoryEdits]:
        async with self._database.write(is_brief) as connection:
            yield self._tables(connection)

    async def select_entries(self, where: Filter, order: Order, limit: int = -1) -> list[int]:
        async with self._database.read_once() as connection:
            return await self._tables(connection).select_entries(where, order, limit)

    async def in_order(self, entries: Sequence[int]) -> list[Memory]:
        async with self._database.read_once() as connection:
            found = await self._tables(connection).at_entries(entries)
        return [found[entry] for entry in entries if entry in found]

    async def snapshots(self, digests: Collection[str]) -> dict[str, str]:
        async with self._database.read_once() as connection:
            return await self._tables(connection).snapshots(digests)

    async def expired_successors(self, now: int) -> list[str]:
        lapse = (await self._database.state()).first_lapse
        if lapse is None or lapse > now:
            return []
        async with self._database.read_once() as connection:
            return await self._tables(connection).expired_successors(now)

    async def anchors_since(self, since: Revision) -> tuple[Revision, list[Anchored]]:
        state = await self._database.state()
        since = since if since.era == state.era else Revision(state.era)
        if since.number >= state.memories:
            return since, []
        async with self._database.read_once() as connection:
            number, changed = await self._tables(connection).anchors_since(since.number)
        return Revision(since.era, number), changed

    async def match(
        self, where: Filter, words: Sequence[str], model: str, vector: Vectors | None
    ) -> Matches:
        await self._catch_up(model)
        chosen = uses = None
        # Without the lock, so that searches do not queue behind each other's round trips.
        if self._mirror.passing(where).any():
            chosen = await self._chosen(where)
            if words:
                async with self._database.read_once() as connection:
                    uses = await self._tables(connection).word_uses(words)
        else:
            chosen = np.zeros(0, np.int64)
        async with self._lock:
            mirror = self._mirror
            positions = np.flatnonzero(self._passing(where, chosen))
            lexical = np.zeros(len(positions), np.float32)
            cosine = np.full(len(positions), np.nan, np.float32)
            if len(positions) and uses:
                slots = np.full(len(mirror["entry"]), -1, np.int32)
                slots[positions] = np.arange(len(positions))
                holders = mirror.slots_of(uses.entries, slots)
                held = holders >= 0
                found = (uses.words[held], holders[held], uses.times[held])
                lexical = bm25(len(words), *found, mirror["word_count"][positions])
            if len(positions) and vector is not None and mirror.model:
                mirror.model.check(vector)
                cosine = await self._cosines(quantize(vector), positions)
            return Matches(
                entries=mirror["entry"][positions],
                project_ids=mirror["project_id"][positions],
                created_at=mirror["created_at"][positions],
                archived=mirror["archived"][positions],
                word_counts=mirror["word_count"][positions],
                lexical=lexical,
                cosine=cosine,
            )

    async def similar(
        self, where: Filter, model: str, ids: Sequence[str], cosine_min: float, limit: int
    ) -> dict[str, list[tuple[Memory, float]]]:
        async with self._database.read_once() as connection:
            id_of = await self._tables(connection).ids_at(ids)
        await self._catch_up(model)
        chosen = await self._chosen(where)
        async with self._lock:
            stored, mask = self._mirror.model, self._passing(where, chosen)
            pairs = await self._near_pairs(mask, list(id_of), cosine_min - _ROUNDING_MARGIN, limit)
        if not pairs or stored is None:
            return {}
        async with self.read() as reads:
            exact = await reads.cosines(stored, pairs)
            close = sorted((row for row in exact if row[2] >= cosine_min), key=lambda row: -row[2])
            others = await reads.at_entries({row[1] for row in close})
        found: dict[str, list[tuple[Memory, float]]] = {}
        for entry, other, cosine in close:
            if other in others:
                found.setdefault(id_of[entry], []).append((others[other], cosine))
        return found

    async def without_vector(self, model: str, limit: int) -> list[Memory]:
        await self._catch_up(model)
        mirror = self._mirror
        entries = mirror["entry"][mirror["present"] & np.isnan(mirror["length"])][::-1][:limit]
        return await self.in_order(entries.tolist()) if len(entries) else []

    async def _catch_up(self, model: str) -> None:
        """With no ``model``, go on with the last one's vectors."""
        self._model = model or self._model
        state, name = await self._database.state(), self._model
        revision = Revision(state.era, state.memories)
        found = state.models.get(name)
        stored = StoredModel(found[0], name, found[1]) if found else None
        if (revision, stored) == (self._mirror.revision, self._mirror.model):
            return
        async with self._lock:
            if not self._mirror.can_catch_up(revision.era, stored):
                await self._load(mirror := Mirror(revision.era, stored), revision)
                self._mirror = mirror
            elif revision > self._mirror.revision:
                await self._load(self._mirror, revision)

    async def _load(self, mirror: Mirror, revision: Revision) -> None:
        async with self._database.read_once() as connection:
            changed = await self._tables(connection).entries_since(mirror.revision.number)
        for start in range(0, len(changed), _LOAD_BATCH):
            entries = changed[start : start + _LOAD_BATCH]
            async with self.read() as reads:
                rows = await reads.search_columns(entries)
                vectors = await reads.vectors(mirror.model, entries) if mirror.model else None
            mirror.load(entries, rows, coming=len(changed) - start)
            if vectors:
                mirror.load_vectors(*vectors)
        mirror.revision = revision

    async def _chosen(self, where: Filter) -> NDArray[np.int64] | None:
        """The entries that pass, if the filter has parts that the mirror cannot apply."""
        is_narrow = where.anchored_at or any(area.scope.local for area in where.areas or ())
        if not (is_narrow or where.entries is not None or where.tags or where.importance_min):
            return None
        async with self._database.read_once() as connection:
            return await self._tables(connection).passing(where)

    def _passing(self, where: Filter, chosen: NDArray[np.int64] | None) -> NDArray[np.bool_]:
        mask = self._mirror.passing(where)
        if chosen is not None:
            is_chosen = np.zeros_like(mask)
            is_chosen[self._mirror.positions(chosen)] = True
            mask &= is_chosen
        return mask

    async def _cosines(self, vector: NDArray[np.int8], positions: Positions) -> NDArray[np.float32]:
        if len(positions) <= _QUICK_SCAN:
            return self._mirror.cosines(vector, positions)
        return await asyncio.to_thread(self._mirror.cosines, vector, positions)

    async def _near_pairs(
        self, mask: NDArray[np.bool_], entries: list[int], cosine_min: float, limit: int
    ) -> list[tuple[int, int]]:
        mirror = self._mirror
        pairs: list[tuple[int, int]] = []
        for position in mirror.positions(entries):
            others = mask & (mirror["project_id"] == mirror["project_id"][position])
            others[position] = False
            if np.isnan(mirror["length"][position]) or not others.any():
                continue
            positions = np.flatnonzero(others)
            cosines = await self._cosines(mirror["vector"][position], positions)
            near = np.flatnonzero(cosines >= cosine_min)
            nearest = positions[near[np.argsort(-cosines[near])[:limit]]]
            entry = int(mirror["entry"][position])
            pairs += [(entry, other) for other in mirror["entry"][nearest].tolist()]
        return pairs
