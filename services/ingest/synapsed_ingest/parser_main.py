"""A parser process: analyses the files that arrive on stdin, and answers for each on stdout."""

import faulthandler
import gc
import os
import signal
import sys

import msgspec

from synapsed_ingest.analysis import analyse
from synapsed_ingest.frames import receive, send
from synapsed_ingest.rows import SourceFile


def main(timeout: float) -> None:
    # The parent decides when to stop, by closing our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(50_000)
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    with open(os.devnull, "w") as nowhere:
        while request := receive(source):
            for file in msgspec.msgpack.decode(request, type=list[SourceFile]):
                # Ends the process even inside a grammar that spins, and with the parent gone.
                faulthandler.dump_traceback_later(timeout, exit=True, file=nowhere)
                answer = msgspec.msgpack.encode(analyse(file))
                faulthandler.cancel_dump_traceback_later()
                send(sink, answer)


if __name__ == "__main__":
    try:
        main(float(sys.argv[1]))
    except BrokenPipeError:
        os._exit(1)  # the parent was killed
