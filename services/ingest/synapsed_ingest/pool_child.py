"""A process of a pool: takes lists of items on stdin, and answers for each item on stdout."""

import faulthandler
import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import TypeVar

import msgspec

from synapsed_ingest.frames import receive, send

T = TypeVar("T")


def serve(work: Callable[[T], object], request_type: type[list[T]], timeout: float) -> None:
    # The parent decides when to stop, by closing our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(50_000)
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    try:
        with open(os.devnull, "w") as nowhere:
            while request := receive(source):
                for item in msgspec.msgpack.decode(request, type=request_type):
                    # Ends the process even inside a grammar that spins, and with the parent gone.
                    faulthandler.dump_traceback_later(timeout, exit=True, file=nowhere)
                    answer = msgspec.msgpack.encode(work(item))
                    faulthandler.cancel_dump_traceback_later()
                    send(sink, answer)
    except BrokenPipeError:
        os._exit(1)  # the parent was killed
