"""Looking after the memory database that the settings name. All of this blocks."""

import asyncio
from collections.abc import Collection
from pathlib import Path

from synapsed_query.memory.postgres import require_driver
from synapsed_query.memory.sql.migrations import Migration
from synapsed_query.memory.sqlite import upkeep as sqlite
from synapsed_shared.errors import NotFound
from synapsed_shared.settings import Settings
from synapsed_shared.store import write_atomically


def migrate(settings: Settings) -> Migration:
    if not settings.database_url:
        settings.refuse_second_memory()
        return sqlite.migrate(settings.store)
    require_driver()
    from synapsed_query.memory.postgres import upkeep as postgres

    return asyncio.run(postgres.migrate(settings.database_url))


def examine(settings: Settings) -> tuple[str, bool]:
    """Where the database is, and whether it has been made. Refuses one that cannot be used."""
    if not settings.database_url:
        settings.refuse_second_memory()
        file = settings.store.database
        return str(file), file.exists() and sqlite.stored_version(file) > 0
    require_driver()
    from synapsed_query.memory.postgres import upkeep as postgres

    location, version = asyncio.run(postgres.stored_version(settings.database_url))
    return location, version > 0


def export(
    settings: Settings, projects: Collection[str] = (), graphs: Collection[str] = ()
) -> bytes:
    from synapsed_query.opening import open_service
    from synapsed_query.transfer import export as exporting

    async def run() -> bytes:
        async with open_service(settings) as service:
            return await exporting.export(service.whole, projects, graphs)

    # A mistyped name must not replace last night's export with an empty one.
    location, exists = examine(settings)
    if not exists:
        option = "SYNAPSE_DATABASE_URL" if settings.database_url else "--db"
        raise NotFound(f"There is no store at {location}. Name it with {option}.")
    return asyncio.run(run())


def backup(settings: Settings, destination: Path | None) -> Path:
    """Of SQLite, a copy of the file. Of PostgreSQL, an export, which either can import."""
    if not settings.database_url:
        settings.refuse_second_memory()
        return sqlite.backup(settings.store, destination)
    content = export(settings)
    with sqlite.new_backup(settings.store, destination, suffix=".jsonl") as file:
        write_atomically(file, content)
    return file
