"""MCP over SSE: replies go down one stream, and requests are posted to the address it names.

The SDK's own transport cannot give a post its stream's identity, nor bound a stalled client.
"""

import asyncio
import secrets
from collections.abc import Mapping
from typing import Any

import anyio
import mcp_types
from litestar.exceptions import MethodNotAllowedException
from litestar.types import Receive, Scope, Send
from mcp.server.lowlevel import Server
from mcp.shared.message import ServerMessageMetadata, SessionMessage

from synapsed_query.server.exchange import Exchange, first, named, respond
from synapsed_query.server.mcp_server import SUBSCRIPTIONS_KEY
from synapsed_query.server.streamable import introduced_name
from synapsed_query.server.tools import Tools, read_tool_call
from synapsed_shared.errors import InvalidRequest, NotFound, SynapseError, Unavailable

MESSAGES_PATH = "/messages"
MAX_UNANSWERED = 256
_PING_SECONDS = 15.0
_FINISH_SECONDS = 2.0
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


class TooManyRequests(SynapseError):
    status = 429


class SseSessions:
    def __init__(self, server: Server[Any], tools: Tools, closing: asyncio.Event) -> None:
        self._server = server
        self._tools = tools
        self._closing = closing
        self._sessions: dict[str, _Session] = {}

    async def stream(self, scope: Scope, receive: Receive, send: Send) -> None:
        _require("GET", scope)
        identifier = secrets.token_hex(16)
        session = self._sessions[identifier] = _Session(scope, send)
        try:
            await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
            address = f"{MESSAGES_PATH}?session_id={identifier}"
            await session.write(f"event: endpoint\ndata: {address}\n\n".encode())
            await session.run(self._server, receive, self._closing)
        finally:
            del self._sessions[identifier]

    async def post(self, scope: Scope, send: Send) -> None:
        _require("POST", scope)
        posted = Exchange.of(scope)
        session = self.find(posted.query)
        if self._closing.is_set():
            raise Unavailable("The service is stopping. Connect again in a moment.")
        if session.unanswered >= MAX_UNANSWERED:
            raise TooManyRequests(f"{MAX_UNANSWERED} calls are waiting. Read their replies first.")
        call = read_tool_call(posted.body)
        message = call or _parse(posted.body)
        session.unanswered += 1
        try:
            if isinstance(message, mcp_types.JSONRPCMessage):
                await session.deliver(message, introduced_name(posted.body))
            await respond(send, 202, b"")
            if call:
                await session.reply(await self._tools.answer(call, session.exchange))
        finally:
            session.unanswered -= 1

    def find(self, query: Mapping[str, list[str]]) -> "_Session":
        if session := self._sessions.get(first(query, "session_id")):
            return session
        raise NotFound("There is no such session. Open /sse and post to the address it gives.")


class _Session:
    def __init__(self, scope: Scope, send: Send) -> None:
        self.exchange = Exchange.of(scope)
        self.unanswered = 0
        self._send = send
        self._open = True
        self._subscriptions: dict[str, asyncio.Task[None]] = {}
        self._metadata = ServerMessageMetadata(
            request_context={**scope, SUBSCRIPTIONS_KEY: self._subscriptions}
        )
        self._to_server, self._from_client = anyio.create_memory_object_stream[
            SessionMessage | Exception
        ]()

    async def run(self, server: Server[Any], receive: Receive, closing: asyncio.Event) -> None:
        """Serve until the client leaves or the service stops."""
        to_client, from_server = anyio.create_memory_object_stream[SessionMessage]()

        async def forward() -> None:
            async for item in from_server:
                text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                await self.reply(text.encode())

        async def keep_alive() -> None:
            while not closing.is_set():
                with anyio.move_on_after(_PING_SECONDS):
                    await closing.wait()
                await self.write(b": ping\n\n")
            with anyio.move_on_after(_FINISH_SECONDS):
                while self.unanswered:  # noqa: ASYNC110
                    await asyncio.sleep(0.01)
            tasks.cancel_scope.cancel()

        try:
            with self._to_server, self._from_client, to_client, from_server:
                async with anyio.create_task_group() as tasks:
                    options = server.create_initialization_options()
                    tasks.start_soon(server.run, self._from_client, to_client, options)
                    tasks.start_soon(forward)
                    tasks.start_soon(keep_alive)
                    while (await receive())["type"] != "http.disconnect":
                        pass
                    tasks.cancel_scope.cancel()
        finally:
            self._open = False
            for watcher in self._subscriptions.values():
                watcher.cancel()
        await self._send({"type": "http.response.body", "body": b"", "more_body": False})

    async def deliver(self, message: mcp_types.JSONRPCMessage, client_name: object) -> None:
        self.exchange.caller = named(self.exchange.caller, client_name)
        try:
            await self._to_server.send(SessionMessage(message, self._metadata))
        except (anyio.ClosedResourceError, anyio.BrokenResourceError):
            raise NotFound("The session has ended. Open /sse again.") from None

    async def reply(self, json: bytes) -> None:
        await self.write(b"event: message\ndata: %b\n\n" % json)

    async def write(self, event: bytes) -> None:
        if self._open:
            await self._send({"type": "http.response.body", "body": event, "more_body": True})


def _parse(body: bytes) -> mcp_types.JSONRPCMessage:
    try:
        return mcp_types.jsonrpc_message_adapter.validate_json(body, by_name=False)
    except ValueError:
        raise InvalidRequest("The message is not one JSON-RPC object in UTF-8.") from None


def _require(method: str, scope: Scope) -> None:
    if scope.get("method") != method:
        raise MethodNotAllowedException(headers={"Allow": method})
