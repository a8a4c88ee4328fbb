"""What verdicts add to search and recall, in a large project with many anchored memories."""

# What is waited for happens in another process.
# ruff: noqa: ASYNC110
import asyncio
import contextlib
import random
import shutil
import statistics
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import msgspec

from benchmarks.anchors.truth import Definition, definitions
from synapsed import Synapse
from synapsed_query.anchors.ordering import Page
from synapsed_query.anchors.recording import Recorder
from synapsed_query.anchors.report import AnchorReport
from synapsed_query.memory.model import Memory, now_ms
from synapsed_query.memory.store import Filter
from synapsed_shared.words import plain_words

MEMORIES = 10_000
_EDITED_SHARE = 0.05
_BATCH = 500
# Django itself has fewer functions than there are memories.
_PARTS = ("django", "tests/admin_views", "tests/queries", "tests/forms_tests")
_SAVED_LINE = "synapsed_benchmark_edit = "

Read = Callable[[Definition], Awaitable[object]]


async def prepare(source: Path, work: Path) -> None:
    """A copy of the project with a memory on each of many functions, some of them then edited."""
    root = work / "code"
    if not root.exists():
        shutil.copytree(source, root)
    functions = _functions(root)
    async with Synapse(db_path=work / "synapse.db", workspace=root) as synapse:
        await synapse.index(root, embed=False)
        async with synapse.context.service.memories.store.read() as reads:
            done = await reads.count(Filter())
        for start in range(done, MEMORIES, _BATCH):
            await _remember(synapse, functions[start : start + _BATCH])
        await synapse.context.service.memories.backfill.drain()
        await synapse.index(root)
        edited = functions[: int(MEMORIES * _EDITED_SHARE)]
        for function in sorted(edited, key=lambda each: -each.line):
            _save(root, function, 0)
        await synapse.index(root)
    (work / "prepared").touch()


async def measure(work: Path, calls: int, saves: int) -> list[list[object]]:
    """Rows of what was read and when, and its median milliseconds without and with verdicts."""
    root = work / "code"
    functions = random.Random(1).sample(_functions(root), calls)
    async with Synapse(db_path=work / "synapse.db", workspace=root) as synapse, _worker(synapse):
        reads: dict[str, Read] = {
            "search": lambda f: synapse.hybrid_query(_query(f)),
            "recall, project": lambda f: synapse.recall(),
            "recall, one file": lambda f: synapse.recall([f.path]),
        }
        await synapse.index(root)
        started = time.perf_counter()
        checked = await synapse.check_memories(limit=1)
        print(f"Every verdict from cold: {time.perf_counter() - started:.1f} s, {checked.counts}")
        times: dict[tuple[str, str, bool], list[float]] = defaultdict(list)
        for name, read in reads.items():
            for number, function in enumerate(functions):
                await read(function)
                for is_on in (number % 2 == 0, number % 2 == 1):
                    times[name, "at rest", is_on].append(await _timed(read, function, is_on))
            for number, function in enumerate(functions[:saves]):
                original = (root / function.path).read_bytes()
                for is_on in (number % 2 == 0, number % 2 == 1):
                    (root / function.path).write_bytes(original)
                    await _until_indexed(synapse, function, _save(root, function, time.time_ns()))
                    times[name, "after a save", is_on].append(await _timed(read, function, is_on))
                    await synapse.check_memories([function.path], limit=1)
                (root / function.path).write_bytes(original)
    rows: list[list[object]] = []
    for name, when in dict.fromkeys(key[:2] for key in times):
        off, on = (statistics.median(times[name, when, is_on]) for is_on in (False, True))
        rows.append([name, when, f"{off:.2f}", f"{on:.2f}", f"{on / off - 1:+.0%}"])
    return rows


def _functions(root: Path) -> list[Definition]:
    found = [each for part in _PARTS for each in _in(root, part)]
    functions = [f for f in found if f.statements and f.statements[0][0] > f.line]
    return random.Random(0).sample(functions, len(functions))


def _in(root: Path, part: str) -> Iterator[Definition]:
    for each in definitions(root / part, root):
        yield msgspec.structs.replace(each, path=f"{part}/{each.path}")


def _query(function: Definition) -> str:
    return plain_words(function.qualified)


async def _remember(synapse: Synapse, functions: Sequence[Definition]) -> None:
    """As remember does, but in one transaction and with the vectors left for later."""
    recorder, now, memories = Recorder(synapse.context), now_ms(), []
    for function in functions:
        generator = random.Random(function.qualified)
        used = generator.sample(sorted(function.uses), min(len(function.uses), 4))
        text = f"Take care with {_query(function)}: it relies on {plain_words(' '.join(used))}."
        targets = await recorder.targets([f"{function.path}::{function.qualified}"])
        memories.append(
            Memory(
                id=str(uuid.uuid4()),
                project_id=targets[0].project.id,
                text=text,
                anchors=await recorder.anchors(targets, text),
                importance=round(generator.random(), 2),
                created_at=now,
                updated_at=now,
                stated_at=now,
            )
        )
    async with synapse.context.service.memories.store.edit() as edits:
        await edits.put_snapshots(recorder.codes)
        await edits.put(memories)


def _save(root: Path, function: Definition, value: int) -> str:
    """Add a statement to the end of a function. Gives the statement."""
    lines = (root / function.path).read_text("utf-8").splitlines(keepends=True)
    first = lines[function.statements[0][0] - 1]
    statement = f"{_SAVED_LINE}{value}"
    lines.insert(function.end_line, f"{first.removesuffix(first.lstrip())}{statement}\n")
    (root / function.path).write_text("".join(lines), "utf-8")
    return statement


async def _until_indexed(synapse: Synapse, function: Definition, statement: str) -> None:
    """By reads that no verdict takes part in, so that the timed one is the first to meet it."""
    first, last = function.end_line, function.end_line + 1
    while statement not in ((await synapse.read(function.path, first, last)).content or ""):
        await asyncio.sleep(0.005)
    while (await synapse.status()).workspaces[0].state == "indexing":
        await asyncio.sleep(0.005)


async def _timed(read: Read, function: Definition, with_verdicts: bool) -> float:
    with contextlib.nullcontext() if with_verdicts else _no_verdicts():
        started = time.perf_counter()
        await read(function)
        return 1000 * (time.perf_counter() - started)


@contextlib.contextmanager
def _no_verdicts() -> Iterator[None]:
    """Every call from a read into anchors, replaced by the least that lets it answer."""

    async def nothing(*_: object) -> Any:
        return ()

    async def reports(context: Any, view: Any, memories: Any, *_: object) -> Any:
        return [[AnchorReport("unchecked", "proj:_" + memory.scope)] for memory in memories]

    async def page(context: Any, workspaces: Any, where: Filter, limit: int, *_: object) -> Page:
        async with context.service.memories.store.read() as reads:
            return Page(await reads.select(where, "importance", limit + 1))

    async def as_given(context: Any, memories: Any) -> Any:
        return memories

    with (
        patch.multiple(
            "synapsed_query.memory.source", discount=nothing, called_by_new_names=nothing
        ),
        patch.multiple(
            "synapsed_query.operations.recalling", trusted_first=page, in_order_of_trust=as_given
        ),
        patch("synapsed_query.memory.anchors.arrivals", nothing),
        patch("synapsed_query.memory.replies.reports_on", reports),
    ):
        yield


@contextlib.asynccontextmanager
async def _worker(synapse: Synapse) -> AsyncIterator[None]:
    database = str(synapse.settings.store.database)
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "synapsed", "ingest", "--db", database
    )
    try:
        while not synapse.settings.store.ingest_is_running():
            await asyncio.sleep(0.05)
        yield
    finally:
        worker.terminate()
        await worker.wait()
