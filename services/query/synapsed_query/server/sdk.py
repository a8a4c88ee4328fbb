"""The MCP SDK's server behind our two transports."""

import asyncio
from collections.abc import Awaitable, Callable

import anyio
import mcp_types
from litestar.types import Scope
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.message import ServerMessageMetadata, SessionMessage

from synapsed_query.context import Service
from synapsed_query.server import wire
from synapsed_query.server.mcp_server import create_mcp_server
from synapsed_query.server.messages import SUBSCRIPTIONS_KEY, Id
from synapsed_query.server.tools import Tools
from synapsed_shared.errors import InvalidRequest, NotFound

# Takes a message for the client, after the id of the request that it answers, if any.
Reply = Callable[[Id | None, bytes], Awaitable[None]]

_OWN_ID = "synapsed-handshake"


class Sdk:
    def __init__(self, service: Service, tools: Tools, closing: asyncio.Event) -> None:
        self.server = create_mcp_server(service, tools, closing)
        self.http = StreamableHTTPSessionManager(
            self.server,
            stateless=True,
            json_response=True,
            max_request_body_size=wire.MAX_BODY_BYTES,
        )

    def converse(self, scope: Scope, agreed_version: str, reply: Reply) -> "Conversation":
        return Conversation(self, scope, agreed_version, reply)


class Conversation:
    """The SDK's part of one SSE session, which may begin after a handshake that it did not see."""

    def __init__(self, sdk: Sdk, scope: Scope, agreed_version: str, reply: Reply) -> None:
        self._server = sdk.server
        self._reply = reply
        self._subscriptions: dict[str, asyncio.Task[None]] = {}
        self._metadata = ServerMessageMetadata(
            request_context={**scope, SUBSCRIPTIONS_KEY: self._subscriptions}
        )
        handshake = _handshake(agreed_version) if agreed_version else []
        self._to_server, self._from_client = anyio.create_memory_object_stream[
            SessionMessage | Exception
        ](len(handshake))
        for message in handshake:
            self._to_server.send_nowait(SessionMessage(message, self._metadata))
        self._running = asyncio.create_task(self._run())

    @staticmethod
    def parse(body: bytes) -> tuple[Id | None, mcp_types.JSONRPCMessage]:
        """A message, after its id if it awaits a reply."""
        try:
            message = mcp_types.jsonrpc_message_adapter.validate_json(body, by_name=False)
        except ValueError:
            raise InvalidRequest("The message is not one JSON-RPC object in UTF-8.") from None
        return message.id if isinstance(message, mcp_types.JSONRPCRequest) else None, message

    async def deliver(self, message: mcp_types.JSONRPCMessage) -> None:
        try:
            await self._to_server.send(SessionMessage(message, self._metadata))
        except (anyio.ClosedResourceError, anyio.BrokenResourceError):
            raise NotFound("The session has ended. Open /sse again.") from None

    def close(self) -> None:
        for task in (self._running, *self._subscriptions.values()):
            task.cancel()
        self._to_server.close()

    async def _run(self) -> None:
        to_client, from_server = anyio.create_memory_object_stream[SessionMessage]()
        with self._from_client, to_client, from_server:
            async with anyio.create_task_group() as tasks:
                options = self._server.create_initialization_options()
                tasks.start_soon(self._server.run, self._from_client, to_client, options)
                async for item in from_server:
                    if (identifier := getattr(item.message, "id", None)) != _OWN_ID:
                        text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                        await self._reply(identifier, text.encode())


def _handshake(version: str) -> list[mcp_types.JSONRPCMessage]:
    client = {"name": "", "version": ""}
    params = {"protocolVersion": version, "capabilities": {}, "clientInfo": client}
    return [
        mcp_types.JSONRPCRequest(jsonrpc="2.0", id=_OWN_ID, method="initialize", params=params),
        mcp_types.JSONRPCNotification(jsonrpc="2.0", method="notifications/initialized"),
    ]
