"""Signing a browser in, without a cookie: a host's cookies go to every server on any of its ports.

A page trades a token, or a ticket, for a key that ends with the process that issued it. So whoever
has the port next finds nothing of use in the browser's storage. That process holds a lock in the
store's folder while it lives, by which other replicas know that its keys still count.
"""

import contextlib
import hmac
import secrets
import time
from pathlib import Path

from filelock import FileLock, Timeout

from synapsed_query.grant import Grant
from synapsed_query.server import wire
from synapsed_shared.store import Store


class SignIn:
    def __init__(self, store: Store, token: str) -> None:
        self._folder = store.folder / "sign-in"
        self._token = token
        self._issuer = secrets.token_hex(16)
        self._alive = FileLock(self._lock_file(self._issuer), mode=0o600, thread_local=False)

    def key_for(self, grant: Grant) -> str:
        """It stands for the token that it was traded for, and is revoked with that."""
        if not self._alive.is_locked:
            with self._guard():
                self._alive.acquire()
                for file in self._folder.glob("*.alive"):
                    self._is_alive(file.stem)
        return self._key(self._issuer, grant.digest)

    def holder_of(self, key: str) -> str | None:
        """The digest of the named token behind a key, "" for the owner, None for no valid key."""
        issuer, _, rest = key.partition(".")
        digest = rest.partition(".")[0]
        if not hmac.compare_digest(key.encode(), self._key(issuer, digest).encode()):
            return None
        if issuer == self._issuer:
            return digest
        with self._guard():
            return digest if self._is_alive(issuer) else None

    def redeem(self, ticket: str) -> bool:
        """True once for each recent ticket, on whichever replica."""
        issued = ticket.partition(".")[0]
        if not hmac.compare_digest(ticket.encode(), wire.ticket(self._token, issued).encode()):
            return False
        with self._guard():
            oldest = time.time_ns() - wire.TICKET_SECONDS * 10**9
            for file in self._folder.glob("*.spent"):
                if int(file.stem) < oldest:
                    file.unlink()
            spent = self._folder / f"{issued}.spent"
            if int(issued) < oldest or spent.exists():
                return False
            spent.touch(0o600)
        return True

    def close(self) -> None:
        self._alive.release()

    def _key(self, issuer: str, digest: str) -> str:
        # A proof's message ends in a port, so no challenge can draw a key out of /health.
        signature = hmac.new(self._token.encode(), f"{issuer} {digest} key".encode(), "sha256")
        return f"{issuer}.{digest}.{signature.hexdigest()}"

    def _is_alive(self, issuer: str) -> bool:
        """Under the guard, or one replica's probe would look to another like the issuer's hold."""
        file = self._lock_file(issuer)
        if issuer == self._issuer:
            return True
        try:
            with FileLock(file, timeout=0, mode=0o600):
                pass
        except Timeout:
            return True
        file.unlink(missing_ok=True)
        return False

    def _guard(self) -> contextlib.AbstractContextManager[object]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return FileLock(self._folder / "guard.lock", mode=0o600, poll_interval=0.001)

    def _lock_file(self, issuer: str) -> Path:
        return self._folder / f"{issuer}.alive"
