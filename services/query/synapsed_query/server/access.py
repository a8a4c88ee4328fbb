"""Who may connect: the token, and the Host and Origin checks that keep web pages out."""

import contextlib
import hmac
import ipaddress
import secrets
import socket
from collections.abc import Mapping
from urllib.parse import urlsplit

from filelock import FileLock

from synapsed_query.server.sign_in import SignIn
from synapsed_shared.errors import InvalidRequest, SynapseError
from synapsed_shared.settings import Settings
from synapsed_shared.store import write_atomically


class Unauthorized(SynapseError):
    status = 401


class Forbidden(SynapseError):
    status = 403


class Access:
    def __init__(self, settings: Settings, token: str) -> None:
        self._settings = settings
        self.sign_in = SignIn(token)
        self._secrets = token.encode(), self.sign_in.key.encode()
        self._exposed = not is_loopback(settings.host)
        names = {"localhost", "127.0.0.1", settings.host, *settings.allowed_hosts}
        if self._exposed:
            names.add(socket.gethostname())
        self._names = {name.lower() for name in names}

    def check_site(self, headers: Mapping[str, str]) -> None:
        """A page can make a browser call loopback, or point its own name at it."""
        host = headers.get("host", "")
        name, port = _split(f"//{host}")
        if name not in self._names and not (_is_address if self._exposed else is_loopback)(name):
            raise Forbidden(
                f"The Host {host!r} is not this server's name. Use its address, or add the name "
                "to SYNAPSE_ALLOWED_HOSTS."
            )
        if (origin := headers.get("origin")) is not None:
            origin_name, origin_port = _split(origin)
            same_name = origin_name == name or (is_loopback(origin_name) and is_loopback(name))
            if not same_name or origin_port != port:
                raise Forbidden(f"Pages from {origin!r} may not call this server.")
        # An image or a script tag sends no Origin. Following a link is harmless.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign and headers.get("sec-fetch-dest") != "document":
            raise Forbidden("Pages from other sites may not call this server.")

    def check_token(self, headers: Mapping[str, str], in_query: str, or_ticket: bool) -> None:
        if self._settings.no_auth:
            return
        header = headers.get("authorization", "")
        given = header[7:].strip() if header[:7].lower() == "bearer " else header
        known = any(hmac.compare_digest((given or in_query).encode(), s) for s in self._secrets)
        if not known and not (or_ticket and self.sign_in.redeem(given)):
            raise Unauthorized(
                "The token is missing or wrong. Send `Authorization: Bearer TOKEN` or "
                "?token=TOKEN, with the one that `synapsed serve` prints."
            )


def owner_token(settings: Settings) -> str:
    """SYNAPSE_TOKEN, else the store's own, which is made the first time."""
    if settings.token:
        if not (settings.token.isascii() and settings.token.isprintable()):
            raise InvalidRequest("SYNAPSE_TOKEN goes in a header, so it must be printable ASCII.")
        return settings.token
    file = settings.store.folder / "token"
    with FileLock(file.with_suffix(".lock"), mode=0o600):
        with contextlib.suppress(FileNotFoundError):
            if token := file.read_text("utf-8-sig").strip():
                return token
        token = secrets.token_hex(24)
        write_atomically(file, token.encode())
        return token


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ipaddress.ip_address(host).is_loopback)


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _split(url: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None
