"""Reading the MCP messages that every client sends, so that they can skip the SDK.

Its machinery costs more than many a tool, and importing it takes longer than all the rest of a
start. Any other message, or one with anything amiss, is left to it.
"""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from synapsed_query.server.exchange import message_of, status_of

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# It has no handshake: each request says who is asking.
MODERN_VERSION = "2026-07-28"
META_PREFIX = "io.modelcontextprotocol/"
VERSION_HEADER = "mcp-protocol-version"
LISTEN = "subscriptions/listen"
# Where a transport with a lasting stream keeps that stream's subscriptions, by URI.
SUBSCRIPTIONS_KEY = "synapsed.subscriptions"
_INVALID_REQUEST, _INTERNAL_ERROR = -32600, -32603

Id = int | str


class _Client(msgspec.Struct):
    name: str
    version: str


class _Envelope(msgspec.Struct):
    version: str | msgspec.UnsetType = msgspec.field(
        name=f"{META_PREFIX}protocolVersion", default=msgspec.UNSET
    )
    capabilities: dict[str, Any] | None = msgspec.field(
        name=f"{META_PREFIX}clientCapabilities", default=None
    )
    client: _Client | None = msgspec.field(name=f"{META_PREFIX}clientInfo", default=None)


class _Parameters(msgspec.Struct, rename="camel"):
    """Those of every method that is read here."""

    meta: _Envelope = msgspec.field(name="_meta", default_factory=_Envelope)
    name: str | None = None
    arguments: dict[str, Any] | None = None
    protocol_version: str | None = None
    capabilities: dict[str, Any] | None = None
    client_info: _Client | None = None
    request_id: Id | None = None


class Message(msgspec.Struct):
    """A request, or with no id a notification."""

    jsonrpc: Literal["2.0"]
    method: str
    id: Id | msgspec.UnsetType = msgspec.UNSET
    params: _Parameters = msgspec.field(default_factory=_Parameters)

    @property
    def is_modern(self) -> bool:
        return self.params.meta.version is not msgspec.UNSET

    @property
    def client_name(self) -> str:
        client = self.params.meta.client or self.params.client_info
        return client.name if client else ""

    def agrees_with(self, headers: Mapping[str, str]) -> bool:
        """On Streamable HTTP, headers repeat parts of the message for a proxy's sake."""
        version = headers.get(VERSION_HEADER)
        if not self.is_modern:
            return version is None or version in HANDSHAKE_VERSIONS
        repeated = version, headers.get("mcp-method"), headers.get("mcp-name")
        return repeated == (MODERN_VERSION, self.method, self.params.name)


_decoder = msgspec.json.Decoder(Message)


def read_message(body: bytes) -> Message | None:
    try:
        return _decoder.decode(body)
    except (msgspec.DecodeError, UnicodeError):
        return None


def error_reply(identifier: Id | None, error: Exception) -> bytes:
    """A refusal as a JSON-RPC error, with the status that REST would give it."""
    status = status_of(error)
    code = _INTERNAL_ERROR if status >= 429 else _INVALID_REQUEST
    details = {"code": code, "message": message_of(error), "data": {"status": status}}
    return msgspec.json.encode({"jsonrpc": "2.0", "id": identifier, "error": details})
