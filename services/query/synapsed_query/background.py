"""Work that runs for as long as a block does."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any


@contextlib.asynccontextmanager
async def background(work: Callable[[], Coroutine[Any, Any, None]]) -> AsyncIterator[None]:
    """Start ``work``. When the block ends, cancel it and wait until it has cleaned up."""
    task = asyncio.create_task(work())
    # A task cancelled before its first step would never reach its own clean-up.
    await asyncio.sleep(0)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
