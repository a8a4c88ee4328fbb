"""Time remember, search and recall on one large project, beside a bare sqlite-vec scan.

python -m benchmarks.memory_speed TEXT_FOLDER WORK_FOLDER [--prepare]
"""

import argparse
import asyncio
import contextlib
import itertools
import random
import statistics
import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import apsw
import numpy as np
import sqlite_vec

from synapsed import Synapse
from synapsed_query.memory.model import Memory, now_ms
from synapsed_query.memory.store import Filter
from synapsed_shared.vectors import normalize

SCOPE = "proj:large"
_WORDS_PER_MEMORY = 16
_WORDS_PER_QUERY = 7
_PHRASES = 5000
_BATCH = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, help="a folder of .txt files to cut memories from")
    parser.add_argument("work", type=Path, help="where the store is kept between runs")
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--calls", type=int, default=100)
    parser.add_argument("--prepare", action="store_true", help="fill the store, and time nothing")
    arguments = parser.parse_args()
    files = sorted(arguments.texts.rglob("*.txt"))
    words = [word for file in files for word in file.read_text("utf-8").split() if word.isalpha()]
    if not arguments.work.exists():
        asyncio.run(_prepare(arguments.work, words, arguments.memories))
    if not arguments.prepare:
        asyncio.run(_measure(arguments.work, words, arguments.calls))


async def _prepare(work: Path, words: list[str], count: int) -> None:
    """The store, and the same vectors in a table with sqlite-vec's defaults.

    A memory is two phrases and its vector their sum, which saves minutes of embedding.
    """
    phrases = _passages(words, _WORDS_PER_MEMORY // 2, _PHRASES, seed=1)
    pairs = np.random.default_rng(1).integers(_PHRASES, size=(count, 2))
    async with Synapse(db_path=work / "synapse.db", database_url="") as synapse:
        service = synapse.context.service
        project = await service.catalog.project_named("large")
        model = (await synapse.embedder()).name
        phrase_vectors = await service.model.embed(phrases)
        with contextlib.closing(_bare(work)) as bare:
            bare.execute("CREATE VIRTUAL TABLE v USING vec0 (embedding float[384])")
            for start in range(0, count, _BATCH):
                batch, now = pairs[start : start + _BATCH], now_ms()
                memories = [
                    Memory(
                        id=str(uuid.uuid4()),
                        project_id=project.id,
                        text=f"{phrases[first]} {phrases[second]}",
                        created_at=now,
                        updated_at=now,
                        stated_at=now,
                    )
                    for first, second in batch
                ]
                vectors = normalize(phrase_vectors[batch].sum(axis=1))
                async with service.memories.store.edit() as edits:
                    await edits.put(memories)
                    await edits.put_vectors(model, memories, vectors)
                with bare:
                    rows = [(vector.tobytes(),) for vector in vectors]
                    bare.executemany("INSERT INTO v (embedding) VALUES (?)", rows)


async def _measure(work: Path, words: list[str], calls: int) -> None:
    queries = _passages(words, _WORDS_PER_QUERY, calls, seed=2)
    notes = _passages(words, _WORDS_PER_MEMORY + 1, calls, seed=3)
    async with Synapse(db_path=work / "synapse.db", database_url="") as synapse:
        service = synapse.context.service
        vectors = dict(zip(queries, await service.model.embed(queries), strict=True))
        started = time.perf_counter()
        await synapse.memory_search(queries[0])
        print(f"first search after opening: {time.perf_counter() - started:.2f} s")
        async with service.memories.store.read() as reads:
            print(f"memories: {await reads.count(Filter()):,}")
        written: list[str] = []

        async def remember(text: str) -> None:
            written.append((await synapse.remember(text, SCOPE)).entity_id)

        with contextlib.closing(_bare(work)) as bare:
            # The fastest way to run it.
            bare.pragma("mmap_size", 2**30)

            async def scan(query: str) -> None:
                sql = "SELECT rowid FROM v WHERE embedding MATCH ? AND k = 10"
                bare.execute(sql, [vectors[query].tobytes()]).fetchall()

            cases: dict[str, tuple[Callable[[str], Awaitable[object]], list[str]]] = {
                "bare sqlite-vec scan": (scan, queries),
                "remember": (remember, notes),
                "memory_search": (lambda query: synapse.memory_search(query, [SCOPE]), queries),
                "hybrid_query": (lambda query: synapse.hybrid_query(query, [SCOPE]), queries),
                "recall": (lambda _: synapse.recall([SCOPE]), queries),
            }
            # In turns, so that each search follows a write, and all share the machine's moods.
            times: dict[str, list[float]] = {name: [] for name in cases}
            for call, (name, (run, inputs)) in itertools.product(range(calls), cases.items()):
                started = time.perf_counter()
                await run(inputs[call])
                times[name].append(1000 * (time.perf_counter() - started))
        for memory_id in set(written):
            await synapse.delete_memory(memory_id)
    baseline = statistics.median(times["bare sqlite-vec scan"])
    for name, values in times.items():
        median, slow = statistics.median(values), statistics.quantiles(values, n=20)[-1]
        print(f"{name:22} p50 {median:5.1f} ms  p95 {slow:5.1f} ms  {median / baseline:.2f} scans")


def _passages(words: Sequence[str], length: int, count: int, seed: int) -> list[str]:
    starts = random.Random(seed).sample(range(len(words) - length), count)
    return [" ".join(words[start : start + length]) for start in starts]


def _bare(work: Path) -> apsw.Connection:
    connection = apsw.Connection(str(work / "bare.db"))
    connection.enable_load_extension(True)
    connection.load_extension(sqlite_vec.loadable_path())
    return connection


if __name__ == "__main__":
    main()
