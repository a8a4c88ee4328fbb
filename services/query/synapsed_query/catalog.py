"""The store's projects and workspaces, kept current as other processes change them."""

import asyncio
import difflib
import hashlib
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from synapsed_query import moment
from synapsed_query.code.index import Index
from synapsed_query.grant import Claim
from synapsed_query.projects import (
    Identity,
    Project,
    create_without_code,
    identify,
)
from synapsed_query.registry import Registry
from synapsed_shared.errors import Forbidden, InvalidRequest, NotFound, Unavailable
from synapsed_shared.store import Store
from synapsed_shared.workspaces import WorkspaceRecord, read_records

# File times are coarse: a folder changed this recently may change again under the same time.
_SETTLED_NANOSECONDS = 50_000_000
# Git configs are checked less often the more there are, so that a request pays for few of them.
_SECONDS_PER_CONFIG = 0.001


@dataclass(frozen=True)
class Workspace:
    record: WorkspaceRecord
    project: Project
    index: Index

    @cached_property
    def root(self) -> Path:
        return Path(self.record.root)

    @cached_property
    def id_prefix(self) -> str:
        """The first half of the id of each of its entities."""
        return hashlib.sha256(self.project.key.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class View:
    """Projects and workspaces as one caller sees them."""

    projects: dict[str, Project]
    # The first registered first.
    workspaces: list[Workspace]
    # The workspace that holds the caller's folder.
    own: Workspace | None

    def project(self, name: str) -> Project:
        if name not in self.projects:
            known = difflib.get_close_matches(name, self.projects, n=10, cutoff=0)
            raise NotFound(
                f"There is no project {name!r}. "
                + (f"The projects are: {', '.join(known)}." if known else HOW_TO_ADD)
            )
        return self.projects[name]

    def workspace_of(self, project: Project) -> Workspace | None:
        """The checkout that this caller reads: their own, else the first registered."""
        if self.own and self.own.project == project:
            return self.own
        candidates = [workspace for workspace in self.workspaces if workspace.project == project]
        present = (w for w in candidates if len(candidates) == 1 or w.root.is_dir())
        return next(present, next(iter(candidates), None))

    def default_projects(self) -> list[Project]:
        """What a read with no scopes covers."""
        return [self.own.project] if self.own else list(self.projects.values())

    def default_workspaces(self) -> list[Workspace]:
        return list(filter(None, map(self.workspace_of, self.default_projects())))

    def only_project(self) -> Project:
        """Where a write with no scope goes."""
        projects = self.default_projects()
        if len(projects) != 1:
            choices = ", ".join(f"proj:{project.name}" for project in projects[:20])
            raise InvalidRequest(
                f"It is not clear which project is meant. Give a scope: {choices or 'proj:NAME'}."
            )
        return projects[0]


HOW_TO_ADD = "Add one with synapse_index_workspace, or `synapsed index PATH`."


def containing(workspaces: list[Workspace], path: Path) -> Workspace | None:
    """The innermost workspace that holds a resolved path."""
    text = f"{path}{os.sep}"
    holders = [w for w in workspaces if text.startswith(w.record.root + os.sep)]
    return max(holders, key=lambda workspace: len(workspace.record.root), default=None)


class Catalog:
    def __init__(self, store: Store, registry: Registry) -> None:
        self.registry = registry
        self._store = store
        self._lock = asyncio.Lock()
        self._signature: object = None
        self._configs: list[int] = []
        self._configs_due = 0.0
        self._changed = 0
        self._projects: dict[str, Project] = {}
        self._workspaces: list[Workspace] = []
        self._identities: dict[str, tuple[object, Identity]] = {}
        self._indexes: dict[str, Index] = {}
        # For each token's projects: the state that it was worked out from, and the result.
        self._limited: dict[tuple[Claim, ...], tuple[object, LimitedCatalog]] = {}

    async def view(self, folder: Path | None) -> View:
        """``folder`` is the caller's, resolved."""
        signature = await self._current_signature()
        if signature != self._signature:
            async with self._lock:
                await self._reload()
                self._signature = signature
        own = containing(self._workspaces, folder) if folder else None
        return View(self._projects, self._workspaces, own)

    async def project_named(self, name: str) -> Project:
        """The project to write to, made now, with no code, if the name is new."""
        if project := (await self.view(None)).projects.get(name):
            return project
        async with self.registry.edit() as edits:
            existing = {project.name: project for project in await edits.projects()}
            return existing.get(name) or await create_without_code(edits, name)

    async def claims_on(self, names: Iterable[str]) -> tuple[Claim, ...]:
        projects = dict.fromkeys(map((await self.view(None)).project, names))
        async with self.registry.edit() as edits:
            database = await edits.database_id()
        return tuple(Claim(each.id, each.key, each.name, database) for each in projects)

    async def limited_to(self, claims: tuple[Claim, ...]) -> "LimitedCatalog":
        """A claim follows its project to a new name or key, but not into another by a link."""
        view = await self.view(None)
        basis, limited = self._limited.get(claims, (None, None))
        if limited and basis is view.projects:
            return limited
        by_key = {project.key: project.id for project in view.projects.values()}
        ids = {by_key[claim.key] for claim in claims if claim.key in by_key}
        try:
            for claim in claims:
                if claim.key not in by_key and claim.id in by_key.values():
                    async with self.registry.edit() as edits:
                        heir = await edits.by_key(claim.key)
                        if heir and claim.is_of(heir, await edits.database_id()):
                            ids.add(heir.id)
        except Unavailable:
            return LimitedCatalog(view, frozenset(ids))
        limited = LimitedCatalog(view, frozenset(ids))
        self._limited[claims] = view.projects, limited
        return limited

    async def close(self) -> None:
        while self._indexes:
            await self._indexes.popitem()[1].close()

    async def _current_signature(self) -> object:
        if not moment.has_asked(self):
            self._changed = _modified(self._store.workspaces)
            moment.note_answer(self)
        changed = self._changed
        if time.time_ns() - changed < _SETTLED_NANOSECONDS:
            return object()
        if (now := time.monotonic()) >= self._configs_due:
            self._configs = [_modified(each.config) for _, each in self._identities.values()]
            self._configs_due = now + _SECONDS_PER_CONFIG * len(self._configs)
        return changed, self._configs, await self.registry.revision()

    async def _reload(self) -> None:
        records = read_records(self._store)
        for record in records:
            await self._identify(record)
        for gone in self._indexes.keys() - {record.id for record in records}:
            self._identities.pop(gone, None)
            await self._indexes.pop(gone).close()
        checkouts = {c.location: c.project_id for c in await self.registry.checkouts()}
        projects = {project.id: project for project in await self.registry.projects()}
        workspaces = []
        for record in records:
            if record.id not in self._indexes:
                self._indexes[record.id] = Index(self._store.index(record.id))
            if project := projects.get(checkouts[self._identities[record.id][1].location]):
                workspaces.append(Workspace(record, project, self._indexes[record.id]))
        self._projects = {project.name: project for project in projects.values()}
        self._workspaces = workspaces

    async def _identify(self, record: WorkspaceRecord) -> None:
        seen, identity = self._identities.get(record.id, (None, None))
        root = Path(record.root)
        if identity and seen == (record.project_key, _modified(identity.config)):
            return
        if root.is_dir():
            identity = await asyncio.to_thread(identify, root, record.project_key)
            await self.registry.register(root, identity)
        elif identity is None:
            identity = await self._identify_missing(record)
        self._identities[record.id] = (record.project_key, _modified(identity.config)), identity

    async def _identify_missing(self, record: WorkspaceRecord) -> Identity:
        """A folder that is gone for now, such as an unmounted disk, keeps its project."""
        root = Path(record.root)
        repository = record.ties.repository if record.ties else str(root / ".git")
        identity = Identity(repository, "", "", root.name, root / ".git")
        locations = {checkout.location for checkout in await self.registry.checkouts()}
        if identity.location not in locations:
            identity = Identity(record.root, record.project_key, "", root.name, root)
            if identity.location not in locations:
                await self.registry.register(root, identity)
        return identity


class LimitedCatalog(Catalog):
    """Some of the projects, as they were at one moment. It has no registry to change."""

    def __init__(self, whole: View, project_ids: frozenset[int]) -> None:
        self.project_ids = project_ids
        self._projects = {name: p for name, p in whole.projects.items() if p.id in project_ids}
        self._workspaces = [w for w in whole.workspaces if w.project.id in project_ids]

    async def view(self, folder: Path | None) -> View:
        own = containing(self._workspaces, folder) if folder else None
        return View(self._projects, self._workspaces, own)

    async def project_named(self, name: str) -> Project:
        """The same refusal whether or not the name is taken, which is not for it to know."""
        if name not in self._projects:
            raise Forbidden(
                f"This token may not write to a project {name!r}, or make one. Its projects are: "
                f"{', '.join(self._projects) or 'none'}."
            )
        return self._projects[name]


def _modified(path: Path) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
