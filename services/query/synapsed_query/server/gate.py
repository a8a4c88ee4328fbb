"""What every request passes before it is routed: access checks, limits and the idle clock."""

import itertools
import re
import time
from collections.abc import Collection
from urllib.parse import parse_qs

from litestar.enums import ScopeType
from litestar.types import ASGIApp, HTTPReceiveMessage, HTTPScope, Receive, Scope, Send

from synapsed_query.server import wire
from synapsed_query.server.access import Access, Unauthorized
from synapsed_query.server.exchange import (
    SCOPE_KEY,
    Exchange,
    failure,
    first,
    read_caller,
    respond,
)
from synapsed_query.server.pages import SIGN_IN_PATH
from synapsed_query.server.sse import MESSAGES_PATH, SseSessions
from synapsed_shared.errors import InvalidRequest, SynapseError

HEALTH_PATHS = ("/health", "/api/health", "/healthz")
MAX_NESTING = 64

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


class TooLarge(SynapseError):
    status = 413


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        access: Access,
        sessions: SseSessions,
        tools: str,
        web_paths: Collection[str],
    ) -> None:
        self._open_paths = {path.rstrip("/") for path in (*HEALTH_PATHS, *web_paths)}
        self._app = app
        self._access = access
        self._sessions = sessions
        self._tools = tools
        self._open_requests = 0
        self._last_request = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != ScopeType.HTTP:
            return await self._app(scope, receive, send)
        self._open_requests += 1
        try:
            exchange = await self._admit(scope, receive)
        except SynapseError as error:
            asks = [(b"www-authenticate", b"Bearer")] if isinstance(error, Unauthorized) else []
            await respond(send, *failure(error), asks)
        else:
            scope[SCOPE_KEY] = exchange  # type: ignore[literal-required]
            await self._app(scope, _replay(exchange.body, receive), send)
        finally:
            self._open_requests -= 1
            self._last_request = time.monotonic()

    def idle_seconds(self) -> float:
        """How long there has been no request and no open stream."""
        return 0.0 if self._open_requests else time.monotonic() - self._last_request

    async def _admit(self, scope: HTTPScope, receive: Receive) -> Exchange:
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        self._access.check_site(headers)
        query = parse_qs(scope["query_string"].decode(errors="replace"))
        path = scope["path"].rstrip("/")
        is_open = path in self._open_paths and scope["method"] in ("GET", "HEAD")
        if path == MESSAGES_PATH:
            # Its stream showed the token, and only that stream was told this address.
            self._sessions.find(query)
        elif not is_open:
            self._access.check_token(headers, first(query, "token"), path == SIGN_IN_PATH)
        tools = first(query, "tools") or self._tools
        if tools not in wire.TOOL_GROUPS:
            raise InvalidRequest(f"?tools= is one of {', '.join(wire.TOOL_GROUPS)}, not {tools!r}.")
        if is_open:
            return Exchange(headers, query, b"", read_caller({}, {}), tools)
        body = await _read_body(headers, receive)
        if _is_too_deep(body):
            raise InvalidRequest(f"The JSON is nested over {MAX_NESTING} deep. Flatten it.")
        return Exchange(headers, query, body, read_caller(headers, query), tools)


async def _read_body(headers: dict[str, str], receive: Receive) -> bytes:
    if int(headers.get("content-length", 0)) > wire.MAX_BODY_BYTES:
        raise TooLarge(wire.BODY_TOO_LARGE)
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise InvalidRequest("The request was cut short. Send it again.")
        body += message.get("body", b"")
        if len(body) > wire.MAX_BODY_BYTES:
            raise TooLarge(wire.BODY_TOO_LARGE)
        if not message.get("more_body"):
            return bytes(body)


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
