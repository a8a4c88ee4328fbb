"""One workspace's index, opened read-only. It may be absent, or replaced at any moment."""

import asyncio
import contextlib
import itertools
import time
import weakref
from array import array
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

import apsw
import zstandard

from synapsed_query import moment
from synapsed_query.code import word_rows
from synapsed_query.code.lexicon import Lexicon
from synapsed_query.code.snapshot import Scans, Snapshot
from synapsed_query.code.table import SMALL, NodeTable
from synapsed_query.connection import Connection, Parameters
from synapsed_shared.damage import report_damage
from synapsed_shared.errors import Unavailable
from synapsed_shared.heap import trim_heap
from synapsed_shared.index_format import SCHEMA
from synapsed_shared.store import file_identity

# A word that occurs less often than this is read as quickly as any look-up can be.
_COMMON_WORD_USES = 100
_USES_PER_STEP = 8_000
_LULL_SECONDS = 0.03


class _Unreadable(Unavailable):
    pass


class Index:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_closed = False
        self._lock = asyncio.Lock()
        self._connection: Connection | None = None
        self._identity: object = None
        self._is_stand_in = True
        self._table: NodeTable | None = None
        self._scans: Scans = {}
        self._probe: apsw.Connection | None = None
        self._probed: object = None
        self._opened = 0
        self._version = (0, 0)
        self._searched = 0.0
        self._warmed: Callable[[], Lexicon | None] = lambda: None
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

    async def slow_rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Like :meth:`rows`, but in a thread with a connection of its own, so no search waits."""

        def read() -> list[Any]:
            with contextlib.closing(self._connect()[0]) as connection:
                return connection.execute(sql, parameters).fetchall()

        with self._explained(file_identity(self.path)):
            return await asyncio.to_thread(read)

    def version(self) -> tuple[int, int]:
        """The first changes when the file is replaced, and the second with every commit.

        It never waits and takes microseconds, which a hop to a thread does not.
        """
        if not moment.has_asked(self):
            self._version = self._probe_version()
            moment.note_answer(self)
        return self._version

    def _probe_version(self) -> tuple[int, int]:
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
                # Reported before closing: the number of an open file is given to no other.
                with self._explained(identity):
                    yield await self._current_connection(identity)
            except _Unreadable:
                self._close_probe()
                await self._close()
                raise

    @contextlib.contextmanager
    def _explained(self, identity: object) -> Iterator[None]:
        try:
            yield
        except (apsw.CorruptError, apsw.NotADBError, zstandard.ZstdError) as error:
            report_damage(self.path, identity)
            raise _Unreadable(
                f"The index {self.path} is damaged ({error}). The ingest worker rebuilds it, so "
                "try again shortly."
            ) from error
        except (apsw.IOError, apsw.FullError) as error:
            raise _Unreadable(
                f"The index {self.path} cannot be read ({error}). Check that its disk works "
                "and is not full."
            ) from error

    async def table(self, snapshot: Snapshot) -> NodeTable:
        """The copy in RAM that search ranks with, as of an open snapshot."""
        table, self._table = self._table or NodeTable(), None
        # Should this be cancelled, the half-updated table is dropped.
        self._table = await table.caught_up(snapshot)
        return self._table

    def warm_up(self) -> None:
        """Read the common words between searches: each would slow the first one to use it."""
        self._searched = time.monotonic()
        if (table := self._table) is None:
            return
        is_due = self._warmed() is not table.lexicon and table.node_count >= SMALL
        is_busy = table.versions.progress.state == "indexing" or self._warming
        if is_due and not is_busy:
            self._warmed = weakref.ref(table.lexicon)
            self._warming = asyncio.create_task(self._read_common_words(table.lexicon))

    async def _read_common_words(self, lexicon: Lexicon) -> None:
        try:
            words = (await self._read_vocabulary(lexicon)).most_common()
            totals = itertools.accumulate(count for _, count in words)
            steps = zip((word for word, _ in words), totals, strict=True)
            # A few milliseconds at a time, since searches wait for the same connection.
            for _, group in itertools.groupby(steps, key=lambda pair: pair[1] // _USES_PER_STEP):
                if not lexicon.has_room:
                    break
                async with self.snapshot() as snapshot:
                    if (await self.table(snapshot)).lexicon is not lexicon:
                        return
                    await lexicon.look_up(snapshot, [word for word, _ in group])
                await self._lull()
            # Warming follows each large change, which leaves outgrown arrays behind.
            trim_heap()
        except Unavailable:
            pass  # the next search says why
        finally:
            self._warming = None

    async def _read_vocabulary(self, lexicon: Lexicon) -> Counter[str]:
        """Returns the common words."""
        common: Counter[str] = Counter()
        hashes, last = array("q"), ""
        await self._lull()
        while page := await word_rows.vocabulary(self.rows, last):
            # Tables of data make numbers the commonest words of all, and few searches name one.
            common.update(
                {w: uses for w, uses in page.items() if uses >= _COMMON_WORD_USES and w.isalpha()}
            )
            hashes.extend(map(hash, page))
            last = next(reversed(page))
            await self._lull()
        lexicon.know_vocabulary(hashes)
        return common

    async def _lull(self) -> None:
        """Give way to searches, though not for good: on a busy service they never stop."""
        await asyncio.sleep(max(0, self._searched + _LULL_SECONDS - time.monotonic()))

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
            self._connection = await Connection.open(self._connect_for_good, only_reads=True)
            self._identity = identity
        return self._connection

    def _connect_for_good(self) -> apsw.Connection:
        connection, self._is_stand_in = self._connect()
        connection.pragma("cache_size", -16_000)
        connection.execute(word_rows.VIEWS)
        return connection

    def _connect(self) -> tuple[apsw.Connection, bool]:
        """With whether it is an empty one that stands in for the index."""
        with contextlib.suppress(apsw.CantOpenError, apsw.ReadOnlyError):
            connection = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READONLY)
            connection.set_busy_timeout(5_000)
            try:
                if connection.execute("SELECT count(*) FROM sqlite_schema").get:
                    return connection, False
            except apsw.IOError as error:
                # That one comes of the worker deleting the file just now, to rebuild it.
                if getattr(error, "extendedresult", None) != apsw.SQLITE_IOERR_FSTAT:
                    raise
            connection.close()
        empty = apsw.Connection(":memory:")
        empty.execute(SCHEMA)
        return empty, True

    def _close_probe(self) -> None:
        if self._probe:
            self._probe.close()
        self._probe = self._probed = None
        self._opened += 1

    async def _close(self) -> None:
        connection, self._connection, self._table = self._connection, None, None
        self._scans = {}
        if connection:
            await connection.close()
