"""The Host and Origin checks that keep web pages out, and the lists that let chosen ones in."""

import ipaddress
import socket
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from synapsed_shared.errors import Forbidden, InvalidRequest
from synapsed_shared.settings import Settings

Headers = list[tuple[bytes, bytes]]

_USUAL_PORTS = {"http": 80, "https": 443}
_EXPOSED = b"mcp-session-id, mcp-protocol-version, retry-after, www-authenticate"


class _Site(NamedTuple):
    scheme: str
    name: str
    port: int | None


class Sites:
    def __init__(self, settings: Settings) -> None:
        self._exposed = not is_loopback(settings.host)
        own = ["localhost", "127.0.0.1", settings.host]
        own += [socket.gethostname()] if self._exposed else []
        self._names = {*map(str.lower, own), *map(_listed_name, settings.allowed_hosts)}
        self._any_origin = "*" in settings.cors_origins
        self._origins = [_listed_origin(text) for text in settings.cors_origins if text != "*"]
        if self._any_origin and settings.no_auth:
            raise InvalidRequest(
                "SYNAPSE_CORS_ORIGINS=* with --no-auth would let any web page read and change the "
                "store. List the origins, or leave --no-auth out."
            )

    def check(self, headers: Mapping[str, str]) -> Headers:
        """A page can make a browser call loopback, or point its own name at it.

        Gives the headers that let a listed origin read the answer.
        """
        host = _split(f"//{headers.get('host', '')}")
        if not self._is_ours(host.name):
            raise Forbidden(
                f"The Host {headers.get('host', '')!r} is not this server's name. Use its address, "
                "or add the name to SYNAPSE_ALLOWED_HOSTS."
            )
        if (text := headers.get("origin")) is not None:
            origin = _split(text)
            if self._is_listed(origin):
                return [
                    (b"access-control-allow-origin", text.encode("latin-1")),
                    (b"access-control-expose-headers", _EXPOSED),
                    (b"vary", b"origin"),
                ]
            if not _is_same(origin, host):
                raise Forbidden(
                    f"Pages from {text!r} may not call this server. To let them, add that origin "
                    "to SYNAPSE_CORS_ORIGINS."
                )
        # An image or a script tag sends no Origin. Following a link is harmless.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign and headers.get("sec-fetch-dest") != "document":
            raise Forbidden("Pages from other sites may not call this server.")
        return []

    def _is_ours(self, name: str) -> bool:
        if name in self._names or _matches(name, self._names):
            return True
        return _is_address(name) if self._exposed else is_loopback(name)

    def _is_listed(self, origin: _Site) -> bool:
        alike = (
            o.name for o in self._origins if (o.scheme, o.port) == (origin.scheme, origin.port)
        )
        return self._any_origin or _matches(origin.name, alike)


def preflight(headers: Mapping[str, str]) -> Headers:
    """What a listed origin may send. No cookie is ever used, so credentials are not allowed."""
    asked = headers.get("access-control-request-headers", "authorization")
    return [
        (b"access-control-allow-methods", b"GET, HEAD, POST, PATCH, DELETE"),
        (b"access-control-allow-headers", asked.encode("latin-1")),
        (b"access-control-allow-private-network", b"true"),
        (b"access-control-max-age", b"600"),
    ]


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ipaddress.ip_address(host).is_loopback)


def _is_same(origin: _Site, host: _Site) -> bool:
    """Host has no scheme. Behind a TLS proxy the page's is https, although we speak http."""
    is_same_name = origin.name == host.name or (is_loopback(origin.name) and is_loopback(host.name))
    return is_same_name and origin.port == (host.port or _USUAL_PORTS.get(origin.scheme, 0))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(name == p or (p.startswith("*.") and name.endswith(p[1:])) for p in patterns)


def _listed_name(text: str) -> str:
    """A whole address is taken for its name."""
    name = text if _is_address(text) else _split(text if "//" in text else f"//{text}").name
    if not _is_usable(name):
        raise InvalidRequest(
            f"SYNAPSE_ALLOWED_HOSTS cannot hold {text!r}. Give names separated by commas, such as "
            "synapsed.example.com or *.example.com."
        )
    return name


def _listed_origin(text: str) -> _Site:
    origin = _split(text)
    if not (origin.scheme and _is_usable(origin.name)) or urlsplit(text).path.strip("/"):
        raise InvalidRequest(
            f"SYNAPSE_CORS_ORIGINS cannot hold {text!r}. Give origins separated by commas, each "
            "with its scheme and no path, such as https://tools.example.com."
        )
    return origin


def _is_usable(name: str) -> bool:
    """Browsers send names in ASCII, so no other could ever match."""
    rest = name.removeprefix("*.")
    return bool(rest) and rest.isascii() and not set(rest) & set("* ;\"'")


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _split(url: str) -> _Site:
    try:
        parts = urlsplit(url)
        port = parts.port or _USUAL_PORTS.get(parts.scheme)
        return _Site(parts.scheme, parts.hostname or "", port)
    except ValueError:
        return _Site("", "", None)
