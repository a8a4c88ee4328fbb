"""Opening a store, and starting the work that goes on beside requests."""

import contextlib
from collections.abc import AsyncIterator

from synapsed_query.anchors.service import Anchors
from synapsed_query.background import background
from synapsed_query.catalog import Catalog
from synapsed_query.context import MODEL_PATIENCE_SECONDS, Service
from synapsed_query.knowledge.graphs import Knowledge
from synapsed_query.memory.service import Memories
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.memory.sqlite.knowledge import SqliteKnowledge
from synapsed_query.memory.sqlite.knowledge_vectors import SqliteGraphVectorQueue
from synapsed_query.memory.sqlite.projects import SqliteProjects
from synapsed_query.memory.sqlite.store import SqliteMemories
from synapsed_query.memory.sqlite.whole import SqliteWhole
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
        database = await stack.enter_async_context(Database.open(settings.store))
        catalog = Catalog(settings.store, Registry(SqliteProjects(database)))
        stack.push_async_callback(catalog.close)
        model = Model(settings, embedder)
        memories = Memories(await SqliteMemories.open(database), model)
        await stack.enter_async_context(background(memories.keep_saving_uses))
        await stack.enter_async_context(background(memories.backfill.run))
        anchors = Anchors(memories.store)
        stack.push_async_callback(anchors.syntax.close)
        await stack.enter_async_context(background(anchors.work_ahead))
        graphs, queue = await SqliteKnowledge.open(database), SqliteGraphVectorQueue(database)
        knowledge = Knowledge(graphs, queue, model, MODEL_PATIENCE_SECONDS)
        await stack.enter_async_context(background(knowledge.backfill.run))
        whole = SqliteWhole(database)
        yield Service(settings, model, database, catalog, memories, anchors, knowledge, whole)
