"""The store's knowledge graphs, one per namespace, together with the model that searches them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import numpy as np

from synapsed_query.knowledge import ranking
from synapsed_query.knowledge.model import MAX_NAME_CHARACTERS, checked_namespace
from synapsed_query.knowledge.paging import Page, page_of
from synapsed_query.knowledge.storage import GraphEdits, GraphReads, KnowledgeStore
from synapsed_query.memory.backfill import Backfill, VectorQueue
from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.model import Model
from synapsed_shared.vectors import Vectors
from synapsed_shared.words import query_words

# With fewer substring matches than the first, approximate ones fill the answer up to the second.
FEW_MATCHES = 5
FILLED_TO = 10
_CHANNEL_DEPTH = 50


class Knowledge:
    def __init__(
        self, store: KnowledgeStore, queue: VectorQueue[Any], model: Model, patience: float
    ) -> None:
        self.backfill = Backfill(model, queue)
        self._store = store
        self._model = model
        self._patience = patience

    async def exists(self, namespace: str) -> bool:
        """Whether anything was ever written to it."""
        return await self._store.exists(checked_namespace(namespace))

    def read(self, namespace: str) -> contextlib.AbstractAsyncContextManager[GraphReads]:
        return self._store.read(checked_namespace(namespace))

    @contextlib.asynccontextmanager
    async def edit(self, namespace: str) -> AsyncIterator[GraphEdits]:
        """One transaction. It never waits for the model: vectors follow in the background."""
        async with self._store.edit(checked_namespace(namespace)) as graph:
            yield graph
        self.backfill.wake()

    async def search(self, namespace: str, query: str, cursor: str, limit: int | None) -> Page:
        """Every substring match, best first; when those are few, word and meaning matches too."""
        if len(query) > MAX_NAME_CHARACTERS:
            raise InvalidRequest(
                f"The query has {len(query):,} characters, and the limit is "
                f"{MAX_NAME_CHARACTERS:,}. Search for a part of it."
            )
        words = query_words(query)
        async with self.read(namespace) as graph:
            found = await ranking.by_substring(graph, query)
            if len(found) >= FEW_MATCHES or not words:
                return await page_of(graph, found, cursor, limit)
            # The model works meanwhile, and is awaited only once other readers can go on.
            embedding = asyncio.create_task(self._embed(query))
            by_words = await ranking.by_words(graph, words, _CHANNEL_DEPTH)
        shortfall = await self.catch_up()
        embedded, problem = await embedding
        async with self.read(namespace) as graph:
            near = await ranking.by_meaning(graph, *embedded, _CHANNEL_DEPTH) if embedded else {}
            ranked = ranking.approximate(by_words, near)
            order = list(dict.fromkeys([*found.tolist(), *ranked]))[:FILLED_TO]
            page = await page_of(graph, np.array(order, np.int64), cursor, limit, len(found))
        page.notice = f"{page.notice} {problem or shortfall}".strip()
        return page

    async def catch_up(self) -> str:
        """Embed what was just written. Says what a search by meaning will miss, if anything."""
        try:
            if await self.backfill.catch_up(self._patience):
                return ""
        except Unavailable as error:
            return f"The knowledge graph was not fully searched by meaning. {error}"
        return "The graph's newest texts are still being embedded, so only their words can match."

    async def _embed(self, query: str) -> tuple[tuple[Vectors, str] | None, str]:
        try:
            name = (await self._model.embedder(self._patience)).name
            [vector] = await self._model.embed([query])
        except Unavailable as error:
            return None, f"There are no matches by meaning. {error}"
        return (vector, name), ""
