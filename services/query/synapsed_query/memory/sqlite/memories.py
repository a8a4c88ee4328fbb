"""Memories and candidates in SQLite, within one transaction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from synapsed_query.connection import Connection
from synapsed_query.memory.model import (
    Anchor,
    Candidate,
    CandidateStatus,
    Change,
    Memory,
    Successor,
    snapshot_digest,
    statement_key,
)
from synapsed_query.memory.sqlite import vectors as vector_tables
from synapsed_query.memory.sqlite.filters import IN_LIST, candidate_condition, memory_condition
from synapsed_query.memory.store import Anchored, Area, Filter, Order
from synapsed_shared.store import INDEX_FORMAT
from synapsed_shared.vectors import Vectors
from synapsed_shared.words import index_words

# Fields of Memory that are columns as they stand.
_PLAIN = (
    *("id", "project_id", "text", "kind", "importance", "confidence", "client"),
    *("created_at", "updated_at", "stated_at", "expires_at", "archived_at"),
    *("last_accessed_at", "reinforced_at", "decayed_at"),
)
_WRITTEN = (*_PLAIN, "permanent", "tags", "metadata", "superseded", "statement")
_SELECT = f"""
    SELECT m.entry, m.permanent, m.tags, m.metadata,
        (SELECT json_group_array(json_array(scope, relation, snapshot, git_commit))
            FROM (SELECT * FROM memory_anchors WHERE entry = m.entry ORDER BY position)),
        iif(m.superseded, (SELECT json_group_array(json_array(successor, linked_at, bidirectional))
            FROM memory_successors WHERE entry = m.entry), '[]'),
        {", ".join(f"m.{name}" for name in _PLAIN)}
    FROM memories m"""
_UPSERT = f"""
    INSERT INTO memories ({", ".join(_WRITTEN)}, word_count) VALUES ({"?, " * len(_WRITTEN)} 0)
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{n} = excluded.{n}" for n in _WRITTEN[1:])}"""
_ORDERS: dict[Order, str] = {
    "written": "m.entry",
    "updated": "m.updated_at DESC, m.entry DESC",
    "importance": "m.importance DESC, m.updated_at DESC, m.entry DESC",
}
_CANDIDATE = ", ".join(Candidate.__struct_fields__)
_REBUILD_BATCH = 2000


class SqliteMemoryReads:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._rows = connection.rows

    async def get(self, ids: Collection[str]) -> dict[str, Memory]:
        found = await self._memories(f"m.id {IN_LIST}", [as_json(list(ids))])
        return {memory.id: memory for memory in found.values()}

    async def at_entries(self, entries: Collection[int]) -> dict[int, Memory]:
        return await self._memories(f"m.entry {IN_LIST}", [as_json(list(entries))])

    async def select(
        self, where: Filter, order: Order = "written", limit: int | None = None, offset: int = 0
    ) -> list[Memory]:
        condition, values = memory_condition(where)
        # Entries first, so that only the page's rows are put together.
        page = f"SELECT entry FROM memories m WHERE {condition} ORDER BY {_ORDERS[order]}"
        found = await self._memories(
            f"m.entry IN ({page} LIMIT ? OFFSET ?) ORDER BY {_ORDERS[order]}",
            [*values, -1 if limit is None else limit, offset],
        )
        return list(found.values())

    async def select_ids(self, where: Filter) -> list[str]:
        condition, values = memory_condition(where)
        sql = f"SELECT id FROM memories m WHERE {condition} ORDER BY entry"
        return [memory_id for (memory_id,) in await self._rows(sql, values)]

    async def select_entries(self, where: Filter, order: Order, limit: int) -> list[int]:
        condition, values = memory_condition(where)
        sql = f"SELECT entry FROM memories m WHERE {condition} ORDER BY {_ORDERS[order]} LIMIT ?"
        return [entry for (entry,) in await self._rows(sql, [*values, limit])]

    async def anchors_since(self, revision: int) -> tuple[int, list[Anchored]]:
        rows = await self._rows(
            "SELECT r.revision, entry, coalesce(id, ''), coalesce(project_id, 0),"
            " (SELECT json_group_array(json_array(scope, relation, snapshot))"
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

    async def count(self, where: Filter) -> int:
        condition, values = memory_condition(where)
        [(count,)] = await self._rows(f"SELECT count(*) FROM memories m WHERE {condition}", values)
        return int(count)

    async def with_statement(self, project_id: int, key: int) -> list[Memory]:
        condition = "m.statement = ? AND +m.project_id = ? ORDER BY m.entry"
        return list((await self._memories(condition, [key, project_id])).values())

    async def predecessors(self, ids: Collection[str]) -> list[Memory]:
        condition = f"m.entry IN (SELECT entry FROM memory_successors WHERE successor {IN_LIST})"
        return list((await self._memories(condition, [as_json(list(ids))])).values())

    async def expired_successors(self, now: int) -> list[str]:
        rows = await self._rows(
            "SELECT DISTINCT new.id FROM memories new"
            " CROSS JOIN memory_successors s ON s.successor = new.id"
            " CROSS JOIN memories old ON old.entry = s.entry"
            " WHERE new.expires_at <= ?1 AND (old.expires_at IS NULL OR old.expires_at > ?1)",
            [now],
        )
        return [memory_id for (memory_id,) in rows]

    async def history(self, ids: Collection[str]) -> dict[str, list[Change]]:
        rows = await self._rows(
            "SELECT m.id, h.at, h.action, h.client, h.previous FROM memories m"
            f" JOIN memory_history h USING (entry) WHERE m.id {IN_LIST} ORDER BY h.position",
            [as_json(list(ids))],
        )
        changes: dict[str, list[Change]] = {}
        for memory_id, at, action, client, previous in rows:
            change = Change(at, action, client, msgspec.json.decode(previous))
            changes.setdefault(memory_id, []).append(change)
        return changes

    async def snapshots(self, digests: Collection[str]) -> dict[str, str]:
        sql = f"SELECT digest, text FROM snapshots WHERE digest {IN_LIST}"
        return dict(await self._rows(sql, [as_json(list(digests))]))

    async def get_candidates(self, ids: Collection[str]) -> dict[str, Candidate]:
        found = await self._candidates(f"id {IN_LIST}", [as_json(list(ids))])
        return {candidate.id: candidate for candidate in found}

    async def select_candidates(
        self,
        areas: Sequence[Area] | None = None,
        status: CandidateStatus | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Candidate]:
        condition, values = candidate_condition(areas)
        return await self._candidates(
            f"({condition}) AND status = coalesce(?, status)"
            " ORDER BY created_at DESC, position DESC LIMIT ? OFFSET ?",
            [*values, status, -1 if limit is None else limit, offset],
        )

    async def totals(self) -> dict[str, int]:
        rows = await self._rows(
            "SELECT relation, count(*) FROM memory_anchors GROUP BY relation UNION ALL"
            " SELECT 'SUPERSEDES', count(*) FROM memory_successors HAVING count(*) UNION ALL"
            " SELECT 'candidates', count(*) FROM candidates"
        )
        return dict(rows) | {"vectors": await vector_tables.count(self._connection)}

    async def collected_at(self) -> int | None:
        return await self._stored_value("collected_at")

    async def _stored_value(self, name: str) -> int | None:
        value: int | None = await self._connection.value(
            "SELECT value FROM store_values WHERE name = ?", [name]
        )
        return value

    async def _memories(self, condition: str, values: list[Any]) -> dict[int, Memory]:
        rows = await self._rows(f"{_SELECT} WHERE {condition}", values)
        return {row[0]: _memory(*row[1:]) for row in rows}

    async def _candidates(self, condition: str, values: list[Any]) -> list[Candidate]:
        rows = await self._rows(f"SELECT {_CANDIDATE} FROM candidates WHERE {condition}", values)
        fields = Candidate.__struct_fields__
        return [Candidate(**dict(zip(fields, row, strict=True))) for row in rows]


class SqliteMemoryEdits(SqliteMemoryReads):
    async def put(self, memories: Sequence[Memory]) -> None:
        many = self._connection.many
        ids = as_json([memory.id for memory in memories])
        before = await self._rows(f"SELECT id, entry, text FROM memories WHERE id {IN_LIST}", [ids])
        texts = {memory_id: text for memory_id, _, text in before}
        released = await self._detach([entry for _, entry, _ in before])
        await many(_UPSERT, [_row(memory) for memory in memories])
        entries = dict(
            await self._rows(f"SELECT id, entry FROM memories WHERE id {IN_LIST}", [ids])
        )
        latest = {entries[memory.id]: memory for memory in memories}
        await many(
            "INSERT INTO memory_anchors VALUES (?, ?, ?, ?, ?, ?)",
            [
                (entry, position, anchor.scope, anchor.relation, anchor.snapshot, anchor.commit)
                for entry, memory in latest.items()
                for position, anchor in enumerate(memory.anchors)
            ],
        )
        await many(
            "INSERT OR REPLACE INTO memory_successors VALUES (?, ?, ?, ?)",
            [
                (entry, successor.id, successor.linked_at, successor.bidirectional)
                for entry, memory in latest.items()
                for successor in memory.superseded_by
            ],
        )
        await self._index(latest)
        reworded = [
            e for e, memory in latest.items() if texts.get(memory.id, memory.text) != memory.text
        ]
        await vector_tables.remove(self._connection, reworded)
        await self._release(released)

    async def add_history(self, changes: Sequence[tuple[str, Change]]) -> None:
        await self._connection.many(
            "INSERT INTO memory_history (entry, at, action, client, previous)"
            " SELECT entry, ?, ?, ?, ? FROM memories WHERE id = ?",
            [(c.at, c.action, c.client, as_json(c.previous), id_) for id_, c in changes],
        )

    async def put_snapshots(self, codes: Collection[str]) -> None:
        await self._connection.many(
            "INSERT OR IGNORE INTO snapshots VALUES (?, ?)",
            [(snapshot_digest(code), code) for code in codes],
        )

    async def delete(self, ids: Collection[str]) -> None:
        rows = await self._rows(
            f"SELECT entry FROM memories WHERE id {IN_LIST}", [as_json(list(ids))]
        )
        entries = [entry for (entry,) in rows]
        released = await self._detach(entries)
        await self._connection.many(
            "DELETE FROM memories WHERE entry = :e; DELETE FROM memory_words WHERE rowid = :e",
            [{"e": entry} for entry in entries],
        )
        await vector_tables.remove(self._connection, entries)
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
        rows = await self._rows(
            f"SELECT entry, id, text FROM memories WHERE id {IN_LIST}",
            [as_json([memory.id for memory in memories])],
        )
        current = {entry: given[id_, text] for entry, id_, text in rows if (id_, text) in given}
        await vector_tables.put(self._connection, model, current)
        await self._announce(current)

    async def drop_vectors_except(self, model: str) -> None:
        await vector_tables.drop_except(self._connection, model)

    async def mark_used(self, times: Mapping[str, int]) -> None:
        await self._connection.many(
            "UPDATE memories SET last_accessed_at = max(coalesce(last_accessed_at, 0), ?2)"
            " WHERE id = ?1",
            list(times.items()),
        )

    async def set_collected_at(self, at: int) -> None:
        await self._store_value("collected_at", at)

    async def words_are_current(self) -> bool:
        return await self._stored_value("words_format") == INDEX_FORMAT

    async def rebuild_words(self) -> None:
        """Analyse every text again, as this version of the program does it."""
        await self._rows("INSERT INTO memory_words (memory_words) VALUES ('delete-all')")
        after = 0
        while batch := await self._memories(
            "m.entry > ? ORDER BY m.entry LIMIT ?", [after, _REBUILD_BATCH]
        ):
            await self._index(batch)
            after = max(batch)
        await self._store_value("words_format", INDEX_FORMAT)

    async def _store_value(self, name: str, value: int) -> None:
        await self._rows("INSERT OR REPLACE INTO store_values VALUES (?, ?)", [name, value])

    async def _index(self, memories: Mapping[int, Memory]) -> None:
        words = {entry: _words(memory) for entry, memory in memories.items()}
        await self._connection.many(
            "INSERT OR REPLACE INTO memory_words (rowid, words) VALUES (?, ?)", list(words.items())
        )
        await self._connection.many(
            "UPDATE memories SET word_count = ? WHERE entry = ?",
            [(text.count(" ") + 1, entry) for entry, text in words.items()],
        )
        await self._announce(memories)

    async def _announce(self, entries: Iterable[int]) -> None:
        await self._rows(
            "INSERT OR REPLACE INTO memory_revisions (entry) SELECT value FROM json_each(?)",
            [as_json(list(entries))],
        )

    async def _detach(self, entries: list[int]) -> list[str]:
        """Remove these memories' anchors and successors. Gives the snapshots that they named."""
        if not entries:
            return []
        rows = await self._rows(
            f"DELETE FROM memory_successors WHERE entry {IN_LIST};"
            f"DELETE FROM memory_anchors WHERE entry {IN_LIST} RETURNING snapshot",
            [as_json(entries)] * 2,
        )
        return [digest for (digest,) in rows if digest]

    async def _release(self, digests: list[str]) -> None:
        await self._connection.many(
            "DELETE FROM snapshots WHERE digest = ?1"
            " AND NOT EXISTS (SELECT 1 FROM memory_anchors WHERE snapshot = ?1)",
            [(digest,) for digest in digests],
        )


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _words(memory: Memory) -> str:
    """A memory is also found by its tags, and by the file and symbol that it is about."""
    names = [
        part.partition(":")[2] or part for a in memory.anchors for part in a.scope.split("/")[-2:]
    ]
    return index_words(" ".join([memory.text, *memory.tags, *names]))


def _row(memory: Memory) -> tuple[Any, ...]:
    return (
        *(getattr(memory, name) for name in _PLAIN),
        memory.permanent,
        as_json(memory.tags),
        as_json(memory.metadata),
        bool(memory.superseded_by),
        statement_key(memory),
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
        superseded_by=tuple(Successor(id_, at, bool(both)) for id_, at, both in decode(successors)),
        **dict(zip(_PLAIN, plain, strict=True)),
    )
