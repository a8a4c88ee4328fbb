"""Collection: decaying unused memories, and archiving those that have outlived their use."""

import asyncio
import logging
from dataclasses import dataclass, field

from msgspec.structs import replace

from synapsed_query.anchors.reading import may_be_unchanged
from synapsed_query.context import Caller, Context, Service
from synapsed_query.memory import lifecycle
from synapsed_query.memory.anchors import projects_by_id
from synapsed_query.memory.model import Memory, now_ms
from synapsed_query.memory.store import live
from synapsed_query.memory.writing import editing
from synapsed_shared.errors import SynapseError

logger = logging.getLogger(__name__)

WEEK = 7 * lifecycle.DAY
# Each is one transaction, and short enough that no other write waits long.
_BATCH = 200
# Memories used in the first moments of a session are then not collected under it.
_FIRST_CHECK_SECONDS = 60.0
_CHECK_SECONDS = 3600.0


@dataclass
class Collection:
    examined: int = 0
    # Each as it is afterwards, with the importance that it had.
    decayed: list[tuple[Memory, float]] = field(default_factory=list)
    archived: list[Memory] = field(default_factory=list)
    kept_for_their_code: int = 0


async def collect(context: Context, dry_run: bool = False) -> Collection:
    """Over the whole store. Nothing is deleted, and running it twice does no more than once."""
    held, now = context.service.memories, now_ms()
    await held.save_uses()
    await held.lift_expired_links()
    collection = Collection()
    async with held.store.read() as reads:
        ids = await reads.select_ids(live(now))
    for start in range(0, len(ids), _BATCH):
        async with held.store.read() as reads:
            memories = list((await reads.get(ids[start : start + _BATCH])).values())
        collection.examined += len(memories)
        planned = await _plan(context, memories, now, collection)
        for before, after in planned if dry_run else await _apply(context, planned):
            if after.importance < before.importance:
                collection.decayed.append((after, before.importance))
            if after.archived_at:
                collection.archived.append(after)
    if not dry_run:
        model = context.service.model.start()
        async with held.store.edit() as edits:
            await edits.set_collected_at(now)
            if model.done() and not model.exception():
                await edits.drop_vectors_except(model.result().name)
    return collection


async def collect_if_due(service: Service) -> Collection | None:
    """When was the last time is kept in the store, so restarts and replicas keep one rhythm."""
    async with service.memories.store.read() as reads:
        last = await reads.collected_at()
    if last is not None and now_ms() - last < WEEK:
        return None
    return await collect(Context(service, Caller(client="synapsed")))


async def collect_weekly(service: Service) -> None:
    """Until cancelled."""
    await asyncio.sleep(_FIRST_CHECK_SECONDS)
    while True:
        try:
            if (done := await collect_if_due(service)) and done.archived:
                logger.info("Archived %d memories that had gone unused.", len(done.archived))
        except SynapseError as error:
            logger.warning("Could not collect memories. %s", error)
        except Exception:
            logger.exception("Could not collect memories")
        await asyncio.sleep(_CHECK_SECONDS)


async def _plan(
    context: Context, memories: list[Memory], now: int, collection: Collection
) -> list[tuple[Memory, Memory]]:
    planned = []
    shared = await context.service.catalog.registry.shared_projects()
    for before in memories:
        after = lifecycle.decayed(before, now)
        if lifecycle.has_outlived(after, now):
            if await _has_its_code(context, after, shared):
                collection.kept_for_their_code += 1
            else:
                after = replace(after, archived_at=now)
        if after != before:
            planned.append((before, after))
    return planned


async def _apply(
    context: Context, planned: list[tuple[Memory, Memory]]
) -> list[tuple[Memory, Memory]]:
    """Leaves alone whatever has been changed or used since it was planned for."""
    if not planned:
        return []
    async with editing(context, is_brief=False) as editor:
        stored = await editor.edits.get([before.id for before, _ in planned])
        current = list(map(context.service.memories.with_use, stored.values()))
        untouched = [(before, after) for before, after in planned if before in current]
        await editor.edits.put([after for _, after in untouched])
        await editor.edits.add_history(
            [
                (after.id, lifecycle.change(before, after, "collected", editor.client, editor.now))
                for before, after in untouched
                if after.archived_at
            ]
        )
    return untouched


async def _has_its_code(context: Context, memory: Memory, shared: set[int]) -> bool:
    """A teammate's checkout may have it, on another branch, and cannot be asked from here."""
    if memory.project_id in shared and any(anchor.snapshot for anchor in memory.anchors):
        return True
    project = (await projects_by_id(context))[memory.project_id]
    return await may_be_unchanged(context, project, memory)
