"""The routes that a supervisor, a proxy and Prometheus ask: alive, ready, and how busy."""

import asyncio
import time
from typing import Any

import msgspec
from litestar import Request, Response, get, route
from litestar.handlers import HTTPRouteHandler

from synapsed_query.context import Service
from synapsed_query.memory.outage import why_unreachable
from synapsed_query.server import wire
from synapsed_query.server.exchange import SAFETY_HEADERS, Exchange
from synapsed_query.server.load import Load
from synapsed_query.server.metrics import CONTENT_TYPE, Metrics
from synapsed_query.server.rest import json_response
from synapsed_shared import __version__

HEALTH_PATHS = ("/health", "/api/health", "/healthz")
READY_PATH = "/ready"
_PROBE_SECONDS = 2.0
_PROBE_HOLDS_SECONDS = 0.5


class Readiness(msgspec.Struct):
    """Anyone may ask, so it gives no reasons. The log and the failing calls do."""

    ready: bool
    memory: bool
    stopping: bool


def monitoring_handlers(
    service: Service, token: str, load: Load, metrics: Metrics
) -> list[HTTPRouteHandler]:
    probe = _MemoryProbe(service)

    @route(list(HEALTH_PATHS), http_method=["GET", "HEAD"])
    async def health(request: Request[Any, Any, Any]) -> Response[bytes]:
        answer = {"ok": True, "version": __version__}
        challenge = Exchange.of(request.scope).parameter("challenge")
        if challenge and (address := request.scope["server"]):
            answer["proof"] = wire.proof(token, challenge, address[0], address[1] or 0)
        return json_response(msgspec.json.encode(answer))

    @route(READY_PATH, http_method=["GET", "HEAD"])
    async def ready() -> Response[bytes]:
        memory = await probe.answers()
        state = Readiness(memory and not load.is_leaving, memory, load.is_leaving)
        return json_response(msgspec.json.encode(state), 200 if state.ready else 503)

    @get("/metrics")
    async def figures() -> Response[bytes]:
        headers = SAFETY_HEADERS | {"content-type": CONTENT_TYPE}
        return Response(await metrics.render(), headers=headers)

    return [health, ready, figures]


class _MemoryProbe:
    """Shares one read among all who ask, since asking takes no token."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._turn = asyncio.Lock()
        self._answered = False
        self._expires = 0.0

    async def answers(self) -> bool:
        async with self._turn:
            if time.monotonic() >= self._expires:
                self._answered = await self._read()
                self._expires = time.monotonic() + _PROBE_HOLDS_SECONDS
            return self._answered

    async def _read(self) -> bool:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                return not await why_unreachable(self._service)
        except TimeoutError:
            return False
