"""Memory as one process holds it: the store, and the work on it that nobody waits for."""

import asyncio
import contextlib
import logging
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from synapsed_query.memory.backfill import Backfill
from synapsed_query.memory.edits import Editor
from synapsed_query.memory.model import Memory, now_ms
from synapsed_query.memory.store import Filter, MemoryStore
from synapsed_shared.errors import SynapseError, Unavailable
from synapsed_shared.model import Model
from synapsed_shared.vectors import Vectors

logger = logging.getLogger(__name__)

# A crash loses at most this much of "when was it last used", which retention counts in months.
_SAVE_USES_SECONDS = 2.0


class Memories:
    def __init__(self, store: MemoryStore, model: Model) -> None:
        self.store = store
        self.backfill = Backfill(model, _WithoutVectors(store))
        self._unsaved_uses: dict[str, int] = {}

    async def lift_expired_links(self) -> None:
        """Before a read: a memory that has expired must not go on hiding the one it replaced."""
        if await self.store.expired_successors(now_ms()):
            # A full disk must not keep the others from being read.
            with contextlib.suppress(Unavailable):
                async with self.store.edit() as edits:
                    editor = Editor(edits, "synapsed", now_ms())
                    await editor.unlink(await edits.select(Filter(expired_at=editor.now)))

    def note_use(self, memories: Iterable[Memory], now: int) -> None:
        """Saved later, so that no read waits for the disk."""
        self._unsaved_uses.update((memory.id, now) for memory in memories)

    def with_use(self, memory: Memory) -> Memory:
        """The memory with a use that is not saved yet."""
        used = self._unsaved_uses.get(memory.id, 0)
        is_later = used > (memory.last_accessed_at or 0)
        return replace(memory, last_accessed_at=used) if is_later else memory

    async def save_uses(self) -> None:
        if saving := self._unsaved_uses.copy():
            async with self.store.edit() as edits:
                await edits.mark_used(saving)
            self._unsaved_uses = dict(self._unsaved_uses.items() - saving.items())

    async def keep_saving_uses(self) -> None:
        """Until cancelled, and once more then."""
        try:
            while True:
                await asyncio.sleep(_SAVE_USES_SECONDS)
                with contextlib.suppress(SynapseError):  # they are kept for the next round
                    await self.save_uses()
        finally:
            try:
                await self.save_uses()
            except SynapseError as error:
                logger.warning("Could not save when memories were last used: %s", error)


class _WithoutVectors:
    def __init__(self, store: MemoryStore) -> None:
        self._store = store

    async def pending(self, model: str, limit: int) -> list[tuple[Memory, str]]:
        return [(memory, memory.text) for memory in await self._store.without_vector(model, limit)]

    async def store(self, model: str, keys: Sequence[Memory], vectors: Vectors) -> None:
        async with self._store.edit() as edits:
            await edits.put_vectors(model, keys, vectors)
