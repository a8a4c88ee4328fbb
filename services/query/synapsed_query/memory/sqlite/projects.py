"""The project registry in SQLite."""

import contextlib
from collections.abc import AsyncIterator

from synapsed_query.connection import Connection, Parameters
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.projects import Checkout, Project


class SqliteProjects:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def revision(self) -> int:
        """Its own, so that writing a memory does not make every process reload its catalog."""
        rows = await self._database.rows("SELECT value FROM store_values WHERE name = 'projects'")
        return int(rows[0][0]) if rows else 0

    async def projects(self) -> list[Project]:
        async with self._database.read() as connection:
            return await SqliteProjectEdits(connection).projects()

    async def checkouts(self) -> list[Checkout]:
        async with self._database.read() as connection:
            return await SqliteProjectEdits(connection).checkouts()

    @contextlib.asynccontextmanager
    async def edit(self) -> AsyncIterator["SqliteProjectEdits"]:
        async with self._database.write() as connection:
            yield SqliteProjectEdits(connection)


class SqliteProjectEdits:
    def __init__(self, connection: Connection) -> None:
        self._rows = connection.rows

    async def projects(self) -> list[Project]:
        rows = await self._rows("SELECT id, key, name FROM projects ORDER BY id")
        return [Project(*row) for row in rows]

    async def checkouts(self) -> list[Checkout]:
        rows = await self._rows("SELECT location, project_id, key, head FROM checkouts")
        return [Checkout(*row) for row in rows]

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
        await self._change(
            "UPDATE projects SET key = :key WHERE id = :id;"
            "INSERT OR REPLACE INTO project_keys VALUES (:key, :id)",
            {"key": key, "id": project.id},
        )

    async def drop_key(self, key: str) -> None:
        await self._change(
            "DELETE FROM project_keys WHERE key = ? AND key NOT IN (SELECT key FROM projects)",
            (key,),
        )

    async def put_checkout(self, checkout: Checkout) -> None:
        await self._change(
            "INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?, ?)",
            (checkout.location, checkout.project_id, checkout.key, checkout.head),
        )

    async def join(self, source: Project, target: Project) -> None:
        await self._change(
            "UPDATE project_keys SET project_id = :target WHERE project_id = :source;"
            "UPDATE checkouts SET project_id = :target WHERE project_id = :source;"
            "INSERT OR REPLACE INTO memory_revisions (entry)"
            " SELECT entry FROM memories WHERE project_id = :source;"
            "UPDATE memories SET project_id = :target WHERE project_id = :source;"
            "UPDATE candidates SET project_id = :target WHERE project_id = :source;"
            "DELETE FROM projects WHERE id = :source",
            {"source": source.id, "target": target.id},
        )

    async def _change(self, sql: str, parameters: Parameters) -> None:
        await self._rows(
            f"{sql}; INSERT INTO store_values VALUES ('projects', 1)"
            " ON CONFLICT DO UPDATE SET value = value + 1",
            parameters,
        )
