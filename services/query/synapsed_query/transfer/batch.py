"""What a file holds, checked in full before any of it is stored."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from synapsed_query.knowledge.model import (
    Relation,
    check_names,
    check_observations,
    checked_namespace,
    stamps,
)
from synapsed_query.knowledge.storage import EntityRow, GraphRows, ObservationRow, RelationRow
from synapsed_query.memory.checks import (
    HoldsCredential,
    checked_json,
    checked_metadata,
    checked_string,
    checked_tags,
    checked_text,
)
from synapsed_query.memory.model import MEMORY_ID, Candidate, Change, Memory, snapshot_digest
from synapsed_query.transfer.records import (
    FORMAT,
    CandidateLine,
    EntityLine,
    Header,
    Line,
    MemoryLine,
    ObservationLine,
    ProjectLine,
    RelationLine,
    SnapshotLine,
    UsageLine,
)
from synapsed_shared.errors import InvalidRequest
from synapsed_shared.scopes import parse_scope

RecordT = TypeVar("RecordT", Memory, Candidate)

_LATEST_TIME = 2**53


class Malformed(InvalidRequest):
    def __init__(self, where: str, problem: str) -> None:
        super().__init__(f"{where}: {problem.rstrip('.')}. Nothing was imported.")


@dataclass
class Incoming(Generic[RecordT]):
    where: str
    # The key, since ``record`` has no project id yet.
    project: str | None
    record: RecordT
    sequence: int
    history: list[Change] = field(default_factory=list)


class Mention(NamedTuple):
    graph: str
    entity: str


class Batch:
    def __init__(self, graph: str) -> None:
        """``graph`` is the namespace for lines that name none."""
        self.format = "server-memory"
        self.projects: dict[str, ProjectLine] = {}
        self.memories: list[Incoming[Memory]] = []
        self.candidates: list[Incoming[Candidate]] = []
        self.last_used: dict[str, int] = {}
        self.snapshots: dict[str, str] = {}
        self.graphs: dict[str, GraphRows] = {}
        # Where each entity first has an observation, in case there turns out to be no such entity.
        self.mentions: dict[Mention, str] = {}
        self.refused: list[str] = []
        self.notes: list[str] = []
        self._graph = graph
        self._clock = stamps()

    def add(self, where: str, line: Line) -> None:
        """``where`` names the line or row in messages."""
        with self._checking(where):
            match line:
                case Header() if line.format > FORMAT:
                    raise InvalidRequest("a newer Synapsed wrote this export. Upgrade to read it")
                case Header():
                    self.format = "synapsed"
                case ProjectLine():
                    self.projects[line.key] = line
                case MemoryLine():
                    self._add_memory(where, line)
                case UsageLine():
                    latest = max(line.last_accessed_at, self.last_used.get(line.id, 0))
                    self.last_used[line.id] = latest
                case SnapshotLine() if snapshot_digest(line.text) != line.digest:
                    raise InvalidRequest("the snapshot's text does not match its digest")
                case SnapshotLine():
                    self.snapshots[line.digest] = line.text
                case CandidateLine():
                    candidate = _record(line.candidate, Candidate)
                    _check_scope(candidate.scope or "")
                    self.candidates.append(Incoming(where, line.project, candidate, line.sequence))
                case EntityLine():
                    self._add_entity(where, line)
                case ObservationLine():
                    self._add_observation(where, line)
                case RelationLine():
                    check_names(line.source, line.target, line.relation_type)
                    relation = Relation(line.source, line.target, line.relation_type)
                    self._rows(line.graph).relations.append(RelationRow(relation, self._time(line)))

    def _add_memory(self, where: str, line: MemoryLine) -> None:
        memory = _record(line.memory, Memory)
        if not memory.anchors:
            raise InvalidRequest("a memory needs at least one anchor")
        for anchor in memory.anchors:
            _check_scope(anchor.scope)
        _check_times(*(c.at for c in line.history), *(s.linked_at for s in memory.superseded_by))
        checked_tags(memory.tags)
        checked_metadata(memory.metadata)
        for value in (value for change in line.history for value in change.previous.values()):
            if isinstance(value, str):
                checked_string(value, "history")
            else:
                checked_json(msgspec.json.encode(value).decode(), "history")
        self.memories.append(Incoming(where, line.project, memory, line.sequence, line.history))

    def _add_entity(self, where: str, line: EntityLine) -> None:
        check_names(line.name, line.entity_type)
        row = EntityRow(line.name, line.entity_type, self._time(line))
        self._rows(line.graph).entities.append(row)
        for text in line.observations:
            with self._checking(where):
                self._add_observation(where, ObservationLine(line.name, text, line.graph))

    def _add_observation(self, where: str, line: ObservationLine) -> None:
        check_observations(line.text)
        row = ObservationRow(line.entity, line.text, self._time(line))
        self._rows(line.graph).observations.append(row)
        self.mentions.setdefault(Mention(line.graph or self._graph, line.entity), where)

    def _rows(self, graph: str | None) -> GraphRows:
        name = graph or self._graph
        if name not in self.graphs:
            self.graphs[checked_namespace(name)] = GraphRows([], [], [])
        return self.graphs[name]

    def _time(self, line: EntityLine | ObservationLine | RelationLine) -> int:
        return next(self._clock) if line.created is None else line.created

    @contextlib.contextmanager
    def _checking(self, where: str) -> Iterator[None]:
        try:
            yield
        except HoldsCredential as error:
            # The rest still comes in: a secret inside another program's database is hard to remove.
            self.refused.append(f"{where}: left out, as the {error.what} holds {error.kind}.")
        except Malformed:
            raise
        except (InvalidRequest, msgspec.ValidationError) as error:
            raise Malformed(where, str(error)) from None


def _record(fields: dict[str, Any], kind: type[RecordT]) -> RecordT:
    if unknown := fields.keys() - set(kind.__struct_fields__):
        raise InvalidRequest(f"a {kind.__name__.lower()} has no field {min(unknown)!r}")
    record = msgspec.convert(fields | {"project_id": 0}, kind)
    if not MEMORY_ID.fullmatch(record.id):
        raise InvalidRequest("an id must be 1 to 64 letters, digits, '-' or '_'")
    checked_text(record.text)
    for name in ("importance", "confidence"):
        if not 0 <= fields.get(name, 0) <= 1:
            raise InvalidRequest(f"{name} must be from 0 to 1")
    _check_times(*(time for name, time in fields.items() if name.endswith("_at") and time))
    return record


def _check_scope(local: str) -> None:
    if parse_scope(f"proj:p{local}").local != local:
        raise InvalidRequest(f"the scope {local!r} is not of the form /file:src/auth.py/sym:login")


def _check_times(*times: int) -> None:
    if not all(0 <= time < _LATEST_TIME for time in times):
        raise InvalidRequest("a time must be in milliseconds since 1970")
