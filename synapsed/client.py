"""A connection to the shared service: quick to import, and never through a proxy."""

import contextlib
import hmac
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from synapsed.http_socket import HttpSocket
from synapsed.presence import Presence
from synapsed_query.server import wire
from synapsed_shared import errors
from synapsed_shared.errors import InvalidRequest, SynapseError, TooLarge, Unavailable

_CHALLENGE_SECONDS = 2.0
_POLL_SECONDS = 0.05
_ERRORS = {e.status: e for e in vars(errors).values() if hasattr(e, "status")}


class Unreachable(Unavailable):
    """The service is not there, and the request was not sent."""


class Connection:
    def __init__(self, service: Presence) -> None:
        self.service = service
        self._http = self._open()
        self._last_used = time.monotonic()

    def call(
        self, route: str, arguments: Mapping[str, Any], caller: Mapping[str, str | None]
    ) -> Any:
        """The result of a REST route such as "GET /api/memory/{id}"."""
        method, path = route.split()
        given = {name: value for name, value in arguments.items() if value not in (None, ())}
        try:
            for name in [name for name in given if f"{{{name}}}" in path]:
                path = path.replace(f"{{{name}}}", quote(str(given.pop(name)), safe=""))
            in_query = method in ("GET", "DELETE")
            query = query_string({**caller, **given} if in_query else caller)
            body = b"" if in_query else msgspec.json.encode(given)
        except UnicodeEncodeError:
            raise InvalidRequest("An argument is not valid text. Pass it as UTF-8.") from None
        try:
            response = self.send(method, f"{path}?{query}", body, client="synapsed-cli")
            status, content = response.status(), response.read()
        except OSError:
            raise Unavailable(wire.cut_off(may_have_written=method != "GET")) from None
        if status != 200:
            raise _ERRORS.get(status, SynapseError)(refusal(status, content))
        return msgspec.json.decode(content)

    def is_still_indexing(
        self,
        root: Path,
        patience: float,
        on_pending: Callable[[int], object] = int,
        only_words: bool = False,
    ) -> bool:
        """Wait up to ``patience`` seconds for words, symbols and calls. True if some lack."""
        deadline = time.monotonic() + patience
        while True:
            workspaces = self.call("GET /api/status", {}, {})["workspaces"]
            own = next((w for w in workspaces if w["root"] == str(root)), None)
            if own is None or own["state"] != "indexing" or (only_words and own["searchable"]):
                return False
            on_pending(own["pending_files"])
            if time.monotonic() > deadline:
                return True
            time.sleep(_POLL_SECONDS)

    def send(self, method: str, target: str, body: bytes = b"", client: str = "") -> HttpSocket:
        """Gives the socket from which to read the response."""
        if len(body) > wire.MAX_BODY_BYTES:
            raise TooLarge(wire.BODY_TOO_LARGE)
        is_recent = time.monotonic() - self._last_used < wire.KEEP_ALIVE_SECONDS - 5
        if not (is_recent and self._http.is_open()):
            self._http.close()
            self._http = self._open()
        headers = f"Authorization: Bearer {self.service.token}\r\n"
        headers += f"{wire.CLIENT_HEADER}: {client}\r\n" if client else ""
        headers += "Content-Type: application/json\r\n" if body else ""
        self._last_used = time.monotonic()
        self._http.request(method, target, headers, body)
        return self._http

    def close(self) -> None:
        self._http.close()

    def _open(self) -> HttpSocket:
        """Connect, and have the other end prove that it knows the token before it is sent."""
        service, challenge = self.service, os.urandom(16).hex()
        with contextlib.suppress(OSError, ValueError), contextlib.ExitStack() as unproven:
            http = HttpSocket(service.host, service.port, _CHALLENGE_SECONDS)
            unproven.callback(http.close)
            expected = wire.proof(service.token, challenge, *http.socket.getpeername()[:2])
            http.request("GET", f"/health?challenge={challenge}")
            answer = msgspec.json.decode(http.read(most=4096), type=_Health)
            if hmac.compare_digest(answer.proof.encode(), expected.encode()):
                http.socket.settimeout(None)
                unproven.pop_all()
                return http
        raise Unreachable(f"Synapsed is not answering at {service.url}. Try again.")


class _Health(msgspec.Struct):
    proof: str


def query_string(parameters: Mapping[str, Any]) -> str:
    given = {name: value for name, value in parameters.items() if value is not None}
    return urlencode(given, doseq=True, errors="surrogateescape")


def refusal(status: int, content: bytes) -> str:
    """The reason that the service gave for an HTTP error."""
    try:
        return str(msgspec.json.decode(content)["error"])
    except msgspec.DecodeError:
        return f"The service refused the request ({status}): {content.decode(errors='replace')}"
