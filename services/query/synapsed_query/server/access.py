"""Who may connect, as whom, and for how long."""

import asyncio
import contextlib
import hmac
import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from filelock import FileLock

from synapsed_query.grant import OWNER, Grant
from synapsed_query.server import sites
from synapsed_query.server.exchange import failure, respond
from synapsed_query.server.sign_in import SignIn
from synapsed_query.server.sites import Headers, Sites
from synapsed_query.tokens import Tokens, is_named
from synapsed_shared.errors import Forbidden, InvalidRequest, Unauthorized
from synapsed_shared.settings import Settings
from synapsed_shared.store import write_atomically

if TYPE_CHECKING:
    from litestar.types import Message, Send

# How long a silent stream may outlive its token. It is sent nothing more meanwhile.
_SWEEP_SECONDS = 0.25


class Access:
    def __init__(self, settings: Settings, token: str) -> None:
        self.sign_in = SignIn(settings.store, token)
        self._no_auth = settings.no_auth
        self._token = token.encode()
        self._sites = Sites(settings)
        self._tokens = Tokens(settings.store)
        # The open requests of named tokens, each with its token's digest.
        self._open: dict[asyncio.Timeout, str] = {}
        self._sweep: asyncio.TimerHandle | None = None

    def check_site(self, headers: Mapping[str, str]) -> Headers:
        """Gives the CORS headers that every answer to this request needs, if any."""
        return self._sites.check(headers)

    def preflight(self, headers: Mapping[str, str]) -> Headers:
        return sites.preflight(headers)

    def check_token(self, headers: Mapping[str, str], in_query: str, or_ticket: bool) -> Grant:
        in_header = _bearer(headers)
        if grant := self._grant_of(in_header or in_query):
            return grant
        if or_ticket and self.sign_in.redeem(in_header):
            return OWNER
        raise Unauthorized(
            "The token is missing, wrong or revoked. Send `Authorization: Bearer TOKEN` or "
            "?token=TOKEN, with one from `synapsed serve` or `synapsed token create`."
        )

    def check_post(self, headers: Mapping[str, str], in_query: str, stream: Grant) -> None:
        """A post acts as its SSE stream, whose address is secret. It need show no token itself."""
        if stream.digest and not self._tokens.with_digest(stream.digest):
            raise _revoked(stream)
        shows_token = _bearer(headers) or in_query
        if shows_token and self.check_token(headers, in_query, False).digest != stream.digest:
            raise Forbidden("That session was opened with another token. Open /sse with this one.")

    async def while_valid(
        self, grant: Grant, run: "Callable[[Send], Awaitable[None]]", send: "Send"
    ) -> None:
        """Answer a request, but send nothing more and end it once its token is revoked."""
        if not grant.digest:
            return await run(send)
        has_started = has_ended = False

        async def send_if_valid(message: "Message") -> None:
            nonlocal has_started, has_ended
            # Once a length has been announced, the body has to follow.
            is_last = has_started and not message.get("more_body")
            if is_last or self._tokens.with_digest(grant.digest):
                has_started, has_ended = True, is_last
                await send(message)

        # Its body may have taken a while to arrive.
        if self._tokens.with_digest(grant.digest):
            await self._until_revoked(grant, run(send_if_valid))
        if not has_started:
            await respond(send, *failure(_revoked(grant)), [(b"www-authenticate", b"Bearer")])
        elif not has_ended:
            await send({"type": "http.response.body", "body": b"", "more_body": False})
        return None

    def close(self) -> None:
        self.sign_in.close()

    def _grant_of(self, secret: str) -> Grant | None:
        if hmac.compare_digest(secret.encode(), self._token):
            return OWNER
        # Even with --no-auth, an agent that was given a limited token stays within it.
        if is_named(secret):
            return self._tokens.find(secret)
        if (digest := self.sign_in.holder_of(secret)) is not None:
            return self._tokens.with_digest(digest) if digest else OWNER
        return OWNER if self._no_auth else None

    async def _until_revoked(self, grant: Grant, work: Awaitable[None]) -> None:
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                self._open[deadline] = grant.digest
                self._sweep_soon()
                await work
        except TimeoutError:
            if not deadline.expired():
                raise
        finally:
            self._open.pop(deadline, None)

    def _sweep_soon(self) -> None:
        if self._open and self._sweep is None:
            self._sweep = asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._end_revoked)

    def _end_revoked(self) -> None:
        self._sweep = None
        self._sweep_soon()
        revoked = {d for d in set(self._open.values()) if not self._tokens.with_digest(d)}
        for deadline in [each for each, digest in self._open.items() if digest in revoked]:
            del self._open[deadline]
            deadline.reschedule(0)


def owner_token(settings: Settings) -> str:
    """SYNAPSE_TOKEN, else the store's own, which is made the first time."""
    if settings.token:
        if not (settings.token.isascii() and settings.token.isprintable()):
            raise InvalidRequest("SYNAPSE_TOKEN goes in a header, so it must be printable ASCII.")
        if is_named(settings.token):
            raise InvalidRequest(
                "SYNAPSE_TOKEN holds a named token, and would make it the owner's. Unset it, and "
                "give the named token to the client."
            )
        return settings.token
    file = settings.store.folder / "token"
    with FileLock(file.with_suffix(".lock"), mode=0o600):
        with contextlib.suppress(FileNotFoundError):
            if token := file.read_text("utf-8-sig").strip():
                return token
        token = secrets.token_hex(24)
        write_atomically(file, token.encode())
        return token


def _bearer(headers: Mapping[str, str]) -> str:
    header = headers.get("authorization", "")
    return header[7:].strip() if header[:7].lower() == "bearer " else header


def _revoked(grant: Grant) -> Unauthorized:
    return Unauthorized(f"The token {grant.name!r} has been revoked. Ask the owner for a new one.")
