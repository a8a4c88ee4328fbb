"""The project registry in its tables."""

import abc
import contextlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

from synapsed_query.memory.sql.dialect import Sql, SqlDatabase
from synapsed_query.projects import Checkout, Project


class SqlProjects:
    def __init__(
        self,
        database: SqlDatabase,
        tables: Callable[[Sql], "SqlProjectEdits"],
        revision: Callable[[], Awaitable[int]],
    ) -> None:
        """``revision`` is the projects' own, so that writing a memory reloads no catalog."""
        self._database = database
        self._tables = tables
        self._revision = revision

    async def revision(self) -> int:
        return await self._revision()

    async def projects(self) -> list[Project]:
        async with self._database.read_once() as connection:
            return await self._tables(connection).projects()

    async def checkouts(self) -> list[Checkout]:
        async with self._database.read_once() as connection:
            return await self._tables(connection).checkouts()

    async def checkouts_elsewhere(self) -> list[Checkout]:
        async with self._database.read_once() as connection:
            return await self._tables(connection).checkouts_elsewhere()

    @contextlib.asynccontextmanager
    async def edit(self) -> AsyncIterator["SqlProjectEdits"]:
        async with self._database.write() as connection:
            yield self._tables(connection)


class SqlProjectEdits(abc.ABC):
    def __init__(self, connection: Sql) -> None:
        self._rows = connection.rows

    async def projects(self) -> list[Project]:
        rows = await self._rows("SELECT id, key, name FROM projects ORDER BY id")
        return [Project(*row) for row in rows]

    async def database_id(self) -> int:
        await self._rows(
            "INSERT INTO store_values VALUES ('database', ?) ON CONFLICT (name) DO NOTHING",
            (secrets.randbits(63),),
        )
        [(value,)] = await self._rows("SELECT value FROM store_values WHERE name = 'database'")
        return int(value)

    async def by_key(self, key: str) -> Project | None:
        rows = await self._rows(
            "SELECT p.id, p.key, p.name FROM project_keys k JOIN projects p ON p.id = k.project_id"
            " WHERE k.key = ?",
            (key,),
        )
        return Project(*rows[0]) if rows else None

    async def create(self, key: str, name: str) -> Project:
        [(project_id,)] = await self._rows(
            "INSERT INTO projects (key, name) VALUES (?, ?) RETURNING id", (key, name)
        )
        await self._change("INSERT INTO project_keys VALUES (?, ?)", (key, project_id))
        return Project(project_id, key, name)

    async def rename(self, project: Project, name: str) -> None:
        await self._change("UPDATE projects SET name = ? WHERE id = ?", (name, project.id))

    async def set_key(self, project: Project, key: str) -> None:
        await self._rows("UPDATE projects SET key = ? WHERE id = ?", (key, project.id))
        await self._rows("DELETE FROM project_keys WHERE key = ?", (key,))
        await self._change("INSERT INTO project_keys VALUES (?, ?)", (key, project.id))

    async def drop_key(self, key: str) -> None:
        await self._change(
            "DELETE FROM project_keys WHERE key = ? AND key NOT IN (SELECT key FROM projects)",
            (key,),
        )

    async def join(self, source: Project, target: Project) -> None:
        own = "SELECT entry FROM memories WHERE project_id = ?"
        await self._rows(f"DELETE FROM memory_revisions WHERE entry IN ({own})", (source.id,))
        await self._rows(f"INSERT INTO memory_revisions (entry) {own}", (source.id,))
        for table in ("project_keys", "checkouts", "memories", "candidates"):
            sql = f"UPDATE {table} SET project_id = ? WHERE project_id = ?"
            await self._rows(sql, (target.id, source.id))
        await self._change("DELETE FROM projects WHERE id = ?", (source.id,))

    @abc.abstractmethod
    async def checkouts(self) -> list[Checkout]: ...

    @abc.abstractmethod
    async def checkouts_elsewhere(self) -> list[Checkout]: ...

    @abc.abstractmethod
    async def put_checkout(self, checkout: Checkout) -> None: ...

    async def _change(self, sql: str, parameters: Sequence[Any]) -> None:
        await self._rows(sql, parameters)
        await self._rows(
            "INSERT INTO store_values VALUES ('projects', 1)"
            " ON CONFLICT (name) DO UPDATE SET value = store_values.value + 1"
        )
