"""Every operation through each interface that has it, on a small and a large repository."""

import asyncio
import contextlib
import logging
import statistics
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from benchmarks import figures, peers
from benchmarks.breadth_cases import CASES, Case, Scene
from benchmarks.figures import progress
from benchmarks.footprint import Footprint
from benchmarks.releases import source_release
from benchmarks.serving import forget_memory, serving, store_of, wait_until_ready
from benchmarks.timing import milliseconds
from benchmarks.workload import Workload, working_copy
from synapsed import Settings, Synapse
from synapsed.client import Connection
from synapsed_query.operation import Operation
from synapsed_query.operations import all_operations

# One in Python and one in Rust. Nothing has been tuned on either.
REPOSITORIES = {"small": ("jinja2", "3.1.4"), "large": ("polars", "1.17.1")}
_CALLS = {"MCP": 7, "REST": 7, "API": 7, "CLI": 2}

Caller = Callable[[Case], Awaitable[object]]


async def run(work: Path, size: str, only_prepare: bool = False) -> bool:
    """False if a call failed. The copy and its index are kept for the next run, but no memory."""
    if missing := {operation.name for operation in all_operations()} - CASES.keys():
        raise SystemExit(f"Add a case to breadth_cases.py for {', '.join(sorted(missing))}.")
    source = source_release(work / "releases", *REPOSITORIES[size])
    folder = work / "breadth" / source.name
    root, tool = working_copy(source, folder / source.name), peers.synapsed(folder / "store")
    forget_memory(store_of(tool))
    async with contextlib.AsyncExitStack() as stack:
        service = stack.enter_context(serving(tool, "serve"))
        wait_until_ready(service, root)
        if only_prepare:
            return True
        progress(f"Filling the memory of {source.name}")
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        connection = stack.enter_context(contextlib.closing(Connection(service)))
        scene = Scene(Workload(root), connection, scratch)
        mcp = await stack.enter_async_context(tool.connect(root))
        database = store_of(tool).database
        api = await stack.enter_async_context(Synapse(Settings(), db_path=database, workspace=root))
        await api.embedder()
        # A first search sets off work in the background, which would slow the first rows.
        await api.hybrid_query(scene.phrase())
        await peers.call(mcp, "synapse_hybrid_query", query=scene.phrase())
        await asyncio.to_thread(Footprint(database.parent).settle)

        def callers(operation: Operation[Any, Any]) -> dict[str, Caller]:
            # In threads: a blocked loop would keep a transaction of the API's open.
            async def by_rest(case: Case) -> None:
                await asyncio.to_thread(scene.call, operation.routes[0], **case.arguments)

            async def by_cli(case: Case) -> None:
                await asyncio.to_thread(tool.run, *case.command or (), cwd=root)

            found: dict[str, Caller] = {"CLI": by_cli}
            if name := operation.tool:
                found["MCP"] = lambda case: peers.call(mcp, name, **case.arguments)
            if operation.routes:
                found["REST"] = by_rest
            if method := getattr(api, operation.name, None):
                found["API"] = lambda case: method(**case.arguments)
            elif operation.name == "index_workspace":
                found["API"] = lambda case: api.index(case.arguments["workspace_path"])
            return found

        operations = {operation.name: operation for operation in all_operations()}
        times: dict[str, dict[str, list[float]]] = {name: {} for name in CASES}
        for name in CASES:
            try:
                times[name] = await _time(name, scene, callers(operations[name]))
            except Exception:
                logging.exception("%s failed.", name)
    figures.save(work, "breadth", {size: times})
    return all(times.values())


def report(work: Path) -> str:
    """Median ms, the slowest first. A command's time includes starting its process."""
    saved = figures.load(work, "breadth")
    sizes = [size for size in REPOSITORIES if size in saved]
    rows = []
    for name in saved[sizes[-1]] if sizes else ():
        medians = [
            {front: statistics.median(times) for front, times in saved[size].get(name, {}).items()}
            for size in sizes
        ]
        served = [max((m[f] for f in m if f != "CLI"), default=0) for m in medians]
        slowest = max(
            (max(times) for front, times in saved[sizes[-1]][name].items() if front != "CLI"),
            default=None,
        )
        cells = [m.get(front, "-") if m else "failed" for m in medians for front in _CALLS]
        growth = served[-1] / served[0] if served[0] else None
        rows.append((served[-1], [f"`{name}`", *cells, growth, slowest]))
    header = [f"{front}, {size}" for size in sizes for front in _CALLS]
    rows.sort(key=lambda row: -row[0])
    return figures.table(
        ["Median (ms)", *header, "Large ÷ small", "Slowest call but CLI"], [row for _, row in rows]
    )


async def _time(name: str, scene: Scene, callers: dict[str, Caller]) -> dict[str, list[float]]:
    """The interfaces take turns, and each call has new arguments."""
    times: dict[str, list[float]] = {}
    for turn in range(max(_CALLS.values())):
        for front, caller in callers.items():
            if turn < _CALLS[front]:
                case = await asyncio.to_thread(CASES[name], scene)
                if front != "CLI" or case.command:
                    times.setdefault(front, []).append(await milliseconds(caller(case)))
    progress(f"  {name}: " + ", ".join(f"{f} {statistics.median(t):.1f}" for f, t in times.items()))
    return times
