"""The projects as last seen, so that code can be searched while memory cannot be reached."""

import asyncio
import contextlib
import hashlib
import logging
import os
from pathlib import Path
from typing import Self

import msgspec

from synapsed_query import projects
from synapsed_query.projects import Checkout, Identity, Project, ProjectEdits, ProjectStore
from synapsed_shared.errors import Unavailable
from synapsed_shared.store import Store, write_atomically

logger = logging.getLogger(__name__)

_COPY = "projects-{}.json"


class _Known(msgspec.Struct, frozen=True):
    projects: list[Project] = []
    checkouts: list[Checkout] = []

    def by_checkout(self) -> dict[tuple[str, str], Project | None]:
        """The project of each checkout, by its location and its key."""
        by_id = {project.id: project for project in self.projects}
        return {(c.location, c.key): by_id.get(c.project_id) for c in self.checkouts}


class Registry:
    """Only its edits fail when the database does."""

    def __init__(self, store: ProjectStore, copy: Path) -> None:
        """``copy`` keeps what it knows across restarts, beside the copies of other databases."""
        self._store = store
        self._copy = copy
        self._lock = asyncio.Lock()
        self._stored = _read(copy)
        # From any database that this store has used, the latest counting most.
        self._former: dict[tuple[str, str], Project | None] = {}
        for file in sorted(copy.parent.glob(_COPY.format("*")), key=os.path.getmtime):
            self._former |= _read(file).by_checkout()
        self._stored_revision: int | None = None
        # What is stored, with a stand-in for each workspace that still waits to be registered.
        self._known = self._stored
        self._revision = 0
        # Both by location.
        self._asked: dict[str, tuple[Path, Identity]] = {}
        self._waiting: dict[str, tuple[Path, Identity]] = {}

    @classmethod
    async def open(cls, projects: ProjectStore, store: Store, database: str) -> Self:
        name = hashlib.sha256(os.fsencode(database)).hexdigest()[:16]
        registry = cls(projects, store.folder / _COPY.format(name))
        await registry._refresh()
        return registry

    async def revision(self) -> int:
        await self._refresh()
        return self._revision

    async def projects(self) -> list[Project]:
        await self._refresh()
        return self._known.projects

    async def checkouts(self) -> list[Checkout]:
        await self._refresh()
        return self._known.checkouts

    async def shared_projects(self) -> set[int]:
        """The ids of those that another store has a checkout of."""
        return {checkout.project_id for checkout in await self._store.checkouts_elsewhere()}

    def edit(self) -> contextlib.AbstractAsyncContextManager[ProjectEdits]:
        return self._store.edit()

    async def register(self, root: Path, identity: Identity) -> None:
        """Give a workspace its project: now, or else as soon as the store takes writes."""
        await self._refresh()
        location = identity.location
        self._asked[location] = root, identity
        # An ordinary start writes nothing, and so waits for no other writer.
        stored = {(c.location, c.key, c.head) for c in self._stored.checkouts}
        if location in self._waiting or (location, identity.key, identity.head) not in stored:
            self._waiting[location] = root, identity
            await self._refresh()

    async def _refresh(self) -> None:
        with contextlib.suppress(Unavailable):
            if await self._store.revision() == self._stored_revision and not self._waiting:
                return
        async with self._lock:
            with contextlib.suppress(Unavailable):
                for location, (root, identity) in list(self._waiting.items()):
                    former = self._former.get((location, identity.key))
                    await projects.register(self._store, root, identity, former)
                    if self._waiting[location] == (root, identity):
                        del self._waiting[location]
            with contextlib.suppress(Unavailable):
                await self._load()
            if (known := self._with_stand_ins()) != self._known:
                self._known = known
                self._revision += 1

    async def _load(self) -> None:
        revision = await self._store.revision()
        if revision == self._stored_revision:
            return
        checkouts = await self._store.checkouts()
        stored = _Known(await self._store.projects(), checkouts)
        # A database that was restored from a backup may have forgotten some.
        for location in self._asked.keys() - {checkout.location for checkout in checkouts}:
            self._waiting[location] = self._asked[location]
        if stored != self._stored:
            try:
                write_atomically(self._copy, msgspec.json.encode(stored))
            except OSError as error:
                logger.warning("Could not write %s: %s.", self._copy, error.strerror)
        self._stored, self._stored_revision = stored, revision
        self._former |= stored.by_checkout()

    def _with_stand_ins(self) -> _Known:
        """A stand-in's id is negative, so no store takes a write for it."""
        known = _Known(list(self._stored.projects), list(self._stored.checkouts))
        locations = {checkout.location for checkout in known.checkouts}
        for location, (_, identity) in self._waiting.items():
            if location not in locations:
                former = self._former.get((location, identity.key))
                key = former.key if former else identity.key or location
                project = next((each for each in known.projects if each.key == key), None)
                if project is None:
                    name = projects.free_name((former or identity).name, known.projects)
                    known.projects.append(project := Project(-len(known.projects) - 1, key, name))
                known.checkouts.append(Checkout(location, project.id, identity.key, identity.head))
        return known


def _read(copy: Path) -> _Known:
    try:
        return msgspec.json.decode(copy.read_bytes(), type=_Known)
    except (OSError, msgspec.DecodeError):
        return _Known()
