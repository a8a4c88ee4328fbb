"""REST: each route of each operation."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from litestar import Request, Response
from litestar.handlers import HTTPRouteHandler

from synapsed_query.operation import Operation
from synapsed_query.server.calls import Calls
from synapsed_query.server.exchange import CALLER_PARAMETERS, SAFETY_HEADERS, Exchange
from synapsed_shared.errors import InvalidRequest

PATH_PARAMETER = re.compile(r"\{(\w+)\}")
_USABLE_LIMIT = re.compile(r"[1-9]\d*(\.\d+)?")


def rest_handlers(
    calls: Calls, operations: Sequence[Operation[Any, Any]]
) -> Iterator[HTTPRouteHandler]:
    for operation in operations:
        for route in operation.routes:
            yield _handler(calls, operation, route)


def json_response(
    body: bytes, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response[bytes]:
    return Response(
        body,
        status_code=status,
        media_type="application/json",
        headers={**SAFETY_HEADERS, **(headers or {})},
    )


def _handler(calls: Calls, operation: Operation[Any, Any], route: str) -> HTTPRouteHandler:
    method, path = route.split()
    fields = operation.request_type.__struct_encode_fields__
    not_arguments = set(CALLER_PARAMETERS) - set(fields)

    async def handle(request: Request[Any, Any, Any]) -> Response[bytes]:
        exchange = Exchange.of(request.scope)
        arguments: dict[str, Any] = {
            name: values[0] if len(values) == 1 else values
            for name, values in exchange.query.items()
            if name not in not_arguments
            # As in WrongSynapse, a limit that cannot be used gives the default.
            and (name != "limit" or _USABLE_LIMIT.fullmatch(values[0]))
        }
        arguments |= _json_object(exchange.body) | request.path_params
        result = await calls.run(operation, exchange, arguments)
        return json_response(msgspec.json.encode(result))

    typed_path = PATH_PARAMETER.sub(r"{\1:str}", path)
    return HTTPRouteHandler(typed_path, http_method=method, status_code=200)(handle)  # type: ignore[arg-type]


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        # Some editors and shells start a file with a byte-order mark.
        return msgspec.json.decode(body.decode("utf-8-sig").strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidRequest(f"The body must be a JSON object in UTF-8: {error}.") from None
