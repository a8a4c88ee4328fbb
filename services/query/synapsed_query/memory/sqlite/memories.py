"""Memories' words in FTS5, and their vectors in sqlite-vec: a table a model, so none ever mix."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from synapsed_query.memory.backfill import StoredModel
from synapsed_query.memory.sql.dialect import Dialect, as_json
from synapsed_query.memory.sql.filters import memory_condition
from synapsed_query.memory.sql.memories import SqlMemoryEdits, WordUses
from synapsed_query.memory.sql.store import SqlMemories
from synapsed_query.memory.sqlite.database import Database, integers
from synapsed_query.memory.store import Filter
from synapsed_shared.store import INDEX_FORMAT
from synapsed_shared.vectors import Vectors

# Reading or writing one vector walks its whole chunk, and the default chunk holds 1,024.
_CHUNK = 32
_ENTRY_BITS = 40


class SqliteMemories(SqlMemories):
    @classmethod
    async def open(cls, database: Database) -> Self:
        """Analyses the texts again if another version of the program did it."""
        store = cls(database, SqliteMemoryEdits)
        async with store.read() as reads:
            is_current = await reads.words_format() == INDEX_FORMAT
        if not is_current:
            async with store.edit() as edits:
                await edits.rebuild_words()
        return store


class SqliteMemoryEdits(SqlMemoryEdits):
    dialect = Dialect(
        in_list="IN (SELECT value FROM json_each(?))",
        listed=lambda values: as_json(list(values)),
        has_tag="EXISTS (SELECT 1 FROM json_each(m.tags) WHERE value = ? COLLATE NOCASE)",
        json_rows="json_group_array(json_array({}))",
    )

    async def passing(self, where: Filter) -> NDArray[np.int64]:
        condition, values = memory_condition(where, self.dialect)
        sql = f"SELECT group_concat(entry) FROM memories m WHERE {condition}"
        return integers(await self._connection.value(sql, values))

    async def word_uses(self, words: Sequence[str]) -> WordUses:
        uses = await self._connection.value(
            f"SELECT group_concat(word.key << {_ENTRY_BITS} | doc) FROM json_each(?) word"
            " CROSS JOIN memory_word_uses ON term = word.value",
            [as_json(words)],
        )
        # They come in order, so a word's uses in one entry lie together.
        pairs = integers(uses)
        is_last = np.ones(len(pairs) + 1, np.bool_)
        np.not_equal(pairs[1:], pairs[:-1], out=is_last[1:-1])
        [ends] = is_last.nonzero()
        return WordUses(*np.divmod(pairs[ends[:-1]], 1 << _ENTRY_BITS), ends[1:] - ends[:-1])

    async def vectors(
        self, model: StoredModel, entries: Sequence[int]
    ) -> tuple[list[int], Vectors]:
        rows = await self._rows(
            "SELECT v.rowid, v.embedding FROM json_each(?) wanted"
            f" CROSS JOIN {_table(model)} v ON v.rowid = wanted.value",
            [as_json(entries)],
        )
        floats = np.frombuffer(b"".join(blob for _, blob in rows), np.float32)
        return [entry for entry, _ in rows], floats.reshape(-1, model.dimensions)

    async def cosines(
        self, model: StoredModel, pairs: Sequence[tuple[int, int]]
    ) -> list[tuple[int, int, float]]:
        return await self._rows(
            "SELECT a.rowid, b.rowid, 1 - vec_distance_cosine(a.embedding, b.embedding)"
            f" FROM json_each(?) pair CROSS JOIN {_table(model)} a ON a.rowid = pair.value ->> 0"
            f" CROSS JOIN {_table(model)} b ON b.rowid = pair.value ->> 1",
            [as_json(pairs)],
        )

    async def drop_vectors_except(self, model: str) -> None:
        for other in await self._models():
            if other.name != model:
                sql = f"DROP TABLE {_table(other)}; DELETE FROM memory_models WHERE id = ?"
                await self._rows(sql, [other.id])

    async def _count_vectors(self, within: str) -> int:
        sql = f"SELECT count(*) FROM (SELECT +rowid AS entry FROM {{}}) WHERE {within}"
        counts = [await self._connection.value(sql.format(_table(m))) for m in await self._models()]
        return int(max(counts, default=0))

    async def _put_vectors(self, model: str, vectors: Mapping[int, Vectors]) -> None:
        first = next(iter(vectors.values()))
        known = {each.name: each for each in await self._models()}
        stored = known.get(model) or await self._add_model(model, len(first))
        stored.check(first)
        # sqlite-vec has no INSERT OR REPLACE.
        await self._connection.many(
            f"DELETE FROM {_table(stored)} WHERE rowid = ?;"
            f"INSERT INTO {_table(stored)} (rowid, embedding) VALUES (?, ?)",
            [(entry, entry, vector.tobytes()) for entry, vector in vectors.items()],
        )

    async def _remove_vectors(self, entries: Sequence[int]) -> None:
        for model in await self._models() if entries else ():
            sql = f"DELETE FROM {_table(model)} WHERE rowid = ?"
            await self._connection.many(sql, [(entry,) for entry in entries])

    async def _add_words(self, words: Mapping[int, str]) -> None:
        sql = "INSERT INTO memory_words (rowid, words) VALUES (?, ?)"
        await self._connection.many(sql, list(words.items()))

    async def _remove_words(self, entries: Sequence[int]) -> None:
        sql = "DELETE FROM memory_words WHERE rowid = ?"
        await self._connection.many(sql, [(entry,) for entry in sorted(entries)])

    async def _announce(self, entries: Iterable[int]) -> None:
        await self._rows(
            "INSERT OR REPLACE INTO memory_revisions (entry) SELECT value FROM json_each(?)",
            [self._listed(entries)],
        )

    async def _models(self) -> list[StoredModel]:
        rows = await self._rows("SELECT id, name, dimensions FROM memory_models")
        return [StoredModel(*row) for row in rows]

    async def _add_model(self, name: str, dimensions: int) -> StoredModel:
        model_id = await self._connection.value(
            "INSERT INTO memory_models (name, dimensions) VALUES (?, ?) RETURNING id",
            [name, dimensions],
        )
        model = StoredModel(model_id, name, dimensions)
        await self._rows(
            f"CREATE VIRTUAL TABLE {_table(model)} USING vec0 "
            f"(embedding float[{dimensions}] distance_metric=cosine, chunk_size={_CHUNK})"
        )
        return model


def _table(model: StoredModel) -> str:
    return f"memory_vectors_{model.id}"
