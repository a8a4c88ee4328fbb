"""Random lives of memories, checked at each step against a model simple enough to trust."""

import random
from dataclasses import dataclass, field

import pytest

from synapsed_shared.errors import Conflict
from tests.support.memories import APP, EVERY_STATE

pytestmark = pytest.mark.usefixtures("each_store")

TEXTS = ["item apples", "item boats", "item cliffs", "item the limit is 30", "item the limit is 60"]
SCOPES = [APP, f"{APP}/file:a.py"]
NEVER = float("inf")


@dataclass
class Note:
    """Times are in days, and importance in hundredths."""

    text: str
    scope: str
    importance: int
    expires: float
    used: float
    decayed: float = 0
    reinforced: float = -NEVER
    archived: bool = False
    successors: set = field(default_factory=set)


class Machine:
    def __init__(self, synapse, clock, seed):
        self.synapse, self.clock, self.random = synapse, clock, random.Random(seed)
        self.notes, self.today = {}, 0

    def status(self, note):
        if note.expires <= self.today:
            return "expired"
        return "superseded" if note.successors else "archived" if note.archived else "live"

    def pick(self):
        return self.random.choice(list(self.notes.items()))

    def later_than(self, note):
        return note.successors.union(*(self.later_than(self.notes[s]) for s in note.successors))

    def remove(self, memory_id):
        gone = self.notes.pop(memory_id)
        for note in self.notes.values():
            if memory_id in note.successors:
                note.successors = (note.successors - {memory_id}) | gone.successors
                note.used = self.today

    def lift_expired_links(self):
        expired = {id_ for id_, note in self.notes.items() if self.status(note) == "expired"}
        for id_, note in self.notes.items():
            while id_ not in expired and (lapsed := note.successors & expired):
                later = set().union(*(self.notes[each].successors for each in lapsed))
                note.successors, note.used = (note.successors - lapsed) | later, self.today

    async def remember(self):
        text, scope = self.random.choice(TEXTS), self.random.choice(SCOPES)
        importance, days = self.random.choice([10, 35, 80, 90]), self.random.choice([0, 0, 3, 70])
        spelling = self.random.choice([text, f"{text}.", text.replace(" ", "  ")])
        stored = await self.synapse.remember(
            spelling, scope, importance=importance / 100, ttl_seconds=days * 86_400 or None
        )
        new = Note(text, scope, importance, self.today + days if days else NEVER, self.today)
        for memory_id, old in self.notes.items():
            if (old.text, old.scope) == (text, scope) and self.status(old) in ("live", "archived"):
                assert stored.merged_into == memory_id
                old.importance = max(old.importance, importance)
                old.expires, old.archived, old.used = max(old.expires, new.expires), False, new.used
                return
        assert stored.merged_into is None
        self.notes[stored.entity_id] = new

    async def link(self):
        (old_id, old), (new_id, new) = self.pick(), self.pick()
        if old is new or new_id in old.successors:
            return
        if self.status(new) in ("expired", "archived") or old_id in self.later_than(new):
            with pytest.raises(Conflict):
                await self.synapse.link_memories(old_id, new_id)
        else:
            await self.synapse.link_memories(old_id, new_id)
            old.successors.add(new_id)
            old.used = self.today

    async def edit(self):
        memory_id, note = self.pick()
        note.text, note.used = self.random.choice(TEXTS), self.today
        await self.synapse.update_memory(memory_id, text=note.text)

    async def archive(self):
        memory_id, note = self.pick()
        await self.synapse.update_memory(memory_id, "archive")
        note.archived, note.used = True, self.today

    async def restore(self):
        memory_id, note = self.pick()
        await self.synapse.update_memory(memory_id, "restore")
        note.expires = NEVER if note.expires <= self.today else note.expires
        note.archived, note.successors, note.used = False, set(), self.today

    async def read(self):
        memory_id, note = self.pick()
        await self.synapse.read(memory_id)
        note.used = self.today
        if self.today - note.reinforced >= 1:
            note.importance, note.reinforced = min(100, note.importance + 10), self.today

    async def delete(self):
        memory_id, _ = self.pick()
        await self.synapse.delete_memory(memory_id)
        self.remove(memory_id)

    async def purge(self):
        expired = [id_ for id_, note in self.notes.items() if self.status(note) == "expired"]
        assert (await self.synapse.purge_expired()).deleted == len(expired)
        for memory_id in expired:
            self.remove(memory_id)

    async def wait_and_collect(self):
        # The odd minutes keep every step clear of a boundary.
        days = self.random.choice([1, 4, 31, 100]) + 0.01
        self.clock.advance(days)
        self.today += days
        await self.synapse.collect_memories()
        self.lift_expired_links()
        for note in self.notes.values():
            if self.status(note) == "live" and note.importance <= 80:
                since = max(note.used, note.decayed)
                months = int((self.today - since) // 30)
                if months and note.importance:
                    note.importance = max(0, note.importance - 5 * months)
                    note.decayed = since + 30 * months
                note.archived = self.today - note.used >= (30 if note.importance < 25 else 180)

    async def look(self):
        self.lift_expired_links()
        live = {id_ for id_, note in self.notes.items() if self.status(note) == "live"}
        assert {m.id for m in (await self.synapse.recall(limit=200)).memories} == live
        for channel_off in ("lexical_weight", "vector_weight"):
            hits = await self.synapse.hybrid_query("item", limit=50, **{channel_off: 0})
            assert {hit.entity_id for hit in hits.results} == live
        for memory_id in live:
            self.notes[memory_id].used = self.today

    async def audit(self):
        self.lift_expired_links()
        stored = (await self.synapse.list_memories(limit=500, **EVERY_STATE)).memories
        assert {
            m.id: (m.content.rstrip(".").split(), m.status, m.importance, set(m.superseded_by))
            for m in stored
        } == {
            id_: (n.text.split(), self.status(n), n.importance / 100, n.successors)
            for id_, n in self.notes.items()
        }
        for note in self.notes.values():
            note.used = self.today


@pytest.mark.parametrize(
    ("each_store", "seed"),
    [*(("sqlite", n) for n in range(4)), pytest.param("postgres", 0, marks=pytest.mark.system)],
    indirect=["each_store"],
)
async def test_the_lifecycle_follows_the_model(synapse, clock, seed):
    machine = Machine(synapse, clock, seed)
    steps = ["remember"] * 4 + ["link", "wait_and_collect", "look"] * 2
    steps += ["edit", "archive", "restore", "read", "delete", "purge", "audit"]
    for _ in range(200):
        await getattr(machine, machine.random.choice(steps) if machine.notes else "remember")()
    await machine.audit()
