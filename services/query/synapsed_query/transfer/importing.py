"""Importing, in one transaction. It adds and updates; it never deletes."""

import asyncio
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from synapsed_query.context import Context
from synapsed_query.knowledge import writing
from synapsed_query.knowledge.storage import GraphRows
from synapsed_query.memory.model import Candidate
from synapsed_query.memory.store import Filter
from synapsed_query.projects import NO_CODE, Project, free_name
from synapsed_query.transfer.batch import Batch, Incoming, Malformed, Mention
from synapsed_query.transfer.merging import Version, merge, used_at, without_dead_ends
from synapsed_query.transfer.reading import read_database, read_file, read_lines
from synapsed_query.transfer.records import ProjectLine
from synapsed_query.transfer.storage import WholeEdits

_KINDS = ("memories", "candidates", "entities", "observations", "relations")
_URL = re.compile(r"[a-zA-Z][\w+.-]+://")


class Report(msgspec.Struct):
    format: str
    # Each by kind of record.
    added: dict[str, int]
    updated: dict[str, int]
    unchanged: dict[str, int]
    # Where what was added went.
    scopes: list[str]
    # What was left out because it holds a credential.
    refused: list[str]
    notes: list[str]

    def lines(self) -> list[str]:
        counts = {"Added": self.added, "Updated": self.updated, "Already there": self.unchanged}
        summary = [
            f"{label}: {', '.join(f'{kind} {count:,}' for kind, count in found.items() if count)}."
            for label, found in counts.items()
            if any(found.values())
        ]
        where = [f"New records went to {', '.join(self.scopes)}."] if self.scopes else []
        return [*(summary or ["There was nothing to import."]), *where, *self.notes, *self.refused]


async def import_from(
    context: Context, source: str | os.PathLike[str] | bytes, project: str | None = None
) -> Report:
    """Import a file, its lines or a URL. ``project`` takes the memories of a MUKI database."""
    service, caller = context.service, context.caller
    if isinstance(source, bytes):
        batch = await asyncio.to_thread(read_lines, source, "The input", caller.graph)
    elif isinstance(source, str) and _URL.match(source):
        batch = await read_database(source, caller.graph)
    else:
        own = (await service.catalog.view(caller.workspace)).own
        project = project or (own.project.name if own else "muki")
        batch = await asyncio.to_thread(read_file, Path(source), caller.graph, project)
    async with service.whole.edit() as whole:
        return await store_batch(whole, batch)


async def store_batch(whole: WholeEdits, batch: Batch) -> Report:
    added, updated, unchanged = (dict.fromkeys(_KINDS, 0) for _ in range(3))
    report = Report(batch.format, added, updated, unchanged, [], batch.refused, list(batch.notes))
    projects = _Projects(whole, batch, report)
    await _store_memories(whole, batch, projects, report)
    await _store_candidates(whole, batch, projects, report)
    for namespace, rows in batch.graphs.items():
        await _store_graph(whole, batch, namespace, rows, report)
    return report


class _Projects:
    """Finds or makes a file's project here, once a new record needs it."""

    def __init__(self, whole: WholeEdits, batch: Batch, report: Report) -> None:
        self._edits = whole.projects
        self._lines = batch.projects
        self._report = report
        self._ids: dict[str, int] = {}

    async def id_of(self, key: str, where: str) -> int:
        if key not in self._ids:
            project = await self._edits.by_key(key)
            if project is None and key not in self._lines:
                raise Malformed(where, f"no project line has the key {key!r}")
            project = project or await self._find_or_make(self._lines[key])
            self._ids[key] = project.id
            self._report.scopes.append(f"proj:{project.name}")
            if key in self._lines:
                await self._note_links(self._lines[key], project)
        return self._ids[key]

    async def _note_links(self, line: ProjectLine, project: Project) -> None:
        found = [await self._edits.by_key(key) for key in line.other_keys]
        for name in sorted({other.name for other in found if other and other.id != project.id}):
            self._report.notes.append(
                f"{name} and {project.name} are one project in the file, and its records went to "
                f"{project.name}. To join them here: synapsed project link {name} {project.name}"
            )

    async def _find_or_make(self, line: ProjectLine) -> Project:
        edits = self._edits
        for key in line.other_keys:
            if project := await edits.by_key(key):
                return project
        projects = await edits.projects()
        project = next((known for known in projects if known.name == line.name), None)
        # A project that never had code is known only by its name, on either side.
        if project and line.key.startswith(NO_CODE):
            return project
        checkouts = await edits.checkouts() + await edits.checkouts_elsewhere()
        with_code = {checkout.project_id for checkout in checkouts}
        if not project or not project.key.startswith(NO_CODE) or project.id in with_code:
            project = await edits.create(line.key, free_name(line.name, projects))
        if project.name != line.name:
            self._report.notes.append(
                f"Another project here is called {line.name}, so the file's is {project.name}. "
                f"If they are one, join them: synapsed project link {project.name} {line.name}"
            )
        for key in (*line.other_keys, line.key):
            await edits.set_key(project, key)
        return project


async def _store_memories(
    whole: WholeEdits, batch: Batch, projects: _Projects, report: Report
) -> None:
    edits = whole.memories
    ids = {incoming.record.id for incoming in batch.memories}
    held, histories = await edits.get(ids), await edits.history(ids)
    versions = {key: Version(memory, histories.get(key, [])) for key, memory in held.items()}
    for incoming in _in_writing_order(batch.memories):
        memory = used_at(incoming.record, batch.last_used.get(incoming.record.id))
        if known := versions.get(memory.id):
            memory = replace(memory, project_id=known.memory.project_id)
            versions[memory.id] = merge(known, Version(memory, incoming.history))
        else:
            project_id = await projects.id_of(incoming.project or "", incoming.where)
            versions[memory.id] = Version(replace(memory, project_id=project_id), incoming.history)

    retired = {memory.id: memory for memory in await edits.select(Filter(superseded=True))}
    merged = retired | {key: version.memory for key, version in versions.items()}
    successors = {link.id for memory in merged.values() for link in memory.superseded_by}
    final = without_dead_ends(merged, merged.keys() | (await edits.get(successors)).keys())
    before = retired | held
    changed = [memory for key, memory in final.items() if memory != before.get(key)]
    if cut := sum(len(merged[m.id].superseded_by) - len(m.superseded_by) for m in changed):
        report.notes.append(f"Links dropped for leading nowhere or round in a circle: {cut}.")
    changes = [
        (key, change)
        for key, version in versions.items()
        for change in version.history[len(histories.get(key, [])) :]
    ]
    digests = {anchor.snapshot for m in changed for anchor in m.anchors if anchor.snapshot}
    await edits.put_snapshots(await _snapshots(whole, batch, digests))
    await edits.put(changed)
    await edits.add_history(changes)
    touched = {memory.id for memory in changed} | {key for key, _ in changes}
    _count(report, "memories", len(ids - held.keys()), len(ids), len(touched & held.keys()))


async def _snapshots(whole: WholeEdits, batch: Batch, digests: set[str]) -> list[str]:
    texts = await whole.memories.snapshots(digests) | batch.snapshots
    missing = digests - texts.keys()
    for incoming in batch.memories:
        for anchor in incoming.record.anchors:
            if anchor.snapshot in missing:
                raise Malformed(incoming.where, f"no line holds the snapshot {anchor.snapshot}")
    return [texts[digest] for digest in digests]


async def _store_candidates(
    whole: WholeEdits, batch: Batch, projects: _Projects, report: Report
) -> None:
    ids = {incoming.record.id for incoming in batch.candidates}
    held = await whole.memories.get_candidates(ids)
    changed: dict[str, Candidate] = {}
    for incoming in _in_writing_order(batch.candidates):
        candidate, key = incoming.record, incoming.project
        known = changed.get(candidate.id) or held.get(candidate.id)
        if known is None:
            project_id = await projects.id_of(key, incoming.where) if key else None
            changed[candidate.id] = replace(candidate, project_id=project_id)
        elif known.status == "pending" != candidate.status:  # a decision is final
            changed[candidate.id] = replace(candidate, project_id=known.project_id)
    await whole.memories.put_candidates(list(changed.values()))
    _count(report, "candidates", len(ids - held.keys()), len(ids), len(changed.keys() & held))


async def _store_graph(
    whole: WholeEdits, batch: Batch, namespace: str, rows: GraphRows, report: Report
) -> None:
    graph = await whole.graph(namespace)
    for kind in (rows.entities, rows.relations):
        kind.sort(key=lambda row: row.created)
    entities = await writing.add_entities(graph, rows.entities)
    names = list(dict.fromkeys(row.entity for row in rows.observations))
    known = await graph.ids_of(names)
    for name in names:
        if name not in known:
            where = batch.mentions[Mention(namespace, name)]
            raise Malformed(where, f"no entity line has this observation's name, {name!r}")
    observations = await writing.add_dated_observations(graph, rows.observations)
    relations = await graph.add_relations(rows.relations)
    _count(report, "entities", len(entities), len(rows.entities))
    _count(report, "observations", observations, len(rows.observations))
    _count(report, "relations", len(relations), len(rows.relations))
    if entities or observations or relations:
        report.scopes.append(f"graph:{namespace}")


def _in_writing_order(records: Iterable[Incoming[Any]]) -> list[Incoming[Any]]:
    return sorted(records, key=lambda incoming: (incoming.record.created_at, incoming.sequence))


def _count(report: Report, kind: str, added: int, total: int, updated: int = 0) -> None:
    report.added[kind] += added
    report.updated[kind] += updated
    report.unchanged[kind] += total - added - updated
