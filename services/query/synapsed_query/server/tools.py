"""Operations as MCP tools."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from synapsed_query.grant import Grant
from synapsed_query.operation import Operation
from synapsed_query.server import wire
from synapsed_query.server.calls import Calls
from synapsed_query.server.exchange import Exchange, failure
from synapsed_query.server.load import Overloaded
from synapsed_query.server.schemas import input_schema, output_schema
from synapsed_shared.errors import NotFound


class Tools:
    def __init__(self, calls: Calls, operations: Sequence[Operation[Any, Any]]) -> None:
        self._calls = calls
        self._groups = {
            group: {o.tool: o for o in operations if o.tool and group in ("all", *o.groups)}
            for group in wire.TOOL_GROUPS
        }
        self._described: dict[str, dict[str, dict[str, Any]]] = {}

    def list(self, group: str, grant: Grant) -> list[dict[str, Any]]:
        """The tools as they go on the wire."""
        offered = self._groups[group]
        if group not in self._described:
            # "graph" stands in for server-memory, and is short enough to be declared as fully.
            self._described[group] = {
                name: _describe(name, o, brief=group != "graph") for name, o in offered.items()
            }
        return [t for name, t in self._described[group].items() if offered[name].is_open_to(grant)]

    async def call(
        self, exchange: Exchange, name: str, arguments: Mapping[str, Any] | None
    ) -> dict[str, Any]:
        """A tool's result as it goes on the wire. A failure is a result too, for the model."""
        try:
            operation = self._find(exchange.tools, name)
            result = await self._calls.run(operation, exchange, arguments or {})
            if operation.text is None:
                return _text(msgspec.json.encode(result).decode())
            structured = msgspec.to_builtins(result)
            return _text(operation.text(result)) | {"structuredContent": structured}
        except Overloaded:
            raise
        except Exception as error:
            exchange.error = error
            return _text(failure(error)[1].decode()) | {"isError": True}

    def _find(self, group: str, name: str) -> Operation[Any, Any]:
        offered = self._groups[group]
        if name in offered:
            return offered[name]
        if name in self._groups["all"]:
            raise NotFound(f"{name} is not in the group {group!r}. Connect with --tools all.")
        closest = difflib.get_close_matches(name[:100], offered, cutoff=0)
        raise NotFound(f"There is no tool {name[:100]!r}. The closest: {', '.join(closest)}.")


def _text(text: str) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": False}


def _describe(name: str, operation: Operation[Any, Any], brief: bool) -> dict[str, Any]:
    hints = {
        "readOnlyHint": operation.effect == "read",
        "destructiveHint": operation.effect == "destroy",
        "idempotentHint": operation.idempotent,
    }
    if brief:
        # The others are MCP's defaults, or mean nothing for a reader.
        kept = ["readOnlyHint"] if operation.effect == "read" else ["destructiveHint"]
        kept += ["idempotentHint"] if operation.effect != "read" and operation.idempotent else []
        hints = {hint: hints[hint] for hint in kept}
    output = {"outputSchema": output_schema(operation.result_type, brief)} if operation.text else {}
    return {
        "name": name,
        "description": operation.description,
        "inputSchema": input_schema(operation.request_type),
        **output,
        "annotations": hints | {"openWorldHint": False},
    }
