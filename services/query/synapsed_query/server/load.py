"""What the server has taken on, and the limits past which it refuses more."""

import asyncio
import contextlib
from collections.abc import Iterator

from synapsed_shared.errors import TooManyRequests, Unavailable

MAX_CALLS = 1024
# Of large request bodies, and likewise of replies that wait for SSE clients to read them.
MAX_HELD_BYTES = 64 * 2**20


class Overloaded(Unavailable):
    """Nothing was done, so even a write is safe to send again."""


class Load:
    def __init__(self, max_connections: int, closing: asyncio.Event) -> None:
        self.max_connections = max_connections
        # Set when streams must end, after ``is_leaving`` has warned a proxy.
        self.closing = closing
        self.is_leaving = False
        self.connections = 0
        self.streams = 0
        self.calls = 0
        self.body_bytes = 0
        self.backlog_bytes = 0

    def begin_call(self) -> None:
        if self.calls >= MAX_CALLS:
            raise Overloaded(f"{MAX_CALLS} calls are already under way. Try again in a moment.")
        self.calls += 1

    def end_call(self) -> None:
        self.calls -= 1

    @contextlib.contextmanager
    def stream(self) -> Iterator[None]:
        # A stream is of no use without a second connection to post on.
        if self.streams >= (most := max(1, self.max_connections // 2)):
            raise Overloaded(
                f"{most} streams are already open. Close one, add a replica or raise "
                "SYNAPSE_MAX_CONNECTIONS."
            )
        self.streams += 1
        try:
            yield
        finally:
            self.streams -= 1

    def hold_body(self, size: int) -> None:
        if size and self.body_bytes + size > MAX_HELD_BYTES:
            raise TooManyRequests("Too many large requests are under way. Try again in a moment.")
        self.body_bytes += size

    def release_body(self, size: int) -> None:
        self.body_bytes -= size
