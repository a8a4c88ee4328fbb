"""A PostgreSQL URL, and what goes wrong at it, in words that never hold its password."""

import contextlib
import os
import ssl
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import asyncpg

from synapsed_shared.errors import Conflict, InvalidRequest, SynapseError, Unavailable

if TYPE_CHECKING:
    Driver = asyncpg.Connection[asyncpg.Record]
else:
    Driver = asyncpg.Connection

CONNECT_SECONDS = 5.0
_EXAMPLE = "postgresql://USER:PASSWORD@HOST:5432/DATABASE"
_DRIVER_ERRORS = (
    OSError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
# By SQLSTATE, or by its class.
_REMEDIES = {
    "25006": "Name the primary server, not a standby.",
    "28": "Check the user and password in the URL.",
    "3D": "Create the database, or correct its name in the URL.",
    "42501": "Have its administrator grant that.",
    "53100": "Free some space on its disk and try again.",
    "53300": "Raise its max_connections.",
    "55P03": "Another writer has held it for too long. Try again.",
}
# What no waiting will mend: a sign-in, a name, a privilege or a parameter that is refused.
_REFUSALS = ("28", "3D", "42")


class Disconnected(Unavailable):
    """There is no telling what became of the last statement."""


class Address:
    def __init__(self, url: str, name: str = "SYNAPSE_DATABASE_URL") -> None:
        """``name`` is what the user knows the URL as."""
        try:
            parts = urlsplit(url)
            options = dict(parse_qsl(parts.query, strict_parsing=True))
            host = parts.netloc.rpartition("@")[2]
            # Otherwise a part of the password could pass for the host or the database.
            is_plain = url.count("@") == parts.netloc.count("@") <= 1 and "#" not in url
            ports = [each.rpartition("]")[2].partition(":")[2] for each in host.split(",")]
            if not is_plain or not all(0 < int(port) < 2**16 for port in ports if port):
                raise ValueError
            if parts.scheme not in ("postgresql", "postgres"):
                raise ValueError
            # asyncpg would pass it on to the server, which refuses it.
            self._timeout = max(int(options.pop("connect_timeout", 0)), 0) or CONNECT_SECONDS
        except ValueError:
            raise InvalidRequest(
                f"{name} is not of the form {_EXAMPLE}. In a user or password, write @ as %40, "
                "/ as %2F, ? as %3F, # as %23, [ as %5B and ] as %5D."
            ) from None
        self._name = name
        self._url = f"{url.partition('?')[0]}?{urlencode(options)}"
        try:
            self._tls = _system_tls(options)
        except OSError as error:
            raise InvalidRequest(
                f"{name} names a certificate or key that cannot be used: {error}. Correct it."
            ) from None
        host = host or options.get("host") or os.environ.get("PGHOST") or "localhost"
        self.location = f"PostgreSQL at {host}{parts.path}"

    async def connect(self, **options: Any) -> Driver:
        """Raises InvalidRequest for what the URL must be changed to mend."""
        with self.explained():
            try:
                driver: Driver = await asyncpg.connect(
                    self._url, timeout=self._timeout, ssl=self._tls, **options
                )
            except asyncpg.ClientConfigurationError as error:
                cause = str(error).partition("\n")[0]
                if "root certificate" in cause:
                    cause += ". Add sslrootcert=FILE, or sslrootcert=system for a public authority"
                raise InvalidRequest(f"{self._name} cannot be used: {cause}.") from None
            except (ValueError, FileNotFoundError) as error:
                if isinstance(error, OSError) and not error.filename:
                    raise
                raise InvalidRequest(f"{self._name} has a bad host, port or option.") from None
            except asyncpg.UndefinedObjectError as error:
                raise InvalidRequest(
                    f"{self._name} has an {error.args[0]}. Remove it from the URL."
                ) from None
            except asyncpg.PostgresError as error:
                if _state(error).startswith(_REFUSALS):
                    raise InvalidRequest(self._message(error)) from None
                raise
        return driver

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def silent(self) -> Disconnected:
        return Disconnected(self._message(TimeoutError()))

    def _failure(self, error: Exception) -> SynapseError:
        state = _state(error)
        if state.startswith(("22", "54")):
            return InvalidRequest(f"{self.location} cannot take one of the values: {error}.")
        if state == "23503":
            return Conflict("A project has just been changed, so nothing was stored. Try again.")
        is_answer = state and not state.startswith(("08", "57P", "25P03"))
        return (Unavailable if is_answer else Disconnected)(self._message(error))

    def _message(self, error: Exception) -> str:
        state, cause = _state(error), str(error).partition("\n")[0].rstrip(".")
        if isinstance(error, TimeoutError):
            cause = "it does not answer"
        elif isinstance(error, ConnectionError) and error.errno:
            cause = os.strerror(error.errno).lower()
        elif isinstance(error, asyncpg.InterfaceError | asyncpg.InternalClientError):
            cause = "the connection was lost"
        remedy = _REMEDIES.get(state) or _REMEDIES.get(state[:2])
        if remedy is None:
            is_down = state[:2] in ("", "08", "57")
            remedy = "Check that it runs and can be reached." if is_down else "See its log."
        return f"Cannot use {self.location}: {cause}. {remedy}"


def _system_tls(options: dict[str, str]) -> ssl.SSLContext | None:
    """For libpq's sslrootcert=system, which asyncpg lacks. It leaves missing files unnamed, too."""
    for option in ("sslrootcert", "sslcert", "sslkey", "sslcrl"):
        if (file := options.get(option)) and file != "system":
            os.stat(file)
    if options.get("sslrootcert") != "system":
        return None
    context = ssl.create_default_context()
    if certificate := options.get("sslcert"):
        context.load_cert_chain(certificate, options.get("sslkey"), options.get("sslpassword", ""))
    if revoked := options.get("sslcrl"):
        context.load_verify_locations(revoked)
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    return context


def _state(error: Exception) -> str:
    return getattr(error, "sqlstate", None) or ""
