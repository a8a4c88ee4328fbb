"""The Litestar application, generated from the operations."""

import asyncio
import functools
from collections.abc import Sequence
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, asgi, get
from litestar.exceptions import HTTPException
from litestar.types import Receive, Scope, Send

from synapsed_query.context import Service
from synapsed_query.operation import Operation
from synapsed_query.server.access import Access
from synapsed_query.server.calls import Calls
from synapsed_query.server.exchange import Exchange, failure
from synapsed_query.server.gate import Gate
from synapsed_query.server.load import Load
from synapsed_query.server.metrics import Metrics
from synapsed_query.server.monitoring import monitoring_handlers
from synapsed_query.server.openapi import openapi_document
from synapsed_query.server.pages import page_handlers
from synapsed_query.server.rest import json_response, rest_handlers
from synapsed_query.server.sdk_loader import SdkLoader
from synapsed_query.server.sse import MESSAGES_PATH, SseSessions
from synapsed_query.server.streamable import MCP_PATH, StreamableHttp
from synapsed_query.server.tools import Tools
from synapsed_query.web.files import web_files


def create_app(
    service: Service,
    operations: Sequence[Operation[Any, Any]],
    token: str,
    tool_group: str,
    closing: asyncio.Event,
) -> Gate:
    """``closing`` ends the open streams, which would otherwise hold up a shutdown."""
    load = Load(service.settings.max_connections, closing)
    metrics = Metrics(service, load)
    calls = Calls(service, load, metrics)
    tools = Tools(calls, operations)
    sdk = SdkLoader(service, tools, closing)
    streamable = StreamableHttp(tools, sdk, load)
    sessions = SseSessions(tools, sdk, load)
    document = functools.cache(lambda: msgspec.json.encode(openapi_document(operations)))

    @get(["/schema", "/schema/openapi.json"])
    async def schema() -> Response[bytes]:
        return json_response(document())

    @asgi(MCP_PATH, copy_scope=False)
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
    app = Litestar(
        [
            *(schema, mcp, sse, messages),
            *monitoring_handlers(service, token, load, metrics),
            *rest_handlers(calls, operations),
            *(page_handlers(files, access.sign_in.key_for) if files else []),
        ],
        on_shutdown=[sdk.close, access.close],
        exception_handlers={Exception: _report},
        openapi_config=None,
        logging_config=None,
    )
    logs_requests = service.settings.log_format == "json"
    return Gate(app, access, sessions, load, metrics, tool_group, files, logs_requests)


def _report(request: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    if not isinstance(error, HTTPException):
        Exchange.of(request.scope).error = error
        status, body = failure(error)
        return json_response(body, status)
    where = f"{request.method} {request.scope['path']}"
    message = f"{error.detail}: {where}. The REST routes are described at /schema."
    return json_response(msgspec.json.encode({"error": message}), error.status_code, error.headers)
