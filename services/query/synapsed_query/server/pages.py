"""The web UI's routes, and the headers that confine its pages."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from litestar import Request, Response, post, route
from litestar.handlers import HTTPRouteHandler

from synapsed_query.grant import Grant
from synapsed_query.server.exchange import SAFETY_HEADERS, Exchange
from synapsed_query.server.rest import json_response
from synapsed_query.web.files import File

SIGN_IN_PATH = "/sign-in"

_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses any string that a script offers it as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = SAFETY_HEADERS | {
    "content-security-policy": "; ".join(_POLICY),
    "x-frame-options": "DENY",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def page_handlers(
    files: Mapping[str, File], key_for: Callable[[Grant], str]
) -> list[HTTPRouteHandler]:
    @route(list(files), http_method=["GET", "HEAD"])
    async def send_file(request: Request[Any, Any, Any]) -> Response[bytes]:
        file = files[request.scope["path"]]
        return Response(file.content, media_type=file.media_type, headers=_HEADERS)

    @post(SIGN_IN_PATH, status_code=200)
    async def sign_in(request: Request[Any, Any, Any]) -> Response[bytes]:
        """The gate has already checked the token or ticket."""
        key = key_for(Exchange.of(request.scope).caller.grant)
        return json_response(msgspec.json.encode({"key": key}))

    return [send_file, sign_in]
