"""One workspace's index, opened read-only. It may be absent, or replaced at any moment."""

import asyncio
import contextlib
import itertools
import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import apsw
import zstandard

from synapsed_query.code import ranking_rows
from synapsed_query.code.postings import CAPACITY
from synapsed_query.code.snapshot import Scans, Snapshot
from synapsed_query.code.table import NodeTable
from synapsed_query.connection import Connection, Parameters
from synapsed_shared.damage import report_damage
from synapsed_shared.errors import Unavailable
from synapsed_shared.heap import trim_heap
from synapsed_shared.index_format import SCHEMA, unpack_lines
from synapsed_shared.store import file_identity

_WORTH_WARMING = 10_000
_COMMON_WORD_NODES = 150
_LULL_SECONDS = 0.03


class Index:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_closed = False
        self._lock = asyncio.Lock()
        self._connection: Connection | None = None
        self._identity: object = None
        self._is_stand_in = True
        self._table = NodeTable()
        self._scans: Scans = {}
        self._probe: apsw.Connection | None = None
        self._probed: object = None
        self._opened = 0
        self._searched = 0.0
        self._warmed: object = None
        self._warming: asyncio.Task[None] | None = None

    @contextlib.asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Snapshot]:
        """One consistent state of the index, empty if there is none yet. Do not nest these."""
        async with self._open() as connection, connection.transaction("BEGIN"):
            yield Snapshot(connection, self._scans)

    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Read with one statement. Not inside a snapshot."""
        async with self._open() as connection, connection.alone():
            return await connection.rows(sql, parameters)

    def unpack(self, packed: bytes, first: int, last: int) -> list[str]:
        """Lines of a text that :meth:`rows` has read. SQLite cannot see damage inside a value."""
        try:
            return unpack_lines(packed, first, last)
        except zstandard.ZstdError as error:
            raise self._damaged(self._identity, error) from error

    def version(self) -> tuple[int, int]:
        """The first changes when the file is replaced, and the second with every commit.

        It never waits and takes microseconds, which a hop to a thread does not.
        """
        try:
            if (identity := file_identity(self.path)) != self._probed and not self.is_closed:
                self._close_probe()
                if identity:
                    self._probe = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READONLY)
                self._probed = identity
            return self._opened, self._probe.pragma("data_version") if self._probe else 0
        except apsw.Error:
            self._close_probe()
            return self._opened, 0

    @contextlib.asynccontextmanager
    async def _open(self) -> AsyncIterator[Connection]:
        async with self._lock:
            # A connection opened now would never be closed, and its thread would keep us alive.
            if self.is_closed:
                raise Unavailable("The workspace has just been forgotten. Index it again.")
            identity = file_identity(self.path)
            try:
                yield await self._current_connection(identity)
            except (apsw.CorruptError, apsw.NotADBError, zstandard.ZstdError) as error:
                # Before closing: the number of an open file is given to no other.
                damaged = self._damaged(identity, error)
                self._close_probe()
                await self._close()
                raise damaged from error
            except (apsw.IOError, apsw.FullError) as error:
                await self._close()
                raise Unavailable(
                    f"The index {self.path} cannot be read ({error}). Check that its disk works "
                    "and is not full."
                ) from error

    def _damaged(self, identity: object, error: Exception) -> Unavailable:
        report_damage(self.path, identity)
        return Unavailable(
            f"The index {self.path} is damaged ({error}). The ingest worker rebuilds it, so try "
            "again shortly."
        )

    async def table(self, snapshot: Snapshot) -> NodeTable:
        """The copy in RAM that search ranks with, as of an open snapshot."""
        table, self._table = self._table, NodeTable()
        # Should this be cancelled, the half-updated table is dropped.
        self._table = await table.caught_up(snapshot)
        return self._table

    def warm_up(self) -> None:
        """Read the common words between searches: each would slow the first one to use it."""
        table, self._searched = self._table, time.monotonic()
        is_due = self._warmed is not table.postings_cache and table.node_count > _WORTH_WARMING
        is_busy = table.versions.progress.state == "indexing" or self._warming
        if is_due and not is_busy:
            self._warmed = table.postings_cache
            self._warming = asyncio.create_task(self._read_common_words())

    async def _read_common_words(self) -> None:
        try:
            words = (await self._common_words()).most_common()
            totals = itertools.accumulate(count for _, count in words)
            fitting = [
                (w, t) for (w, _), t in zip(words, totals, strict=True) if t < CAPACITY * 0.8
            ]
            # A few milliseconds at a time, since searches wait for the same connection.
            for _, group in itertools.groupby(fitting, key=lambda pair: pair[1] // 2_000):
                async with self.snapshot() as snapshot:
                    table = await self.table(snapshot)
                    if table.postings_cache is not self._warmed:
                        return
                    await table.postings(snapshot, [word for word, _ in group])
                await self._lull()
            # Warming follows each large change, which leaves outgrown arrays behind.
            trim_heap()
        except Unavailable:
            pass  # the next search says why
        finally:
            self._warming = None

    async def _common_words(self) -> Counter[str]:
        words: Counter[str] = Counter()
        after: str | None = ""
        while after is not None:
            await self._lull()
            after, page = await ranking_rows.common_words(self.rows, after, _COMMON_WORD_NODES)
            words.update(page)
        return words

    async def _lull(self) -> None:
        await asyncio.sleep(0)
        while (left := self._searched + _LULL_SECONDS - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)

    async def close(self) -> None:
        if warming := self._warming:
            warming.cancel()
            await asyncio.wait([warming])
        async with self._lock:
            self.is_closed = True
            self._close_probe()
            await self._close()

    async def _current_connection(self, identity: object) -> Connection:
        if self._connection is None or identity != self._identity or self._is_stand_in:
            await self._close()
            self._connection = await Connection.open(self._connect, only_reads=True)
            self._identity = identity
        return self._connection

    def _connect(self) -> apsw.Connection:
        with contextlib.suppress(apsw.CantOpenError, apsw.ReadOnlyError):
            connection = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READONLY)
            connection.set_busy_timeout(5_000)
            if connection.execute("SELECT count(*) FROM sqlite_schema").get:
                connection.pragma("cache_size", -16_000)
                self._is_stand_in = False
                return connection
            connection.close()
        self._is_stand_in = True
        empty = apsw.Connection(":memory:")
        empty.execute(SCHEMA)
        return empty

    def _close_probe(self) -> None:
        if self._probe:
            self._probe.close()
        self._probe = self._probed = None
        self._opened += 1

    async def _close(self) -> None:
        connection, self._connection, self._table = self._connection, None, NodeTable()
        self._scans = {}
        if connection:
            await connection.close()
