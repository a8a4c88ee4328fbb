"""The real application over two projects: "shop", and "vault", which is full of a marker."""

import asyncio
import contextlib
import shutil
import socket

import httpx
import pytest

from synapsed import Synapse
from synapsed_query.operations import all_operations
from synapsed_query.server.app import create_app
from synapsed_query.server.connections import HttpServer
from tests.support.repos import commit, repository, write
from tests.support.team import OWNER, SECRET, Team


@pytest.fixture(scope="session")
def indexed(tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("team").resolve()
    code = "def total(cart):\n    return {0}\n\n\ndef {1}(cart):\n    return total(cart)\n"
    shop = repository(folder / "shop", {"cart.py": code.format(1, "pay"), "logo.png": b"\0"})
    files = {"cart.py": code.format(repr(SECRET), SECRET), f"{SECRET}.png": b"\0"}
    vault = repository(folder / "vault", files)
    commit(write(vault, {f"{SECRET}.py": "def total():\n    pass\n"}), f"Add {SECRET}")
    (shop / "way_out").symlink_to(vault / f"{SECRET}.py")
    (folder / "shortcut").symlink_to(vault / SECRET)

    async def index():
        async with Synapse(db_path=folder / "store" / "synapse.db", embedder=embedder) as synapse:
            for root in (shop, vault):
                await synapse.index(root, include_git_history=True)

    asyncio.run(index())
    return folder


@pytest.fixture
async def replica(indexed, tmp_path, embedder):
    """Starts one more server on the test's own copy of the store."""
    shutil.copytree(indexed / "store" / "synapse.db.d", tmp_path / "store" / "synapse.db.d")
    async with contextlib.AsyncExitStack() as every:

        async def start(**settings):
            stack = await every.enter_async_context(contextlib.AsyncExitStack())
            store = Synapse(
                db_path=tmp_path / "store" / "synapse.db", embedder=embedder, **settings
            )
            owner = await stack.enter_async_context(store)
            closing = asyncio.Event()
            gate = create_app(owner.context.service, all_operations(), OWNER, "all", closing)
            server = HttpServer(gate)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            serving = asyncio.create_task(server.serve([listener]))

            @stack.push_async_callback
            async def stop():
                closing.set()
                await serving

            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            client = httpx.AsyncClient(base_url=address, trust_env=False, verify=False, timeout=60)
            http = await stack.enter_async_context(client)
            return Team(indexed, owner, gate, http, stack.aclose)

        yield start


@pytest.fixture
async def team(replica):
    return await replica()
