"""Looking at a database, or migrating it, over one connection that fails if it is down."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

import asyncpg

from synapsed_query.memory.postgres import schema
from synapsed_query.memory.postgres.address import Address, Driver
from synapsed_query.memory.sql.migrations import Migration
from synapsed_shared.errors import InvalidRequest

_STATEMENT_SECONDS = 600.0
# Its times have no zone, and were written in the server's.
_CREATED = "CASE WHEN isfinite({0}) THEN (extract(epoch FROM {0}::timestamptz) * 1e6)::bigint END"


class MemoryServerRows(NamedTuple):
    """The tables of the PostgreSQL memory server. Each row starts with its id, and ends with its
    time in microseconds. An entity that a row names and that is not there is None."""

    location: str
    # Name and type.
    entities: list[Any]
    # The entity's name, and the text.
    observations: list[Any]
    # The names at both ends, and the type.
    relations: list[Any]


async def migrate(url: str) -> Migration:
    async with _connected(address := Address(url)) as driver:
        return await schema.migrate(driver, address)


async def stored_version(url: str) -> tuple[str, int]:
    """The database's location, and its format or 0. Changes nothing."""
    async with _connected(address := Address(url)) as driver:
        return address.location, await schema.stored_version(driver, address)


async def read_memory_server(url: str) -> MemoryServerRows:
    """One snapshot, while that server goes on running. Changes nothing."""
    address = Address(url, "The URL to import from")
    created = _CREATED.format("t.created_at")
    queries = (
        f"SELECT id, name, entity_type, {created} FROM entities t",
        f"SELECT t.id, e.name, content, {created} FROM observations t"
        " LEFT JOIN entities e ON e.id = entity_id",
        f"SELECT t.id, a.name, b.name, relation_type, {created} FROM relations t"
        " LEFT JOIN entities a ON a.id = from_entity_id"
        " LEFT JOIN entities b ON b.id = to_entity_id",
    )
    async with (
        _connected(address) as driver,
        driver.transaction(isolation="repeatable_read", readonly=True),
    ):
        try:
            tables = [await driver.fetch(f"{query} ORDER BY t.id") for query in queries]
        except (asyncpg.UndefinedTableError, asyncpg.UndefinedColumnError) as error:
            raise InvalidRequest(
                f"{address.location} lacks the PostgreSQL memory server's tables: {error.args[0]}. "
                "If it holds Synapsed's memory, import what `synapsed export` gives for it."
            ) from None
    return MemoryServerRows(address.location, *tables)


@contextlib.asynccontextmanager
async def _connected(address: Address) -> AsyncIterator[Driver]:
    driver = await address.connect(command_timeout=_STATEMENT_SECONDS)
    try:
        with address.explained():
            yield driver
            await driver.close()
    finally:
        driver.terminate()
