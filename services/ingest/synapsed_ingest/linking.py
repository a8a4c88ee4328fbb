"""Bringing an index's edges up to date, in steps that leave its writer free for saves."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec

from synapsed_ingest.graph import GraphUpdater
from synapsed_ingest.graph.storage import Resolved
from synapsed_ingest.graph.updater import BATCH
from synapsed_ingest.jobs import PARALLELISM
from synapsed_ingest.pool import ProcessPool

# Up to this many files are resolved sooner than a process starts.
_FEW_FILES = 120
# Neighbours read much the same declarations, so each process is given runs of them.
_FILES_PER_REQUEST = 60
_RESULT: msgspec.msgpack.Decoder[Resolved | None] = msgspec.msgpack.Decoder(Resolved | None)

Write = Callable[..., Awaitable[Any]]


async def update_edges(graph: GraphUpdater, write: Write, index: Path, timeout: float) -> None:
    """``write`` runs a method of ``graph`` on the writer's thread. ``timeout`` is for one file."""
    command = ("synapsed_ingest.resolver_main", str(timeout), str(index))
    pool = ProcessPool(command, PARALLELISM, _give_up)
    try:
        while await write(graph.take_in_changes):
            await pool.start_ahead(PARALLELISM)
        if len(stale := await write(graph.stale_paths)) > _FEW_FILES:
            await _resolve_apart(stale, pool, graph, write)
            stale = await write(graph.stale_paths)
    finally:
        await pool.close()
    await write(graph.resolve, stale)


async def _resolve_apart(
    paths: list[str], pool: ProcessPool[str], graph: GraphUpdater, write: Write
) -> None:
    starts = iter(range(0, len(paths), _FILES_PER_REQUEST))
    unstored: list[msgspec.Raw] = []

    async def store() -> None:
        results = map(_RESULT.decode, unstored.copy())
        unstored.clear()
        await write(graph.store, results)

    async def take_turns() -> None:
        for start in starts:
            unstored.extend(await pool.map(paths[start : start + _FILES_PER_REQUEST]))
            if len(unstored) >= BATCH:
                await store()

    # One more than there are processes, so that none of them waits for a write.
    turns = [asyncio.create_task(take_turns()) for _ in range(PARALLELISM + 1)]
    try:
        await asyncio.gather(*turns)
    finally:
        for turn in turns:
            turn.cancel()
        await asyncio.wait(turns)
    await store()


async def _give_up(path: str) -> msgspec.Raw:
    fault = "the resolver crashed or ran out of time on it"
    return msgspec.Raw(msgspec.msgpack.encode(Resolved(path, [], {}, b"", fault)))
