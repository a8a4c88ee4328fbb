"""A resolver process: reads an index, and finds the edges of each file that it is told of."""

import sys

import apsw

from synapsed_ingest.graph.resolving import Resolving
from synapsed_ingest.graph.storage import GraphStorage
from synapsed_ingest.pool_child import serve

if __name__ == "__main__":
    index = apsw.Connection(sys.argv[2], apsw.SQLITE_OPEN_READONLY)
    index.set_busy_timeout(10_000)
    serve(Resolving(GraphStorage(index)).resolve, list[str], float(sys.argv[1]))
