"""The MCP server that the SDK runs: resources, subscriptions, and whatever is out of the usual."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated
from mcp.shared.exceptions import MCPError

from synapsed_query.context import Context, Service
from synapsed_query.resources import RESOURCES, Resource
from synapsed_query.server.answers import INSTRUCTIONS, LISTED_RESOURCES, SERVER_INFO
from synapsed_query.server.exchange import Exchange
from synapsed_query.server.messages import SUBSCRIPTIONS_KEY
from synapsed_query.server.tools import Tools
from synapsed_shared.errors import SynapseError

logger = logging.getLogger(__name__)

Request = ServerRequestContext[Any, Any]

_POLL_SECONDS = 0.25


def create_mcp_server(service: Service, tools: Tools, closing: asyncio.Event) -> Server[Any]:
    async def list_tools(request: Request, _: object) -> types.ListToolsResult:
        exchange = _exchange(request)
        listed = tools.list(exchange.tools, exchange.caller.grant)
        return types.ListToolsResult.model_validate({"tools": listed})

    async def call_tool(
        request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        result = await _reported(tools.call(_exchange(request), params.name, params.arguments))
        return types.CallToolResult.model_validate(result)

    resources = _Resources(service, closing)
    return Server(
        SERVER_INFO["name"],
        version=SERVER_INFO["version"],
        instructions=INSTRUCTIONS,
        # No schema of ours maps an argument to a header, so there is nothing to look up.
        get_tool_input_schema=lambda _: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=resources.list,
        on_list_resource_templates=resources.list_templates,
        on_read_resource=resources.read,
        on_subscribe_resource=resources.subscribe,
        on_unsubscribe_resource=resources.unsubscribe,
        on_subscriptions_listen=resources.listen,
    )


class _Resources:
    def __init__(self, service: Service, closing: asyncio.Event) -> None:
        self._service = service
        self._closing = closing
        self._by_uri = {resource.uri: resource for resource in RESOURCES}

    async def list(self, request: Request, _: object) -> types.ListResourcesResult:
        return types.ListResourcesResult.model_validate({"resources": LISTED_RESOURCES})

    async def list_templates(
        self, request: Request, _: object
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read(
        self, request: Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        resource = self._find(params.uri)
        text = await _reported(resource.read(self._context(request)))
        return types.ReadResourceResult(
            contents=[
                types.TextResourceContents(
                    uri=resource.uri, mime_type=resource.mime_type, text=text
                )
            ]
        )

    async def subscribe(
        self, request: Request, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        subscriptions = _scope(request).get(SUBSCRIPTIONS_KEY)
        if subscriptions is None:
            raise MCPError(
                types.INVALID_REQUEST,
                "/mcp keeps no stream open for updates. Use /sse, stdio or subscriptions/listen.",
            )
        uri = self._find(params.uri).uri
        watcher = await self._watch(request, uri, request.session.send_resource_updated)
        if subscriptions.setdefault(uri, watcher) is not watcher:
            watcher.cancel()
        return types.EmptyResult()

    async def unsubscribe(
        self, request: Request, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        if watcher := _scope(request).get(SUBSCRIPTIONS_KEY, {}).pop(params.uri, None):
            watcher.cancel()
        return types.EmptyResult()

    async def listen(
        self, request: Request, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        # A bus each, because one URI names a different graph for each namespace.
        bus = InMemorySubscriptionBus()
        handler = ListenHandler(bus)

        async def close_with_server() -> None:
            await self._closing.wait()
            handler.close()

        # A lasting stream is simply cut instead, which tells the bridge to subscribe again.
        lasting = SUBSCRIPTIONS_KEY in _scope(request)
        tasks = [] if lasting else [asyncio.create_task(close_with_server())]
        try:
            for uri in self._by_uri.keys() & (params.notifications.resource_subscriptions or ()):
                watcher = self._watch(request, uri, lambda uri: bus.publish(ResourceUpdated(uri)))
                tasks.append(await watcher)
            return await handler(request, params)
        finally:
            for task in tasks:
                task.cancel()

    async def _watch(
        self, request: Request, uri: str, notify: Callable[[str], Awaitable[None]]
    ) -> asyncio.Task[None]:
        """Poll, since other processes write to the store too."""
        resource, context = self._by_uri[uri], self._context(request)

        async def poll(seen: object) -> None:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                try:
                    if (revision := await resource.revision(context)) != seen:
                        seen = revision
                        await notify(uri)
                except SynapseError as error:
                    logger.debug("Could not check %s: %s", uri, error)

        return asyncio.create_task(poll(await _reported(resource.revision(context))))

    def _find(self, uri: str) -> Resource:
        if uri not in self._by_uri:
            known = ", ".join(self._by_uri)
            raise MCPError(types.INVALID_PARAMS, f"There is no resource {uri}. Use {known}.")
        return self._by_uri[uri]

    def _context(self, request: Request) -> Context:
        return Context(self._service, _exchange(request).caller)


async def _reported(work: Awaitable[Any]) -> Any:
    """The SDK would hide the reason for any error but its own."""
    try:
        return await work
    except SynapseError as error:
        code = types.INVALID_PARAMS if error.status < 500 else types.INTERNAL_ERROR
        raise MCPError(code, str(error)) from None


def _exchange(request: Request) -> Exchange:
    return Exchange.of(_scope(request))


def _scope(request: Request) -> Mapping[str, Any]:
    """Both transports attach the HTTP request, which is a mapping of its ASGI scope."""
    assert request.request is not None
    scope: Mapping[str, Any] = request.request
    return scope
