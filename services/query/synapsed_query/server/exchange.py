"""One HTTP request as the handlers see it once the gate has let it in, and how to answer it."""

import contextlib
import dataclasses
import functools
import logging
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

import msgspec
from litestar.types import Send

from synapsed_query.context import Caller
from synapsed_query.server import wire
from synapsed_shared.errors import InvalidRequest, SynapseError
from synapsed_shared.redaction import redact

logger = logging.getLogger(__name__)

SCOPE_KEY = "synapsed.exchange"
# Query parameters that describe the caller, on any route.
CALLER_PARAMETERS = ("token", "workspace", "graph")
SAFETY_HEADERS = {"x-content-type-options": "nosniff", "cache-control": "no-store"}
_MAX_NAME_LENGTH = 100
_MAX_PATH_LENGTH = 4096


@dataclasses.dataclass(slots=True)
class Exchange:
    headers: dict[str, str]
    query: dict[str, list[str]]
    body: bytes
    caller: Caller
    # The group of MCP tools on offer.
    tools: str
    # What became of it, for the log and the metrics.
    interface: Literal["rest", "sse", "stdio", "streamable"] = "rest"
    operation: str = ""
    error: Exception | None = None
    status: int = 0

    @staticmethod
    def of(scope: Mapping[str, Any]) -> "Exchange":
        exchange: Exchange = scope[SCOPE_KEY]
        return exchange

    def parameter(self, name: str) -> str:
        return first(self.query, name)


def first(query: Mapping[str, list[str]], name: str) -> str:
    return query[name][0] if name in query else ""


def read_caller(headers: Mapping[str, str], query: Mapping[str, list[str]]) -> Caller:
    workspace = first(query, "workspace")
    caller = Caller(
        _folder(workspace, int(time.monotonic())) if workspace else None,
        first(query, "graph") or "default",
        peeks=headers.get(wire.PEEK_HEADER) == "1",
    )
    return named(caller, unquote(headers.get(wire.CLIENT_HEADER, "")))


def named(caller: Caller, name: object) -> Caller:
    """The caller with the name that a client gives itself, unless it already has one."""
    if caller.client or not name or not isinstance(name, str):
        return caller
    return dataclasses.replace(caller, client=name[:_MAX_NAME_LENGTH])


def failure(error: Exception) -> tuple[int, bytes]:
    """The status and the ``{error}`` body that report an exception."""
    if not isinstance(error, SynapseError):
        logger.error("A request failed unexpectedly.", exc_info=error)
    return status_of(error), msgspec.json.encode({"error": message_of(error)})


def status_of(error: Exception) -> int:
    return error.status if isinstance(error, SynapseError) else 500


def message_of(error: Exception) -> str:
    message = str(error)
    if not isinstance(error, SynapseError):
        message = f"Internal error ({type(error).__name__}: {error}). The service's log has more."
    if status_of(error) >= 500:
        # It may quote a library that was given a password.
        message = redact(message)
    # It may quote a file name that is not valid Unicode.
    return message.encode(errors="replace").decode()


async def respond(
    send: Send, status: int, body: bytes, headers: Iterable[tuple[bytes, bytes]] = ()
) -> None:
    length = [] if status == 204 else [(b"content-length", b"%d" % len(body))]
    await send(
        {"type": "http.response.start", "status": status, "headers": [*_JSON, *length, *headers]}
    )
    await send({"type": "http.response.body", "body": body, "more_body": False})


_JSON = [
    (name.encode(), value.encode())
    for name, value in (SAFETY_HEADERS | {"content-type": "application/json"}).items()
]


@functools.lru_cache(maxsize=1024)
def _folder(text: str, _second: int) -> Path:
    """Kept for a second at most: a client names it on every call, but a link may be moved."""
    # Resolving takes time that grows with the square of the length.
    if len(text) <= _MAX_PATH_LENGTH:
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            if (path := Path(text).expanduser()).is_absolute():
                return path.resolve()
    raise InvalidRequest(f"?workspace= must be a folder's absolute path, not {text[:200]!r}.")
