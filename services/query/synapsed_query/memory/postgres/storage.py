"""Memory in a PostgreSQL database, which the stores of many machines may share."""

import asyncio
import contextlib
import functools
import os
import uuid
from collections.abc import AsyncIterator

from filelock import FileLock

from synapsed_query.memory.postgres import session
from synapsed_query.memory.postgres.address import Address
from synapsed_query.memory.postgres.database import PostgresDatabase
from synapsed_query.memory.postgres.knowledge import (
    PostgresGraph,
    PostgresGraphVectorQueue,
    PostgresKnowledge,
)
from synapsed_query.memory.postgres.link import Link
from synapsed_query.memory.postgres.memories import PostgresMemories, PostgresMemoryEdits
from synapsed_query.memory.sql.dialect import Sql
from synapsed_query.memory.sql.projects import SqlProjectEdits, SqlProjects
from synapsed_query.memory.sql.whole import SqlWhole, SqlWholeEdits
from synapsed_query.memory.storage import Storage
from synapsed_query.projects import Checkout
from synapsed_query.transfer.storage import Adoption
from synapsed_shared.errors import Unavailable
from synapsed_shared.store import INDEX_FORMAT, Store, write_atomically


@contextlib.asynccontextmanager
async def open_postgres(url: str, store: Store) -> AsyncIterator[Storage]:
    link = Link(Address(url), session.prepare)
    async with link.open():
        store_id = await asyncio.to_thread(_enrol, store, link.address.location)
        database = PostgresDatabase(link)
        # If the server is down, the words of the version before serve until the next start.
        with contextlib.suppress(Unavailable):
            await _renew_words(database, store_id)

        async def projects_revision() -> int:
            state = await database.state()
            return state.stamp(state.projects)

        project_edits = functools.partial(_ProjectEdits, store_id=store_id)
        yield Storage(
            database=database,
            projects=SqlProjects(database, project_edits, projects_revision),
            memories=PostgresMemories(database, store_id),
            graphs=PostgresKnowledge(database),
            graph_vectors=PostgresGraphVectorQueue(database, store_id),
            whole=SqlWhole(database, functools.partial(_WholeEdits, store_id=store_id)),
        )


def _enrol(store: Store, location: str) -> str:
    """Gives what tells this store's checkouts from a teammate's at the same path. Blocks."""
    store.create()
    file, note = store.folder / "store-id", store.postgres_note
    try:
        with FileLock(store.folder / "migrate.lock", mode=0o600):
            if not (file.exists() and file.read_bytes()):
                write_atomically(file, uuid.uuid4().hex.encode())
            if not (note.exists() and note.read_bytes() == os.fsencode(location)):
                write_atomically(note, os.fsencode(location))
            return file.read_text("ascii", "replace")
    except OSError as error:
        raise Unavailable(
            f"Cannot write in {store.folder}: {error.strerror}. Check its disk."
        ) from None


async def _renew_words(database: PostgresDatabase, store_id: str) -> None:
    """Only ever forward, or teammates with two versions would undo each other."""
    outdated = "SELECT id FROM knowledge_graphs WHERE words_format < ?"
    async with database.read_once() as connection:
        is_current = await PostgresMemoryEdits(connection, store_id).words_format() >= INDEX_FORMAT
        if is_current and not await connection.rows(outdated, (INDEX_FORMAT,)):
            return
    async with database.write() as connection:
        memories = PostgresMemoryEdits(connection, store_id)
        if await memories.words_format() < INDEX_FORMAT:
            await memories.rebuild_words()
        for (graph_id,) in await connection.rows(outdated, (INDEX_FORMAT,)):
            await PostgresGraph(connection, graph_id).rebuild_words()


class _ProjectEdits(SqlProjectEdits):
    def __init__(self, connection: Sql, store_id: str) -> None:
        super().__init__(connection)
        self._store_id = store_id

    async def checkouts(self) -> list[Checkout]:
        return await self._checkouts("store = ?")

    async def checkouts_elsewhere(self) -> list[Checkout]:
        return await self._checkouts("store != ?")

    async def put_checkout(self, checkout: Checkout) -> None:
        await self._change(
            "WITH old AS (DELETE FROM checkouts WHERE store = ?1 AND location = ?2)"
            " INSERT INTO checkouts VALUES (?1, ?2, ?3, ?4, ?5)",
            (self._store_id, checkout.location, checkout.project_id, checkout.key, checkout.head),
        )

    async def _checkouts(self, condition: str) -> list[Checkout]:
        sql = f"SELECT location, project_id, key, head FROM checkouts WHERE {condition}"
        return [Checkout(*row) for row in sorted(await self._rows(sql, (self._store_id,)))]


class _WholeEdits(SqlWholeEdits):
    def __init__(self, connection: Sql, store_id: str) -> None:
        memories = PostgresMemoryEdits(connection, store_id)
        super().__init__(connection, memories, _ProjectEdits(connection, store_id), PostgresGraph)
        self._store_id = store_id

    async def adoptions(self) -> dict[str, Adoption]:
        sql = "SELECT path, namespace, imported FROM adopted_files WHERE store = ?"
        rows = await self._connection.rows(sql, (self._store_id,))
        return {row[0]: Adoption(*row) for row in rows}

    async def put_adoption(self, adoption: Adoption) -> None:
        await self._connection.rows(
            "WITH old AS (DELETE FROM adopted_files WHERE store = ?1 AND path = ?2)"
            " INSERT INTO adopted_files VALUES (?1, ?2, ?3, ?4)",
            (self._store_id, *adoption),
        )
