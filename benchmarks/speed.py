"""The main path, timed for each tool on its own copy of one repository."""

import asyncio
import contextlib
import json
import random
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import numkong
import numpy as np
from mcp import Client

from benchmarks.figures import percentile, progress
from benchmarks.footprint import Footprint, megabytes_on_disk
from benchmarks.peers import Tool, call
from benchmarks.serving import from_index, mcp_over_http, store_of
from benchmarks.timing import interleaved, milliseconds
from benchmarks.workload import Workload, define, git, working_copy
from synapsed import Settings, load_embedder
from synapsed.presence import read_presence
from synapsed_shared.roles import Role
from synapsed_shared.store import Store
from synapsed_shared.vectors import quantize

Figures = dict[str, float]

_SWITCHED_FILES = 100
_SAVES = 5
_SEARCHES = 300
_IDLE_SECONDS = 10
_PATIENCE_SECONDS = 120
_START_ATTEMPTS = 4
_CODE_FILES = f"SELECT count(*) FROM files WHERE language != '' AND role <= {Role.TEST:d}"


class Trial:
    """One tool, one fresh copy of the repository with a second branch, and what was measured."""

    def __init__(self, tool: Tool, source: Path, home: Path) -> None:
        self.tool, self.home = tool, home
        self.root = working_copy(source, home / "repository")
        self.figures: Figures = {}
        self.footprint = Footprint(home)
        workload = Workload(self.root)
        self.files, self.queries = workload.files, workload.queries()
        self.answer_sizes: list[int] = []
        self.switched = random.Random(0).sample(self.files, min(_SWITCHED_FILES, len(self.files)))
        git(self.root, "checkout", "-qb", "other")
        for number, file in enumerate(self.switched):
            define(file, f"switched_marker_{number}x")
        git(self.root, "commit", "-qam", "Change")
        git(self.root, "checkout", "-q", "main")

    def begin(self, step: str) -> float:
        progress(f"{self.tool.name}: {step}")
        return time.perf_counter()

    async def search(self, client: Client) -> None:
        answer = await self.tool.search(client, self.root, next(self.queries))
        self.answer_sizes.append(len(answer))

    def note_searches(self, transport: str, times: list[float]) -> None:
        self.figures[f"Search p50, {transport} (ms)"] = statistics.median(times)
        self.figures["Median answer (characters)"] = statistics.median(
            self.answer_sizes[-len(times) :]
        )

    async def time_starts(self, cli: list[str | Path] | None) -> None:
        def by_cli(arguments: list[str | Path]) -> float:
            started = time.perf_counter()
            self.tool.run("search", next(self.queries), *arguments, cwd=self.root)
            return time.perf_counter() - started

        self.begin("starts")
        starts = [await self._time_start() for _ in range(3)]
        self.figures["stdio start to first answer (s)"] = statistics.median(starts)
        if cli is not None:
            self.figures["One CLI search (s)"] = statistics.median(by_cli(cli) for _ in range(3))

    async def time_edits(self, finds: Callable[[str], Awaitable[str]]) -> None:
        async def until_found(name: str, file: Path) -> None:
            path = file.relative_to(self.root).as_posix()
            async with asyncio.timeout(_PATIENCE_SECONDS):
                # An answer may repeat the query, so the name has to come with its file.
                while not (path in (answer := await finds(name)) and name in answer):  # noqa: ASYNC110
                    await asyncio.sleep(0.005)

        self.begin("saves and a branch switch")
        saves = []
        for number, file in enumerate(random.Random(1).sample(self.files, _SAVES)):
            await asyncio.sleep(0.5)
            started = time.perf_counter()
            define(file, f"saved_marker_{number}x")
            await until_found(f"saved_marker_{number}x", file)
            saves.append(time.perf_counter() - started)
        self.figures["Save to searchable, p50 (s)"] = statistics.median(saves)
        git(self.root, "checkout", "-q", ".")
        await asyncio.sleep(4)
        started = git(self.root, "checkout", "-q", "other")
        by_path = sorted(enumerate(self.switched), key=lambda pair: pair[1])
        for number, file in by_path[::-11]:
            await until_found(f"switched_marker_{number}x", file)
        self.figures["Branch switch (s)"] = time.perf_counter() - started

    def note_sizes(self, index: Path) -> None:
        self.figures["Peak memory (MB)"] = self.footprint.peak_megabytes
        self.figures["Index on disk (MB)"] = megabytes_on_disk(index)

    async def _time_start(self, attempts: int = _START_ATTEMPTS) -> float:
        """A peer's server may refuse to start while the one before it is still leaving."""
        try:
            started = time.perf_counter()
            async with self.tool.connect(self.root) as client:
                await self.search(client)
                return time.perf_counter() - started
        except Exception as error:
            if attempts == 1 or self.tool.name == "synapsed":
                raise
            progress(f"{self.tool.name} did not start ({error!r}). Trying again.")
        await asyncio.sleep(3)
        return await self._time_start(attempts - 1)


async def time_semble(trial: Trial) -> None:
    async with _semble_built(trial) as client:
        [times] = await interleaved([partial(trial.search, client)], _SEARCHES)
        trial.note_searches("stdio", times)
    await _finish_semble(trial)


async def time_codegraph(trial: Trial) -> None:
    started = trial.begin("the first index")
    with trial.footprint.sampling():
        await asyncio.to_thread(trial.tool.run, "init", trial.root, cwd=trial.root)
        indexed = time.perf_counter() - started
        trial.figures |= {"All code searchable (s)": indexed, "Words and graph (s)": indexed}
        async with trial.tool.connect(trial.root) as client:
            [times] = await interleaved([partial(trial.search, client)], 20)
            trial.note_searches("stdio", times)
            await trial.time_edits(lambda name: call(client, "codegraph_search", query=name))
    trial.note_sizes(trial.root / ".codegraph")
    await trial.time_starts(None)


async def time_synapsed(trial: Trial, semble: Trial | None) -> None:
    """With semble, if given, since the two are searched in turns."""
    store, figures = store_of(trial.tool), trial.figures
    try:
        started = trial.begin("the first index")
        async with trial.tool.connect(trial.root) as client:
            with trial.footprint.sampling():
                busy = await _time_first_index(trial, client, store, started)
            idle = await _time_searches(trial, client, semble)
            figures["Search p95, indexing ÷ idle"] = percentile(busy, 95) / percentile(idle, 95)
            with trial.footprint.sampling():
                await trial.time_edits(lambda name: trial.tool.search(client, trial.root, name))
                await _until_ready(client)
                [before] = from_index(store, "SELECT max(id) FROM vectors")
                git(trial.root, "checkout", "-q", "main")
                await asyncio.sleep(1)
                await _until_ready(client)
                [after] = from_index(store, "SELECT max(id) FROM vectors")
                figures["Vectors made on switching back"] = after - before
        await trial.time_starts([])
        trial.begin("idle")
        await asyncio.sleep(6)
        spent = trial.footprint.cpu_seconds()
        await asyncio.sleep(_IDLE_SECONDS)
        figures["Idle CPU (%)"] = 100 * (trial.footprint.cpu_seconds() - spent) / _IDLE_SECONDS
        figures["Idle memory (MB)"] = trial.footprint.megabytes()
        trial.note_sizes(store.indexes)
    finally:
        trial.tool.run("stop", cwd=trial.root)
    if semble:
        await _finish_semble(semble)


async def time_vectors(trial: Trial) -> None:
    """A second build, with nothing asked of it, beside the embedder alone on the same texts."""
    trial.begin("the model alone")
    trial.tool.run("index", trial.root, "--no-embed", cwd=trial.root)
    cards = from_index(store_of(trial.tool), "SELECT DISTINCT text FROM pending_vectors")
    sample = random.Random(0).sample(cards, min(len(cards), 6_000))
    embedder = load_embedder(Settings())
    started = time.perf_counter()
    await asyncio.gather(*(asyncio.to_thread(embedder.embed, sample[n::2]) for n in range(2)))
    alone = (time.perf_counter() - started) * len(cards) / len(sample)
    trial.figures["The model alone on the same texts (s)"] = alone


@contextlib.asynccontextmanager
async def _semble_built(trial: Trial) -> AsyncIterator[Client]:
    """Search it at once: after three times its build's time, each search checks every file."""
    started = trial.begin("the first index")
    async with trial.tool.connect(trial.root) as client:
        with trial.footprint.sampling():
            await trial.search(client)
            trial.figures["All code searchable (s)"] = time.perf_counter() - started
        yield client


async def _finish_semble(trial: Trial) -> None:
    trial.note_sizes(next(trial.home.glob("*/index*")).parent)
    await trial.time_starts([trial.root])


async def _time_searches(trial: Trial, stdio: Client, semble: Trial | None) -> list[float]:
    """Each transport and semble in turns, then the floor. Returns our times over stdio."""
    service = read_presence(store_of(trial.tool))
    assert service
    await asyncio.to_thread(trial.footprint.settle)
    async with contextlib.AsyncExitStack() as stack:
        clients = {"stdio": stdio}
        for transport in ("SSE", "Streamable HTTP"):
            connecting = mcp_over_http(service, trial.root, transport)
            clients[transport] = await stack.enter_async_context(connecting)
        searchers = [(trial, transport, client) for transport, client in clients.items()]
        if semble:
            rival = await stack.enter_async_context(_semble_built(semble))
            searchers.append((semble, "stdio", rival))
        trial.begin("searches")
        times = await interleaved([partial(t.search, c) for t, _, c in searchers], _SEARCHES)
        for (searcher, transport, _), each in zip(searchers, times, strict=True):
            searcher.note_searches(transport, each)
        await _time_floor(trial, clients)
    return times[0]


async def _time_floor(trial: Trial, clients: dict[str, Client]) -> None:
    """What no search with a vector channel can do without."""
    embedder = load_embedder(Settings())
    query = quantize(embedder.embed(["a query"]))
    [count] = from_index(store_of(trial.tool), "SELECT count(card) FROM nodes")
    vectors = np.random.default_rng(0).integers(-127, 127, (count, query.shape[1]), np.int8)

    async def embed() -> None:
        embedder.embed([next(trial.queries)])

    async def scan() -> None:
        numkong.dot(vectors, query)

    # With no query it is refused at once, and so costs only the round trip.
    trips = [partial(each.call_tool, "synapse_hybrid_query", {}) for each in clients.values()]
    embedding, scanning, *transports = map(
        statistics.median, await interleaved([embed, scan, *trips], _SEARCHES)
    )
    trial.figures |= {"Floor: one embedding (ms)": embedding, "Floor: one scan (ms)": scanning}
    for name, trip in zip(clients, transports, strict=True):
        trial.figures[f"Floor: a trivial call, {name} (ms)"] = trip
        trial.figures[f"Floor in all, {name} (ms)"] = trip + embedding + scanning


async def _time_first_index(
    trial: Trial, client: Client, store: Store, started: float
) -> list[float]:
    """Follow the first index to its end. Returns the times of searches made meanwhile."""
    times: list[float] = []
    # When each count of code files was reached. Only the end tells which count is all of them.
    first_seen: dict[int, float] = {}
    while True:
        status = await _status(client)
        state, now = status["state"], time.perf_counter() - started
        if status["files"] and "Words and graph (s)" not in trial.figures:
            [code_files] = from_index(store, _CODE_FILES)
            first_seen.setdefault(code_files, time.perf_counter() - started)
            if state != "indexing":
                trial.figures["All code searchable (s)"] = min(first_seen[code_files], now)
                trial.figures["Words and graph (s)"] = now
                trial.begin("vectors")
        if state == "ready":
            # Without its model it is ready at once, and searches with two channels.
            if status["pending_vectors"]:
                raise RuntimeError(f"No vectors are being made: {status['warnings']}")
            trial.figures["All vectors (s)"] = now
            return times
        if status["files"]:
            times.append(await milliseconds(trial.search(client)))
        await asyncio.sleep(0.1 if state == "indexing" else 0.25)


async def _status(client: Client) -> Any:
    workspaces = json.loads(await call(client, "synapse_status"))["workspaces"]
    status = workspaces[0] if workspaces else {"state": "indexing", "files": 0}
    if status["state"] == "failed":
        raise RuntimeError(f"Indexing failed: {status}")
    return status


async def _until_ready(client: Client) -> None:
    async with asyncio.timeout(_PATIENCE_SECONDS):
        while (await _status(client))["state"] != "ready":  # noqa: ASYNC110
            await asyncio.sleep(0.05)
