"""All of the memory database in one transaction, for export and import."""

import contextlib
from collections.abc import AsyncIterator

from synapsed_query.connection import Connection
from synapsed_query.knowledge.storage import GraphEdits, GraphReads
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.memory.sqlite.knowledge import all_graphs, edit_graph
from synapsed_query.memory.sqlite.memories import SqliteMemoryEdits
from synapsed_query.memory.sqlite.projects import SqliteProjectEdits
from synapsed_query.projects import Project
from synapsed_query.transfer.storage import Adoption


class SqliteWhole:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextlib.asynccontextmanager
    async def read(self) -> AsyncIterator["SqliteWholeEdits"]:
        async with self._database.read() as connection:
            yield SqliteWholeEdits(connection)

    @contextlib.asynccontextmanager
    async def edit(self) -> AsyncIterator["SqliteWholeEdits"]:
        async with self._database.write() as connection:
            yield SqliteWholeEdits(connection)


class SqliteWholeEdits:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.memories = SqliteMemoryEdits(connection)
        self.projects = SqliteProjectEdits(connection)

    async def project_keys(self) -> dict[Project, list[str]]:
        keys: dict[int, list[str]] = {}
        for key, project_id in await self._connection.rows(
            "SELECT key, project_id FROM project_keys WHERE key NOT IN (SELECT key FROM projects)"
        ):
            keys.setdefault(project_id, []).append(key)
        return {project: keys.get(project.id, []) for project in await self.projects.projects()}

    async def graphs(self) -> dict[str, GraphReads]:
        return dict(await all_graphs(self._connection))

    async def graph(self, namespace: str) -> GraphEdits:
        return await edit_graph(self._connection, namespace)

    async def adoptions(self) -> dict[str, Adoption]:
        rows = await self._connection.rows("SELECT path, namespace, imported FROM adopted_files")
        return {path: Adoption(path, namespace, bool(done)) for path, namespace, done in rows}

    async def put_adoption(self, adoption: Adoption) -> None:
        await self._connection.rows(
            "INSERT OR REPLACE INTO adopted_files VALUES (?, ?, ?)", adoption
        )
