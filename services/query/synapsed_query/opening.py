"""Opening a store, and starting the work that goes on beside requests."""

import contextlib
from collections.abc import AsyncIterator

from synapsed_query.anchors.service import Anchors
from synapsed_query.background import background
from synapsed_query.catalog import Catalog
from synapsed_query.context import MODEL_PATIENCE_SECONDS, Service
from synapsed_query.knowledge.graphs import Knowledge
from synapsed_query.memory.postgres import require_driver
from synapsed_query.memory.service import Memories
from synapsed_query.memory.sqlite.storage import open_sqlite
from synapsed_query.memory.storage import Storage
from synapsed_query.registry import Registry
from synapsed_shared.embedder import Embedder
from synapsed_shared.model import Model
from synapsed_shared.settings import Settings


@contextlib.asynccontextmanager
async def open_service(
    settings: Settings, embedder: Embedder | None = None
) -> AsyncIterator[Service]:
    """Open the store, migrating its memory database if need be. The model loads on first use."""
    async with contextlib.AsyncExitStack() as stack:
        storage = await stack.enter_async_context(open_storage(settings))
        registry = await Registry.open(storage.projects, settings.store, storage.database.location)
        catalog = Catalog(settings.store, registry)
        stack.push_async_callback(catalog.close)
        model = Model(settings, embedder)
        memories = Memories(storage.memories, model)
        await stack.enter_async_context(background(memories.keep_saving_uses))
        await stack.enter_async_context(background(memories.backfill.run))
        anchors = Anchors(memories.store)
        stack.push_async_callback(anchors.syntax.close)
        await stack.enter_async_context(background(anchors.work_ahead))
        knowledge = Knowledge(storage.graphs, storage.graph_vectors, model, MODEL_PATIENCE_SECONDS)
        await stack.enter_async_context(background(knowledge.backfill.run))
        yield Service(
            settings, model, storage.database, catalog, memories, anchors, knowledge, storage.whole
        )


def open_storage(settings: Settings) -> contextlib.AbstractAsyncContextManager[Storage]:
    settings.refuse_second_memory()
    if not settings.database_url or settings.demo:
        return open_sqlite(settings.store)
    require_driver()
    from synapsed_query.memory.postgres.storage import open_postgres

    return open_postgres(settings.database_url, settings.store)
