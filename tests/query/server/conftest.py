"""The real application on a real port, generated from a few operations that show their input."""

import asyncio
import contextlib
import socket
import types
from typing import Annotated, Any, Literal

import httpx
import msgspec
import pytest

from synapsed_query.context import Context
from synapsed_query.opening import open_service
from synapsed_query.operation import Request, operation
from synapsed_query.server.app import create_app
from synapsed_query.server.connections import HttpServer
from synapsed_shared.errors import Conflict
from synapsed_shared.settings import Settings

TOKEN = "a-token-for-tests"


class Options(msgspec.Struct):
    """Not for the model's eyes."""

    title: str | None = None
    level: Literal[1, 2, 3] = 1


class Echo(Request):
    id: str
    tags: list[str] = msgspec.field(default_factory=list)
    limit: Annotated[int, msgspec.Meta(description="How many.")] = 10
    mode: Literal["a", "b"] | None = None
    options: Options | None = None
    metadata: dict[str, Any] | None = None


class Echoed(msgspec.Struct):
    request: Echo
    workspace: str | None
    graph: str
    client: str


class Fail(Request):
    expected: bool = True


@operation("GET /api/echo/{id}", "PATCH /api/echo/{id}", tool="echo", groups=("core",))
async def echo(context: Context, request: Echo) -> Echoed:
    """Say what arrived."""
    caller = context.caller
    return Echoed(request, caller.workspace and str(caller.workspace), caller.graph, caller.client)


@operation(
    tool="spoken",
    groups=("graph",),
    effect="write",
    text=lambda result: f"Hello, {result.request.id}",
)
async def spoken(context: Context, request: Echo) -> Echoed:
    return await echo.run(context, request)


@operation("DELETE /api/fail", tool="fail", effect="destroy", idempotent=True)
async def fail(context: Context, request: Fail) -> Echoed:
    raise Conflict("It is taken. Pick another.") if request.expected else KeyError("oops")


@pytest.fixture
async def start(tmp_path):
    """Starts a server with the given settings, and gives a client that has the token."""
    async with contextlib.AsyncExitStack() as stack:

        async def start(*more_operations, **overrides):
            settings = Settings.load({}, db_path=tmp_path / "synapse.db", **overrides)
            service = await stack.enter_async_context(open_service(settings))
            closing = asyncio.Event()
            app = create_app(service, [echo, spoken, fail, *more_operations], TOKEN, "all", closing)
            server = HttpServer(app)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            serving = asyncio.create_task(server.serve([listener]))

            @stack.push_async_callback
            async def stop():
                closing.set()
                await serving

            client = httpx.AsyncClient(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}",
                headers={"Authorization": f"Bearer {TOKEN}"},
                trust_env=False,
                verify=False,
            )
            client.stop_server = stop
            return await stack.enter_async_context(client)

        yield start


@pytest.fixture
async def http(start):
    return await start()


@pytest.fixture
def hold():
    """An operation whose calls wait for ``hold.release``, and are listed in ``hold.begun``."""
    held = types.SimpleNamespace(release=asyncio.Event(), begun=[])

    @operation("GET /api/hold/{id}", tool="hold", effect="write")
    async def hold(context: Context, request: Echo) -> Echoed:
        held.begun.append(request.id)
        await held.release.wait()
        return await echo.run(context, request)

    held.operation = hold
    return held


@pytest.fixture
def token():
    return TOKEN
