"""A tree ten times Django's size beside Django: cost of indexing, resuming, and search."""

import asyncio
import contextlib
import json
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import apsw
import psutil
from mcp import Client

from benchmarks import figures, peers
from benchmarks.figures import percentile, progress
from benchmarks.footprint import Footprint, megabytes_on_disk
from benchmarks.peers import Tool
from benchmarks.releases import source_release
from benchmarks.serving import from_index, log_of, mcp_over_http, running, serving, store_of
from benchmarks.timing import interleaved
from benchmarks.workload import Workload

# Python, C, C++ and Rust, from projects that share no code.
_RELEASES = {
    "astropy": "6.1.7",
    "grpcio": "1.68.1",
    "nova": "30.0.0",
    "pandas": "2.2.3",
    "salt": "3007.1",
    "scikit-learn": "1.5.2",
    "sympy": "1.13.3",
    "twisted": "24.11.0",
    "uv": "0.5.11",
}
_SEARCHES = 300
_REPORT_SECONDS = 15
_INDEXED = "FROM files WHERE language != ''"


def big_tree(work: Path) -> Path:
    for package, version in _RELEASES.items():
        source_release(work / "scale", package, version)
    return (work / "scale").resolve()


class Scale:
    """Each step runs by itself. The stores stay in the work folder, so vectors are made once."""

    def __init__(self, work: Path, small: Path, large: Path) -> None:
        self._work = work
        self._roots = {"small": small, "large": large}

    def words(self) -> None:
        """Words and graph from nothing."""
        for size, root in self._roots.items():
            with self._scratch(size) as tool:
                measured = _index(tool, root, "--no-embed")
                store = store_of(tool)
                paths = from_index(store, f"SELECT path {_INDEXED}")
                text = sum((root / path).stat().st_size for path in paths) / 1e6
                sizes = {"Text indexed (MB)": text, "Files": len(paths)}
                sizes["Index on disk, without vectors (MB)"] = megabytes_on_disk(store.indexes)
                self._save(size, sizes | {f"Words and graph: {k}": v for k, v in measured.items()})

    def resume(self) -> None:
        """Kill a first index midway. A file that is done again gets a new id, and so shows."""
        root = self._roots["large"]
        midway = 0.4 * sum(path.is_file() for path in root.rglob("*"))
        rows = f"SELECT id || ' ' || path {_INDEXED}"
        with self._scratch("large") as tool:
            with running(tool, "index", root, "--no-embed") as process:
                _follow(process, tool, until=lambda: _count(tool, "files") >= midway)
                if process.poll() is not None:
                    raise RuntimeError(f"Indexing ended before it was killed. See {log_of(tool)}.")
                parent = psutil.Process(process.pid)
                for each in [parent, *parent.children(recursive=True)]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        each.kill()
            finished = set(from_index(store_of(tool), rows))
            progress(f"Killed with {len(finished):,} files done.")
            measured = _index(tool, root, "--no-embed")
            in_the_end = set(from_index(store_of(tool), rows))
        resumed = {
            "files done when killed": len(finished),
            "of those, done again": len(finished - in_the_end),
            "files in the end": len(in_the_end),
        }
        self._save("large", {f"Resumed: {k}": v for k, v in (resumed | measured).items()})

    def vectors(self) -> None:
        """It may be stopped and run again: the cost of each stretch is added to that saved."""
        for size, root in self._roots.items():
            self._embed(size, root)

    async def search(self) -> None:
        """Over SSE, in turns. No worker runs, so vectors that are missing stay missing."""
        if not all(_count(self._kept(size), "vectors") for size in self._roots):
            raise SystemExit("There are no vectors to search yet. Run scale-vectors first.")
        async with contextlib.AsyncExitStack() as stack:
            searches = []
            for size, root in self._roots.items():
                tool = self._kept(size)
                service = stack.enter_context(serving(tool, "query"))
                client = await stack.enter_async_context(mcp_over_http(service, root, "SSE"))
                await _until_model_is_used(client)
                await asyncio.to_thread(Footprint(self._home(size)).settle)
                searches.append(partial(_search, client, Workload(root).queries()))
            await interleaved(searches, _SEARCHES // 10)
            for size, times in zip(
                self._roots, await interleaved(searches, _SEARCHES), strict=True
            ):
                tool = self._kept(size)
                made, pending = _count(tool, "vectors"), _count(tool, "pending_vectors")
                searched = {
                    "Search p50 (ms)": statistics.median(times),
                    "Search p95 (ms)": percentile(times, 95),
                    "Vectors in place for those searches (%)": 100 * made / (made + pending),
                    "Query service's memory (MB)": Footprint(self._home(size)).megabytes(),
                }
                self._save(size, searched)

    def _embed(self, size: str, root: Path) -> None:
        tool = self._kept(size)
        _index(tool, root, "--no-embed")
        had = _count(tool, "vectors")
        if not _count(tool, "pending_vectors"):
            return
        saved = figures.load(self._work, "scale").get(size, {}) if had else {}
        footprint, started = Footprint(self._home(size)), time.perf_counter()
        cpu_seconds = 0.0

        def save_so_far() -> bool:
            nonlocal cpu_seconds
            cpu_seconds = max(cpu_seconds, footprint.cpu_seconds())
            stretch = {
                "Vectors: made": _count(tool, "vectors") - had,
                "Vectors: time (s)": time.perf_counter() - started,
                "Vectors: CPU (s)": cpu_seconds,
            }
            totals = {name: saved.get(name, 0) + value for name, value in stretch.items()}
            peak = "Vectors: peak memory (MB)"
            totals[peak] = max(saved.get(peak, 0), footprint.peak_megabytes)
            totals["Vectors: still to make"] = _count(tool, "pending_vectors")
            totals["Index on disk (MB)"] = megabytes_on_disk(store_of(tool).indexes)
            self._save(size, totals)
            return False

        with footprint.sampling(), running(tool, "index", root) as process:
            _follow(process, tool, until=save_so_far, pause=1)
            save_so_far()

    @contextlib.contextmanager
    def _scratch(self, size: str) -> Iterator[Tool]:
        """An empty store, which becomes the kept one if there is none yet."""
        with tempfile.TemporaryDirectory(dir=self._work) as scratch:
            home = Path(scratch, "store")
            yield peers.synapsed(home)
            if not self._home(size).exists():
                self._home(size).parent.mkdir(exist_ok=True)
                shutil.move(home, self._home(size))

    def _home(self, size: str) -> Path:
        return self._work / "scale-stores" / self._roots[size].name

    def _kept(self, size: str) -> Tool:
        return peers.synapsed(self._home(size))

    def _save(self, size: str, measured: dict[str, Any]) -> None:
        saved = figures.load(self._work, "scale").get(size, {})
        figures.save(self._work, "scale", {size: saved | measured})


def report(work: Path) -> str:
    saved = figures.load(work, "scale")
    small, large = saved.get("small", {}), saved.get("large", {})
    ratios = {name: large[name] / small[name] for name in large if small.get(name)}
    return figures.side_by_side("Scale", {"Small": small, "Large": large, "Large ÷ small": ratios})


def _index(tool: Tool, root: Path, *options: str) -> dict[str, float]:
    progress(f"Indexing {root.name}")
    footprint = Footprint(store_of(tool).database.parent)
    started, cpu_before = time.perf_counter(), _cpu_of_children()
    with footprint.sampling(), running(tool, "index", root, *options) as process:
        _follow(process, tool)
        seconds = time.perf_counter() - started
    [symbols] = from_index(store_of(tool), "SELECT count(*) FROM nodes WHERE type = 'symbol'")
    return {
        "symbols": symbols,
        "edges": _count(tool, "edges"),
        "time (s)": seconds,
        "CPU (s)": _cpu_of_children() - cpu_before,
        "peak memory (MB)": footprint.peak_megabytes,
    }


def _follow(
    process: subprocess.Popen[bytes],
    tool: Tool,
    until: Callable[[], bool] = bool,
    pause: float = 0.05,
) -> None:
    """Report progress until the process ends, or until told."""
    reported = time.monotonic()
    while process.poll() is None and not until():
        time.sleep(pause)
        if time.monotonic() > reported + _REPORT_SECONDS:
            reported = time.monotonic()
            progress(f"  {_count(tool, 'files'):,} files, {_count(tool, 'vectors'):,} vectors")
    if process.returncode:
        raise RuntimeError(f"Indexing failed: {log_of(tool).read_text()[-2000:]}")


def _count(tool: Tool, table: str) -> int:
    """0 while the index is still being created."""
    with contextlib.suppress(ValueError, apsw.SQLError, apsw.CantOpenError):
        return int(from_index(store_of(tool), f"SELECT count(*) FROM {table}")[0])
    return 0


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def _search(client: Client, queries: Iterator[str]) -> bool:
    """Whether all three channels were used."""
    answer = json.loads(await peers.call(client, "synapse_hybrid_query", query=next(queries)))
    return bool(answer["vector_retrieval_used"])


async def _until_model_is_used(client: Client) -> None:
    deadline = time.monotonic() + 120
    while not await _search(client, iter(["warm up"])):
        if time.monotonic() > deadline:
            raise RuntimeError("Search is not using its vector channel.")
