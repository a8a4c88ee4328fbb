"""A Synapsed service on a scratch store, on loopback, for the length of a ``with`` block."""

import contextlib
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import apsw
from mcp import Client
from mcp.client.sse import sse_client

from benchmarks.figures import progress
from benchmarks.peers import Tool
from synapsed.client import Connection
from synapsed.presence import Presence, read_presence
from synapsed_shared.store import Store

_START_SECONDS = 120
_STOP_SECONDS = 30
_REPORT_SECONDS = 10


def store_of(tool: Tool) -> Store:
    return Store(Path(tool.variables["SYNAPSE_DB_PATH"]))


@contextlib.contextmanager
def serving(tool: Tool, *command: str | Path) -> Iterator[Presence]:
    """Run ``synapsed serve`` or ``synapsed query``, and yield once it listens."""
    store = store_of(tool)
    left_by_a_crash = read_presence(store)
    with running(tool, *command) as process:
        deadline = time.monotonic() + _START_SECONDS
        while not (found := read_presence(store)) or not found.port or found == left_by_a_crash:
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The service did not start. See {log_of(tool)}.")
            time.sleep(0.05)
        yield found


@contextlib.contextmanager
def running(tool: Tool, *command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    log = log_of(tool)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output:
        process = subprocess.Popen(
            [*tool.command, *command],
            env=tool.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def log_of(tool: Tool) -> Path:
    return store_of(tool).database.with_name("output.log")


def wait_until_ready(service: Presence, root: Path) -> None:
    """Wait for the words, graph and vectors of a folder, as it is on disk now."""
    with contextlib.closing(Connection(service)) as connection:
        arguments = {"workspace_path": str(root), "wait_seconds": _REPORT_SECONDS}
        connection.call("POST /api/workspaces", arguments, {})
        reported = time.monotonic()
        while True:
            workspaces = connection.call("GET /api/status", {}, {})["workspaces"]
            [status] = [each for each in workspaces if each["root"] == str(root)]
            if status["state"] == "ready":
                return
            if status["state"] == "failed":
                raise RuntimeError(f"Indexing {root} failed: {status['warnings']}")
            if time.monotonic() > reported + _REPORT_SECONDS:
                reported = time.monotonic()
                left = f"{status['pending_files']:,} files, {status['pending_vectors']:,} vectors"
                progress(f"Indexing {root.name}: {left} to go. {' '.join(status['warnings'])}")
            time.sleep(0.25)


@contextlib.asynccontextmanager
async def mcp_over_http(service: Presence, root: Path, transport: str) -> AsyncIterator[Client]:
    query = urlencode({"token": service.token, "workspace": root})
    sse = transport == "SSE"
    server = sse_client(f"{service.url}/sse?{query}") if sse else f"{service.url}/mcp?{query}"
    async with Client(server) as client:
        yield client


def from_index(store: Store, sql: str) -> list[Any]:
    """The first column of a query on a store's one index."""
    [file] = store.indexes.glob(store.index("*").name)
    connection = apsw.Connection(str(file), flags=apsw.SQLITE_OPEN_READONLY)
    try:
        connection.set_busy_timeout(10_000)
        return [row[0] for row in connection.execute(sql)]
    finally:
        connection.close()


def forget_memory(store: Store) -> None:
    """Empty a scratch store's memory, and keep its indexes."""
    for suffix in ("", "-wal", "-shm"):
        Path(f"{store.database}{suffix}").unlink(missing_ok=True)
