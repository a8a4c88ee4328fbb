"""The HTTP server: uvicorn, with bounds on how many connections there are and how slow each is."""

import asyncio
import contextlib
import functools
import http
import logging
import socket
import sys
import time
from collections.abc import Iterator
from typing import Any, cast

import msgspec
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from synapsed_query.server import wire
from synapsed_query.server.gate import Gate

logger = logging.getLogger(__name__)

MAX_HEAD_BYTES = 64 * 2**10
# To send a whole request, and to take some of a response that is waiting.
PATIENCE_SECONDS = 30.0
# One that has waited less may be about to send its request.
EVICTABLE_SECONDS = 1.0
_MAX_PIPELINED = 16
_MAX_LINGERING = 32
_SWEEP_SECONDS = 1.0
# The most that macOS lets a process ask for, whatever its hard limit says.
_MAC_DESCRIPTORS = 10_240


class HttpServer(uvicorn.Server):
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._slots = _Slots(gate)
        config = uvicorn.Config(
            gate,
            http=functools.partial(_Connection, self._slots),  # type: ignore[arg-type]
            lifespan="on",
            ws="none",
            log_config=None,
            # An address may hold a token. The gate logs requests without it.
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=wire.KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=wire.FINISH_SECONDS,
        )
        super().__init__(config)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to our caller, who still has the store to close."""
        yield

    async def main_loop(self) -> None:
        """Serve until ``closing`` is set. uvicorn's own loop wakes ten times as often."""
        closing = self._gate.load.closing
        while not closing.is_set():
            await self.on_tick(0)
            self._slots.sweep()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_SWEEP_SECONDS):
                    await closing.wait()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn would wait for those that are half-way through a request.
        for connection in list(self._slots.waiting):
            if connection.is_mid_request:
                connection.refuse(503, "The service is stopping. Send it again in a moment.")
        await super().shutdown(sockets)


def connections_that_fit(wanted: int) -> int:
    """Raise this process's limit on open files, and keep a quarter of it for the store."""
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = max(wanted * 2, 16_384)
    if 0 <= soft < needed:
        ceiling = _MAC_DESCRIPTORS if sys.platform == "darwin" else needed
        soft = max(soft, min(needed, ceiling, needed if hard < 0 else hard))
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    fits = wanted if soft < 0 else min(wanted, max(1, soft - max(128, soft // 4)))
    if fits < wanted:
        logger.warning(
            "Accepting %d connections, not %d, since only %d files may be open. Raise that limit "
            "with `ulimit -n`, or lower SYNAPSE_MAX_CONNECTIONS.",
            *(fits, wanted, soft),
        )
    return fits


class _Slots:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.taken: set[_Connection] = set()
        # Those whose turn it is to speak, and since when. The longest wait comes first.
        self.waiting: dict[_Connection, float] = {}
        self.lingering: set[_Connection] = set()

    def take(self, connection: "_Connection") -> bool:
        """When none is free, the connection that has kept us waiting longest gives up its own."""
        if len(self.taken) >= self.gate.load.max_connections:
            idle = next((c for c in self.waiting if not c.unsent_bytes), None)
            if idle is None or time.monotonic() - self.waiting[idle] < EVICTABLE_SECONDS:
                return False
            self.release(idle)
            idle.transport.abort()
        self.taken.add(connection)
        self.gate.load.connections = len(self.taken)
        self.wait_for(connection)
        return True

    def release(self, connection: "_Connection") -> None:
        self.taken.discard(connection)
        self.waiting.pop(connection, None)
        self.gate.load.connections = len(self.taken)

    def wait_for(self, connection: "_Connection") -> None:
        if connection in self.taken:
            self.waiting.pop(connection, None)
            self.waiting[connection] = time.monotonic()

    def sweep(self) -> None:
        now = time.monotonic()
        for connection in list(self.taken):
            waited = now - self.waiting.get(connection, now)
            if connection.has_stalled(now):
                logger.warning("Cut off a client that read nothing for %g s.", PATIENCE_SECONDS)
                connection.transport.abort()
            elif connection.is_mid_request and waited > PATIENCE_SECONDS:
                connection.refuse(408, f"The request took over {PATIENCE_SECONDS:g} s to arrive.")
            elif waited > (wire.KEEP_ALIVE_SECONDS if connection.cycle else PATIENCE_SECONDS):
                connection.transport.close()


class _Connection(HttpToolsProtocol):
    def __init__(self, slots: _Slots, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.is_mid_request = False
        self._slots = slots
        self._is_refused = False
        # The parser would gather a request line, headers or trailers without end.
        self._head_room = MAX_HEAD_BYTES
        self._unsent_before, self._unsent_since = 0, 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if not self._slots.take(self):
            self.refuse(
                503,
                f"{len(self._slots.taken)} connections are in use. Try again in a moment, add a "
                "replica or raise SYNAPSE_MAX_CONNECTIONS.",
            )

    def connection_lost(self, exc: Exception | None) -> None:
        self._slots.release(self)
        self._slots.lingering.discard(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        while data and not (self._is_refused or self.transport.is_closing()):
            piece, data = data[: self._head_room], data[self._head_room :]
            self._head_room -= len(piece)
            super().data_received(piece)
            if not self._head_room:
                self.refuse(431, f"The address and headers are over {MAX_HEAD_BYTES >> 10} KiB.")

    def on_message_begin(self) -> None:
        self.is_mid_request = True
        self._slots.wait_for(self)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= _MAX_PIPELINED:
            # The parser stops, and uvicorn answers 400 and closes.
            raise OverflowError("Too many requests were sent ahead of their answers.")
        self._head_room = MAX_HEAD_BYTES
        super().on_headers_complete()
        self.cycle.transport = cast(asyncio.Transport, _HeadWithBody(self.transport, self.loop))

    def on_body(self, body: bytes) -> None:
        self._head_room = MAX_HEAD_BYTES
        super().on_body(body)

    def on_message_complete(self) -> None:
        self.is_mid_request = False
        if not self.cycle.response_complete:
            self._slots.waiting.pop(self, None)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self._slots.wait_for(self)
        super().on_response_complete()

    @property
    def unsent_bytes(self) -> int:
        return self.transport.get_write_buffer_size()

    def has_stalled(self, now: float) -> bool:
        unsent = self.unsent_bytes
        if unsent < self._unsent_before or not self._unsent_before:
            self._unsent_since = now
        self._unsent_before = unsent
        return unsent > 0 and now - self._unsent_since > PATIENCE_SECONDS

    def refuse(self, status: int, reason: str) -> None:
        """Answer in the application's place, and give up the connection."""
        slots = self._slots
        self._is_refused = True
        slots.release(self)
        slots.gate.metrics.count_response(status)
        is_answering = self.cycle is not None and not self.cycle.response_complete
        if self.transport.is_closing() or (is_answering and self.cycle.response_started):
            self.transport.abort()
            return
        if is_answering:
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        body = msgspec.json.encode({"error": reason})
        retry = f"retry-after: {wire.RETRY_SECONDS}\r\n" * (status == 503)
        head = (
            f"HTTP/1.1 {status} {http.HTTPStatus(status).phrase}\r\nconnection: close\r\n{retry}"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        if len(slots.lingering) >= _MAX_LINGERING:
            self.transport.abort()
            return
        # Closing with bytes unread resets the connection, and the client may lose the answer.
        slots.lingering.add(self)
        self.connections.discard(self)
        with contextlib.suppress(OSError, RuntimeError):  # the client has gone
            self.transport.write_eof()
        self.loop.call_later(_SWEEP_SECONDS, self.transport.abort)


class _HeadWithBody:
    """One response's transport. uvicorn writes head and body apart, which wakes a client twice."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self.is_closing = transport.is_closing
        self._transport = transport
        self._loop = loop
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
            # In case no body follows at once.
            self._loop.call_soon(self._flush)
        elif not self.is_closing():
            data, self._head = self._head + data, b""
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head:
            self.write(b"")
