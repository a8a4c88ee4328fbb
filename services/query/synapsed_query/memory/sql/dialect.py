"""What the common SQL needs from each database. Parameters are written ? or ?1."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import msgspec

from synapsed_query.memory.sql.state import State

NO_LIMIT = 2**63 - 1


class Sql(Protocol):
    """A connection, for one task."""

    async def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...
    async def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""

    async def many(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None: ...


class SqlDatabase(Protocol):
    async def state(self) -> State: ...
    def write(self, is_brief: bool = False) -> contextlib.AbstractAsyncContextManager[Sql]:
        """One transaction, alone among writers, and durable by the time the block ends.

        It ``is_brief`` if each of its statements touches few rows.
        """

    def read(self) -> contextlib.AbstractAsyncContextManager[Sql]:
        """One snapshot, with every write acknowledged so far."""

    def read_once(self) -> contextlib.AbstractAsyncContextManager[Sql]:
        """For one statement, which needs no transaction around it."""


@dataclass(frozen=True)
class Dialect:
    # Follows a value, and is true if that is in the parameter that ``listed`` makes.
    in_list: str
    listed: Callable[[Iterable[Any]], Any]
    # True if the memory ``m`` has the tag that is its parameter, ASCII case aside.
    has_tag: str
    # Aggregates the columns at {} into a JSON array of arrays.
    json_rows: str


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
