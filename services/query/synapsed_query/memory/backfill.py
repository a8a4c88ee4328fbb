"""Giving vectors to stored texts that have none from the current model."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from synapsed_shared.errors import Unavailable
from synapsed_shared.model import Model
from synapsed_shared.vectors import Vectors

logger = logging.getLogger(__name__)

KeyT = TypeVar("KeyT")

_BATCH = 64
# A process that is gone by then, such as a short script, never loads the model for this.
_FIRST_CHECK_SECONDS = 1.0
# Finds what other processes left undone, and tries a model again that could not be loaded.
_CHECK_SECONDS = 30.0


class StoredModel(NamedTuple):
    """A model that has vectors in the database."""

    id: int
    name: str
    dimensions: int

    def check(self, vector: Vectors) -> None:
        if len(vector) != self.dimensions:
            raise Unavailable(
                f"The embedder {self.name} gave {len(vector)} dimensions, but {self.dimensions} "
                "before. Give a changed embedder a new name."
            )


class VectorQueue(Protocol[KeyT]):
    async def pending(self, model: str, limit: int) -> Sequence[tuple[KeyT, str]]:
        """Texts that have no vector from ``model``, each after its key."""

    async def store(self, model: str, keys: Sequence[KeyT], vectors: Vectors) -> None: ...


class Backfill(Generic[KeyT]):
    def __init__(self, model: Model, queue: VectorQueue[KeyT]) -> None:
        self._model = model
        self._queue = queue
        self._woken = asyncio.Event()
        self._working = asyncio.Lock()

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        """Keep the queue empty, until cancelled."""
        delay = _FIRST_CHECK_SECONDS
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await self._woken.wait()
            delay = _CHECK_SECONDS
            # A process that has had no use for the model must not load it, or download it.
            if not (self._woken.is_set() or self._model.is_wanted):
                continue
            self._woken.clear()
            try:
                await self.drain()
            except Unavailable as error:
                logger.debug("Vectors wait: %s", error)
            except Exception:
                logger.exception("Could not fill in vectors")

    async def drain(self, patience: float | None = None) -> None:
        """Fill in all that are pending. Raises Unavailable without a model."""
        name = (await self._model.embedder(patience)).name
        while await self._fill(name):
            pass

    async def catch_up(self, patience: float | None = None) -> bool:
        """Before a read: fill in a few now, leave many to the background. True when none waits."""
        name = (await self._model.embedder(patience)).name
        waiting = len(await self._queue.pending(name, _BATCH + 1))
        if waiting > _BATCH:
            self.wake()
            return False
        if waiting:
            await self._fill(name)
        return True

    async def _fill(self, name: str) -> bool:
        async with self._working:
            batch = await self._queue.pending(name, _BATCH)
            if batch:
                vectors = await self._model.embed([text for _, text in batch])
                await self._queue.store(name, [key for key, _ in batch], vectors)
            return bool(batch)
