"""Reading one memory on purpose, which counts as reuse, and counting them all."""

import contextlib

from synapsed_query.context import Context
from synapsed_query.memory import lifecycle
from synapsed_query.memory.model import MEMORY_TYPE, Change, Memory, now_ms
from synapsed_query.memory.replies import MemoryReply, describe
from synapsed_query.memory.store import Filter
from synapsed_query.memory.writing import editing
from synapsed_shared.errors import Unavailable


async def read_memory(context: Context, memory: Memory) -> tuple[MemoryReply, list[Change]]:
    """In full and with its history, as it was before this read."""
    async with context.service.memories.store.read() as reads:
        history = (await reads.history([memory.id])).get(memory.id, [])
    [reply] = await describe(context, [memory], in_full=True)
    if not context.caller.peeks and lifecycle.reinforced(memory, now_ms()) is not memory:
        # A full disk must not keep a memory from being read.
        with contextlib.suppress(Unavailable):
            async with editing(context) as editor:
                current = (await editor.edits.get([memory.id])).values()
                await editor.edits.put([lifecycle.reinforced(m, editor.now) for m in current])
    return reply, history


async def memory_tallies(context: Context) -> dict[str, dict[str, int]]:
    """Memories in every state, as the store's statistics count them."""
    async with context.service.memories.store.read() as reads:
        count, totals = await reads.count(Filter()), await reads.totals()
    rows = {"words": count} | {name: totals.pop(name) for name in ("vectors", "candidates")}
    return {"types": {MEMORY_TYPE: count} if count else {}, "relations": totals, "rows": rows}
