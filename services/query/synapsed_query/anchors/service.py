"""Anchors as one process holds them: whose they are, and each workspace's ledger of verdicts."""

import asyncio
import logging
from collections import defaultdict
from typing import NamedTuple

from synapsed_query.anchors.history import History
from synapsed_query.anchors.ledger import Key, Ledger, key_of
from synapsed_query.anchors.syntax import Syntax
from synapsed_query.catalog import Workspace
from synapsed_query.memory.store import MemoryStore, Revision
from synapsed_shared.errors import SynapseError

logger = logging.getLogger(__name__)

# Work that nobody waits for starts after the request that found it.
_PAUSE_SECONDS = 0.2
# A log starts afresh once it is this much longer than twice the anchors that there are.
_LOG_SLACK = 1_000


class Holder(NamedTuple):
    """A memory that is about code."""

    id: str
    project_id: int
    keys: tuple[Key, ...]


class Anchors:
    def __init__(self, store: MemoryStore) -> None:
        self.syntax = Syntax()
        # By entry, as of the last catch_up.
        self.holders: dict[int, Holder] = {}
        # For each project, the entries that have each anchor.
        self.entries: dict[int, dict[Key, set[int]]] = defaultdict(dict)
        self._store = store
        self._lock = asyncio.Lock()
        self._revision = Revision()
        # For each project, its anchors in the order that they came and went.
        self._logs: dict[int, list[Key]] = defaultdict(list)
        self._ledgers: dict[str, Ledger] = {}
        self._histories: dict[str, History] = {}
        self._may_have_work = asyncio.Event()

    def ledger(self, workspace: Workspace) -> Ledger:
        ledger = self._ledgers.get(workspace.record.id)
        if ledger is None or ledger.checkout.index is not workspace.index:
            ledger = self._ledgers[workspace.record.id] = Ledger(
                workspace, self._store, self.syntax
            )
        ledger.checkout.workspace = workspace
        self._may_have_work.set()
        return ledger

    async def full_ledger(self, workspace: Workspace) -> Ledger:
        """A ledger that knows every anchor of its project, as of the last catch_up."""
        ledger, project_id = self.ledger(workspace), workspace.project.id
        await ledger.track(self.entries[project_id], self._logs[project_id])
        return ledger

    def history(self, workspace: Workspace) -> History:
        if workspace.record.id not in self._histories:
            self._histories[workspace.record.id] = History(workspace.root, self.syntax)
        return self._histories[workspace.record.id]

    async def work_ahead(self) -> None:
        """Until cancelled."""
        while True:
            await self._may_have_work.wait()
            await asyncio.sleep(_PAUSE_SECONDS)
            self._may_have_work.clear()
            for name, ledger in list(self._ledgers.items()):
                if ledger.checkout.index.is_closed:
                    self._drop(name, ledger)
                    continue
                try:
                    while ledger.due:
                        await ledger.work_ahead()
                except SynapseError as error:
                    logger.debug("Could not judge memories ahead of time. %s", error)
                except Exception:
                    logger.exception("Could not judge memories ahead of time")

    async def catch_up(self) -> None:
        """With what any process has written to the store."""
        async with self._lock:
            revision, changed = await self._store.anchors_since(self._revision)
            for entry in list(self.holders) if revision.era != self._revision.era else ():
                self._replace(entry, None)
            self._revision = revision
            for entry, memory_id, project_id, anchors in changed:
                keys = tuple(dict.fromkeys(filter(None, map(key_of, anchors))))
                holder = Holder(memory_id, project_id, keys) if keys else None
                if holder != self.holders.get(entry):
                    self._replace(entry, holder)

    def _drop(self, name: str, ledger: Ledger) -> None:
        """Its workspace has been forgotten, though it may have been registered anew since."""
        if self._ledgers.get(name) is ledger:
            del self._ledgers[name]
            self._histories.pop(name, None)

    def _replace(self, entry: int, holder: Holder | None) -> None:
        if old := self.holders.pop(entry, None):
            entries = self.entries[old.project_id]
            self._logs[old.project_id] += old.keys
            for key in old.keys:
                entries[key].remove(entry)
                if not entries[key]:
                    del entries[key]
            if len(self._logs[old.project_id]) > 2 * len(entries) + _LOG_SLACK:
                self._logs[old.project_id] = list(entries)
        if holder:
            self.holders[entry] = holder
            self._logs[holder.project_id] += holder.keys
            for key in holder.keys:
                self.entries[holder.project_id].setdefault(key, set()).add(entry)
