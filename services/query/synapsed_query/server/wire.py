"""What the server and its own clients agree on. Both import it, so it stays light."""

import hmac

# Names the program behind a request, percent-encoded, for the record of who wrote a memory.
CLIENT_HEADER = "x-synapse-client"
PEEK_HEADER = "x-synapse-peek"
# On the stream that the stdio bridge opens, so that metrics can tell its calls apart.
BRIDGE_PARAMETER = "bridge"
TICKET_SECONDS = 300
TOOL_GROUPS = ("all", "core", "graph")
KEEP_ALIVE_SECONDS = 75
# How long calls under way get to finish once the service is stopping.
FINISH_SECONDS = 10
RETRY_SECONDS = 1
MAX_BODY_BYTES = 8 * 2**20
BODY_TOO_LARGE = (
    f"The request is over {MAX_BODY_BYTES // 2**20} MiB. Send it as several smaller ones."
)


def proof(token: str, challenge: str, host: str, port: int) -> str:
    """Shows that the server knows the token, without giving it away.

    It covers the server's end of the connection, so that an impostor cannot pass a challenge on
    to the real service and hand back the answer.
    """
    return hmac.new(token.encode(), f"{challenge} {host} {port}".encode(), "sha256").hexdigest()


def ticket(token: str, issued: str) -> str:
    """Signs one browser in, without showing the token. ``issued`` is in Unix nanoseconds."""
    # A proof's message ends in a port, so no challenge can draw a ticket out of /health.
    return f"{issued}.{hmac.new(token.encode(), f'{issued} ticket'.encode(), 'sha256').hexdigest()}"


def cut_off(may_have_written: bool) -> str:
    remedy = (
        "The change may or may not have been made: check before repeating it."
        if may_have_written
        else "Try again."
    )
    return f"The service stopped before it answered. {remedy}"


def base_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
