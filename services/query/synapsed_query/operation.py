"""An operation: one typed function that MCP, REST, the CLI and the Python API are views of."""

import contextlib
import inspect
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from synapsed_query.confinement import confined
from synapsed_query.context import Context
from synapsed_query.grant import Grant, Need
from synapsed_query.limits import MAX_TEXT_CHARACTERS, check_limits
from synapsed_shared.errors import InvalidRequest

RequestT = TypeVar("RequestT", bound="Request")
ResultT = TypeVar("ResultT")
Effect = Literal["read", "write", "destroy"]

# Pasted output may hold a NUL, which is no reason to refuse to search for the rest of it.
_SEARCH_TEXTS = ("query", "q", "task")
_BAD_CHOICE = re.compile(r"Invalid enum value .* - at `\$\.(\w+)")


class Request(msgspec.Struct, forbid_unknown_fields=True):
    """The base of every request, so that a misspelt argument is refused rather than ignored."""


@dataclass(frozen=True)
class Operation(Generic[RequestT, ResultT]):
    run: Callable[[Context, RequestT], Awaitable[ResultT]]
    request_type: type[RequestT]
    result_type: type[ResultT]
    description: str
    effect: Effect
    needs: Need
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

    def is_open_to(self, grant: Grant) -> bool:
        return grant.allows(self.needs) and not ("graph" in self.groups and grant.graphs == ())

    async def call(self, context: Context, arguments: Mapping[str, Any]) -> ResultT:
        """Check a client's rights and arguments, then run on what it may see."""
        grant = context.caller.grant
        grant.require(self.needs, self.tool or self.name)
        if "graph" in self.groups:
            grant.require_graph(context.caller.graph)
        request = parse_request(self.request_type, arguments)
        return await self.run(await confined(context), request)


def operation(
    *routes: str,
    tool: str | None = None,
    effect: Effect = "read",
    needs: Need = "owner",
    idempotent: bool = False,
    groups: tuple[str, ...] = (),
    text: Callable[[Any], str] | None = None,
) -> Callable[[Callable[[Context, RequestT], Awaitable[ResultT]]], Operation[RequestT, ResultT]]:
    """Declare ``async def name(context, request) -> result``. Its docstring describes it.

    It is the owner's alone unless ``needs`` opens it to named tokens. That is safe for one that
    reaches the store only through the service's catalog, memories and knowledge.
    """
    if needs == "read" and effect != "read":
        raise ValueError("An operation that changes the store cannot be open to read-only tokens.")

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
            needs=needs,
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
    for name in _SEARCH_TEXTS:
        if isinstance(text := given.get(name), str):
            given[name] = text.replace("\0", "\N{REPLACEMENT CHARACTER}")
    for name, value in given.items():
        # A batch that is sent as a string has a batch's limits, not those of one text.
        if isinstance(value, str) and len(value) > MAX_TEXT_CHARACTERS:
            with contextlib.suppress(KeyError, RecursionError, UnicodeError):
                given[name] = _unwrap(value, _field_types(request_type)[name])
    check_limits(given)
    with contextlib.suppress(msgspec.ValidationError):
        return msgspec.convert(given, request_type, strict=False)
    fields = _field_types(request_type)
    if unknown := given.keys() - fields.keys():
        raise InvalidRequest(
            f"Unknown argument {min(unknown)[:80]!r}. The arguments are: {', '.join(fields)}."
        )
    try:
        unwrapped = {name: _unwrap(value, fields[name]) for name, value in given.items()}
        check_limits(unwrapped)
        return msgspec.convert(unwrapped, request_type, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        bad = _BAD_CHOICE.match(str(error))
        choices = _choices(fields.get(bad[1])) if bad else []
        remedy = f" Use one of: {', '.join(choices)}." if choices else ""
        raise InvalidRequest(f"Invalid arguments: {error}.{remedy}") from None


def clamp(value: float, lowest: float, highest: float) -> float:
    return min(highest, max(lowest, value))


def clamp_count(value: float, lowest: int, highest: int) -> int:
    return round(clamp(value, lowest, highest))


def _field_types(request_type: type[Request]) -> dict[str, Any]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(request_type)}


def _unwrap(value: Any, expected: Any) -> Any:
    """Read a string as JSON, or as a list of one, where a string itself will not do.

    If nothing will, give the reading that was most likely meant, for its error to be reported.
    """
    if not isinstance(value, str) or _fits(value, expected):
        return value
    with contextlib.suppress(msgspec.DecodeError):
        decoded = msgspec.json.decode(value)
        is_structure = isinstance(decoded, list | dict)
        if _fits(decoded, expected) or (is_structure and not _fits([value], expected)):
            return decoded
    return [value] if _fits([], expected) else value


def _fits(value: Any, expected: Any) -> bool:
    try:
        msgspec.convert(value, expected, strict=False)
    except msgspec.ValidationError:
        return False
    return True


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [choice for part in get_args(annotation) for choice in _choices(part)]
