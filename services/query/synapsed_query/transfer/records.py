"""The lines of an export. Entity and relation lines are also those of server-memory's file."""

from typing import Annotated, Any

import msgspec

from synapsed_query.memory.model import Change

FORMAT = 1
Time = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Name = Annotated[str, msgspec.Meta(min_length=1)]


class _Line(msgspec.Struct, tag_field="type", omit_defaults=True):
    pass


class Header(_Line, tag="synapsed"):
    format: int


class ProjectLine(_Line, tag="project", forbid_unknown_fields=True):
    key: Name
    name: Name
    other_keys: list[Name] = []


class MemoryLine(_Line, tag="memory", forbid_unknown_fields=True):
    project: Name
    # The fields of a Memory, but for its project and those of its UsageLine.
    memory: dict[str, Any]
    history: list[Change] = []
    # Its place among those made in the same millisecond.
    sequence: int = 0


class UsageLine(_Line, tag="usage", forbid_unknown_fields=True):
    """Apart from the memory's line, since merely reading a memory changes this."""

    id: str
    last_accessed_at: Time


class SnapshotLine(_Line, tag="snapshot", forbid_unknown_fields=True):
    digest: str
    text: str


class CandidateLine(_Line, tag="candidate", forbid_unknown_fields=True):
    # The fields of a Candidate, but for its project.
    candidate: dict[str, Any]
    project: Name | None = None
    sequence: int = 0


# In these three, no ``graph`` means the importer's, and ``created`` is in microseconds.
class EntityLine(_Line, tag="entity", rename="camel"):
    name: str
    entity_type: str
    observations: list[str] = []
    graph: str | None = None
    created: Time | None = None


class ObservationLine(_Line, tag="observation", forbid_unknown_fields=True):
    entity: str
    text: str
    graph: str | None = None
    created: Time | None = None


class RelationLine(_Line, tag="relation", rename="camel"):
    source: str = msgspec.field(name="from")
    target: str = msgspec.field(name="to")
    relation_type: str
    graph: str | None = None
    created: Time | None = None


Line = (
    Header
    | ProjectLine
    | MemoryLine
    | UsageLine
    | SnapshotLine
    | CandidateLine
    | EntityLine
    | ObservationLine
    | RelationLine
)
