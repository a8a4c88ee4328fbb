"""A parser process: analyses each file that it is sent. Its argument is the time limit for one."""

import sys

from synapsed_ingest.analysis import analyse
from synapsed_ingest.pool_child import serve
from synapsed_ingest.rows import SourceFile

if __name__ == "__main__":
    serve(analyse, list[SourceFile], float(sys.argv[1]))
