"""The Litestar application, generated from the operations."""

import asyncio
import functools
from collections.abc import Sequence
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, asgi, get, route
from litestar.exceptions import HTTPException
from litestar.types import Receive, Scope, Send

from synapsed_query.context import Service
from synapsed_query.operation import Operation
from synapsed_query.server import wire
from synapsed_query.server.access import Access
from synapsed_query.server.exchange import Exchange, failure
from synapsed_query.server.gate import HEALTH_PATHS, Gate
from synapsed_query.server.mcp_server import create_mcp_server
from synapsed_query.server.openapi import openapi_document
from synapsed_query.server.pages import page_handlers
from synapsed_query.server.rest import json_response, rest_handlers
from synapsed_query.server.sse import MESSAGES_PATH, SseSessions
from synapsed_query.server.streamable import StreamableHttp
from synapsed_query.server.tools import Tools
from synapsed_query.web.files import web_files
from synapsed_shared import __version__


def create_app(
    service: Service,
    operations: Sequence[Operation[Any, Any]],
    token: str,
    tool_group: str,
    closing: asyncio.Event,
) -> Gate:
    """``closing`` ends the open streams, which would otherwise hold up a shutdown."""
    tools = Tools(service, operations)
    server = create_mcp_server(service, tools, closing)
    streamable = StreamableHttp(server, tools)
    sessions = SseSessions(server, tools, closing)
    document = functools.cache(lambda: msgspec.json.encode(openapi_document(operations)))

    @route(list(HEALTH_PATHS), http_method=["GET", "HEAD"])
    async def health(request: Request[Any, Any, Any]) -> Response[bytes]:
        answer = {"ok": True, "version": __version__}
        challenge = Exchange.of(request.scope).parameter("challenge")
        if challenge and (address := request.scope["server"]):
            answer["proof"] = wire.proof(token, challenge, address[0], address[1] or 0)
        return json_response(msgspec.json.encode(answer))

    @get(["/schema", "/schema/openapi.json"])
    async def schema() -> Response[bytes]:
        return json_response(document())

    @asgi("/mcp", copy_scope=False)
    async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
        await streamable.handle(scope, receive, send)

    @asgi("/sse", copy_scope=False)
    async def sse(scope: Scope, receive: Receive, send: Send) -> None:
        await sessions.stream(scope, receive, send)

    @asgi(MESSAGES_PATH, copy_scope=False)
    async def messages(scope: Scope, receive: Receive, send: Send) -> None:
        await sessions.post(scope, send)

    access = Access(service.settings, token)
    files = web_files() if service.settings.web else {}
    pages = page_handlers(files, access.sign_in.key) if files else []
    app = Litestar(
        [health, schema, mcp, sse, messages, *rest_handlers(service, operations), *pages],
        lifespan=[lambda _: streamable.manager.run()],
        exception_handlers={Exception: _report},
        openapi_config=None,
        logging_config=None,
    )
    return Gate(app, access, sessions, tool_group, files)


def _report(request: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    if not isinstance(error, HTTPException):
        status, body = failure(error)
        return json_response(body, status)
    where = f"{request.method} {request.scope['path']}"
    message = f"{error.detail}: {where}. The REST routes are described at /schema."
    return json_response(msgspec.json.encode({"error": message}), error.status_code, error.headers)
