"""MCP and REST clients on bare sockets and pipes.

The SDK's client spends more CPU on a call than the service does, and they share the machine.
"""

import contextlib
import itertools
import socket
import subprocess
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlencode

import gevent
import httptools
import msgspec
from gevent.event import AsyncResult
from gevent.lock import Semaphore

from benchmarks.peers import Tool
from synapsed_query.operations import all_operations

TIMEOUT_SECONDS = 30
_VERSION = "2025-06-18"
_INTRODUCTION = {
    "protocolVersion": _VERSION,
    "capabilities": {},
    "clientInfo": {"name": "loadtest", "version": "1"},
}
_ROUTES = {each.tool: each.routes[0].split() for each in all_operations() if each.routes}


class CallFailed(Exception):
    pass


@dataclass(frozen=True)
class Endpoint:
    port: int
    token: str
    root: Path

    @property
    def query(self) -> str:
        return urlencode({"workspace": self.root})


class Transport(Protocol):
    def call(self, tool: str, arguments: Mapping[str, Any]) -> Any:
        """The tool's result, decoded."""

    def close(self) -> None: ...


class Rest:
    def __init__(self, endpoint: Endpoint) -> None:
        self._http, self._query = _Http(endpoint), endpoint.query

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Any:
        method, path = _ROUTES[tool]
        target = f"{path.format_map(arguments)}?{self._query}"
        rest = {name: value for name, value in arguments.items() if f"{{{name}}}" not in path}
        if method == "GET":
            answer = self._http.request(method, f"{target}&{urlencode(rest, doseq=True)}")
        else:
            answer = self._http.request(method, target, msgspec.json.encode(rest))
        return msgspec.json.decode(answer)

    def close(self) -> None:
        self._http.close()


class _Mcp:
    """The protocol, over a subclass's way of sending a message and awaiting its reply."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._request("initialize", _INTRODUCTION)
        self._exchange(None, b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Any:
        result = self._request("tools/call", {"name": tool, "arguments": arguments})
        text = result["content"][0]["text"]
        # semble reports a failure as an ordinary answer, in plain text.
        if result.get("isError") or not text.startswith(("{", "[")):
            raise CallFailed(text)
        return msgspec.json.decode(text)

    def _request(self, method: str, params: Mapping[str, Any]) -> Any:
        number = next(self._ids)
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        reply = self._exchange(number, msgspec.json.encode(message))
        if "error" in reply or reply["id"] != number:
            raise CallFailed(str(reply.get("error", "The reply is to another request.")))
        return reply["result"]

    def _exchange(self, number: int | None, message: bytes) -> Any:
        raise NotImplementedError


class StreamableHttp(_Mcp):
    def __init__(self, endpoint: Endpoint) -> None:
        self._http, self._target = _Http(endpoint), f"/mcp?{endpoint.query}"
        super().__init__()

    def close(self) -> None:
        self._http.close()

    def _exchange(self, number: int | None, message: bytes) -> Any:
        answer = self._http.request("POST", self._target, message)
        if number == 1:
            self._http.headers["Mcp-Protocol-Version"] = _VERSION
        return number and msgspec.json.decode(answer)


class Sse(_Mcp):
    """One connection holds the stream open, and another posts to the address that it names."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._stream, self._posts = _Http(endpoint), _Http(endpoint)
        self._events: deque[bytes] = deque()
        self._unfinished = b""
        self._stream.send("GET", f"/sse?{endpoint.query}")
        self._target = self._next_data().decode()
        super().__init__()

    def close(self) -> None:
        self._stream.close()
        self._posts.close()

    def _exchange(self, number: int | None, message: bytes) -> Any:
        self._posts.request("POST", self._target, message)
        while number:
            if "id" in (reply := msgspec.json.decode(self._next_data())):
                return reply
        return None

    def _next_data(self) -> bytes:
        while not self._events:
            *lines, self._unfinished = (self._unfinished + self._stream.receive()).split(b"\n")
            self._events += (line[5:].strip() for line in lines if line.startswith(b"data:"))
            if self._stream.is_complete and not self._events:
                raise CallFailed(f"The stream ended. {self._unfinished.decode()}")
        return self._events.popleft()


class Stdio(_Mcp):
    """A tool's own MCP server. Any number of calls may be under way at once."""

    def __init__(self, tool: Tool, root: Path) -> None:
        self._process = subprocess.Popen(
            tool.command + tool.serve,
            cwd=root,
            env=tool.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._replies: dict[int, AsyncResult[Any]] = {}
        self._writing = Semaphore()
        self._reader = gevent.spawn(self._read)
        super().__init__()

    def close(self) -> None:
        self._reader.kill()
        self._process.kill()
        self._process.wait()

    def _exchange(self, number: int | None, message: bytes) -> Any:
        assert self._process.stdin
        reply: AsyncResult[Any] = AsyncResult()
        if number:
            self._replies[number] = reply
        with self._writing:
            self._process.stdin.write(message + b"\n")
            self._process.stdin.flush()
        return number and reply.get()

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            message = msgspec.json.decode(line)
            if (reply := self._replies.pop(message.get("id"), None)) is not None:
                reply.set(message)
        for reply in self._replies.values():
            reply.set_exception(CallFailed("The server has exited."))


class _Http:
    """One kept-alive connection to a port on loopback."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._socket = socket.create_connection(("127.0.0.1", endpoint.port), TIMEOUT_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._parser = httptools.HttpResponseParser(self)
        self._body: list[bytes] = []
        self.is_complete = False
        self.headers = {
            "Host": f"127.0.0.1:{endpoint.port}",
            "Authorization": f"Bearer {endpoint.token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        }

    def request(self, method: str, target: str, body: bytes = b"") -> bytes:
        self.send(method, target, body)
        answer = b""
        while not self.is_complete:
            answer += self.receive()
        if (status := self._parser.get_status_code()) >= 300:
            raise CallFailed(f"{status} {answer.decode()}")
        return answer

    def send(self, method: str, target: str, body: bytes = b"") -> None:
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        head = f"{method} {target} HTTP/1.1\r\n{headers}Content-Length: {len(body)}\r\n\r\n"
        self.is_complete = False
        self._socket.sendall(head.encode() + body)

    def receive(self) -> bytes:
        """The next part of the response's body."""
        if not (data := self._socket.recv(65_536)):
            raise CallFailed("The service closed the connection.")
        self._parser.feed_data(data)
        parts, self._body = self._body, []
        return b"".join(parts)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.close()

    # The parser calls these three.
    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"mcp-session-id":
            self.headers["Mcp-Session-Id"] = value.decode()

    def on_body(self, part: bytes) -> None:
        self._body.append(part)

    def on_message_complete(self) -> None:
        self.is_complete = True
