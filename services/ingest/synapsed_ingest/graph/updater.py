"""Keeping the edges equal to a fresh build, while resolving as few files as possible.

Resolving a file records the keys that it read. A changed file yields the keys that changed, and
only files that read one of them are resolved again.
"""

import apsw
import msgspec

from synapsed_ingest.graph.changes import Changes, fingerprints, offers_of
from synapsed_ingest.graph.edges import FileEdges
from synapsed_ingest.graph.resolver import Resolver
from synapsed_ingest.graph.storage import GraphStorage
from synapsed_ingest.graph.workspace import Workspace
from synapsed_shared.parsing.facts import Declarations, decode_facts, decode_uses

# Files to a transaction, and so the most work that a crash can lose.
BATCH = 500
# Caches start afresh once they hold this many files, which bounds memory in a large tree.
MAX_CACHED_FILES = 4000


class GraphUpdater:
    def __init__(self, connection: apsw.Connection) -> None:
        self._storage = GraphStorage(connection)

    def update(self) -> int:
        """Consume `graph_pending`, and return how many files were resolved."""
        storage = self._storage
        with storage.transaction():
            self._take_in_changes()
        stale = storage.stale_paths()
        resolver = Resolver(Workspace(storage))
        for start in range(0, len(stale), BATCH):
            if resolver.workspace.cached_files > MAX_CACHED_FILES:
                resolver.workspace.clear()
            with storage.transaction():
                for path in stale[start : start + BATCH]:
                    self._resolve(path, resolver)
        resolver.workspace.clear()
        return len(stale)

    def _take_in_changes(self) -> None:
        """Record what pending files now declare, and mark them and their readers as stale."""
        storage = self._storage
        changes = Changes()
        for path in storage.pending_paths():
            before, after = storage.declared(path), None
            if indexed := storage.indexed(path):
                language, facts = indexed
                after = language, decode_facts(facts).declarations if facts else Declarations()
            old = offers_of(path, *before) if before else set()
            new = offers_of(path, *after) if after else set()
            changes.add(path, before, after, old ^ new)
            storage.withdraw(path, old - new)
            if after:
                storage.declare(path, after[0], msgspec.msgpack.encode(after[1]), new - old)
            else:
                storage.forget(path)
        if changes:
            storage.mark_stale([file for file, reads in storage.reads() if changes.affect(reads)])
        storage.clear_pending()

    def _resolve(self, path: str, resolver: Resolver) -> None:
        indexed = self._storage.indexed(path)
        reads = resolver.workspace.start_reading()
        found = FileEdges(resolver, resolver.workspace.file(path))
        if indexed and indexed[1]:
            found.collect(decode_uses(decode_facts(indexed[1]).uses))
        self._storage.replace_edges(path, found.rows(), found.unbound, fingerprints(reads))
