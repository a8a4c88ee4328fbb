"""A model in this process, as embed jobs use it."""

import asyncio

from synapsed_shared.model import Model
from synapsed_shared.settings import Settings
from synapsed_shared.vectors import quantize


class LocalModel:
    def __init__(self, settings: Settings, model: Model, threads: int) -> None:
        self._settings = settings
        self._model = model
        self._threads = asyncio.Semaphore(threads)
        self._name = ""

    async def name(self) -> str:
        embedder = await self._model.embedder()
        if not self._name and self._settings.embedding_url:
            from synapsed_shared.endpoint import EndpointEmbedder

            if isinstance(embedder, EndpointEmbedder):
                self._model = Model(self._settings, embedder.patient())
        self._name = embedder.name
        return self._name

    async def vectors(self, texts: list[str]) -> list[bytes]:
        await self.name()
        async with self._threads:
            return [row.tobytes() for row in quantize(await self._model.embed(texts))]
