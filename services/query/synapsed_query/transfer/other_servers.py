"""What the rows of WrongSynapse, MUKI and the PostgreSQL memory server mean here."""

import collections
import contextlib
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from synapsed_query.memory.model import ANCHORED_TO, MEMORY_TYPE, statement
from synapsed_query.memory.sqlite.foreign import MukiRows, Row, WrongSynapseRows
from synapsed_query.projects import NO_CODE
from synapsed_query.transfer.batch import Batch, Malformed
from synapsed_query.transfer.records import (
    CandidateLine,
    EntityLine,
    MemoryLine,
    ObservationLine,
    ProjectLine,
    RelationLine,
    UsageLine,
)
from synapsed_shared.errors import InvalidRequest
from synapsed_shared.scopes import parse_scope

if TYPE_CHECKING:
    from synapsed_query.memory.postgres.upkeep import MemoryServerRows

_SUPERSEDES, _SUPERSEDED_BY = "SUPERSEDES", "SUPERSEDED_BY"
# The expiry by which WrongSynapse hides a new memory that resembles an old one.
_HIDDEN = 0


def add_wrongsynapse(batch: Batch, rows: WrongSynapseRows, name: str) -> None:
    batch.format = "wrongsynapse"
    memories = {row["id"]: row for row in rows.memories}
    successors = _successors(memories, rows.relations)
    # Only the relation's name is taken from the edge, which is missing when the target was.
    relations = {
        edge["source_id"]: edge["relation"]
        for edge in rows.relations
        if edge["relation"] not in (_SUPERSEDES, _SUPERSEDED_BY)
    }
    for row in rows.memories:
        with _reading(f"{name}, entities row {row['id']}") as where:
            project, scope = _located(batch, row["scope_path"])
            origin = {} if row["type"] == MEMORY_TYPE else {"entity_type": row["type"]}
            fields = _memory(row, row["id"], row["content"] or row["name"], origin) | {
                "anchors": [{"scope": scope, "relation": relations.get(row["id"], ANCHORED_TO)}],
                "kind": row.get("memory_kind"),
                "confidence": row["confidence"],
                "tags": msgspec.json.decode(row.get("tags") or "[]"),
                "superseded_by": successors.get(row["id"]),
                "client": "wrongsynapse",
            }
        batch.add(where, MemoryLine(project, _given(fields)))
        if isinstance(used := row.get("last_accessed_at"), int):
            batch.add(where, UsageLine(row["id"], used))
    promoted = {m.record.metadata.get("promoted_from"): m.record.id for m in batch.memories}
    for row in rows.candidates:
        with _reading(f"{name}, memory_candidates row {row['id']}") as where:
            key, local = _located(batch, row["scope_path"]) if row["scope_path"] else (None, None)
            fields = {name: row[name] for name in ("id", "confidence", "status", "created_at")} | {
                "text": row["content"],
                "scope": local,
                "source": row["extracted_from"],
                "memory_id": promoted.get(row["id"]),
                "client": "wrongsynapse",
            }
        batch.add(where, CandidateLine(_given(fields), key))
    hidden = [row for row in rows.memories if row.get("expires_at") == _HIDDEN]
    if revived := sum(row["id"] not in successors for row in hidden):
        batch.notes.append(f"Memories that WrongSynapse had hidden, and are live again: {revived}.")


def add_muki(batch: Batch, rows: MukiRows, name: str, project: str) -> None:
    """Its vectors are another model's, so they are made again."""
    batch.format = "muki"
    key = _project_named(batch, project)
    for row in rows.memories:
        # Row ids repeat between databases. This id is the same only for the same memory.
        identity = f"muki:{row['id']}:{row['created_at']}:{row['content']}"
        with _reading(f"{name}, memories row {row['id']}") as where:
            memory_id = str(uuid.uuid5(uuid.NAMESPACE_URL, identity))
            times = {name: _milliseconds(row[name]) for name in ("created_at", "expires_at")}
            fields = _memory(row | times, memory_id, row["content"], {}) | {"client": "muki"}
        batch.add(where, MemoryLine(key, _given(fields)))


def add_memory_server(batch: Batch, rows: "MemoryServerRows") -> None:
    batch.format = "postgres-memory"
    tables = (
        ("entities", EntityLine, rows.entities),
        ("observations", ObservationLine, rows.observations),
        ("relations", RelationLine, rows.relations),
    )
    for table, line, found in tables:
        last = 0
        for row_id, *texts, created in found:
            if None not in texts:
                # One call's rows share a time there. Here only rising times keep their order.
                last = max(created or 0, last + 1)
                batch.add(
                    f"{rows.location}, {table} row {row_id}",
                    msgspec.structs.replace(line(*texts), created=last),
                )
        if loose := sum(None in tuple(row)[1:-1] for row in found):
            batch.notes.append(f"Rows of {table} that name no entity, and were left out: {loose}.")


def _milliseconds(time: Any) -> Any:
    """MUKI stores the times that its callers give. Seconds would read as expired in 1970."""
    return time * 1000 if isinstance(time, int) and 10**9 <= time < 10**10 else time


def _memory(row: Row, memory_id: str, text: str, origin: dict[str, Any]) -> dict[str, Any]:
    """The fields that the two have in common. What had no expiry there is never collected here."""
    metadata = msgspec.json.decode(row["metadata"] or "null")
    if not isinstance(metadata, dict):
        metadata = {} if metadata is None else {"value": metadata}
    expires_at = row.get("expires_at") or None
    return {
        "id": memory_id,
        "text": text,
        "importance": row.get("importance"),
        "metadata": origin | metadata,
        "permanent": expires_at is None,
        "expires_at": expires_at,
        "created_at": row["created_at"],
        # Not its updated_at, which a merge moves, putting an old fact after its correction.
        "stated_at": row["created_at"],
        "updated_at": row.get("updated_at") or row["created_at"],
    }


def _successors(memories: dict[str, Row], edges: list[Row]) -> dict[str, list[dict[str, Any]]]:
    """Links that an agent made retire the old memory. A merge's retires only a plain repeat."""
    ends = {(edge["source_id"], edge["relation"], edge["target_id"]) for edge in edges}
    successors = collections.defaultdict(list)
    for edge in edges:
        if edge["relation"] != _SUPERSEDES or edge["target_id"] not in memories:
            continue
        source, target = memories[edge["source_id"]], memories[edge["target_id"]]
        if target.get("expires_at") != _HIDDEN or _repeats(target, source):
            both_ways = (target["id"], _SUPERSEDED_BY, source["id"]) in ends
            successors[target["id"]].append(
                {"id": source["id"], "linked_at": edge["created_at"], "bidirectional": both_ways}
            )
    return dict(successors)


def _repeats(hidden: Row, survivor: Row) -> bool:
    return (
        hidden["scope_path"] == survivor["scope_path"]
        and statement(str(hidden["content"])) == statement(str(survivor["content"]))
        # The repeat's own expiry was overwritten, and may have been the longer.
        and survivor["expires_at"] is None
    )


def _located(batch: Batch, scope_path: str) -> tuple[str, str]:
    # WrongSynapse has no escapes, so its % stands for itself.
    scope = parse_scope(msgspec.convert(scope_path, str).replace("%", "%25"))
    return _project_named(batch, scope.project), scope.local


def _project_named(batch: Batch, name: str) -> str:
    key = f"{NO_CODE}{uuid.uuid5(uuid.NAMESPACE_URL, name)}"
    batch.projects[key] = ProjectLine(key, name)
    return key


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


@contextlib.contextmanager
def _reading(where: str) -> Iterator[str]:
    try:
        yield where
    except KeyError as error:
        raise Malformed(where, f"there is no column {error}") from None
    except (InvalidRequest, msgspec.DecodeError, TypeError, RecursionError) as error:
        raise Malformed(where, str(error)) from None
