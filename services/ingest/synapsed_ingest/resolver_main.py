"""A resolver process: finds the edges of each file that it is told of.

Its arguments are the time limit for one file, and the index to read.
"""

import sys
from functools import cache

import apsw

from synapsed_ingest.graph.resolving import Resolving
from synapsed_ingest.graph.storage import GraphStorage, Resolved
from synapsed_ingest.pool_child import serve


def _resolve(path: str) -> Resolved | None:
    try:
        return _open(sys.argv[2]).resolve(path)
    except Exception:
        # The file is left to the index's writer, which can act on an index that cannot be read.
        _open.cache_clear()
        return None


@cache
def _open(path: str) -> Resolving:
    index = apsw.Connection(path, apsw.SQLITE_OPEN_READONLY)
    index.set_busy_timeout(10_000)
    return Resolving(GraphStorage(index))


if __name__ == "__main__":
    serve(_resolve, list[str], float(sys.argv[1]))
