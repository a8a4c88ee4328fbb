"""Keeping the edges equal to a fresh build, while resolving as few files as possible.

Resolving a file records the keys that it read. A changed file yields the keys that changed, and
only files that read one of them are resolved again.
"""

import contextlib
from collections.abc import Iterable

import apsw

from synapsed_ingest.graph.changes import Changes, offers_of
from synapsed_ingest.graph.resolving import Resolving
from synapsed_ingest.graph.storage import GraphStorage, Resolved
from synapsed_shared.parsing.facts import decode_declarations

# Files to a transaction, and so the most work that a crash can lose, or that a save waits for.
BATCH = 500


class GraphUpdater:
    """An update takes in every change, then resolves the stale files and stores what it finds.

    Files may be written meanwhile, but no change may be taken in until the results are stored.
    """

    def __init__(self, connection: apsw.Connection) -> None:
        self._storage = GraphStorage(connection)
        self._storage.create_tables()

    def update(self) -> int:
        """All the steps, on this thread. Returns how many files were resolved."""
        while self.take_in_changes():
            pass
        stale = self.stale_paths()
        self.resolve(stale)
        return len(stale)

    def take_in_changes(self) -> bool:
        """Record what some pending files now declare, and mark them and their readers as stale.

        True if more may be pending.
        """
        storage = self._storage
        changes = Changes()
        with storage.transaction():
            paths = storage.take_pending(BATCH)
            for path in paths:
                self._take_in(path, changes)
            if changes:
                storage.mark_stale(list(changes.affected(storage.reads())))
        return len(paths) == BATCH

    def stale_paths(self) -> list[str]:
        return self._storage.stale_paths()

    def resolve(self, paths: list[str]) -> None:
        with contextlib.closing(Resolving(self._storage)) as resolving:
            for start in range(0, len(paths), BATCH):
                self.store(map(resolving.resolve, paths[start : start + BATCH]))

    def store(self, results: Iterable[Resolved | None]) -> None:
        with self._storage.transaction():
            for resolved in filter(None, results):
                self._storage.replace_edges(resolved)

    def _take_in(self, path: str, changes: Changes) -> None:
        storage = self._storage
        declared, indexed = storage.declared(path), storage.indexed(path)
        before = declared and (declared[0], decode_declarations(declared[1]))
        after = indexed and (indexed[0], decode_declarations(indexed[1].declarations))
        old = offers_of(path, *before) if before else set()
        new = offers_of(path, *after) if after else set()
        changes.add(path, before, after, old ^ new)
        storage.withdraw(path, old - new)
        if indexed:
            storage.declare(path, indexed[0], indexed[1].declarations, new - old)
        else:
            storage.forget(path)
