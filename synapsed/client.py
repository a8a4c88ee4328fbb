"""A connection to the shared service, on the standard library: quick to import, and no proxies."""

import hmac
import http.client
import os
import select
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from synapsed.presence import Presence
from synapsed_query.server import wire
from synapsed_shared.errors import InvalidRequest, SynapseError, Unavailable

_CHALLENGE_SECONDS = 2.0
_POLL_SECONDS = 0.05
_ERRORS = {error.status: error for error in SynapseError.__subclasses__()}


class Unreachable(Unavailable):
    """The service is not there, and the request was not sent."""


class Connection:
    def __init__(self, service: Presence) -> None:
        self.service = service
        self._http = http.client.HTTPConnection(service.host, service.port)
        # Reconnecting unasked would send the token to whoever has the port by then.
        self._http.auto_open = 0
        self._last_used = 0.0
        self._open()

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
            body = None if in_query else msgspec.json.encode(given)
        except UnicodeEncodeError:
            raise InvalidRequest("An argument is not valid text. Pass it as UTF-8.") from None
        try:
            response = self.send(method, f"{path}?{query}", body, client="synapsed-cli")
            content = response.read()
        except (OSError, http.client.HTTPException):
            raise Unavailable(cut_off(may_have_written=method != "GET")) from None
        if response.status != 200:
            raise _ERRORS.get(response.status, SynapseError)(refusal(response.status, content))
        return msgspec.json.decode(content)

    def is_still_indexing(
        self, root: Path, patience: float, on_pending: Callable[[int], object] = int
    ) -> bool:
        """Wait up to ``patience`` seconds for a workspace's words. True if they are incomplete."""
        deadline = time.monotonic() + patience
        while True:
            workspaces = self.call("GET /api/status", {}, {})["workspaces"]
            own = next((w for w in workspaces if w["root"] == str(root)), None)
            if own is None or own["state"] != "indexing":
                return False
            on_pending(own["pending_files"])
            if time.monotonic() > deadline:
                return True
            time.sleep(_POLL_SECONDS)

    def send(
        self, method: str, target: str, body: bytes | None = None, client: str = ""
    ) -> http.client.HTTPResponse:
        if body and len(body) > wire.MAX_BODY_BYTES:
            raise InvalidRequest(wire.BODY_TOO_LARGE)
        if not self._is_open():
            self._open()
        headers = {"Authorization": f"Bearer {self.service.token}"}
        if client:
            headers[wire.CLIENT_HEADER] = client
        if body is not None:
            headers["Content-Type"] = "application/json"
        self._http.request(method, target, body, headers)
        response = self._http.getresponse()
        self._last_used = time.monotonic()
        return response

    def close(self) -> None:
        self._http.close()

    def _is_open(self) -> bool:
        socket = self._http.sock
        # Between requests, a socket is readable only once the other end has closed it.
        return (
            socket is not None
            and time.monotonic() - self._last_used < wire.KEEP_ALIVE_SECONDS - 5
            and not select.select([socket], [], [], 0)[0]
        )

    def _open(self) -> None:
        """Connect, and have the other end prove that it knows the token before it is sent."""
        self._http.close()
        self._http.timeout = _CHALLENGE_SECONDS
        challenge = os.urandom(16).hex()
        try:
            self._http.connect()
            socket = self._http.sock
            expected = wire.proof(self.service.token, challenge, *socket.getpeername()[:2])
            self._http.request("GET", f"/health?challenge={challenge}")
            answer = msgspec.json.decode(self._http.getresponse().read(4096), type=_Health)
            proven = hmac.compare_digest(answer.proof.encode(), expected.encode())
            socket.settimeout(None)
        except (OSError, http.client.HTTPException, ValueError):
            proven = False
        if not proven:
            self._http.close()
            raise Unreachable(f"Synapsed is not answering at {self.service.url}. Try again.")
        self._last_used = time.monotonic()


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


def cut_off(may_have_written: bool) -> str:
    remedy = (
        "The change may or may not have been made: check before repeating it."
        if may_have_written
        else "Try again."
    )
    return f"The service stopped before it answered. {remedy}"
