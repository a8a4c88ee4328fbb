"""Signing a browser in, without a cookie: a host's cookies go to every server on any of its ports.

A page trades the token, or a ticket, for a key that ends with this process. So whoever has the
port next finds nothing of use in the browser's storage.
"""

import hmac
import secrets
import time

from synapsed_query.server import wire


class SignIn:
    def __init__(self, token: str) -> None:
        self.key = secrets.token_hex(24)
        self._token = token
        self._started = time.time_ns()
        self._spent: set[str] = set()

    def redeem(self, ticket: str) -> bool:
        """True once for each recent ticket. One from before this start may have been spent."""
        issued = ticket.partition(".")[0]
        if ticket in self._spent or not hmac.compare_digest(
            ticket.encode(), wire.ticket(self._token, issued).encode()
        ):
            return False
        self._spent.add(ticket)
        return int(issued) >= max(self._started, time.time_ns() - wire.TICKET_SECONDS * 10**9)
