"""What an operation works with: the open store, and who is asking."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from synapsed_query.catalog import Catalog
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.memory.sqlite.projects import SqliteProjects
from synapsed_shared.embedder import Embedder
from synapsed_shared.model import Model
from synapsed_shared.settings import Settings

# Long enough to load the model from disk. A download may take longer, and nobody waits for that.
MODEL_PATIENCE_SECONDS = 5.0


@dataclass(frozen=True)
class Caller:
    # The client's folder, which decides what a request with no scopes reads.
    workspace: Path | None = None
    # The knowledge-graph namespace.
    graph: str = "default"
    client: str = ""


@dataclass(frozen=True)
class Service:
    settings: Settings
    model: Model
    database: Database
    catalog: Catalog


@dataclass(frozen=True)
class Context:
    service: Service
    caller: Caller = Caller()


@contextlib.asynccontextmanager
async def open_service(
    settings: Settings, embedder: Embedder | None = None
) -> AsyncIterator[Service]:
    """Open the store, migrating its memory database if need be. The model loads on first use."""
    settings.store.create()
    async with contextlib.AsyncExitStack() as stack:
        database = await stack.enter_async_context(Database.open(settings.store))
        catalog = Catalog(settings.store, SqliteProjects(database))
        stack.push_async_callback(catalog.close)
        yield Service(settings, Model(settings, embedder), database, catalog)
