"""Keeping the edges equal to a fresh build, while resolving as few files as possible.

Resolving a file records the keys that it read. A changed file yields the keys that changed, and
only files that read one of them are resolved again.
"""

import logging

import apsw

from synapsed_ingest.graph.changes import Changes, fingerprints, offers_of
from synapsed_ingest.graph.edges import FileEdges
from synapsed_ingest.graph.resolver import Resolver
from synapsed_ingest.graph.storage import GraphStorage
from synapsed_ingest.graph.workspace import Workspace
from synapsed_shared.parsing.facts import decode_declarations, decode_uses

logger = logging.getLogger(__name__)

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
        if changes:
            storage.mark_stale(list(changes.affected(storage.reads())))
        storage.clear_pending()

    def _resolve(self, path: str, resolver: Resolver) -> None:
        indexed = self._storage.indexed(path)
        reads = resolver.workspace.start_reading()
        found = FileEdges(resolver, resolver.workspace.file(path))
        try:
            if indexed:
                found.collect(decode_uses(indexed[1].uses))
        except apsw.Error:
            raise
        except Exception as error:
            # A fault on one odd file must not cost the whole workspace its graph.
            logger.exception("Could not resolve the references in %s", path)
            self._storage.note_problem(path, f"some of its references were not resolved: {error!r}")
            resolver.workspace.clear()
        self._storage.replace_edges(path, found.rows(), found.unbound, fingerprints(reads))
