"""MCP over Streamable HTTP, with no state kept between requests, so any replica can answer."""

import contextlib
import uuid
from urllib.parse import quote, unquote

import msgspec
from litestar.types import Receive, Scope, Send

from synapsed_query.server.answers import answer, can_answer
from synapsed_query.server.exchange import Exchange, named, respond, status_of
from synapsed_query.server.load import Load, Overloaded
from synapsed_query.server.messages import LISTEN, Message, error_reply, read_message
from synapsed_query.server.sdk_loader import SdkLoader
from synapsed_query.server.tools import Tools
from synapsed_shared.errors import InvalidRequest

MCP_PATH = "/mcp"
_SESSION_HEADER = "mcp-session-id"
_ONLY_POST = error_reply(None, InvalidRequest("Method Not Allowed: /mcp takes only POST."))


class StreamableHttp:
    def __init__(self, tools: Tools, sdk: SdkLoader, load: Load) -> None:
        self._tools = tools
        self._sdk = sdk
        self._load = load

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await respond(send, 405, _ONLY_POST, [(b"allow", b"POST")])
        exchange = Exchange.of(scope)
        exchange.interface = "streamable"
        name = unquote(exchange.headers.get(_SESSION_HEADER, "").partition(".")[2])
        exchange.caller = named(exchange.caller, name)
        message = read_message(exchange.body)
        try:
            if message and message.agrees_with(exchange.headers):
                if message.id is msgspec.UNSET:
                    return await respond(send, 202, b"")
                if can_answer(message):
                    reply = await answer(message, self._tools, exchange)
                    return await respond(send, 200, reply, _session_header(message, exchange))
            lasts = message and message.method == LISTEN
            with self._load.stream() if lasts else contextlib.nullcontext():
                sdk = await self._sdk.get()
                await sdk.http.handle_request(scope, receive, send)  # type: ignore[arg-type]
        except Overloaded as error:
            exchange.error = error
            identifier = message.id if message and message.id is not msgspec.UNSET else None
            await respond(send, status_of(error), error_reply(identifier, error))


def _session_header(message: Message, exchange: Exchange) -> list[tuple[bytes, bytes]]:
    """A client names itself only once, but repeats its session id. So the id holds the name."""
    if message.method != "initialize" or not exchange.caller.client:
        return []
    identifier = f"{uuid.uuid4().hex}.{quote(exchange.caller.client, safe='')}"
    return [(_SESSION_HEADER.encode(), identifier.encode())]
