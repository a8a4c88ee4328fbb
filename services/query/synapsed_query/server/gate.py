"""What every request passes: access checks, limits, the idle clock and the request log."""

import asyncio
import functools
import itertools
import logging
import re
import time
from collections.abc import Awaitable, Collection
from urllib.parse import parse_qs

from litestar import Litestar
from litestar.enums import ScopeType
from litestar.types import HTTPReceiveMessage, HTTPScope, Message, Receive, Scope, Send

from synapsed_query.context import Caller
from synapsed_query.grant import NOBODY
from synapsed_query.limits import MAX_NESTING
from synapsed_query.server import wire
from synapsed_query.server.access import Access
from synapsed_query.server.exchange import (
    SCOPE_KEY,
    Exchange,
    failure,
    message_of,
    read_caller,
    respond,
    status_of,
)
from synapsed_query.server.load import Load
from synapsed_query.server.messages import error_reply
from synapsed_query.server.metrics import Metrics
from synapsed_query.server.monitoring import HEALTH_PATHS, READY_PATH
from synapsed_query.server.pages import SIGN_IN_PATH
from synapsed_query.server.sites import Headers
from synapsed_query.server.sse import MESSAGES_PATH, SseSessions
from synapsed_query.server.streamable import MCP_PATH
from synapsed_shared.errors import InvalidRequest, SynapseError, TooLarge, Unavailable

logger = logging.getLogger(__name__)

# A body up to this size is never refused for want of room, so large ones cannot crowd it out.
_SMALL_BODY_BYTES = 64 * 2**10
_PROBES = frozenset((*HEALTH_PATHS, READY_PATH))
_ANONYMOUS = Caller(grant=NOBODY)
_RETRY = [(b"retry-after", b"%d" % wire.RETRY_SECONDS)]
_HEADERS_BY_STATUS = {401: [(b"www-authenticate", b"Bearer")], 429: _RETRY, 503: _RETRY}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


class Gate:
    def __init__(
        self,
        app: Litestar,
        access: Access,
        sessions: SseSessions,
        load: Load,
        metrics: Metrics,
        tools: str,
        web_paths: Collection[str],
        logs_requests: bool,
    ) -> None:
        self.app = app
        self.load = load
        self.metrics = metrics
        self._open_paths = {path.rstrip("/") for path in (*_PROBES, *web_paths)}
        self._access = access
        self._sessions = sessions
        self._tools = tools
        self._logs_requests = logs_requests
        self._open_requests = 0
        self._last_request = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != ScopeType.HTTP:
            return await self.app(scope, receive, send)
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        query = parse_qs(scope["query_string"].decode(errors="replace"))
        exchange = Exchange(headers, query, b"", _ANONYMOUS, self._tools)
        scope[SCOPE_KEY] = exchange  # type: ignore[literal-required]
        cors: Headers = []

        def send_noted(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                status = exchange.status = message["status"]
                self.metrics.count_response(status)
                if cors or status in _HEADERS_BY_STATUS:
                    own = dict(_HEADERS_BY_STATUS.get(status, ())) | dict(message["headers"])
                    message["headers"] = [*own.items(), *cors]
            return send(message)

        started = time.monotonic()
        self._open_requests += 1
        try:
            cors += self._access.check_site(headers)
            if cors and scope["method"] == "OPTIONS":
                await respond(send_noted, 204, b"", self._access.preflight(headers))
            else:
                await self._serve(scope, exchange, receive, send_noted)
        except SynapseError as error:
            await _refuse(scope, exchange, error, send_noted)
        except asyncio.CancelledError:
            if not self.load.closing.is_set():
                raise
            # Its time to finish has run out.
            await _refuse(scope, exchange, Unavailable(wire.cut_off(True)), send_noted)
        finally:
            self._open_requests -= 1
            self._last_request = time.monotonic()
            if self._logs_requests and not (exchange.status == 200 and scope["path"] in _PROBES):
                _log(scope, exchange, self._last_request - started)

    def idle_seconds(self) -> float:
        """How long there has been no request and no open stream."""
        return 0.0 if self._open_requests else time.monotonic() - self._last_request

    async def _serve(
        self, scope: HTTPScope, exchange: Exchange, receive: Receive, send: Send
    ) -> None:
        path = scope["path"].rstrip("/")
        if path in self._open_paths and scope["method"] in ("GET", "HEAD"):
            return await self.app(scope, receive, send)
        self._identify(path, exchange)
        body = exchange.body = await self._read_body(exchange, receive)
        try:
            if _is_too_deep(body):
                raise InvalidRequest(f"The JSON is nested over {MAX_NESTING} deep. Flatten it.")
            run = functools.partial(self.app, scope, _replay(body, receive))
            await self._access.while_valid(exchange.caller.grant, run, send)
        finally:
            self.load.release_body(_held(len(body)))
            # A connection keeps its last request until the next one, however long that takes.
            exchange.body = b""

    def _identify(self, path: str, exchange: Exchange) -> None:
        headers, token = exchange.headers, exchange.parameter("token")
        if path == MESSAGES_PATH:
            # Its stream showed the token, and only that stream was told this address.
            stream = self._sessions.find(exchange.query).exchange
            self._access.check_post(headers, token, stream.caller.grant)
            return
        grant = self._access.check_token(headers, token, path == SIGN_IN_PATH)
        caller = read_caller(headers, exchange.query)
        exchange.caller = grant.applied(caller, exchange.parameter("graph"))
        tools = exchange.tools = exchange.parameter("tools") or self._tools
        if tools not in wire.TOOL_GROUPS:
            raise InvalidRequest(f"?tools= is one of {', '.join(wire.TOOL_GROUPS)}, not {tools!r}.")

    async def _read_body(self, exchange: Exchange, receive: Receive) -> bytes:
        """The caller releases the room that it takes."""
        if int(exchange.headers.get("content-length", 0)) > wire.MAX_BODY_BYTES:
            raise TooLarge(wire.BODY_TOO_LARGE)
        pieces, size = [], 0
        try:
            while True:
                message = await receive()
                if message["type"] != "http.request":
                    raise InvalidRequest("The request was cut short. Send it again.")
                pieces.append(message.get("body", b""))
                if (grown := size + len(pieces[-1])) > wire.MAX_BODY_BYTES:
                    raise TooLarge(wire.BODY_TOO_LARGE)
                self.load.hold_body(_held(grown) - _held(size))
                size = grown
                if not message.get("more_body"):
                    return b"".join(pieces)
        except BaseException:
            self.load.release_body(_held(size))
            raise


async def _refuse(scope: HTTPScope, exchange: Exchange, error: SynapseError, send: Send) -> None:
    exchange.error = error
    if exchange.status:
        return
    status, body = failure(error)
    # A client that is refused entry expects an HTTP error, and otherwise a JSON-RPC one.
    if scope["path"].rstrip("/") == MCP_PATH and status not in (401, 403):
        body = error_reply(None, error)
    await respond(send, status, body)


def _log(scope: HTTPScope, exchange: Exchange, seconds: float) -> None:
    """Neither the query string nor the body, which hold tokens and users' text."""
    fields: dict[str, object] = {
        "method": scope["method"],
        "path": scope["path"][:200],
        "status": exchange.status,
        "duration_ms": round(seconds * 1000, 2),
        "interface": exchange.interface,
        "operation": exchange.operation,
        "client": exchange.caller.client,
        "token_name": exchange.caller.grant.name,
    }
    if exchange.error:
        fields["error_status"] = status = status_of(exchange.error)
        # The reason for a client's own mistake may quote what it sent.
        fields["error"] = message_of(exchange.error)[:500] if status >= 429 else ""
    logger.info("request", extra={"fields": {name: v for name, v in fields.items() if v}})


def _held(body_size: int) -> int:
    return max(0, body_size - _SMALL_BODY_BYTES)


def _is_too_deep(json: bytes) -> bool:
    """Judged before parsing, since the parsers and what reads their results recurse."""
    if json.count(b"[") + json.count(b"{") <= MAX_NESTING:
        return False
    structure = json.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    steps = re.sub(b'"[^"]*"?', b"", structure.replace(b'""', b"")).translate(_DEPTH_STEPS)
    return any(map(MAX_NESTING.__lt__, itertools.accumulate(memoryview(steps).cast("b"))))


def _replay(body: bytes, receive: Receive) -> Receive:
    """Let a library read the body that the gate has taken."""
    unread: list[HTTPReceiveMessage] = [{"type": "http.request", "body": body, "more_body": False}]

    async def receive_again() -> HTTPReceiveMessage:
        return unread.pop() if unread else await receive()  # type: ignore[return-value]

    return receive_again
