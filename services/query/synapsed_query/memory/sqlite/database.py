"""The memory database, open for reading and writing."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from synapsed_query.connection import Connection, Parameters
from synapsed_query.memory.sql.memories import FIRST_LAPSE
from synapsed_query.memory.sql.state import State, Stateful
from synapsed_query.memory.sqlite.upkeep import check_version, connect, explained, migrate
from synapsed_shared.store import Store

_STATE = f"""
    SELECT json_object(
        'memories', (SELECT coalesce(max(revision), 0) FROM memory_revisions),
        'projects', coalesce((SELECT value FROM store_values WHERE name = 'projects'), 0),
        'first_lapse', ({FIRST_LAPSE}),
        'models', json((SELECT json_group_object(name, json_array(id, dimensions))
            FROM memory_models)),
        'graphs', json((SELECT json_group_object(name, json_array(id, revision))
            FROM knowledge_graphs))
    )"""


class Database(Stateful):
    """One connection that writes and one that reads, so that no read waits for a commit."""

    def __init__(self, path: Path, writer: Connection, reader: Connection) -> None:
        super().__init__()
        self.location = str(path)
        self._path = path
        self._writer = writer
        self._reader = reader

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, store: Store) -> AsyncIterator[Self]:
        """Create or migrate it first, if need be."""
        await asyncio.to_thread(migrate, store)
        async with contextlib.AsyncExitStack() as stack:
            writer = await Connection.open(lambda: connect(store.database))
            stack.push_async_callback(writer.close)
            reader = await Connection.open(lambda: connect(store.database), only_reads=True)
            stack.push_async_callback(reader.close)
            yield cls(store.database, writer, reader)

    @contextlib.asynccontextmanager
    async def write(self, is_brief: bool = False) -> AsyncIterator[Connection]:
        """One transaction, on disk by the time the block ends."""
        with explained(self._path):
            async with self._writer.transaction("BEGIN IMMEDIATE", is_brief) as writer:
                # A newer program may have migrated it since this one opened it.
                check_version(self._path, await writer.value("PRAGMA user_version"))
                yield writer
        self.doubt_state()

    @contextlib.asynccontextmanager
    async def read(self) -> AsyncIterator[Connection]:
        """One snapshot, with every write acknowledged so far."""
        with explained(self._path):
            async with self._reader.transaction("BEGIN") as reader:
                yield reader

    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Read with one statement, which needs no transaction around it."""
        async with self.read_once() as reader:
            return await reader.rows(sql, parameters)

    @contextlib.asynccontextmanager
    async def read_once(self) -> AsyncIterator[Connection]:
        """For one statement."""
        with explained(self._path):
            async with self._reader.alone() as reader:
                yield reader

    async def _state_after(self, old: State) -> State:
        async with self.read_once() as reader:
            # SQLite's count may be 0, which is a new State's.
            if (writes := 1 + await reader.value("PRAGMA data_version")) == old.writes:
                return old
            state = msgspec.json.decode(await reader.value(_STATE), type=State)
        state.writes = writes
        return state


def integers(concatenated: str | None) -> NDArray[np.int64]:
    """Read group_concat's result, which is several times quicker to fetch than a row apiece."""
    return np.fromstring(concatenated or "", np.int64, sep=",")
