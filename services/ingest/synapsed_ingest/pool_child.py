"""A process of a pool: takes lists of items on stdin, and gives lists of answers on stdout."""

import faulthandler
import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from typing import IO, TypeVar

import msgspec

from synapsed_ingest.frames import receive, send

T = TypeVar("T")
_SLACK_SECONDS = 0.5


def serve(work: Callable[[T], object], request_type: type[list[T]], timeout: float) -> None:
    # The parent decides when to stop, by closing our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The work knows best when it has garbage.
    gc.disable()
    encode = msgspec.msgpack.encode
    try:
        with open(os.devnull, "w") as nowhere:
            while request := receive(sys.stdin.buffer):
                items = msgspec.msgpack.decode(request, type=request_type)
                answers = [msgspec.Raw(encode(work(i))) for i in _timed(items, timeout, nowhere)]
                send(sys.stdout.buffer, encode(answers))
                faulthandler.cancel_dump_traceback_later()
    except BrokenPipeError:
        os._exit(1)  # the parent was killed


def _timed(items: list[T], timeout: float, nowhere: IO[str]) -> Iterator[T]:
    """Ends the process when an item takes too long, even inside a grammar that spins."""
    renew_at = 0.0
    for item in items:
        # Setting the limit starts a thread, which is too slow to do for every item.
        if time.monotonic() > renew_at:
            faulthandler.dump_traceback_later(timeout + _SLACK_SECONDS, exit=True, file=nowhere)
            renew_at = time.monotonic() + _SLACK_SECONDS
        yield item
