"""All of the memory database in one transaction, for export and import."""

import abc
import contextlib
from collections.abc import AsyncIterator, Callable

from synapsed_query.knowledge.storage import GraphEdits, GraphReads
from synapsed_query.memory.sql.dialect import Sql, SqlDatabase
from synapsed_query.memory.sql.graphs import SqlGraph, ensure_graph
from synapsed_query.memory.sql.memories import SqlMemoryEdits
from synapsed_query.memory.sql.projects import SqlProjectEdits
from synapsed_query.projects import Project
from synapsed_query.transfer.storage import Adoption


class SqlWhole:
    def __init__(self, database: SqlDatabase, tables: Callable[[Sql], "SqlWholeEdits"]) -> None:
        self._database = database
        self._tables = tables

    @contextlib.asynccontextmanager
    async def read(self) -> AsyncIterator["SqlWholeEdits"]:
        async with self._database.read() as connection:
            yield self._tables(connection)

    @contextlib.asynccontextmanager
    async def edit(self) -> AsyncIterator["SqlWholeEdits"]:
        async with self._database.write() as connection:
            yield self._tables(connection)


class SqlWholeEdits(abc.ABC):
    def __init__(
        self,
        connection: Sql,
        memories: SqlMemoryEdits,
        projects: SqlProjectEdits,
        graph: Callable[[Sql, int], SqlGraph],
    ) -> None:
        self.memories = memories
        self.projects = projects
        self._connection = connection
        self._graph = graph

    async def project_keys(self) -> dict[Project, list[str]]:
        keys: dict[int, list[str]] = {}
        for key, project_id in await self._connection.rows(
            "SELECT key, project_id FROM project_keys WHERE key NOT IN (SELECT key FROM projects)"
        ):
            keys.setdefault(project_id, []).append(key)
        return {project: keys.get(project.id, []) for project in await self.projects.projects()}

    async def graphs(self) -> dict[str, GraphReads]:
        rows = await self._connection.rows("SELECT name, id FROM knowledge_graphs")
        return {name: self._graph(self._connection, graph_id) for name, graph_id in rows}

    async def graph(self, namespace: str) -> GraphEdits:
        return self._graph(self._connection, await ensure_graph(self._connection, namespace))

    @abc.abstractmethod
    async def adoptions(self) -> dict[str, Adoption]: ...

    @abc.abstractmethod
    async def put_adoption(self, adoption: Adoption) -> None: ...
