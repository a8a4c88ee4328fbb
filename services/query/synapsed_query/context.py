"""What an operation works with: the open store, and who is asking."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from synapsed_query.anchors.service import Anchors
from synapsed_query.background import background
from synapsed_query.catalog import Catalog
from synapsed_query.knowledge.graphs import Knowledge
from synapsed_query.memory.service import Memories
from synapsed_query.memory.sqlite.database import Database
from synapsed_query.memory.sqlite.knowledge import SqliteKnowledge
from synapsed_query.memory.sqlite.knowledge_vectors import SqliteGraphVectorQueue
from synapsed_query.memory.sqlite.projects import SqliteProjects
from synapsed_query.memory.sqlite.store import SqliteMemories
from synapsed_query.memory.sqlite.whole import SqliteWhole
from synapsed_query.transfer.storage import WholeStore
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
    # Only looking: its reads are not the use that keeps a memory from fading.
    peeks: bool = False


@dataclass(frozen=True)
class Service:
    settings: Settings
    model: Model
    database: Database
    catalog: Catalog
    memories: Memories
    anchors: Anchors
    knowledge: Knowledge
    whole: WholeStore


@dataclass(frozen=True)
class Context:
    service: Service
    caller: Caller = Caller()


@contextlib.asynccontextmanager
async def open_service(
    settings: Settings, embedder: Embedder | None = None
) -> AsyncIterator[Service]:
    """Open the store, migrating its memory database if need be. The model loads on first use."""
    async with contextlib.AsyncExitStack() as stack:
        database = await stack.enter_async_context(Database.open(settings.store))
        catalog = Catalog(settings.store, SqliteProjects(database))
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
