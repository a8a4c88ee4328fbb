"""The query service: opens the store and serves it on one port."""

import asyncio
import contextlib
import errno
import logging
import socket
import sys
from collections.abc import Callable, Iterator

import uvicorn

from synapsed_query.background import background
from synapsed_query.memory.retention import collect_weekly
from synapsed_query.opening import open_service
from synapsed_query.operations import all_operations
from synapsed_query.server import wire
from synapsed_query.server.access import is_loopback, owner_token
from synapsed_query.server.app import create_app
from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.settings import Settings

logger = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 3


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
    with _listen(settings.host, settings.port, or_any=on_demand) as listener:
        async with open_service(settings) as service, background(lambda: collect_weekly(service)):
            token = owner_token(settings)
            closing = asyncio.Event()
            app = create_app(service, all_operations(), token, tools, closing)
            server = _Server(
                uvicorn.Config(
                    app,
                    lifespan="on",
                    ws="none",
                    log_config=None,
                    # An address may hold a token.
                    access_log=False,
                    proxy_headers=False,
                    server_header=False,
                    timeout_keep_alive=wire.KEEP_ALIVE_SECONDS,
                    timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
                )
            )
            serving = asyncio.create_task(server.serve([listener]))
            try:
                on_listening(listener.getsockname()[1], token)
                service.model.start()
                patience = settings.idle_exit_seconds
                while (left := patience - app.idle_seconds()) > 0 or not on_demand:
                    if (await asyncio.wait([serving], timeout=left if on_demand else None))[0]:
                        raise Unavailable("The HTTP server stopped. Its log says why.")
                logger.info("No client for %g s. Stopping.", patience)
            finally:
                closing.set()
                server.should_exit = True
                await serving


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to our caller, who still has the store to close."""
        yield


def _listen(host: str, port: int, or_any: bool) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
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
