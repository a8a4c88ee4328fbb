"""Finding the edges of one file after another. It only reads, so any process can do it."""

import logging

import apsw

from synapsed_ingest.graph.changes import fingerprints
from synapsed_ingest.graph.edges import FileEdges
from synapsed_ingest.graph.resolver import Resolver
from synapsed_ingest.graph.storage import GraphStorage, Resolved
from synapsed_ingest.graph.workspace import Workspace
from synapsed_shared.parsing.facts import decode_uses

logger = logging.getLogger(__name__)

# Caches start afresh once they hold this many files, which bounds memory in a large tree.
MAX_CACHED_FILES = 4000
# Or answers that rest on this many reads.
_MAX_CACHED_READS = 1_500_000


class Resolving:
    """Good until changes are next taken in: it keeps what it has read of the declarations."""

    def __init__(self, storage: GraphStorage) -> None:
        self._storage = storage
        self._workspace = Workspace(storage)
        self._resolver = Resolver(self._workspace)

    def resolve(self, path: str) -> Resolved | None:
        """None for a file that has changed again, whose uses may not fit its declarations."""
        workspace = self._workspace
        if workspace.cached_files > MAX_CACHED_FILES or workspace.cached_reads > _MAX_CACHED_READS:
            workspace.clear()
        with self._storage.transaction():
            return None if self._storage.is_pending(path) else self._resolve(path)

    def close(self) -> None:
        self._workspace.clear()

    def _resolve(self, path: str) -> Resolved:
        indexed = self._storage.indexed(path)
        found = FileEdges(self._resolver, self._workspace.file(path))
        fault = ""
        try:
            if indexed:
                found.collect(decode_uses(indexed[1].uses))
        except apsw.Error:
            raise
        except Exception as error:
            # A fault on one odd file must not cost the whole workspace its graph.
            logger.exception("Could not resolve the references in %s", path)
            fault = repr(error)
            self._workspace.clear()
        reads = fingerprints(self._workspace.take_reads())
        return Resolved(path, found.rows(), found.unbound, reads, fault)
