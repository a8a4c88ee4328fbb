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
_FEW_ROWS = 8
_QUICK_SETS = 64


class Connection:
    """Quick statements run on the event loop. Most take less time than a hop to a thread, which
    under load also waits for the loop and the interpreter's lock."""

    def __init__(
        self, database: apsw.Connection, driver: aiosqlite.Connection, only_reads: bool
    ) -> None:
        self._database = database
        self._driver = driver
        self._only_reads = only_reads
        self._lock = asyncio.Lock()
        self._may_be_in_transaction = False
        self._is_quick = only_reads
        # False until the thread's last statement is known to be over, which cancelling hides.
        self._thread_is_idle = True
        self._busy_milliseconds: int = database.pragma("busy_timeout")
        self._is_hurried = False
        self._task: object = None
        self._deadline = self._turn_ends = math.inf

    @classmethod
    async def open(cls, connect: Callable[[], apsw.Connection], only_reads: bool = False) -> Self:
        # apsw stands in for the standard module, which often cannot load sqlite-vec.
        database = await asyncio.to_thread(connect)
        return cls(
            database, await aiosqlite.Connection(lambda: cast(Any, database), 64), only_reads
        )

    async def close(self) -> None:
        async with self._lock:
            self._is_quick = False
            await self._driver.close()

    @contextlib.asynccontextmanager
    async def alone(self) -> AsyncIterator[Self]:
        """Keep other tasks off the connection."""
        async with self._lock:
            if self._may_be_in_transaction:
                await self._roll_back()
            yield self

    @contextlib.asynccontextmanager
    async def transaction(self, begin: str, is_brief: bool = False) -> AsyncIterator[Self]:
        """A write ``is_brief`` if each statement touches few rows. Only its wait for the lock and
        its commit then go to the thread."""
        async with self._lock:
            if self._may_be_in_transaction:
                await self._roll_back()
            self._may_be_in_transaction = True
            try:
                # These cannot be started again, so they are never interrupted.
                await self._run(begin, (), math.inf)
                self._is_quick |= is_brief
                try:
                    yield self
                finally:
                    self._is_quick = self._only_reads
                await self._run("COMMIT", (), math.inf)
                self._may_be_in_transaction = False
            finally:
                if self._may_be_in_transaction:
                    await self._roll_back()

    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        if self._is_quick and self._turn_is_over():
            await asyncio.sleep(0)
        # Interrupting a write would undo its whole transaction.
        return await self._run(sql, parameters, _QUICK_SECONDS if self._only_reads else math.inf)

    async def rows_for_each(self, sql: str, parameters: Sequence[Sequence[Any]]) -> list[Any]:
        """The rows of one read, run with each set of parameters in turn."""
        if self._only_reads and self._thread_is_idle and len(parameters) <= _QUICK_SETS:
            found = self._on_loop(self._database.executemany, sql, parameters, _QUICK_SECONDS)
            if found is not None:
                return found
        return [row for each in parameters for row in await self.rows(sql, each)]

    async def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = await self.rows(sql, parameters)
        return rows[0][0] if rows else None

    async def many(self, sql: str, parameters: Iterable[Parameters]) -> None:
        rows = list(parameters)
        if self._is_quick and len(rows) <= _FEW_ROWS:
            for row in rows:
                await self.rows(sql, row)
        elif rows:
            await self._in_thread(self._driver.executemany, sql, rows)

    async def _run(self, sql: str, parameters: Parameters, seconds: float) -> list[Any]:
        if self._is_quick and self._thread_is_idle:
            found = self._on_loop(self._database.execute, sql, parameters, seconds)
            if found is not None:
                return found
        rows: list[Any] = await self._in_thread(self._driver.execute_fetchall, sql, parameters)
        return rows

    def _on_loop(
        self, run: Callable[[str, Any], apsw.Cursor], sql: str, parameters: Any, seconds: float
    ) -> list[Any] | None:
        """None if that would take longer, or wait for a lock. An open transaction stays open."""
        self._hurry(True)
        self._deadline = time.perf_counter() + seconds
        try:
            return run(sql, parameters).fetchall()
        except apsw.Error as error:
            # An extension may report being interrupted as a failure of its own.
            if isinstance(error, apsw.BusyError) or self._is_late():
                return None
            raise

    async def _in_thread(self, run: Callable[[str, Any], Any], sql: str, parameters: Any) -> Any:
        self._hurry(False)
        self._thread_is_idle = False
        result = await run(sql, parameters)
        self._thread_is_idle = True
        return result

    def _hurry(self, is_hurried: bool) -> None:
        """On the loop, a statement stops at its deadline and waits for no lock."""
        if is_hurried != self._is_hurried:
            self._is_hurried = is_hurried
            check = self._is_late if is_hurried else None
            self._database.set_progress_handler(check, _STEPS_BETWEEN_CHECKS)
            self._database.set_busy_timeout(0 if is_hurried else self._busy_milliseconds)

    def _is_late(self) -> bool:
        return time.perf_counter() > self._deadline

    def _turn_is_over(self) -> bool:
        if (task := asyncio.current_task()) is not self._task:
            self._task, self._turn_ends = task, time.perf_counter() + _TURN_SECONDS
            asyncio.get_running_loop().call_soon(setattr, self, "_task", None)
        return time.perf_counter() > self._turn_ends

    async def _roll_back(self) -> None:
        # The driver's thread runs statements in order, so this also ends the transaction of a
        # cancelled task whose BEGIN is still queued.
        with contextlib.suppress(apsw.SQLError):  # there was none
            await self._run("ROLLBACK", (), math.inf)
        self._may_be_in_transaction = False
