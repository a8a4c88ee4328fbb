"""The query service: opens the store and serves it on one port."""

import asyncio
import errno
import gc
import logging
import socket
import sys
from collections.abc import Callable

import msgspec

from synapsed_query.background import background
from synapsed_query.memory.retention import collect_weekly
from synapsed_query.opening import open_service
from synapsed_query.operations import all_operations
from synapsed_query.server.access import owner_token
from synapsed_query.server.app import create_app
from synapsed_query.server.connections import HttpServer, connections_that_fit
from synapsed_query.server.sites import is_loopback
from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.redaction import keep_secret
from synapsed_shared.settings import Settings

logger = logging.getLogger(__name__)


async def serve(
    settings: Settings,
    on_listening: Callable[[int, str], None],
    *,
    tools: str = "all",
    on_demand: bool = False,
) -> None:
    """Serve until cancelled. ``on_listening`` gets the port and the token.

    On demand, it takes any free port if its own is busy, and returns once it has been left idle.
    """
    if settings.no_auth and not is_loopback(settings.host):
        raise InvalidRequest(
            f"--no-auth would let anyone who can reach {settings.host} read and change the store. "
            "Leave it out, or listen on 127.0.0.1."
        )
    connections = connections_that_fit(settings.max_connections)
    settings = msgspec.structs.replace(settings, max_connections=connections)
    with _listen(settings.host, settings.port, or_any=on_demand) as listener:
        async with open_service(settings) as service, background(lambda: collect_weekly(service)):
            token = owner_token(settings)
            keep_secret(settings, token)
            closing = asyncio.Event()
            app = create_app(service, all_operations(), token, tools, closing)
            serving = asyncio.create_task(HttpServer(app).serve([listener]))
            # What exists now lasts, and scanning it again and again would stall calls.
            gc.freeze()
            try:
                on_listening(listener.getsockname()[1], token)
                service.model.start()
                patience = settings.idle_exit_seconds
                while (left := patience - app.idle_seconds()) > 0 or not on_demand:
                    if (await asyncio.wait([serving], timeout=left if on_demand else None))[0]:
                        raise Unavailable("The HTTP server stopped. Its log says why.")
                logger.info("No client for %g s. Stopping.", patience)
            finally:
                # Calls are still taken while a proxy learns from /ready to send no more.
                app.load.is_leaving = True
                await asyncio.wait([serving], timeout=settings.shutdown_delay_seconds)
                closing.set()
                await serving


def _listen(host: str, port: int, or_any: bool) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio turns Nagle's delay off only on a socket that names its protocol.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    # On Windows, SO_REUSEADDR would let two programs share the port.
    if sys.platform == "win32":
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
    else:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
        listener.listen(socket.SOMAXCONN)
    except OSError as error:
        listener.close()
        if or_any and port and error.errno in (errno.EADDRINUSE, errno.EACCES):
            return _listen(host, 0, or_any)
        raise Unavailable(
            f"Cannot listen on {host} port {port}: {error.strerror}. "
            "Choose another with --port or --host."
        ) from None
    return listener
