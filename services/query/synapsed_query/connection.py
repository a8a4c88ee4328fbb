"""An apsw connection driven by aiosqlite, for one task at a time."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from typing import Any, Self, cast

import aiosqlite
import apsw

Parameters = Sequence[Any] | Mapping[str, Any]

# How long a read may hold up the event loop before it is started again on the driver's thread.
_QUICK_SECONDS = 0.004
_STEPS_BETWEEN_CHECKS = 2_000
# How long one task may go on with quick reads before the others get a turn.
_TURN_SECONDS = 0.01


class Connection:
    def __init__(self, driver: aiosqlite.Connection, quick: "_QuickReads | None") -> None:
        self._driver = driver
        self._quick = quick
        self._lock = asyncio.Lock()
        self._may_be_in_transaction = False
        # False until the thread's last statement is known to be over, which cancelling hides.
        self._thread_is_idle = True

    @classmethod
    async def open(cls, connect: Callable[[], apsw.Connection], only_reads: bool = False) -> Self:
        """With ``only_reads``, quick statements run on the event loop. Most take less time than a
        hop to a thread, which under load also waits for the interpreter's lock at every row."""
        # apsw stands in for the standard module, which often cannot load sqlite-vec.
        database = await asyncio.to_thread(connect)
        quick = _QuickReads(database) if only_reads else None
        return cls(await aiosqlite.Connection(lambda: cast(Any, database), 64), quick)

    async def close(self) -> None:
        async with self._lock:
            self._quick = None
            await self._driver.close()

    @contextlib.asynccontextmanager
    async def alone(self) -> AsyncIterator[Self]:
        """Keep other tasks off the connection."""
        async with self._lock:
            await self._roll_back()
            yield self

    @contextlib.asynccontextmanager
    async def transaction(self, begin: str) -> AsyncIterator[Self]:
        async with self._lock:
            await self._roll_back()
            self._may_be_in_transaction = True
            try:
                # These cannot be started again, so they are never interrupted.
                await self._run(begin, (), math.inf)
                yield self
                await self._run("COMMIT", (), math.inf)
                self._may_be_in_transaction = False
            finally:
                await self._roll_back()

    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return await self._run(sql, parameters, _QUICK_SECONDS)

    async def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = await self.rows(sql, parameters)
        return rows[0][0] if rows else None

    async def many(self, sql: str, parameters: Iterable[Parameters]) -> None:
        if rows := list(parameters):
            await self._driver.executemany(sql, rows)

    async def _run(self, sql: str, parameters: Parameters, seconds: float) -> list[Any]:
        if self._quick and self._quick.turn_is_over():
            await asyncio.sleep(0)
        quick = self._quick if self._thread_is_idle else None
        if quick and (found := quick.rows(sql, parameters, seconds)) is not None:
            return found
        self._thread_is_idle = False
        rows = await self._driver.execute_fetchall(sql, parameters)
        self._thread_is_idle = True
        return cast(list[Any], rows)

    async def _roll_back(self) -> None:
        # The driver's thread runs statements in order, so this also ends the transaction of a
        # cancelled task whose BEGIN is still queued.
        if self._may_be_in_transaction:
            with contextlib.suppress(apsw.SQLError):  # there was none
                await self._run("ROLLBACK", (), math.inf)
            self._may_be_in_transaction = False


class _QuickReads:
    def __init__(self, database: apsw.Connection) -> None:
        self._database = database
        self._busy_milliseconds: int = database.pragma("busy_timeout")
        self._reader: object = None
        self._turn_ends = 0.0

    def turn_is_over(self) -> bool:
        if (task := asyncio.current_task()) is not self._reader:
            self._reader, self._turn_ends = task, time.perf_counter() + _TURN_SECONDS
            asyncio.get_running_loop().call_soon(setattr, self, "_reader", None)
        return time.perf_counter() > self._turn_ends

    def rows(self, sql: str, parameters: Parameters, seconds: float) -> list[Any] | None:
        """None if that would take longer, or wait for a lock. An open transaction stays open."""
        database, clock = self._database, time.perf_counter
        deadline = clock() + seconds
        database.set_progress_handler(lambda: clock() > deadline, _STEPS_BETWEEN_CHECKS)
        database.set_busy_timeout(0)
        try:
            return database.execute(sql, parameters).fetchall()
        except apsw.Error as error:
            # An extension may report being interrupted as a failure of its own.
            if isinstance(error, apsw.BusyError) or clock() > deadline:
                return None
            raise
        finally:
            database.set_progress_handler(None)
            database.set_busy_timeout(self._busy_milliseconds)
