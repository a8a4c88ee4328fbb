"""The SQLite store of memories: transactions, and searching by words and by meaning."""

import asyncio
import contextlib
import json
import math
from collections.abc import AsyncIterator, Collection, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from synapsed_query.memory.model import Memory
from synapsed_query.memory.sqlite import vectors as vector_tables
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.memory.sqlite.filters import IN_LIST, memory_condition
from synapsed_query.memory.sqlite.memories import SqliteMemoryEdits, SqliteMemoryReads
from synapsed_query.memory.sqlite.mirror import Mirror, Positions
from synapsed_query.memory.store import Anchored, Filter, Matches, Order
from synapsed_shared.vectors import Vectors, quantize

# BM25. Notes are short, and a longer one usually says more rather than the same at length.
_SATURATION = 0.9
_LENGTH_EFFECT = 0.3
# Among a handful of memories every word would look common. Count as if there were this many more.
_UNSEEN_MEMORIES = 20
# Well above the error of an int8 cosine, so that the shortlist misses nothing.
_ROUNDING_MARGIN = 0.02
# A scan of more vectors than this would hold up other requests, so it runs in a thread.
_QUICK_SCAN = 20_000


class SqliteMemories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._mirror = Mirror(database)
        self._lock = asyncio.Lock()

    @classmethod
    async def open(cls, database: Database) -> Self:
        async with database.read() as connection:
            is_current = await SqliteMemoryEdits(connection).words_are_current()
        if not is_current:
            async with database.write() as connection:
                await SqliteMemoryEdits(connection).rebuild_words()
        return cls(database)

    @contextlib.asynccontextmanager
    async def read(self) -> AsyncIterator[SqliteMemoryReads]:
        async with self._database.read() as connection:
            yield SqliteMemoryReads(connection)

    @contextlib.asynccontextmanager
    async def edit(self) -> AsyncIterator[SqliteMemoryEdits]:
        async with self._database.write() as connection:
            yield SqliteMemoryEdits(connection)

    async def select_entries(self, where: Filter, order: Order, limit: int = -1) -> list[int]:
        async with self._database.read_once() as connection:
            return await SqliteMemoryReads(connection).select_entries(where, order, limit)

    async def in_order(self, entries: Sequence[int]) -> list[Memory]:
        async with self._database.read_once() as connection:
            found = await SqliteMemoryReads(connection).at_entries(entries)
        return [found[entry] for entry in entries if entry in found]

    async def snapshots(self, digests: Collection[str]) -> dict[str, str]:
        async with self._database.read_once() as connection:
            return await SqliteMemoryReads(connection).snapshots(digests)

    async def expired_successors(self, now: int) -> list[str]:
        async with self._database.read_once() as connection:
            return await SqliteMemoryReads(connection).expired_successors(now)

    async def anchors_since(self, revision: int) -> tuple[int, list[Anchored]]:
        async with self._database.read_once() as connection:
            return await SqliteMemoryReads(connection).anchors_since(revision)

    async def match(
        self, where: Filter, words: Sequence[str], model: str, vector: Vectors | None
    ) -> Matches:
        async with self._mirrored(model) as mirror:
            positions = np.flatnonzero(await self._passing(where))
            lexical = np.zeros(len(positions), np.float32)
            cosine = np.full(len(positions), np.nan, np.float32)
            if len(positions) and words:
                lexical = await self._bm25(words, positions)
            if len(positions) and vector is not None and mirror.table:
                mirror.table.check(vector)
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
        sql = f"SELECT entry, id FROM memories WHERE id {IN_LIST}"
        id_of = dict(await self._database.rows(sql, [json.dumps(ids)]))
        async with self._mirrored(model) as mirror:
            table = mirror.table
            pairs = await self._near_pairs(where, list(id_of), cosine_min - _ROUNDING_MARGIN, limit)
        if not pairs or table is None:
            return {}
        async with self._database.read() as connection:
            exact = await vector_tables.cosines(connection, table, pairs)
            close = sorted((row for row in exact if row[2] >= cosine_min), key=lambda row: -row[2])
            others = await SqliteMemoryReads(connection).at_entries({row[1] for row in close})
        found: dict[str, list[tuple[Memory, float]]] = {}
        for entry, other, cosine in close:
            found.setdefault(id_of[entry], []).append((others[other], cosine))
        return found

    async def without_vector(self, model: str, limit: int) -> list[Memory]:
        async with self._mirrored(model) as mirror:
            entries = mirror["entry"][mirror["present"] & np.isnan(mirror["length"])][::-1][:limit]
        if not len(entries):
            return []
        async with self.read() as reads:
            found = await reads.at_entries(entries.tolist())
        return [found[entry] for entry in sorted(found, reverse=True)]

    @contextlib.asynccontextmanager
    async def _mirrored(self, model: str) -> AsyncIterator[Mirror]:
        async with self._lock:
            await self._mirror.catch_up(model)
            yield self._mirror

    async def _passing(self, where: Filter) -> NDArray[np.bool_]:
        mask = self._mirror.passing(where)
        is_narrow = where.anchored_at or any(area.scope.local for area in where.areas or ())
        if mask.any() and (
            is_narrow or where.entries is not None or where.tags or where.importance_min
        ):
            condition, values = memory_condition(where)
            [(entries,)] = await self._database.rows(
                f"SELECT group_concat(entry, ' ') FROM memories m WHERE {condition}", values
            )
            chosen = np.zeros_like(mask)
            chosen[self._mirror.positions(_numbers(entries))] = True
            mask &= chosen
        return mask

    async def _bm25(self, words: Sequence[str], positions: Positions) -> NDArray[np.float32]:
        """FTS5's own bm25() would judge a word's rarity over all projects, and is far slower."""
        mirror = self._mirror
        uses = await self._database.rows(
            "SELECT (SELECT group_concat(doc, ' ') FROM memory_word_uses WHERE term = word.value)"
            " FROM json_each(?) word",
            [json.dumps(words)],
        )
        lengths = mirror["word_count"][positions]
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths / lengths.mean())
        slots = np.full(len(mirror["entry"]), -1, np.int32)
        slots[positions] = np.arange(len(positions))
        scores, full_score = np.zeros(len(positions), np.float32), 0.0
        for (entries,) in uses:
            used = slots[mirror.positions(_numbers(entries))]
            holders, times = np.unique(used[used >= 0], return_counts=True)
            rarity = math.log((len(positions) + _UNSEEN_MEMORIES + 1) / (len(holders) + 0.5))
            scores[holders] += rarity * times * (_SATURATION + 1) / (times + damping[holders])
            full_score += rarity
        return scores / np.float32(full_score)

    async def _cosines(self, vector: NDArray[np.int8], positions: Positions) -> NDArray[np.float32]:
        if len(positions) <= _QUICK_SCAN:
            return self._mirror.cosines(vector, positions)
        return await asyncio.to_thread(self._mirror.cosines, vector, positions)

    async def _near_pairs(
        self, where: Filter, entries: list[int], cosine_min: float, limit: int
    ) -> list[tuple[int, int]]:
        mirror = self._mirror
        mask = await self._passing(where)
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


def _numbers(text: str | None) -> NDArray[np.int64]:
    return np.fromstring(text or "", np.int64, sep=" ")
