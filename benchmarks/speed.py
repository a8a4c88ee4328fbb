"""The main path, timed for each tool on its own copy of one repository."""

import asyncio
import itertools
import json
import random
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import apsw
from mcp import Client
from mcp.client.sse import sse_client

from benchmarks.footprint import Footprint, megabytes_on_disk
from benchmarks.peers import Tool, call
from synapsed import Settings, load_embedder
from synapsed.presence import read_presence
from synapsed_shared.store import Store

Figures = dict[str, float]

_SWITCHED_FILES = 100
_SAVES = 5
_IDLE_SECONDS = 10
_DEFINITIONS = {
    ".py": "\n\ndef {0}():\n    return 1\n",
    ".go": "\n\nfunc {0}() int {{ return 1 }}\n",
    ".rs": "\n\nfn {0}() -> i32 {{ 1 }}\n",
    ".ts": "\n\nexport function {0}() {{ return 1 }}\n",
}


class Trial:
    """One tool, one fresh copy of the repository with a second branch, and what was measured."""

    def __init__(self, tool: Tool, source: Path, home: Path) -> None:
        self.tool, self.home, self.root = tool, home, home / "repository"
        self.figures: Figures = {}
        self.footprint = Footprint(home)
        shutil.copytree(source, self.root, symlinks=True)
        by_suffix = [sorted(self.root.rglob(f"*{suffix}")) for suffix in _DEFINITIONS]
        self.files = [file for file in max(by_suffix, key=len) if file.stat().st_size > 2_000]
        self.queries = _queries(self.files)
        self.switched = random.Random(0).sample(self.files, min(_SWITCHED_FILES, len(self.files)))
        self.git("init", "-qb", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "Start")
        self.git("checkout", "-qb", "other")
        for number, file in enumerate(self.switched):
            _define(file, f"switched_marker_{number}x")
        self.git("commit", "-qam", "Change")
        self.git("checkout", "-q", "main")

    def git(self, *arguments: str) -> None:
        settings = [
            "-c",
            "user.name=Bench",
            "-c",
            "user.email=bench@example.com",
            "-c",
            "gc.auto=0",
        ]
        subprocess.run(["git", *settings, *arguments], cwd=self.root, check=True)

    async def search(self, client: Client) -> str:
        return await self.tool.search(client, self.root, next(self.queries))

    async def time_searches(self, client: Client, name: str, count: int = 200) -> list[float]:
        times, sizes = [], []
        for _ in range(count):
            started = time.perf_counter()
            sizes.append(len(await self.search(client)))
            times.append(1000 * (time.perf_counter() - started))
        self.figures[f"Search p50, {name} (ms)"] = statistics.median(times)
        self.figures["Median answer (characters)"] = statistics.median(sizes)
        return times

    async def time_starts(self, cli: list[str | Path] | None) -> None:
        async def over_stdio() -> float:
            started = time.perf_counter()
            async with self.tool.connect(self.root) as client:
                await self.search(client)
                return time.perf_counter() - started

        def by_cli(arguments: list[str | Path]) -> float:
            started = time.perf_counter()
            self.tool.run("search", next(self.queries), *arguments, cwd=self.root)
            return time.perf_counter() - started

        starts = [await over_stdio() for _ in range(3)]
        self.figures["stdio start to first answer (s)"] = statistics.median(starts)
        if cli is not None:
            self.figures["One CLI search (s)"] = statistics.median(by_cli(cli) for _ in range(3))

    async def time_edits(self, finds: Callable[[str], Awaitable[str]]) -> None:
        async def until_found(name: str, file: Path) -> None:
            path = file.relative_to(self.root).as_posix()
            # An answer may repeat the query, so the name has to come with its file.
            while not (path in (answer := await finds(name)) and name in answer):  # noqa: ASYNC110
                await asyncio.sleep(0.005)

        saves = []
        for number, file in enumerate(random.Random(1).sample(self.files, _SAVES)):
            await asyncio.sleep(0.5)
            started = time.perf_counter()
            _define(file, f"saved_marker_{number}x")
            await until_found(f"saved_marker_{number}x", file)
            saves.append(time.perf_counter() - started)
        self.figures["Save to searchable, p50 (s)"] = statistics.median(saves)
        self.git("checkout", "-q", ".")
        await asyncio.sleep(4)
        started = time.perf_counter()
        self.git("checkout", "-q", "other")
        by_path = sorted(enumerate(self.switched), key=lambda pair: pair[1])
        for number, file in by_path[::-11]:
            await until_found(f"switched_marker_{number}x", file)
        self.figures["Branch switch (s)"] = time.perf_counter() - started

    def note_sizes(self, index: Path) -> None:
        self.figures["Peak memory (MB)"] = self.footprint.peak_megabytes
        self.figures["Index on disk (MB)"] = megabytes_on_disk(index)


async def time_semble(trial: Trial) -> None:
    started = time.perf_counter()
    with trial.footprint.sampling():
        async with trial.tool.connect(trial.root) as client:
            await trial.search(client)
            trial.figures["All code searchable (s)"] = time.perf_counter() - started
            await trial.time_searches(client, "stdio")
    await trial.time_starts([trial.root])
    trial.note_sizes(next(trial.home.glob("*/index*")).parent)


async def time_codegraph(trial: Trial) -> None:
    started = time.perf_counter()
    with trial.footprint.sampling():
        await asyncio.to_thread(trial.tool.run, "init", trial.root, cwd=trial.root)
        indexed = time.perf_counter() - started
        trial.figures |= {"All code searchable (s)": indexed, "Words and graph (s)": indexed}
        async with trial.tool.connect(trial.root) as client:
            await trial.time_searches(client, "stdio", count=15)
            await trial.time_edits(lambda name: call(client, "codegraph_search", query=name))
    await trial.time_starts(None)
    trial.note_sizes(trial.root / ".codegraph")


async def time_synapsed(trial: Trial) -> None:
    store = Store(trial.home / "synapse.db")
    figures = trial.figures
    try:
        with trial.footprint.sampling():
            started = time.perf_counter()
            async with trial.tool.connect(trial.root) as client:
                busy = await _time_first_index(trial, client, store, started)
                idle = await trial.time_searches(client, "stdio")
                figures["Search p95, indexing ÷ idle"] = _p95(busy or idle) / _p95(idle)
                for transport in ("SSE", "Streamable HTTP"):
                    async with _over_http(store, trial.root, transport) as other:
                        await trial.time_searches(other, transport)
                await trial.time_edits(lambda name: trial.tool.search(client, trial.root, name))
                await _until(client, "ready")
                before = _from_index(store, "SELECT max(id) FROM vectors")
                trial.git("checkout", "-q", "main")
                await asyncio.sleep(1)
                await _until(client, "ready")
                after = _from_index(store, "SELECT max(id) FROM vectors")
                figures["Vectors made on switching back"] = after[0] - before[0]
        await trial.time_starts([])
        await asyncio.sleep(6)
        spent = trial.footprint.cpu_seconds()
        await asyncio.sleep(_IDLE_SECONDS)
        figures["Idle CPU (%)"] = 100 * (trial.footprint.cpu_seconds() - spent) / _IDLE_SECONDS
        figures["Idle memory (MB)"] = trial.footprint.megabytes()
        trial.note_sizes(store.indexes)
    finally:
        trial.tool.run("stop", cwd=trial.root)


async def time_vectors(trial: Trial) -> None:
    """A second build, with nothing asked of it, beside the embedder alone on the same texts."""
    trial.tool.run("index", trial.root, "--no-embed", cwd=trial.root)
    cards = _from_index(
        Store(trial.home / "synapse.db"), "SELECT DISTINCT text FROM pending_vectors"
    )
    sample = random.Random(0).sample(cards, min(len(cards), 6_000))
    embedder = load_embedder(Settings())
    started = time.perf_counter()
    await asyncio.gather(*(asyncio.to_thread(embedder.embed, sample[n::2]) for n in range(2)))
    alone = (time.perf_counter() - started) * len(cards) / len(sample)
    trial.figures["The model alone on the same texts (s)"] = alone


async def _time_first_index(
    trial: Trial, client: Client, store: Store, started: float
) -> list[float]:
    """Follow the first index to its end. Returns the times of searches made meanwhile."""
    times: list[float] = []
    while True:
        status = await _status(client)
        state, now = status["state"], time.perf_counter() - started
        # Files go in the order source, tests, prose: once prose is in, all code is.
        if state != "indexing" or (status["files"] and _code_is_in(store)):
            trial.figures.setdefault("All code searchable (s)", now)
        if state != "indexing":
            trial.figures.setdefault("Words and graph (s)", now)
        if state == "ready":
            trial.figures["All vectors (s)"] = now
            return times
        if status["files"]:
            asked = time.perf_counter()
            await trial.search(client)
            times.append(1000 * (time.perf_counter() - asked))
        await asyncio.sleep(0.1 if state == "indexing" else 0.25)


def _code_is_in(store: Store) -> bool:
    # Several batches are under way at once, so one file of prose is not yet proof.
    prose_bytes = (
        "SELECT total(length(text)) FROM files JOIN contents ON id = file_id WHERE role > 2"
    )
    return bool(_from_index(store, prose_bytes)[0] > 400_000)


@asynccontextmanager
async def _over_http(store: Store, root: Path, transport: str) -> AsyncIterator[Client]:
    service = read_presence(store)
    assert service
    query = f"?token={service.token}&workspace={root}"
    sse = transport == "SSE"
    server = sse_client(f"{service.url}/sse{query}") if sse else f"{service.url}/mcp{query}"
    async with Client(server) as client:
        yield client


async def _status(client: Client) -> Any:
    workspaces = json.loads(await call(client, "synapse_status"))["workspaces"]
    return workspaces[0] if workspaces else {"state": "indexing", "files": 0}


async def _until(client: Client, state: str) -> None:
    while (await _status(client))["state"] != state:  # noqa: ASYNC110
        await asyncio.sleep(0.05)


def _from_index(store: Store, sql: str) -> list[Any]:
    [file] = store.indexes.glob("*.db")
    connection = apsw.Connection(str(file), flags=apsw.SQLITE_OPEN_READONLY)
    try:
        return [value for (value,) in connection.execute(sql)]
    finally:
        connection.close()


def _queries(files: list[Path]) -> Iterator[str]:
    """Distinct queries in the repository's own words: short runs from its comments and docs."""
    rng = random.Random(2)
    sample = rng.sample(files, min(len(files), 600))
    texts = (file.read_text("utf-8", "replace") for file in sample)
    phrases = {p for text in texts for p in re.findall(r"(?:\b[a-z]{2,} ){4,7}[a-z]{3,}\b", text)}
    return itertools.cycle(rng.sample(sorted(phrases), len(phrases)))


def _define(file: Path, name: str) -> None:
    with file.open("a") as stream:
        stream.write(_DEFINITIONS[file.suffix].format(name))


def _p95(times: list[float]) -> float:
    return sorted(times)[int(0.95 * len(times))]
