"""What export and import need from a database: all of memory in one transaction."""

import contextlib
from typing import NamedTuple, Protocol

from synapsed_query.knowledge.storage import GraphEdits, GraphReads
from synapsed_query.memory.store import MemoryEdits, MemoryReads
from synapsed_query.projects import Project, ProjectEdits


class Adoption(NamedTuple):
    """Another program's file that the settings name. It is imported only once."""

    path: str
    namespace: str
    # False while there has been no file at the path.
    imported: bool


class WholeReads(Protocol):
    @property
    def memories(self) -> MemoryReads: ...
    async def project_keys(self) -> dict[Project, list[str]]:
        """Each project with the keys besides its own that lead to it."""

    async def graphs(self) -> dict[str, GraphReads]: ...
    async def adoptions(self) -> dict[str, Adoption]:
        """By path."""


class WholeEdits(WholeReads, Protocol):
    @property
    def memories(self) -> MemoryEdits: ...
    @property
    def projects(self) -> ProjectEdits: ...
    async def graph(self, namespace: str) -> GraphEdits: ...
    async def put_adoption(self, adoption: Adoption) -> None: ...


class WholeStore(Protocol):
    def read(self) -> contextlib.AbstractAsyncContextManager[WholeReads]: ...
    def edit(self) -> contextlib.AbstractAsyncContextManager[WholeEdits]: ...
