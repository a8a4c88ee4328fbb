"""Writing all of memory as JSON Lines.

Lines are ordered by name or by random id, never by time. So a change touches one line, and two
people's additions fall in different places and merge without conflict.
"""

import collections
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from synapsed_query.knowledge.storage import GraphRows, ObservationRow
from synapsed_query.memory.model import Candidate, Memory
from synapsed_query.memory.store import Filter, MemoryReads
from synapsed_query.projects import Project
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
from synapsed_query.transfer.storage import WholeStore
from synapsed_shared.errors import InvalidRequest, NotFound
from synapsed_shared.store import write_atomically


async def export(
    store: WholeStore, projects: Collection[str] = (), graphs: Collection[str] = ()
) -> bytes:
    """Everything, as of one moment; or, if any are named, only these projects and graphs."""
    everything = not projects and not graphs
    async with store.read() as whole:
        keys, all_graphs = await whole.project_keys(), await whole.graphs()
        _check_known("project", projects, [project.name for project in keys])
        _check_known("graph", graphs, all_graphs)
        chosen = {p: others for p, others in keys.items() if everything or p.name in projects}
        lines = [Header(FORMAT), *await _memory_lines(whole.memories, chosen, everything)]
        for name in sorted(all_graphs if everything else set(graphs)):
            lines += _graph_lines(name, await all_graphs[name].rows())
    return msgspec.json.Encoder().encode_lines(lines)


def save(content: bytes, path: Path) -> None:
    """Write an export to a file, which it may replace only if that is an earlier export."""
    start = msgspec.json.encode(Header(FORMAT)).partition(b",")[0]
    try:
        path = path.resolve()
        if path.exists() and not (path.is_file() and _starts_with(path, start)):
            raise InvalidRequest(f"{path} exists and is not an export. Name another file.")
        write_atomically(path, content)
    except OSError as error:
        raise InvalidRequest(f"Cannot write {path}: {error.strerror}.") from None


async def _memory_lines(
    reads: MemoryReads, projects: dict[Project, list[str]], everything: bool
) -> list[Line]:
    keys = {project.id: project.key for project in projects}
    memories = [memory for memory in await reads.select(Filter()) if memory.project_id in keys]
    candidates = [
        candidate
        for candidate in reversed(await reads.select_candidates())
        if everything or candidate.project_id in keys
    ]
    used = {memory.project_id for memory in memories} | {c.project_id for c in candidates}
    history = await reads.history([memory.id for memory in memories])
    digests = {anchor.snapshot for m in memories for anchor in m.anchors if anchor.snapshot}
    sequences = _sequences(memories) | _sequences(candidates)
    memories.sort(key=lambda memory: (keys[memory.project_id], memory.id))
    return [
        *(
            ProjectLine(project.key, project.name, sorted(projects[project]))
            for project in sorted(projects, key=lambda project: project.key)
            if project.id in used
        ),
        *(
            MemoryLine(keys[m.project_id], _fields(m), history.get(m.id, []), sequences[m.id])
            for m in memories
        ),
        *(UsageLine(m.id, m.last_accessed_at) for m in memories if m.last_accessed_at is not None),
        *(SnapshotLine(*item) for item in sorted((await reads.snapshots(digests)).items())),
        *(
            CandidateLine(_fields(c), keys[c.project_id] if c.project_id else None, sequences[c.id])
            for c in sorted(candidates, key=lambda candidate: candidate.id)
        ),
    ]


def _graph_lines(graph: str, rows: GraphRows) -> Iterator[Line]:
    observations: dict[str, list[ObservationRow]] = collections.defaultdict(list)
    for row in rows.observations:
        observations[row.entity].append(row)
    for name, entity_type, created in sorted(rows.entities):
        yield EntityLine(name, entity_type, graph=graph, created=created)
        for row in observations[name]:
            yield ObservationLine(name, row.text, graph, row.created)
    for relation, created in sorted(rows.relations):
        yield RelationLine(relation.source, relation.target, relation.relation_type, graph, created)


def _fields(record: Memory | Candidate) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(record)
    return {n: value for n, value in fields.items() if n not in ("project_id", "last_accessed_at")}


def _sequences(in_writing_order: Sequence[Memory | Candidate]) -> dict[str, int]:
    made: collections.Counter[tuple[int | None, int]] = collections.Counter()
    sequences = {}
    for record in in_writing_order:
        sequences[record.id] = made[record.project_id, record.created_at]
        made[record.project_id, record.created_at] += 1
    return sequences


def _check_known(what: str, wanted: Collection[str], known: Collection[str]) -> None:
    if unknown := set(wanted) - set(known):
        choices = f"Choose from: {', '.join(sorted(known)[:20])}." if known else "There are none."
        raise NotFound(f"There is no {what} {min(unknown)!r}. {choices}")


def _starts_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(start)) in (b"", start)
