"""Memory in the store's own SQLite file, which no other store shares."""

import contextlib
from collections.abc import AsyncIterator

from synapsed_query.memory.sql.dialect import Sql
from synapsed_query.memory.sql.projects import SqlProjectEdits, SqlProjects
from synapsed_query.memory.sql.whole import SqlWhole, SqlWholeEdits
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.memory.sqlite.knowledge import (
    SqliteGraph,
    SqliteGraphVectorQueue,
    SqliteKnowledge,
)
from synapsed_query.memory.sqlite.memories import SqliteMemories, SqliteMemoryEdits
from synapsed_query.memory.storage import Storage
from synapsed_query.projects import Checkout
from synapsed_query.transfer.storage import Adoption
from synapsed_shared.store import Store


@contextlib.asynccontextmanager
async def open_sqlite(store: Store) -> AsyncIterator[Storage]:
    async with Database.open(store) as database:

        async def projects_revision() -> int:
            return (await database.state()).projects

        yield Storage(
            database=database,
            projects=SqlProjects(database, _ProjectEdits, projects_revision),
            memories=await SqliteMemories.open(database),
            graphs=await SqliteKnowledge.open(database),
            graph_vectors=SqliteGraphVectorQueue(database),
            whole=SqlWhole(database, _WholeEdits),
        )


class _ProjectEdits(SqlProjectEdits):
    async def checkouts(self) -> list[Checkout]:
        rows = await self._rows("SELECT location, project_id, key, head FROM checkouts")
        return [Checkout(*row) for row in rows]

    async def checkouts_elsewhere(self) -> list[Checkout]:
        return []

    async def put_checkout(self, checkout: Checkout) -> None:
        await self._change(
            "INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?, ?)",
            (checkout.location, checkout.project_id, checkout.key, checkout.head),
        )


class _WholeEdits(SqlWholeEdits):
    def __init__(self, connection: Sql) -> None:
        memories, projects = SqliteMemoryEdits(connection), _ProjectEdits(connection)
        super().__init__(connection, memories, projects, SqliteGraph)

    async def adoptions(self) -> dict[str, Adoption]:
        rows = await self._connection.rows("SELECT path, namespace, imported FROM adopted_files")
        return {path: Adoption(path, namespace, bool(done)) for path, namespace, done in rows}

    async def put_adoption(self, adoption: Adoption) -> None:
        await self._connection.rows(
            "INSERT OR REPLACE INTO adopted_files VALUES (?, ?, ?)", adoption
        )
