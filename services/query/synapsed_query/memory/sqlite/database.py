"""The memory database: opening, migrating, reading and writing it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from importlib import resources
from pathlib import Path
from typing import Self

import apsw
import sqlite_vec

from synapsed_query.connection import Connection
from synapsed_shared.errors import InvalidRequest
from synapsed_shared.store import Store

APPLICATION_ID = int.from_bytes(b"SYNd")
_BUSY_MILLISECONDS = 30_000


class Database:
    """One connection that writes and one that reads, so that no read waits for a commit."""

    def __init__(self, writer: Connection, reader: Connection) -> None:
        self._writer = writer
        self._reader = reader

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, store: Store) -> AsyncIterator[Self]:
        await asyncio.to_thread(migrate, store.database)
        async with contextlib.AsyncExitStack() as stack:
            writer = await Connection.open(lambda: _connect(store.database))
            stack.push_async_callback(writer.close)
            reader = await Connection.open(lambda: _connect(store.database))
            stack.push_async_callback(reader.close)
            yield cls(writer, reader)

    def write(self) -> contextlib.AbstractAsyncContextManager[Connection]:
        """One transaction, on disk by the time the block ends."""
        return self._writer.transaction("BEGIN IMMEDIATE")

    def read(self) -> contextlib.AbstractAsyncContextManager[Connection]:
        """One snapshot, with every write acknowledged so far."""
        return self._reader.transaction("BEGIN")

    async def revision(self) -> int:
        """Changes whenever any process commits."""
        async with self._reader.alone() as reader:
            return int(await reader.value("PRAGMA data_version"))


def migrate(path: Path) -> None:
    """Bring the database up to date in one transaction, after a backup."""
    folder = resources.files(__package__) / "migrations"
    scripts = [file.read_text("utf-8") for file in sorted(folder.iterdir(), key=lambda f: f.name)]
    path.touch(mode=0o600) if not path.exists() else None
    with contextlib.closing(_connect(path)) as connection:
        if _version(connection, path, len(scripts)) == len(scripts):
            return
        connection.pragma("journal_mode", "wal")
        connection.transaction_mode = "IMMEDIATE"
        with connection:
            version = _version(connection, path, len(scripts))
            for script in scripts[version:]:
                connection.execute(script).fetchall()
            connection.pragma("application_id", APPLICATION_ID)
            connection.pragma("user_version", len(scripts))


def _version(connection: apsw.Connection, path: Path, newest: int) -> int:
    is_empty = not connection.execute("SELECT count(*) FROM sqlite_schema").get
    if not is_empty and connection.pragma("application_id") != APPLICATION_ID:
        raise InvalidRequest(f"{path} belongs to another program. Name another file with --db.")
    version: int = connection.pragma("user_version")
    if version > newest:
        raise InvalidRequest(f"{path} was written by a newer Synapsed. Upgrade to open it.")
    return version


def _connect(path: Path) -> apsw.Connection:
    connection = apsw.Connection(str(path))
    connection.set_busy_timeout(_BUSY_MILLISECONDS)
    connection.enable_load_extension(True)
    connection.load_extension(sqlite_vec.loadable_path())
    connection.enable_load_extension(False)
    connection.execute("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
    return connection
