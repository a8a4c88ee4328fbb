"""MCP over Streamable HTTP, with no state kept between requests."""

import uuid
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from litestar.types import Message, Receive, Scope, Send
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from synapsed_query.context import Caller
from synapsed_query.server import wire
from synapsed_query.server.exchange import Exchange, named, respond
from synapsed_query.server.tools import Tools, read_tool_call

_SESSION_HEADER = "mcp-session-id"


class StreamableHttp:
    def __init__(self, server: Server[Any], tools: Tools) -> None:
        self._tools = tools
        self.manager = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, max_request_body_size=wire.MAX_BODY_BYTES
        )

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange.of(scope)
        headers = exchange.headers
        name = unquote(headers.get(_SESSION_HEADER, "").partition(".")[2])
        exchange.caller = named(exchange.caller, name)
        version = headers.get("mcp-protocol-version")
        is_modern = version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS
        call = read_tool_call(exchange.body, headers) if scope.get("method") == "POST" else None
        if call and is_modern == bool(call.modern):
            await respond(send, 200, await self._tools.answer(call, exchange))
            return
        if client := named(Caller(), introduced_name(exchange.body)).client:
            send = _with_session_id(send, client)
        await self.manager.handle_request(scope, receive, send)  # type: ignore[arg-type]


def introduced_name(message: bytes) -> object:
    """The client's name, if the message is an ``initialize`` request."""
    try:
        decoded = msgspec.json.decode(message)
    except (msgspec.DecodeError, UnicodeError):
        return None
    match decoded:
        case {"method": "initialize", "params": {"clientInfo": {"name": name}}}:
            return name
    return None


def _with_session_id(send: Send, client: str) -> Send:
    """A client names itself only once, but repeats its session id. So the id holds the name."""
    header = (_SESSION_HEADER.encode(), f"{uuid.uuid4().hex}.{quote(client, safe='')}".encode())

    async def send_with_header(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], header]
        await send(message)

    return send_with_header
