"""MCP over stdio: passes each line to the shared service's SSE transport, and its replies back.

It outlives the service. The next message starts or finds a new one, the handshake and
subscriptions are repeated to that, and of the calls that were cut off only reads are sent again.
"""

import contextlib
import os
import re
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from synapsed.client import Connection, Unreachable, query_string, refusal
from synapsed.commands.output import notice
from synapsed.http_socket import HttpSocket
from synapsed.on_demand import attach, connect
from synapsed_query.server import wire
from synapsed_query.server.wire import cut_off
from synapsed_shared.errors import InvalidRequest, SynapseError, TooManyRequests
from synapsed_shared.settings import Settings

# How long replies are awaited once the input has closed, as it does at once in a shell pipe.
_DRAIN_SECONDS = 5.0
_FIRST_INDEX_SECONDS = 10.0
_REATTACH_SECONDS = 1.0
_OWN_ID = "synapsed-bridge"
_LISTEN = "subscriptions/listen"
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
_ID = rb'"id"\s*:\s*(0|[1-9]\d{0,17}|"[\w .:-]*")'
_ID_FIRST = re.compile(rb"\s*\{[^{]{0,256}?" + _ID)
_ID_LAST = re.compile(_ID + rb"[^{}]*\}\s*\Z")


def run_bridge(settings: Settings, caller: Mapping[str, str | None], root: Path | None) -> None:
    """``caller`` goes on the stream's address, and ``root`` is the caller's workspace."""
    # The protocol gets streams of its own, out of the reach of stray prints and of children.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    if requests.isatty():
        notice("Waiting for an MCP client on stdin. `synapsed --help` lists the commands.")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    bridge = _Bridge(settings, caller, root, replies)
    bridge.open()
    while line := requests.readline(wire.MAX_BODY_BYTES + 1):
        if len(line) > wire.MAX_BODY_BYTES:
            bridge.refuse(_id_of_oversized(line, requests), _INVALID_REQUEST, wire.BODY_TOO_LARGE)
        elif line := line.removeprefix(b"\xef\xbb\xbf").strip():
            bridge.forward(line)
    bridge.drain()


class _Message(msgspec.Struct):
    id: int | str | None = None
    method: str = ""
    params: msgspec.Raw = msgspec.Raw(b"{}")

    def parameter(self, name: str) -> str:
        match msgspec.json.decode(self.params):
            case dict(parameters):
                return str(parameters.get(name))
        return ""


_decoder = msgspec.json.Decoder(_Message)


class _Pending(msgspec.Struct):
    message: _Message
    line: bytes
    repeated: bool = False


class _Link:
    """One SSE session: a stream of replies, and a second connection for posting."""

    def __init__(self, connection: Connection, caller: Mapping[str, str | None]) -> None:
        self.poster = Connection(connection.service)
        query = query_string({**caller, wire.BRIDGE_PARAMETER: 1})
        try:
            self._stream = connection.send("GET", f"/sse?{query}")
            _expect(200, self._stream)
        except OSError:
            raise Unreachable(cut_off(may_have_written=False)) from None
        self.events = self._read_events()
        self._address = next(self.events, b"").decode()
        if not self._address:
            raise Unreachable(cut_off(may_have_written=False))

    def post(self, line: bytes) -> None:
        """Raises Unreachable only when the message certainly was not acted on."""
        response = self.poster.send("POST", self._address, line)
        _expect(202, response)
        response.read()

    def close(self) -> None:
        self.poster.close()
        self._stream.close()

    def _read_events(self) -> Iterator[bytes]:
        with contextlib.suppress(OSError):
            for line in self._stream.lines():
                if line.startswith(b"data: "):
                    yield line[6:]


def _expect(wanted: int, response: HttpSocket) -> None:
    if (status := response.status()) != wanted:
        kind = {404: Unreachable, 429: TooManyRequests, 503: Unreachable}.get(
            status, InvalidRequest
        )
        raise kind(refusal(status, response.read()))


class _Bridge:
    def __init__(
        self,
        settings: Settings,
        caller: Mapping[str, str | None],
        root: Path | None,
        replies: BinaryIO,
    ) -> None:
        self._settings = settings
        self._caller = caller
        self._unchecked_root = root
        self._has_searched = False
        self._replies = replies
        self._writing = threading.Lock()
        # Held to post, and to replace the link.
        self._posting = threading.RLock()
        self._link: _Link | None = None
        self._receiver = threading.Thread()
        # The requests that the current link has yet to answer.
        self._pending: dict[int | str, _Pending] = {}
        # What a new session must be told: the handshake, then the subscriptions.
        self._introduction: dict[str, bytes] = {}
        self._listens: dict[int | str, _Pending] = {}
        self._read_only_tools: set[str] = set()

    def open(self) -> None:
        """Connect before the client has spoken, so that a service can start meanwhile."""
        with self._posting, contextlib.suppress(Unreachable):
            connection = connect(self._settings)
            self._connect(connection)
            if self._settings.web_open:
                from synapsed.browser import open_browser

                service = connection.service
                open_browser(Settings.load(service.settings), service.url, service.token)

    def forward(self, line: bytes) -> None:
        try:
            message = _decoder.decode(line)
        except (ValueError, RecursionError) as error:
            self.refuse(None, _PARSE_ERROR, f"The line is not one JSON-RPC message: {error}.")
            return
        with self._posting:
            self._wait_for_first_index(message)
            self._send(_Pending(message, line))
            self._remember(message, line)

    def drain(self) -> None:
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self._pending and time.monotonic() < deadline:
            time.sleep(0.005)
        # Never released: no thread may be half-way through a line when the process ends.
        self._writing.acquire(timeout=1)

    def refuse(self, identifier: int | str | None, code: int, reason: str) -> None:
        error = {"code": code, "message": reason}
        self._write(msgspec.json.encode({"jsonrpc": "2.0", "id": identifier, "error": error}))

    def _wait_for_first_index(self, message: _Message) -> None:
        """An agent whose first search in a repository finds nothing does not try a second."""
        if self._unchecked_root and self._link and message.method == "tools/call":
            tool = message.parameter("name")
            # A search needs only words, so the first call of another kind may have to wait too.
            only_words = tool == "synapse_hybrid_query"
            needs_index = tool.startswith("synapse_") and tool != "synapse_status"
            if needs_index and not (only_words and self._has_searched):
                root, self._has_searched = self._unchecked_root, True
                self._unchecked_root = root if only_words else None
                with contextlib.suppress(SynapseError):
                    self._link.poster.is_still_indexing(
                        root, _FIRST_INDEX_SECONDS, only_words=only_words
                    )

    def _send(self, request: _Pending) -> None:
        identifier = request.message.id if request.message.method else None
        if identifier is None and self._link is None:
            # A notification is about a session that is gone, and no reason to start a service.
            return
        for last_try in (False, True):
            waiting = self._listens if request.message.method == _LISTEN else self._pending
            try:
                link = self._link or self._connect(connect(self._settings))
                if identifier is not None:
                    waiting[identifier] = request
                link.post(request.line)
            except OSError:
                # It may have arrived, so it fares like the other calls that were cut off.
                self._recover(self._link)
            except SynapseError as error:
                if identifier is not None:
                    waiting.pop(identifier, None)
                if isinstance(error, Unreachable):
                    self._recover(self._link)
                    if identifier is not None and not last_try:
                        continue
                if identifier is not None:
                    code = _INTERNAL_ERROR if error.status >= 429 else _INVALID_REQUEST
                    self.refuse(identifier, code, str(error))
            return

    def _connect(self, connection: Connection) -> _Link:
        link = _Link(connection, self._caller)
        try:
            for line in [*self._introduction.values(), *(r.line for r in self._listens.values())]:
                with contextlib.suppress(InvalidRequest):
                    link.post(line)
        except OSError:
            raise Unreachable(cut_off(may_have_written=False)) from None
        self._link = link
        self._receiver = threading.Thread(target=self._receive, args=(link,), daemon=True)
        self._receiver.start()
        return link

    def _receive(self, link: _Link) -> None:
        for event in link.events:
            identifier = _decoder.decode(event).id
            if identifier is None:
                self._write(event)
            elif request := self._pending.get(identifier) or self._listens.get(identifier):
                if request.message.method == "tools/list":
                    self._note_read_only_tools(event)
                self._write(event)
                for waiting in (self._pending, self._listens):
                    if waiting.get(identifier) is request:
                        waiting.pop(identifier, None)
        threading.Thread(target=self._after_loss, args=(link,), daemon=True).start()

    def _after_loss(self, link: _Link) -> None:
        with self._posting:
            self._recover(link)
        # A subscriber should hear from the next service, but must not undo `synapsed stop`.
        while self._link is None and self._is_subscribed():
            with self._posting, contextlib.suppress(SynapseError):
                if self._link is None and (connection := attach(self._settings.store)):
                    self._connect(connection)
            time.sleep(_REATTACH_SECONDS)

    def _recover(self, link: _Link | None) -> None:
        """Give up a link, and settle the calls that it leaves unanswered."""
        if link is None or link is not self._link:
            return
        self._link = None
        # A service that is stopping still sends the replies that it can finish.
        self._receiver.join(wire.FINISH_SECONDS if self._pending else 0)
        link.close()
        self._receiver.join(_DRAIN_SECONDS)
        for identifier, request in list(self._pending.items()):
            writes = self._may_write(request.message)
            if writes or request.repeated:
                self.refuse(identifier, _INTERNAL_ERROR, cut_off(may_have_written=writes))
                self._pending.pop(identifier, None)
            else:
                request.repeated = True
                self._send(request)

    def _remember(self, message: _Message, line: bytes) -> None:
        match message.method:
            case "initialize":
                self._introduction["initialize"] = _as_our_own(message, "initialize")
            case "notifications/initialized":
                self._introduction["initialized"] = line
            case "resources/subscribe":
                uri = message.parameter("uri")
                self._introduction[f"subscribe {uri}"] = _as_our_own(message, uri)
            case "resources/unsubscribe":
                self._introduction.pop(f"subscribe {message.parameter('uri')}", None)
            case "notifications/cancelled":
                cancelled = message.parameter("requestId")
                for waiting in (self._pending, self._listens):
                    for identifier in [i for i in list(waiting) if str(i) == cancelled]:
                        waiting.pop(identifier, None)

    def _is_subscribed(self) -> bool:
        return bool(self._listens) or any(k.startswith("subscribe") for k in [*self._introduction])

    def _may_write(self, message: _Message) -> bool:
        is_call = message.method == "tools/call"
        return is_call and message.parameter("name") not in self._read_only_tools

    def _note_read_only_tools(self, reply: bytes) -> None:
        tools: list[dict[str, Any]] = msgspec.json.decode(reply).get("result", {}).get("tools", [])
        self._read_only_tools = {t["name"] for t in tools if t["annotations"].get("readOnlyHint")}

    def _write(self, line: bytes) -> None:
        with self._writing:
            try:
                self._replies.write(line + b"\n")
                self._replies.flush()
            except OSError:
                # The client is gone, and this may not be the main thread.
                os._exit(0)


def _as_our_own(message: _Message, purpose: str) -> bytes:
    """The request under an id that nobody waits for, so that its reply is dropped."""
    fields = {"id": f"{_OWN_ID} {purpose}", "method": message.method, "params": message.params}
    return msgspec.json.encode({"jsonrpc": "2.0", **fields})


def _id_of_oversized(start: bytes, requests: BinaryIO) -> int | str | None:
    """Skip the rest of a line. Clients put the id first or last, so the ends are enough."""
    end = start
    while not end.endswith(b"\n") and (more := requests.readline(2**16)):
        end = end[-256:] + more
    found = _ID_FIRST.match(start) or _ID_LAST.search(end[-256:])
    return msgspec.json.decode(found[1], type=int | str) if found else None
