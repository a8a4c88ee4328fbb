"""One HTTP/1.1 connection to our own service.

``http.client`` takes longer to import than a command takes to run, and longer to read a response
than the service takes to make it.
"""

import contextlib
import select
import socket
from collections.abc import Iterator

import httptools

_READ_BYTES = 2**16


class HttpSocket:
    """Any failure is an OSError."""

    def __init__(self, host: str, port: int, timeout: float) -> None:
        self.socket = socket.create_connection((host, port), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._host = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._response = _Response()
        self._parser = httptools.HttpResponseParser(self._response)

    def request(self, method: str, target: str, headers: str = "", body: bytes = b"") -> None:
        """``headers`` are whole lines, each with its ending."""
        head = (
            f"{method} {target} HTTP/1.1\r\nHost: {self._host}\r\n{headers}"
            f"Content-Length: {len(body)}\r\n\r\n"
        )
        self._response.begin()
        self.socket.sendall(head.encode("latin-1") + body)

    def status(self) -> int:
        while not self._response.has_head:
            self._receive()
        return self._parser.get_status_code()

    def read(self, most: float = float("inf")) -> bytes:
        """The whole body, unless the response takes more than ``most`` bytes."""
        while not self._response.is_complete:
            if (most := most - self._receive()) < 0:
                raise ConnectionError("The response is too long.")
        return bytes(self._response.body)

    def lines(self) -> Iterator[bytes]:
        """The body's whole lines, as they arrive."""
        body, searched = self._response.body, 0
        while True:
            if (end := body.rfind(b"\n", searched)) >= 0:
                lines = bytes(body[:end]).split(b"\n")
                del body[: end + 1]
                yield from lines
            if self._response.is_complete:
                return
            searched = len(body)
            self._receive()

    def is_open(self) -> bool:
        # Between requests, a socket is readable only once the other end has closed it.
        return (
            self.socket.fileno() >= 0
            and self._response.is_complete
            and not select.select([self.socket], [], [], 0)[0]
        )

    def close(self) -> None:
        # Closing alone would not wake a thread that is reading.
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()

    def _receive(self) -> int:
        if not (data := self.socket.recv(_READ_BYTES)):
            raise ConnectionError("The connection was closed.")
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            raise ConnectionError("The response is not HTTP.") from None
        return len(data)


class _Response:
    """What the parser reports to."""

    def __init__(self) -> None:
        self.begin()

    def begin(self) -> None:
        self.body = bytearray()
        self.has_head = self.is_complete = False

    def on_headers_complete(self) -> None:
        self.has_head = True

    def on_body(self, piece: bytes) -> None:
        self.body += piece

    def on_message_complete(self) -> None:
        self.is_complete = True
