"""Answers to the MCP requests that skip the SDK. A test holds them equal to the SDK's own."""

from typing import Any

import msgspec

from synapsed_query.resources import RESOURCES
from synapsed_query.server.exchange import Exchange, named
from synapsed_query.server.messages import (
    HANDSHAKE_VERSIONS,
    META_PREFIX,
    MODERN_VERSION,
    Message,
)
from synapsed_query.server.tools import Tools
from synapsed_shared import __version__

SERVER_INFO = {"name": "synapsed", "version": __version__}
INSTRUCTIONS = (
    "Synapsed indexes this project's code as it changes and keeps memories about it. "
    "Search with synapse_hybrid_query before grepping or opening files: it takes plain words or "
    "identifiers, and returns code and memories with paths and lines. synapse_read gives a "
    "symbol's source or a file's outline, and synapse_graph_neighbors its callers and callees. "
    "Keep what a later session should know with synapse_remember, anchored to the code it is "
    "about. A scope is a path, path::Symbol, or a hit's scope_path."
)
LISTED_RESOURCES = [
    {"uri": r.uri, "name": r.name, "description": r.description, "mimeType": r.mime_type}
    for r in RESOURCES
]

_EITHER_ERA = {"tools/call", "tools/list", "resources/list", "resources/templates/list"}
_HANDSHAKE_METHODS = _EITHER_ERA | {"initialize", "ping"}
_MODERN_METHODS = _EITHER_ERA | {"server/discover"}
_MODERN_RESULT = {"resultType": "complete", "_meta": {f"{META_PREFIX}serverInfo": SERVER_INFO}}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}


def can_answer(message: Message) -> bool:
    method, params = message.method, message.params
    if message.id is msgspec.UNSET or (method == "tools/call" and params.name is None):
        return False
    if message.is_modern:
        is_whole = params.meta.version == MODERN_VERSION and params.meta.capabilities is not None
        return is_whole and method in _MODERN_METHODS
    if method == "initialize":
        return None not in (params.protocol_version, params.capabilities, params.client_info)
    return method in _HANDSHAKE_METHODS


async def answer(message: Message, tools: Tools, exchange: Exchange) -> bytes:
    """The whole JSON-RPC reply to a message that :func:`can_answer` accepts."""
    exchange.caller = named(exchange.caller, message.client_name)
    if message.method == "tools/call":
        result = await tools.call(exchange, message.params.name or "", message.params.arguments)
    else:
        result = _describe(message, tools, exchange) | (_NOT_CACHED if message.is_modern else {})
    if message.is_modern:
        result |= _MODERN_RESULT
    return msgspec.json.encode({"jsonrpc": "2.0", "id": message.id, "result": result})


def agreed_version(initialize: Message) -> str:
    asked = initialize.params.protocol_version
    return asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]


def _describe(message: Message, tools: Tools, exchange: Exchange) -> dict[str, Any]:
    match message.method:
        case "tools/list":
            return {"tools": tools.list(exchange.tools, exchange.caller.grant)}
        case "resources/list":
            return {"resources": LISTED_RESOURCES}
        case "resources/templates/list":
            return {"resourceTemplates": []}
        case "initialize":
            version = agreed_version(message)
            return _introduction(False) | {"protocolVersion": version, "serverInfo": SERVER_INFO}
        case "server/discover":
            return _introduction(True) | {"supportedVersions": [MODERN_VERSION]}
    return {}


def _introduction(may_listen: bool) -> dict[str, Any]:
    lists = {"listChanged": may_listen}
    capabilities = {"tools": lists, "resources": lists | {"subscribe": True}}
    return {"capabilities": capabilities, "instructions": INSTRUCTIONS}
