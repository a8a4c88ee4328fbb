"""One task's use of a pooled connection, which it takes only when it first has a statement."""

import itertools
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from synapsed_query.memory.postgres.address import Disconnected, Driver
from synapsed_query.memory.postgres.link import Link, Pool, Pooled
from synapsed_shared.errors import Unavailable

T = TypeVar("T")

# PostgreSQL's text cannot hold NUL. It is stored as two of Unicode's noncharacters, and the first
# of those is stored doubled.
_ESCAPE, _NUL = "\uffff", "\uffff\ufffe"
_ESCAPED = re.compile(f"{_NUL}|{_ESCAPE * 2}")
_PARAMETER = re.compile(r"\?(\d*)")
# The server ends a transaction that is left waiting, so rows are sent as they are made ready.
_BATCH = 5000


async def prepare(driver: Driver) -> None:
    """For a new connection. JSON comes as bytes, in which NUL has a spelling of its own."""
    await driver.set_type_codec(
        "json",
        schema="pg_catalog",
        encoder=str,
        decoder=lambda text: _unescaped(text, r"\u0000").encode(),
    )
    # Whatever the server's default, a write is acknowledged only once it is on disk.
    await driver.execute(
        "SELECT set_config('synchronous_commit', 'on', false)"
        " WHERE current_setting('synchronous_commit') = 'off'"
    )


class Session:
    def __init__(self, link: Link, begin: str = "") -> None:
        self._link = link
        self._begin = begin
        self._held: tuple[Pool, Pooled] | None = None
        # Whether the connection is known to be between statements.
        self._is_settled = True

    async def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        values = [_escaped(value) for value in parameters]
        records = await self._run(lambda driver: driver.fetch(_numbered(sql), *values))
        return [
            tuple([_unescaped(v) if type(v) is str and _ESCAPE in v else v for v in record])
            for record in records
        ]

    async def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        return next((row[0] for row in await self.rows(sql, parameters)), None)

    async def many(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None:
        rows = ([_escaped(value) for value in row] for row in parameters)
        while batch := list(itertools.islice(rows, _BATCH)):
            await self._run(lambda driver: driver.executemany(_numbered(sql), batch))

    async def commit(self) -> None:
        try:
            status = await self._run(lambda driver: driver.execute("COMMIT"))
        except Disconnected as error:
            raise Unavailable(
                f"{error} The write may or may not have been saved: look before you repeat it."
            ) from None
        self._begin = ""
        if status != "COMMIT":
            raise Unavailable(f"{self._link.address.location} undid the write. See its log.")

    async def aclose(self) -> None:
        """Rolls back what was not committed."""
        try:
            if self._held and self._begin and self._is_settled:
                await self._run(lambda driver: driver.execute("ROLLBACK"))
        except Unavailable:
            pass  # closing the connection does the same
        finally:
            await self._release()

    async def _run(self, statement: Callable[[Pooled], Awaitable[T]]) -> T:
        if self._held:
            return await self._on(self._held[1], statement)
        try:
            return await self._first(statement)
        except Disconnected:
            # A pooled connection may have died unseen. Nothing has been committed on it.
            await self._release()
            return await self._first(statement)

    async def _first(self, statement: Callable[[Pooled], Awaitable[T]]) -> T:
        _, held = self._held = await self._link.acquire()
        if self._begin:
            await self._on(held, lambda driver: driver.execute(self._begin))
        return await self._on(held, statement)

    async def _on(self, driver: Pooled, statement: Callable[[Pooled], Awaitable[T]]) -> T:
        self._is_settled = False
        with self._link.address.explained():
            result = await statement(driver)
        self._is_settled = True
        return result

    async def _release(self) -> None:
        if held := self._held:
            self._held = None
            await self._link.release(*held, is_clean=self._is_settled)


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return _PARAMETER.sub(lambda match: f"${match[1] or next(numbers)}", sql)


def _escaped(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace(_ESCAPE, _ESCAPE * 2).replace("\0", _NUL)
    if isinstance(value, list) and value and isinstance(value[0], str):
        return [_escaped(each) for each in value]
    return value


def _unescaped(text: str, nul: str = "\0") -> str:
    return _ESCAPED.sub(lambda match: nul if match[0] == _NUL else _ESCAPE, text)
