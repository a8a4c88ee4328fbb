"""MCP over SSE: replies go down one stream, and requests are posted to the address it names.

The SDK's own transport cannot give a post its stream's identity, nor bound a stalled client.
"""

import asyncio
import contextlib
import re
import secrets
from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec
from litestar.exceptions import MethodNotAllowedException
from litestar.types import Receive, Scope, Send

from synapsed_query.server import wire
from synapsed_query.server.answers import agreed_version, answer, can_answer
from synapsed_query.server.exchange import Exchange, first, named, respond
from synapsed_query.server.load import MAX_HELD_BYTES, Load, Overloaded
from synapsed_query.server.messages import LISTEN, Id, Message, error_reply, read_message
from synapsed_query.server.sdk_loader import SdkLoader
from synapsed_query.server.tools import Tools
from synapsed_shared.errors import InvalidRequest, NotFound, TooManyRequests, Unavailable

if TYPE_CHECKING:
    from synapsed_query.server.sdk import Conversation

MESSAGES_PATH = "/messages"
MAX_UNANSWERED = 256
MAX_BACKLOG_BYTES = 8 * 2**20
# A proxy names the replica that it chose, and is shown that name again on each post.
_REPLICA_HEADER = "x-synapse-replica"
_REPLICA_NAME = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_PING_SECONDS = 15.0
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


class SseSessions:
    def __init__(self, tools: Tools, sdk: SdkLoader, load: Load) -> None:
        self._tools = tools
        self._sdk = sdk
        self._load = load
        self._sessions: dict[str, _Session] = {}

    async def stream(self, scope: Scope, receive: Receive, send: Send) -> None:
        _require("GET", scope)
        exchange = Exchange.of(scope)
        exchange.interface = "stdio" if exchange.parameter(wire.BRIDGE_PARAMETER) else "sse"
        identifier = secrets.token_hex(16)
        address = f"{MESSAGES_PATH}?session_id={identifier}"
        if _REPLICA_NAME.fullmatch(replica := exchange.headers.get(_REPLICA_HEADER, "")):
            address += f"&replica={replica}"
        with self._load.stream():
            session = self._sessions[identifier] = _Session(scope, send, self._load)
            try:
                await session.run(address, receive)
            finally:
                del self._sessions[identifier]

    async def post(self, scope: Scope, send: Send) -> None:
        _require("POST", scope)
        posted = Exchange.of(scope)
        session = self.find(posted.query)
        if self._load.closing.is_set():
            raise Unavailable("The service is stopping. Connect again in a moment.")
        session.check_room()
        message = read_message(posted.body)
        if message and message.method == "initialize":
            session.exchange.caller = named(session.exchange.caller, message.client_name)
        stream = session.exchange
        posted.caller, posted.tools, posted.interface = (
            stream.caller,
            stream.tools,
            stream.interface,
        )
        session.posts += 1
        try:
            if message and session.skips_sdk(message):
                await respond(send, 202, b"")
                await self._answer(session, message, posted)
            else:
                await session.pass_to_sdk(self._sdk, posted.body, message)
                await respond(send, 202, b"")
        finally:
            session.posts -= 1

    def find(self, query: Mapping[str, list[str]]) -> "_Session":
        if session := self._sessions.get(first(query, "session_id")):
            return session
        raise NotFound("There is no such session. Open /sse and post to the address it gives.")

    async def _answer(self, session: "_Session", message: Message, posted: Exchange) -> None:
        if message.id is msgspec.UNSET:
            return
        if message.method == "initialize":
            session.agreed_version = agreed_version(message)
        try:
            reply = await answer(message, self._tools, posted)
        except Overloaded as error:
            # On the stream, since many clients give up their session when a post is refused.
            reply = error_reply(message.id, error)
        await session.reply(None, reply)


class _Session:
    def __init__(self, scope: Scope, send: Send, load: Load) -> None:
        self.exchange = Exchange.of(scope)
        self.agreed_version = ""
        # The posts that are being acted on.
        self.posts = 0
        self._scope = scope
        self._send = send
        self._load = load
        self._open = True
        self._writing = asyncio.Lock()
        self._backlog_bytes = 0
        self._conversation: Conversation | None = None
        # The requests that the SDK has yet to answer, and whether each ever will be.
        self._with_sdk: dict[Id, bool] = {}

    async def run(self, address: str, receive: Receive) -> None:
        """Serve until the client leaves or the service stops."""
        left = asyncio.create_task(_disconnect(receive))
        ends = [left, asyncio.create_task(self._load.closing.wait())]
        try:
            await self._send(
                {"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS}
            )
            event = f"event: endpoint\ndata: {address}\n\n".encode()
            while not any(end.done() for end in ends):
                await self._write(event)
                event = b": ping\n\n"
                await asyncio.wait(ends, timeout=_PING_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wire.FINISH_SECONDS - 1):
                    while self._owes_replies() and not left.done():  # noqa: ASYNC110
                        await asyncio.sleep(0.01)
        finally:
            self._open = False
            for end in ends:
                end.cancel()
            if self._conversation:
                self._conversation.close()
        async with self._writing:
            await self._send({"type": "http.response.body", "body": b"", "more_body": False})

    def check_room(self) -> None:
        if self.posts + len(self._with_sdk) >= MAX_UNANSWERED:
            raise TooManyRequests(f"{MAX_UNANSWERED} calls are waiting. Read their replies first.")
        # When many clients have stalled, none of them gets its full allowance.
        allowance = MAX_BACKLOG_BYTES if self._load.backlog_bytes < MAX_HELD_BYTES else 0
        if self._backlog_bytes > allowance:
            raise TooManyRequests(
                f"{self._backlog_bytes:,} bytes of replies are waiting. Read the stream first."
            )

    def skips_sdk(self, message: Message) -> bool:
        if message.id is msgspec.UNSET or message.method == "initialize":
            # These change the SDK's state, once it has any.
            return not self._conversation and (message.id is msgspec.UNSET or can_answer(message))
        return can_answer(message)

    async def pass_to_sdk(self, loader: SdkLoader, body: bytes, known: Message | None) -> None:
        sdk = await loader.get()
        if not self._open:
            raise NotFound("The session has ended. Open /sse again.")
        conversation = self._conversation = self._conversation or sdk.converse(
            self._scope, self.agreed_version, self.reply
        )
        identifier, message = conversation.parse(body)
        if identifier in self._with_sdk:
            raise InvalidRequest("A request with this id is still waiting. Give each its own.")
        if identifier is not None:
            self._with_sdk[identifier] = not known or known.method != LISTEN
        elif known and known.params.request_id is not None:
            # A cancellation, after which the SDK sends no reply.
            self._with_sdk.pop(known.params.request_id, None)
        await conversation.deliver(message)

    async def reply(self, sdk_request: Id | None, json: bytes) -> None:
        if sdk_request is not None:
            self._with_sdk.pop(sdk_request, None)
        await self._write(b"event: message\ndata: %b\n\n" % json)

    def _owes_replies(self) -> bool:
        return bool(self.posts or self._backlog_bytes or any(self._with_sdk.values()))

    async def _write(self, event: bytes) -> None:
        self._backlog_bytes += len(event)
        self._load.backlog_bytes += len(event)
        try:
            # One at a time, or all that wait would pour into the socket's buffer when it drains.
            async with self._writing:
                if self._open:
                    await self._send(
                        {"type": "http.response.body", "body": event, "more_body": True}
                    )
        finally:
            self._backlog_bytes -= len(event)
            self._load.backlog_bytes -= len(event)


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _require(method: str, scope: Scope) -> None:
    if scope.get("method") != method:
        raise MethodNotAllowedException(headers={"Allow": method})
