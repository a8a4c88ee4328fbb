"""Operations as MCP tools."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import mcp_types
import msgspec
from mcp.shared.inbound import InboundModernRoute, classify_inbound_request

from synapsed_query.context import Caller, Context, Service
from synapsed_query.operation import Operation
from synapsed_query.server import wire
from synapsed_query.server.exchange import Exchange, failure, named
from synapsed_query.server.schemas import input_schema, output_schema
from synapsed_shared import __version__
from synapsed_shared.errors import NotFound

SERVER_NAME = "synapsed"
_MODERN_RESULT = {
    "resultType": "complete",
    "_meta": {mcp_types.SERVER_INFO_META_KEY: {"name": SERVER_NAME, "version": __version__}},
}


class _Parameters(msgspec.Struct):
    name: str
    arguments: dict[str, Any] | None = None
    meta: dict[str, Any] = msgspec.field(name="_meta", default_factory=dict)


class _Call(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call"]
    params: _Parameters


class ToolCall(msgspec.Struct):
    """A well-formed ``tools/call`` request."""

    id: int | str
    params: _Parameters
    # Set when it is in the form of protocol 2026-07-28, which has no handshake.
    modern: InboundModernRoute | None


class Tools:
    def __init__(self, service: Service, operations: Sequence[Operation[Any, Any]]) -> None:
        self._service = service
        self._groups = {
            group: {o.tool: o for o in operations if o.tool and group in ("all", *o.groups)}
            for group in wire.TOOL_GROUPS
        }
        # "graph" stands in for server-memory, and is short enough to be declared as fully.
        self._listed = {
            group: [_describe(name, o, brief=group != "graph") for name, o in offered.items()]
            for group, offered in self._groups.items()
        }

    def list(self, group: str) -> list[mcp_types.Tool]:
        return self._listed[group]

    async def call(
        self, group: str, caller: Caller, name: str, arguments: Mapping[str, Any] | None
    ) -> dict[str, Any]:
        """A tool's result as it goes on the wire. A failure is a result too, for the model."""
        try:
            operation = self._find(group, name)
            result = await operation.call(Context(self._service, caller), arguments or {})
            if operation.text is None:
                return _text(msgspec.json.encode(result).decode())
            structured = msgspec.to_builtins(result)
            return _text(operation.text(result)) | {"structuredContent": structured}
        except Exception as error:
            return _text(failure(error)[1].decode()) | {"isError": True}

    async def answer(self, call: ToolCall, exchange: Exchange) -> bytes:
        """The whole JSON-RPC reply."""
        caller = exchange.caller
        if call.modern and isinstance(call.modern.client_info, dict):
            caller = named(caller, call.modern.client_info.get("name"))
        result = await self.call(exchange.tools, caller, call.params.name, call.params.arguments)
        if call.modern:
            result |= _MODERN_RESULT
        return msgspec.json.encode({"jsonrpc": "2.0", "id": call.id, "result": result})

    def _find(self, group: str, name: str) -> Operation[Any, Any]:
        offered = self._groups[group]
        if name in offered:
            return offered[name]
        if name in self._groups["all"]:
            raise NotFound(f"{name} is not in the group {group!r}. Connect with --tools all.")
        closest = difflib.get_close_matches(name[:100], offered, cutoff=0)
        raise NotFound(f"There is no tool {name[:100]!r}. The closest: {', '.join(closest)}.")


def read_tool_call(message: bytes, headers: Mapping[str, str] | None = None) -> ToolCall | None:
    """Pick out the one message that is sent often, so that it can skip the SDK's machinery.

    That machinery costs more than many a tool. Anything else, or anything amiss, is left to it.
    """
    try:
        call = msgspec.json.decode(message, type=_Call)
    except (msgspec.DecodeError, UnicodeError):
        return None
    if mcp_types.PROTOCOL_VERSION_META_KEY not in call.params.meta:
        return ToolCall(call.id, call.params, None)
    envelope = {"name": call.params.name, "_meta": call.params.meta}
    route = classify_inbound_request({"method": call.method, "params": envelope}, headers=headers)
    return ToolCall(call.id, call.params, route) if isinstance(route, InboundModernRoute) else None


def _text(text: str) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": False}


def _describe(name: str, operation: Operation[Any, Any], brief: bool) -> mcp_types.Tool:
    hints = {
        "read_only_hint": operation.effect == "read",
        "destructive_hint": operation.effect == "destroy",
        "idempotent_hint": operation.idempotent,
    }
    if brief:
        # The others are MCP's defaults, or mean nothing for a reader.
        kept = ["read_only_hint"] if operation.effect == "read" else ["destructive_hint"]
        kept += ["idempotent_hint"] if operation.effect != "read" and operation.idempotent else []
        hints = {hint: hints[hint] for hint in kept}
    return mcp_types.Tool(
        name=name,
        description=operation.description,
        input_schema=input_schema(operation.request_type),
        output_schema=output_schema(operation.result_type, brief) if operation.text else None,
        annotations=mcp_types.ToolAnnotations.model_validate(hints | {"open_world_hint": False}),
    )
