"""Memories and candidates in their tables, within one transaction."""

import abc
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from synapsed_query.memory.backfill import StoredModel
from synapsed_query.memory.model import (
    Anchor,
    Candidate,
    CandidateStatus,
    Change,
    Memory,
    Successor,
    snapshot_digest,
    statement_key,
    words_of,
)
from synapsed_query.memory.sql.dialect import NO_LIMIT, Dialect, Sql, as_json
from synapsed_query.memory.sql.filters import candidate_condition, memory_condition
from synapsed_query.memory.store import Anchored, Area, Filter, Order
from synapsed_shared.store import INDEX_FORMAT
from synapsed_shared.vectors import Vectors

# Fields of Memory that are columns as they stand.
_PLAIN = (
    *("id", "project_id", "text", "kind", "importance", "confidence", "client"),
    *("created_at", "updated_at", "stated_at", "expires_at", "archived_at"),
    *("last_accessed_at", "reinforced_at", "decayed_at"),
)
_PLAIN_COLUMNS = ", ".join(f"m.{name}" for name in _PLAIN)
_WRITTEN = (*_PLAIN, "permanent", "tags", "metadata", "superseded", "statement", "word_count")
_UPSERT = f"""
    INSERT INTO memories ({", ".join(_WRITTEN)}) VALUES ({", ".join("?" * len(_WRITTEN))})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{n} = excluded.{n}" for n in _WRITTEN[1:])}"""
_ORDERS: dict[Order, str] = {
    "written": "m.entry",
    "updated": "m.updated_at DESC, m.entry DESC",
    "importance": "m.importance DESC, m.updated_at DESC, m.entry DESC",
}
_CANDIDATE = ", ".join(Candidate.__struct_fields__)
_REBUILD_BATCH = 2000
# Each memory with one that it supersedes. CROSS JOIN makes SQLite start from the few that expire.
_LAPSING_LINKS = (
    "memories newer CROSS JOIN memory_successors s CROSS JOIN memories older"
    " WHERE s.successor = newer.id AND older.entry = s.entry"
)
FIRST_LAPSE = (
    f"SELECT min(newer.expires_at) FROM {_LAPSING_LINKS} AND newer.expires_at IS NOT NULL"
    " AND (older.expires_at IS NULL OR older.expires_at > newer.expires_at)"
)


class WordUses(NamedTuple):
    """Each pair of a word, by its place among those asked for, and an entry that holds it."""

    words: NDArray[np.int64]
    entries: NDArray[np.int64]
    times: NDArray[np.int64]


class SqlMemoryReads(abc.ABC):
    dialect: ClassVar[Dialect]

    def __init__(self, connection: Sql) -> None:
        self._connection = connection
        self._rows = connection.rows
        self._in, self._listed = self.dialect.in_list, self.dialect.listed

    async def get(self, ids: Collection[str]) -> dict[str, Memory]:
        found = await self._memories(f"m.id {self._in}", [self._listed(ids)]) if ids else {}
        return {memory.id: memory for memory in found.values()}

    async def at_entries(self, entries: Collection[int]) -> dict[int, Memory]:
        if not entries:
            return {}
        return await self._memories(f"m.entry {self._in}", [self._listed(entries)])

    async def ids_at(self, ids: Collection[str]) -> dict[int, str]:
        """By entry."""
        sql = f"SELECT entry, id FROM memories WHERE id {self._in}"
        return dict(await self._rows(sql, [self._listed(ids)]))

    async def select(
        self, where: Filter, order: Order = "written", limit: int | None = None, offset: int = 0
    ) -> list[Memory]:
        condition, values = memory_condition(where, self.dialect)
        # Entries first, so that only the page's rows are put together.
        page = f"SELECT entry FROM memories m WHERE {condition} ORDER BY {_ORDERS[order]}"
        found = await self._memories(
            f"m.entry IN ({page} LIMIT ? OFFSET ?) ORDER BY {_ORDERS[order]}",
            [*values, NO_LIMIT if limit is None else limit, offset],
        )
        return list(found.values())

    async def select_ids(self, where: Filter) -> list[str]:
        condition, values = memory_condition(where, self.dialect)
        sql = f"SELECT id FROM memories m WHERE {condition} ORDER BY entry"
        return [memory_id for (memory_id,) in await self._rows(sql, values)]

    async def select_entries(self, where: Filter, order: Order, limit: int) -> list[int]:
        condition, values = memory_condition(where, self.dialect)
        sql = f"SELECT entry FROM memories m WHERE {condition} ORDER BY {_ORDERS[order]} LIMIT ?"
        return [
            entry for (entry,) in await self._rows(sql, [*values, NO_LIMIT if limit < 0 else limit])
        ]

    async def anchors_since(self, revision: int) -> tuple[int, list[Anchored]]:
        rows = await self._rows(
            "SELECT r.revision, entry, coalesce(id, ''), coalesce(project_id, 0),"
            f" (SELECT {self.dialect.json_rows.format('scope, relation, snapshot')}"
            "  FROM memory_anchors WHERE entry = r.entry)"
            " FROM memory_revisions r LEFT JOIN memories USING (entry)"
            " WHERE r.revision > ? ORDER BY r.revision",
            [revision],
        )
        changed = [
            Anchored(entry, id_, project_id, [Anchor(*a) for a in msgspec.json.decode(anchors)])
            for _, entry, id_, project_id, anchors in rows
        ]
        return rows[-1][0] if rows else revision, changed

    async def entries_since(self, revision: int) -> list[int]:
        rows = await self._rows("SELECT entry FROM memory_revisions WHERE revision > ?", [revision])
        return sorted(entry for (entry,) in rows)

    async def search_columns(self, entries: Sequence[int]) -> list[Any]:
        """Rows for Mirror.load."""
        return await self._rows(
            f"SELECT entry, project_id, created_at, coalesce(expires_at, {NO_LIMIT}), word_count,"
            " superseded, archived_at IS NOT NULL, kind"
            f" FROM memories WHERE entry {self._in} ORDER BY entry",
            [self._listed(entries)],
        )

    async def count(self, where: Filter) -> int:
        condition, values = memory_condition(where, self.dialect)
        [(count,)] = await self._rows(f"SELECT count(*) FROM memories m WHERE {condition}", values)
        return int(count)

    async def with_statement(self, project_id: int, key: int) -> list[Memory]:
        condition = "m.statement = ? AND +m.project_id = ? ORDER BY m.entry"
        return list((await self._memories(condition, [key, project_id])).values())

    async def predecessors(self, ids: Collection[str]) -> list[Memory]:
        condition = f"m.entry IN (SELECT entry FROM memory_successors WHERE successor {self._in})"
        return list((await self._memories(condition, [self._listed(ids)])).values())

    async def expired_successors(self, now: int) -> list[str]:
        rows = await self._rows(
            f"SELECT DISTINCT newer.id FROM {_LAPSING_LINKS} AND newer.expires_at <= ?1"
            " AND (older.expires_at IS NULL OR older.expires_at > ?1)",
            [now],
        )
        return [memory_id for (memory_id,) in rows]

    async def history(self, ids: Collection[str]) -> dict[str, list[Change]]:
        rows = await self._rows(
            "SELECT m.id, h.at, h.action, h.client, h.previous FROM memories m"
            f" JOIN memory_history h USING (entry) WHERE m.id {self._in} ORDER BY h.position",
            [self._listed(ids)],
        )
        changes: dict[str, list[Change]] = {}
        for memory_id, at, action, client, previous in rows:
            change = Change(at, action, client, msgspec.json.decode(previous))
            changes.setdefault(memory_id, []).append(change)
        return changes

    async def snapshots(self, digests: Collection[str]) -> dict[str, str]:
        sql = f"SELECT digest, text FROM snapshots WHERE digest {self._in}"
        return dict(await self._rows(sql, [self._listed(digests)])) if digests else {}

    async def get_candidates(self, ids: Collection[str]) -> dict[str, Candidate]:
        found = await self._candidates(f"id {self._in}", [self._listed(ids)])
        return {candidate.id: candidate for candidate in found}

    async def select_candidates(
        self,
        areas: Sequence[Area] | None = None,
        status: CandidateStatus | None = None,
        limit: int | None = None,
        offset: int = 0,
        unplaced: bool = True,
    ) -> list[Candidate]:
        condition, values = candidate_condition(areas, unplaced)
        return await self._candidates(
            f"({condition}) AND status = coalesce(?, status)"
            " ORDER BY created_at DESC, position DESC LIMIT ? OFFSET ?",
            [*values, status, NO_LIMIT if limit is None else limit, offset],
        )

    async def totals(self, projects: Collection[int] | None = None) -> dict[str, int]:
        owned = within = "true"
        if projects is not None:
            owned = f"project_id IN ({', '.join(map('{:d}'.format, projects)) or 'NULL'})"
            within = f"entry IN (SELECT entry FROM memories WHERE {owned})"
        rows = await self._rows(
            f"SELECT relation, count(*) FROM memory_anchors WHERE {within} GROUP BY relation"
            f" UNION ALL SELECT 'SUPERSEDES', count(*) FROM memory_successors WHERE {within}"
            " HAVING count(*) > 0"
            f" UNION ALL SELECT 'candidates', count(*) FROM candidates WHERE {owned}"
        )
        return dict(rows) | {"vectors": await self._count_vectors(within)}

    async def collected_at(self) -> int | None:
        return await self._stored_value("collected_at")

    async def words_format(self) -> int:
        """The INDEX_FORMAT of the program that analysed the texts."""
        return await self._stored_value("words_format") or 0

    @abc.abstractmethod
    async def passing(self, where: Filter) -> NDArray[np.int64]:
        """Entries, in any order."""

    @abc.abstractmethod
    async def word_uses(self, words: Sequence[str]) -> WordUses:
        """In every project."""

    @abc.abstractmethod
    async def vectors(
        self, model: StoredModel, entries: Sequence[int]
    ) -> tuple[list[int], Vectors]:
        """Those of the entries that have one, and theirs."""

    @abc.abstractmethod
    async def cosines(
        self, model: StoredModel, pairs: Sequence[tuple[int, int]]
    ) -> list[tuple[int, int, float]]:
        """Each pair of entries with its exact cosine."""

    @abc.abstractmethod
    async def _count_vectors(self, within: str) -> int:
        """Under the model that has most. ``within`` is a condition on ``entry``."""

    async def _stored_value(self, name: str) -> int | None:
        value: int | None = await self._connection.value(
            "SELECT value FROM store_values WHERE name = ?", [name]
        )
        return value

    async def _memories(self, condition: str, values: list[Any]) -> dict[int, Memory]:
        as_rows = self.dialect.json_rows.format
        rows = await self._rows(
            "SELECT m.entry, m.permanent, m.tags, m.metadata,"
            f" (SELECT {as_rows('scope, relation, snapshot, git_commit')} FROM"
            "  (SELECT * FROM memory_anchors WHERE entry = m.entry ORDER BY position) a),"
            f" CASE WHEN m.superseded THEN (SELECT {as_rows('successor, linked_at, bidirectional')}"
            "  FROM memory_successors WHERE entry = m.entry) ELSE '[]' END,"
            f" {_PLAIN_COLUMNS} FROM memories m WHERE {condition}",
            values,
        )
        return {row[0]: _memory(*row[1:]) for row in rows}

    async def _candidates(self, condition: str, values: list[Any]) -> list[Candidate]:
        rows = await self._rows(f"SELECT {_CANDIDATE} FROM candidates WHERE {condition}", values)
        fields = Candidate.__struct_fields__
        return [Candidate(**dict(zip(fields, row, strict=True))) for row in rows]


class SqlMemoryEdits(SqlMemoryReads):
    async def put(self, memories: Sequence[Memory]) -> None:
        many, by_id = self._connection.many, {memory.id: memory for memory in memories}
        if not by_id:
            return
        before = await self._texts(by_id)
        released = await self._detach(list(before))
        words = {memory.id: words_of(memory) for memory in by_id.values()}
        await many(_UPSERT, [_row(memory, words[memory.id]) for memory in by_id.values()])
        latest = {entry: by_id[id_] for entry, id_ in (await self.ids_at(by_id)).items()}
        await many(
            "INSERT INTO memory_anchors VALUES (?, ?, ?, ?, ?, ?)",
            [
                (entry, position, anchor.scope, anchor.relation, anchor.snapshot, anchor.commit)
                for entry, memory in latest.items()
                for position, anchor in enumerate(memory.anchors)
            ],
        )
        await many(
            "INSERT INTO memory_successors VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [
                (entry, successor.id, successor.linked_at, successor.bidirectional)
                for entry, memory in latest.items()
                for successor in memory.superseded_by
            ],
        )
        await self._remove_words(list(before))
        await self._add_words({entry: words[latest[entry].id] for entry in sorted(latest)})
        await self._announce(latest)
        await self._remove_vectors([e for e, (_, text) in before.items() if text != latest[e].text])
        await self._release(released)

    async def add_history(self, changes: Sequence[tuple[str, Change]]) -> None:
        await self._connection.many(
            "INSERT INTO memory_history (entry, at, action, client, previous)"
            " SELECT entry, ?, ?, ?, ? FROM memories WHERE id = ?",
            [(c.at, c.action, c.client, as_json(c.previous), id_) for id_, c in changes],
        )

    async def put_snapshots(self, codes: Collection[str]) -> None:
        await self._connection.many(
            "INSERT INTO snapshots VALUES (?, ?) ON CONFLICT DO NOTHING",
            [(snapshot_digest(code), code) for code in codes],
        )

    async def delete(self, ids: Collection[str]) -> None:
        entries = list(await self.ids_at(ids))
        released = await self._detach(entries)
        await self._remove_words(entries)
        await self._remove_vectors(entries)
        await self._rows(f"DELETE FROM memories WHERE entry {self._in}", [self._listed(entries)])
        await self._release(released)
        await self._announce(entries)

    async def put_candidates(self, candidates: Sequence[Candidate]) -> None:
        fields = Candidate.__struct_fields__
        await self._connection.many(
            f"INSERT INTO candidates ({_CANDIDATE}) VALUES ({', '.join('?' * len(fields))})"
            f" ON CONFLICT (id) DO UPDATE SET {', '.join(f'{n} = excluded.{n}' for n in fields)}",
            [msgspec.structs.astuple(candidate) for candidate in candidates],
        )

    async def put_vectors(self, model: str, memories: Sequence[Memory], vectors: Vectors) -> None:
        given = {(m.id, m.text): vector for m, vector in zip(memories, vectors, strict=True)}
        stored = await self._texts([memory.id for memory in memories])
        if current := {entry: given[pair] for entry, pair in stored.items() if pair in given}:
            await self._put_vectors(model, current)
            await self._announce(current)

    async def mark_used(self, times: Mapping[str, int]) -> None:
        await self._connection.many(
            "UPDATE memories SET last_accessed_at = ?2"
            " WHERE id = ?1 AND (last_accessed_at IS NULL OR last_accessed_at < ?2)",
            list(times.items()),
        )

    async def set_collected_at(self, at: int) -> None:
        await self._store_value("collected_at", at)

    async def rebuild_words(self) -> None:
        """Analyse every text again, as this version of the program does it."""
        after = 0
        while batch := await self._memories(
            "m.entry > ? ORDER BY m.entry LIMIT ?", [after, _REBUILD_BATCH]
        ):
            words = {entry: words_of(memory) for entry, memory in batch.items()}
            await self._remove_words(list(words))
            await self._add_words(words)
            await self._connection.many(
                "UPDATE memories SET word_count = ? WHERE entry = ?",
                [(_word_count(text), entry) for entry, text in words.items()],
            )
            await self._announce(words)
            after = max(batch)
        await self._store_value("words_format", INDEX_FORMAT)

    @abc.abstractmethod
    async def drop_vectors_except(self, model: str) -> None: ...

    @abc.abstractmethod
    async def _put_vectors(self, model: str, vectors: Mapping[int, Vectors]) -> None: ...

    @abc.abstractmethod
    async def _remove_vectors(self, entries: Sequence[int]) -> None: ...

    @abc.abstractmethod
    async def _add_words(self, words: Mapping[int, str]) -> None: ...

    @abc.abstractmethod
    async def _remove_words(self, entries: Sequence[int]) -> None: ...

    @abc.abstractmethod
    async def _announce(self, entries: Iterable[int]) -> None:
        """Give each a new revision."""

    async def _texts(self, ids: Collection[str]) -> dict[int, tuple[str, str]]:
        """The id and text at each entry."""
        sql = f"SELECT entry, id, text FROM memories WHERE id {self._in}"
        return {e: (id_, text) for e, id_, text in await self._rows(sql, [self._listed(ids)])}

    async def _store_value(self, name: str, value: int) -> None:
        await self._rows(
            "INSERT INTO store_values VALUES (?, ?)"
            " ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            [name, value],
        )

    async def _detach(self, entries: list[int]) -> list[str]:
        """Remove these memories' anchors and successors. Gives the snapshots that they named."""
        if not entries:
            return []
        listed = [self._listed(entries)]
        await self._rows(f"DELETE FROM memory_successors WHERE entry {self._in}", listed)
        rows = await self._rows(
            f"DELETE FROM memory_anchors WHERE entry {self._in} RETURNING snapshot", listed
        )
        return [digest for (digest,) in rows if digest]

    async def _release(self, digests: list[str]) -> None:
        await self._connection.many(
            "DELETE FROM snapshots WHERE digest = ?1"
            " AND NOT EXISTS (SELECT 1 FROM memory_anchors WHERE snapshot = ?1)",
            [(digest,) for digest in digests],
        )


def _word_count(words: str) -> int:
    return words.count(" ") + 1


def _row(memory: Memory, words: str) -> tuple[Any, ...]:
    return (
        *(getattr(memory, name) for name in _PLAIN),
        memory.permanent,
        as_json(memory.tags),
        as_json(memory.metadata),
        bool(memory.superseded_by),
        statement_key(memory),
        _word_count(words),
    )


def _memory(
    permanent: int, tags: str, metadata: str, anchors: str, successors: str, *plain: Any
) -> Memory:
    decode = msgspec.json.decode
    return Memory(
        permanent=bool(permanent),
        tags=tuple(decode(tags)),
        metadata=decode(metadata),
        anchors=tuple(Anchor(*anchor) for anchor in decode(anchors)),
        superseded_by=tuple(
            Successor(id_, at, bool(both)) for id_, at, both in sorted(decode(successors))
        ),
        **dict(zip(_PLAIN, plain, strict=True)),
    )
