"""One workspace's verdicts, each kept until a file that it rests on changes."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Container, Iterable
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from synapsed_query.anchors import record
from synapsed_query.anchors.checkout import Checkout
from synapsed_query.anchors.judging import carried_over, judge
from synapsed_query.anchors.likeness import tokens_in
from synapsed_query.anchors.record import Place
from synapsed_query.anchors.syntax import Syntax
from synapsed_query.anchors.verdict import Verdict
from synapsed_query.catalog import Workspace
from synapsed_query.memory.model import Anchor
from synapsed_query.memory.store import MemoryStore
from synapsed_shared.scopes import parse_scope
from synapsed_shared.words import index_words

_BATCH = 200
_TURN, _TURN_SECONDS = 20, 0.003
# After more changes than this it is quicker to look for lost code again than to read them all.
_ARRIVALS_READ = 20


class Key(NamedTuple):
    """All of an anchor that its verdict depends on."""

    place: Place
    snapshot: str | None


@lru_cache(maxsize=4096)
def key_of(anchor: Anchor) -> Key | None:
    """None when it is not about code: a project, a package or a commit."""
    scope = parse_scope("proj:_" + anchor.scope)
    if not (scope.path or scope.symbol):
        return None
    return Key(Place(scope.path + "/" * scope.is_directory, scope.symbol), anchor.snapshot)


class Ledger:
    def __init__(self, workspace: Workspace, store: MemoryStore, syntax: Syntax) -> None:
        self.checkout = Checkout(workspace)
        # Includes those that are due, as they last were.
        self.verdicts: dict[Key, Verdict] = {}
        # Those that are not due, and were found fresh.
        self.fresh: set[Key] = set()
        # Where code that has left its place is now.
        self.moved: dict[Key, Place] = {}
        # The indexed words of each new name among those.
        self.new_names: dict[Key, frozenset[str]] = {}
        # Never judged, or not since something that they rest on changed.
        self.due: set[Key] = set()
        self._store = store
        self._syntax = syntax
        self._lock = asyncio.Lock()
        self._resting_on: dict[str, set[Key]] = defaultdict(set)
        # Due ones that may well stand, with the files that have changed under them.
        self._touched: dict[Key, set[str]] = defaultdict(set)
        # Due ones that may have left the place where they were last seen.
        self._unplaced: set[Key] = set()
        # Due ones that have.
        self._lost: set[Key] = set()
        # Those that had to be searched for, and the files written since, where they may turn up.
        self._searched: set[Key] = set()
        self._arrivals: set[str] = set()
        self._provisional: set[Key] = set()
        self._log: list[Key] = []
        self._tracked = 0

    @property
    def is_current(self) -> bool:
        """Whether all that has happened to the index has been taken in."""
        is_waiting = self._lock.locked() or self._arrivals or self._provisional
        return not is_waiting and self.checkout.is_current

    @contextlib.asynccontextmanager
    async def current(self) -> AsyncIterator[Checkout]:
        """The index as it is now. Not inside a snapshot of it, or a memory transaction."""
        async with self._lock:
            for path in await self.checkout.catch_up():
                self._touch(path)
                self._arrivals.update([path] if self._searched else ())
            if not self.checkout.is_partial:
                self._make_due(self._provisional)
                self._provisional.clear()
            yield self.checkout

    async def track(self, keys: Container[Key], log: list[Key]) -> None:
        """``keys`` are the project's anchors, and ``log`` each that was added or removed.

        A log that is not the last one given has all the anchors, but not those that have gone.
        """
        if log is self._log and len(log) == self._tracked:
            return
        async with self._lock:
            is_new = log is not self._log
            for key in {*log, *self.verdicts, *self.due} if is_new else log[self._tracked :]:
                if key not in keys:
                    self._forget(key)
                elif key not in self.verdicts:
                    self._make_due([key])
            self._log, self._tracked = log, len(log)

    async def judge(self, keys: Collection[Key]) -> dict[Key, Verdict]:
        found: dict[Key, Verdict] = {}
        ordered = sorted(keys, key=lambda key: key.place) if len(keys) > _BATCH else list(keys)
        # Other readers get their turn between batches.
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            async with self.current():
                if not self._searched.isdisjoint(batch):
                    await self._review_arrivals()
                await self._judge([k for k in batch if k in self.due or k not in self.verdicts])
                found.update((key, self.verdicts[key]) for key in batch)
        return found

    async def find_moved(self, seconds: float) -> None:
        """Bring ``moved`` up to date, as far as the time allows."""
        if self.is_current and not (self._unplaced or self._lost):
            return
        deadline = time.monotonic() + seconds
        async with self.current():
            await self._review_arrivals()
            if last_seen := {k: self.moved.get(k, k.place) for k in self._unplaced if k.snapshot}:
                present = await self.checkout.present(set(last_seen.values()))
                self._lost.update(key for key, place in last_seen.items() if place not in present)
            self._unplaced.clear()
        while self._lost and time.monotonic() < deadline:
            await self.work_ahead()

    async def work_ahead(self) -> None:
        """Judge a little of what is due. Other readers then get their turn."""
        async with self.current():
            await self._review_arrivals()
            await self._judge(list(islice(self._lost or self.due, _TURN)), _TURN_SECONDS)

    async def _judge(self, keys: list[Key], seconds: float = float("inf")) -> None:
        deadline = time.monotonic() + seconds
        if not (keys := await self._not_carried_over(keys)):
            return
        snapshots = await self._store.snapshots({key.snapshot for key in keys if key.snapshot})
        for key in keys:
            recorded = record.decode(snapshots.get(key.snapshot or "", ""))
            verdict = await judge(self.checkout, self._syntax, key.place, recorded)
            self._forget(key)
            self._hold(key, verdict)
            for path in verdict.paths:
                self._resting_on[path].add(key)
            if verdict.is_provisional:
                self._provisional.add(key)
            if verdict.probes:
                self._searched.add(key)
            if verdict.place and verdict.place != key.place:
                self.moved[key] = verdict.place
                if words := _name_words(verdict.place) - _name_words(key.place):
                    self.new_names[key] = words
            if time.monotonic() > deadline:
                return

    async def _not_carried_over(self, keys: list[Key]) -> list[Key]:
        """A save leaves most verdicts as they were, which can be told without their records."""
        if touched := {key: self._touched.pop(key) for key in keys if key in self._touched}:
            sources = await self.checkout.sources(set().union(*touched.values()))
            for key, paths in touched.items():
                verdict: Verdict | None = self.verdicts[key]
                for source in map(sources.get, paths):
                    verdict = carried_over(verdict, source) if verdict and source else None
                if verdict:
                    self._settle(key)
                    self._hold(key, verdict)
        return [key for key in keys if key in self.due or key not in self.verdicts]

    def _touch(self, path: str) -> None:
        keys = self._resting_on.get(path, ())
        for key in keys:
            if key in self._touched or key not in self.due:
                self._touched[key].add(path)
        self._make_due(keys, path)

    async def _review_arrivals(self) -> None:
        if not self._arrivals:
            return
        if len(self._arrivals) > _ARRIVALS_READ:
            self._make_due(self._searched)
        else:
            for path, source in (await self.checkout.sources(self._arrivals)).items():
                words = tokens_in(source.text) | {path.rpartition("/")[2]}
                self._make_due(
                    key
                    for key in self._searched
                    if any(
                        2 * len(words.intersection(p)) > len(p) for p in self.verdicts[key].probes
                    )
                )
        self._arrivals.clear()

    def _make_due(self, keys: Iterable[Key], changed: str | None = None) -> None:
        for key in keys:
            self.due.add(key)
            self.fresh.discard(key)
            if changed in (None, self.moved.get(key, key.place).path) or key in self._searched:
                self._unplaced.add(key)

    def _forget(self, key: Key) -> None:
        if verdict := self.verdicts.pop(key, None):
            for path in verdict.paths & self._resting_on.keys():
                self._resting_on[path].discard(key)
        self.fresh.discard(key)
        self.moved.pop(key, None)
        self.new_names.pop(key, None)
        self._touched.pop(key, None)
        self._searched.discard(key)
        self._provisional.discard(key)
        self._settle(key)

    def _hold(self, key: Key, verdict: Verdict) -> None:
        self.verdicts[key] = verdict
        if verdict.status == "fresh":
            self.fresh.add(key)

    def _settle(self, key: Key) -> None:
        for keys in (self.due, self._unplaced, self._lost):
            keys.discard(key)


def _name_words(place: Place) -> frozenset[str]:
    return frozenset(index_words(place.symbol or place.path.rpartition("/")[2]).split())
