"""An operation: one typed function that MCP, REST, the CLI and the Python API are views of."""

import contextlib
import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, get_type_hints

import msgspec

from synapsed_query.context import Context
from synapsed_shared.errors import InvalidRequest

RequestT = TypeVar("RequestT", bound="Request")
ResultT = TypeVar("ResultT")
Effect = Literal["read", "write", "destroy"]


class Request(msgspec.Struct, forbid_unknown_fields=True):
    """The base of every request, so that a misspelt argument is refused rather than ignored."""


@dataclass(frozen=True)
class Operation(Generic[RequestT, ResultT]):
    run: Callable[[Context, RequestT], Awaitable[ResultT]]
    request_type: type[RequestT]
    result_type: type[ResultT]
    description: str
    effect: Effect
    idempotent: bool
    tool: str | None
    # The tool groups besides "all" that list it: "core", "graph".
    groups: tuple[str, ...]
    # Such as "GET /api/memory/{id}". Path and query parameters and the body all fill the request.
    routes: tuple[str, ...]
    # For a tool whose text is not simply its result as JSON; the result is then structured content.
    text: Callable[[ResultT], str] | None

    @property
    def name(self) -> str:
        return self.run.__name__

    async def call(self, context: Context, arguments: Mapping[str, Any]) -> ResultT:
        """Check a client's arguments, then run."""
        return await self.run(context, parse_request(self.request_type, arguments))


def operation(
    *routes: str,
    tool: str | None = None,
    effect: Effect = "read",
    idempotent: bool = False,
    groups: tuple[str, ...] = (),
    text: Callable[[Any], str] | None = None,
) -> Callable[[Callable[[Context, RequestT], Awaitable[ResultT]]], Operation[RequestT, ResultT]]:
    """Declare ``async def name(context, request) -> result``. Its docstring describes it."""

    def declare(
        run: Callable[[Context, RequestT], Awaitable[ResultT]],
    ) -> Operation[RequestT, ResultT]:
        hints = get_type_hints(run)
        return Operation(
            run=run,
            request_type=hints["request"],
            result_type=hints["return"],
            description=" ".join((inspect.getdoc(run) or "").split()),
            effect=effect,
            idempotent=idempotent or effect == "read",
            tool=tool,
            groups=groups,
            routes=routes,
            text=text,
        )

    return declare


def parse_request(request_type: type[RequestT], arguments: Mapping[str, Any]) -> RequestT:
    """Convert arguments as clients really send them: null for absent, arrays as strings."""
    given = {name: value for name, value in arguments.items() if value is not None}
    try:
        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.convert(given, request_type, strict=False)
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(request_type)}
        if unknown := given.keys() - fields.keys():
            raise InvalidRequest(
                f"Unknown argument {min(unknown)!r}. The arguments are: {', '.join(fields)}."
            )
        unwrapped = {name: _unwrap(value, fields[name]) for name, value in given.items()}
        return msgspec.convert(unwrapped, request_type, strict=False)
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise InvalidRequest(f"Invalid arguments: {error}.") from None


def clamp(value: float, lowest: float, highest: float) -> float:
    return min(highest, max(lowest, value))


def clamp_count(value: float, lowest: int, highest: int) -> int:
    return round(clamp(value, lowest, highest))


def _unwrap(value: Any, expected: Any) -> Any:
    """Read a string as JSON, or as a list of one, where a string itself will not do."""
    if not isinstance(value, str):
        return value
    readings: list[Any] = [value, [value]]
    with contextlib.suppress(msgspec.DecodeError):
        readings.insert(1, msgspec.json.decode(value))
    for reading in readings:
        with contextlib.suppress(msgspec.ValidationError):
            msgspec.convert(reading, expected, strict=False)
            return reading
    return readings[-2]
