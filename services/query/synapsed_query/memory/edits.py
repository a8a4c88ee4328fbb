"""Changing memories inside one transaction, keeping their history and their chains whole."""

from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from synapsed_query.memory import lifecycle
from synapsed_query.memory.checks import checked_metadata
from synapsed_query.memory.model import (
    MEMORY_ID,
    Action,
    Change,
    Memory,
    Successor,
    statement,
    statement_key,
)
from synapsed_query.memory.store import MemoryEdits, MemoryReads
from synapsed_shared.errors import Conflict, InvalidRequest, NotFound


@dataclass(frozen=True)
class Editor:
    edits: MemoryEdits
    client: str
    now: int

    async def add(self, new: Memory) -> Memory:
        """Store a memory, or merge it into the one that it restates. Gives what is stored."""
        for old in await self.edits.with_statement(new.project_id, statement_key(new)):
            is_same = (old.scope, statement(old.text)) == (new.scope, statement(new.text))
            # Saying a retired thing again is news, and must not vanish into the retired memory.
            if is_same and old.state(self.now) in ("live", "archived"):
                merged = lifecycle.restated(old, new)
                # Past the limit, no export of this store could be imported.
                checked_metadata(merged.metadata)
                return await self.save(old, merged, "restated")
        await self.edits.put([new])
        await self.edits.add_history([(new.id, Change(self.now, "created", self.client))])
        return new

    async def save(self, before: Memory, after: Memory, action: Action) -> Memory:
        if after == before and action != "restated":
            return before
        after = replace(after, updated_at=max(self.now, before.updated_at + 1))
        await self.edits.put([after])
        change = lifecycle.change(before, after, action, self.client, self.now)
        await self.edits.add_history([(after.id, change)])
        return after

    async def supersede(self, old_id: str, new: Memory, bidirectional: bool = False) -> None:
        old = await require(self.edits, old_id)
        if old.id == new.id:
            raise InvalidRequest("A memory cannot supersede itself. Name two different memories.")
        if (state := new.state(self.now)) in ("archived", "expired"):
            raise Conflict(f"The new memory {new.id} is {state}. Restore it first.")
        if old.id in await self._all_successors(new):
            raise Conflict(
                f"{old.id} already supersedes {new.id}, so both would be hidden. "
                f"Restore {new.id} first."
            )
        link = Successor(new.id, self.now, bidirectional)
        await self.save(old, lifecycle.superseded(old, link), "superseded")

    async def delete(self, memories: Collection[Memory]) -> list[str]:
        """Gives the ids of those that nothing supersedes any more."""
        revived = await self.unlink(memories)
        await self.edits.delete([memory.id for memory in memories])
        return revived

    async def unlink(self, memories: Collection[Memory]) -> list[str]:
        """Close their chains over them. Gives the ids of those that are live again."""
        going = {memory.id: memory for memory in memories}
        revived = []
        for older in await self.edits.predecessors(going):
            if older.id in going:
                continue
            after = replace(older, superseded_by=())
            links, seen = list(older.superseded_by), set()
            while links:
                link = links.pop()
                if link.id not in going:
                    after = lifecycle.superseded(after, link)
                elif link.id not in seen:
                    seen.add(link.id)
                    links += going[link.id].superseded_by
            await self.save(older, after, "superseded" if after.superseded_by else "restored")
            if after.state(self.now) == "live":
                revived.append(older.id)
        return revived

    async def _all_successors(self, memory: Memory) -> set[str]:
        found: set[str] = set()
        newer = [memory]
        while ids := {link.id for each in newer for link in each.superseded_by} - found:
            found |= ids
            newer = list((await self.edits.get(ids)).values())
        return found


async def require(reads: MemoryReads, memory_id: str) -> Memory:
    memory = (await reads.get([memory_id])).get(memory_id)
    if memory is None:
        error = NotFound if MEMORY_ID.fullmatch(memory_id) else InvalidRequest
        raise error(f"There is no memory {memory_id[:80]!r}. Find its id with recall or search.")
    return memory
