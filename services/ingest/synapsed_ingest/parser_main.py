"""A parser process: analyses each file that it is sent. Its argument is the time limit for one."""

import gc
import sys

from synapsed_ingest.analysis import analyse
from synapsed_ingest.pool_child import serve
from synapsed_ingest.rows import Analysis, SourceFile


def _analyse_and_free(file: SourceFile) -> Analysis:
    analysis = analyse(file)
    # Its scopes are in cycles that hold its whole syntax tree. Only now is collecting of any use.
    gc.collect(0)
    return analysis


if __name__ == "__main__":
    serve(_analyse_and_free, list[SourceFile], float(sys.argv[1]))
