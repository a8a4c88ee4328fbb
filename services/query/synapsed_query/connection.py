"""An apsw connection driven by aiosqlite, for one task at a time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from typing import Any, Self, cast

import aiosqlite
import apsw

Parameters = Sequence[Any] | Mapping[str, Any]


class Connection:
    def __init__(self, driver: aiosqlite.Connection) -> None:
        self._driver = driver
        self._lock = asyncio.Lock()
        self._may_be_in_transaction = False

    @classmethod
    async def open(cls, connect: Callable[[], apsw.Connection]) -> Self:
        # apsw stands in for the standard module, which often cannot load sqlite-vec.
        database = await asyncio.to_thread(connect)
        return cls(await aiosqlite.Connection(lambda: cast(Any, database), 64))

    async def close(self) -> None:
        async with self._lock:
            await self._driver.close()

    @contextlib.asynccontextmanager
    async def alone(self) -> AsyncIterator[Self]:
        """Keep other tasks off the connection."""
        async with self._lock:
            await self._roll_back()
            yield self

    @contextlib.asynccontextmanager
    async def transaction(self, begin: str) -> AsyncIterator[Self]:
        async with self.alone():
            self._may_be_in_transaction = True
            try:
                await self.rows(begin)
                yield self
                await self.rows("COMMIT")
                self._may_be_in_transaction = False
            finally:
                await self._roll_back()

    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return cast(list[Any], await self._driver.execute_fetchall(sql, parameters))

    async def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = await self.rows(sql, parameters)
        return rows[0][0] if rows else None

    async def many(self, sql: str, parameters: Iterable[Parameters]) -> None:
        if rows := list(parameters):
            await self._driver.executemany(sql, rows)

    async def _roll_back(self) -> None:
        # The driver's thread runs statements in order, so this also ends the transaction of a
        # cancelled task whose BEGIN is still queued.
        if self._may_be_in_transaction:
            with contextlib.suppress(apsw.SQLError):  # there was none
                await self.rows("ROLLBACK")
            self._may_be_in_transaction = False
