"""Synapsed's own schema in a database: checking it, creating it and bringing it up to date."""

import asyncpg

from synapsed_query.memory.postgres.address import Address, Driver
from synapsed_query.memory.sql.migrations import Migration, check_version, migration_scripts
from synapsed_shared.errors import InvalidRequest

SCHEMA = "synapsed"
_OLDEST_SERVER = 14
# Synapsed's among the database's advisory locks.
_MIGRATION_LOCK = int.from_bytes(b"SYNdmigr")
_EXTENSIONS = {"vector": "pgvector", "pg_trgm": "PostgreSQL's contrib modules"}


def scripts() -> list[str]:
    return migration_scripts(__package__)


async def migrate(driver: Driver, address: Address) -> Migration:
    """In one transaction. Of several processes that start together, the rest wait for the first."""
    with address.explained():
        version, newest = await stored_version(driver, address), len(scripts())
        if version < newest:
            try:
                async with driver.transaction(isolation="read_committed"):
                    await driver.execute("SELECT pg_advisory_xact_lock($1)", _MIGRATION_LOCK)
                    version = await stored_version(driver, address)
                    await _apply(driver, address, version)
            except asyncpg.InsufficientPrivilegeError as error:
                raise InvalidRequest(
                    f"Cannot set up {address.location}: {error.args[0]}. Have its administrator "
                    f"run `CREATE SCHEMA {SCHEMA} AUTHORIZATION` with this user's name."
                ) from None
    return Migration(address.location, version, newest)


async def stored_version(driver: Driver, address: Address) -> int:
    """Refuses a database that cannot hold memory, and a schema that is not ours or is newer."""
    if (major := driver.get_server_version().major) < _OLDEST_SERVER:
        raise InvalidRequest(
            f"{address.location} is version {major}. Use {_OLDEST_SERVER} or later."
        )
    if (encoding := driver.get_settings().server_encoding) != "UTF8":
        raise InvalidRequest(
            f"{address.location} stores text as {encoding}. Name a database whose encoding is UTF8."
        )
    # Not to_regclass, whose cache may not know yet of a table that another process has just made.
    tables = await driver.fetchval(
        "SELECT array_agg(relname::text) FROM pg_class c"
        " JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1",
        SCHEMA,
    )
    if not tables:
        await _missing_extensions(driver, address)
        return 0
    if "synapsed_state" not in tables:
        raise InvalidRequest(
            f"In {address.location}, the schema {SCHEMA} holds another program's tables, and was "
            "left as it is. Name another database."
        )
    version = await driver.fetchval(f"SELECT version FROM {SCHEMA}.synapsed_state")
    return check_version(address.location, version, scripts())


async def vector_schema(driver: Driver) -> str:
    sql = (
        "SELECT nspname FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace"
        " WHERE extname = 'vector'"
    )
    return str(await driver.fetchval(sql))


async def _apply(driver: Driver, address: Address, version: int) -> None:
    if version == len(scripts()):
        return
    sql = "SELECT nspname::text FROM pg_namespace WHERE nspname = ANY($1::text[])"
    present = {name for (name,) in await driver.fetch(sql, [SCHEMA, "public"])}
    # IF NOT EXISTS would ask for the right to create it even where an administrator has.
    if SCHEMA not in present:
        await driver.execute(f"CREATE SCHEMA {SCHEMA}")
    for name in await _missing_extensions(driver, address):
        # A database has only one of each, so it goes where other programs look for it.
        create = f"CREATE EXTENSION {name} SCHEMA {'public' if 'public' in present else SCHEMA}"
        try:
            await driver.execute(create)
        except asyncpg.InsufficientPrivilegeError:
            raise InvalidRequest(
                f"{address.location} lacks the extension {name}, and this user may not add it. "
                "Have its administrator run `CREATE EXTENSION IF NOT EXISTS vector; "
                "CREATE EXTENSION IF NOT EXISTS pg_trgm` in that database."
            ) from None
    # Only migrations name what the extensions hold, so only they see other schemas.
    await driver.execute(
        f"SELECT set_config('search_path', '{SCHEMA}, ' ||"
        " string_agg(extnamespace::regnamespace::text, ', '), true)"
        " FROM pg_extension WHERE extname = ANY($1::text[])",
        list(_EXTENSIONS),
    )
    for script in scripts()[version:]:
        await driver.execute(script)
    await driver.execute("UPDATE synapsed_state SET version = $1", len(scripts()))


async def _missing_extensions(driver: Driver, address: Address) -> list[str]:
    """Those that the server has, but not yet this database."""
    rows = await driver.fetch("SELECT name::text, installed_version FROM pg_available_extensions")
    versions = {name: version for name, version in rows}  # noqa: C416
    for name, package in _EXTENSIONS.items():
        if name not in versions:
            raise InvalidRequest(
                f"{address.location} has no extension {name}. Install {package} on its server."
            )
    return [name for name in _EXTENSIONS if versions[name] is None]
