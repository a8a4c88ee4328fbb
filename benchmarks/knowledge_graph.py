"""Time the knowledge-graph tools beside server-memory, both through the MCP SDK over stdio.

python -m benchmarks.knowledge_graph prepare FOLDER
python -m benchmarks.knowledge_graph measure FOLDER --peer mcp-server-memory
"""

import asyncio
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from mcp import Client, StdioServerParameters

from synapsed import Synapse

_SYNAPSED = [sys.executable, "-P", "-m", "synapsed"]
_TYPES = ("person", "service", "library", "team", "incident", "customer", "dataset", "decision")
_VERBS = ("depends on", "replaced", "monitors", "is blocked by", "documents", "migrated", "owns")
_QUALITIES = ("nightly", "legacy", "encrypted", "regional", "shared", "flaky", "public", "batch")
_AREAS = ("billing", "search", "login", "payroll", "shipping", "email", "video", "audit", "tax")
_THINGS = ("queue", "database", "dashboard", "cache", "pipeline", "gateway", "index", "scheduler")
_SYLLABLES = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
_WARM_UP = 3
Call = tuple[str, dict[str, Any]]


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--entities", default=50_000)
@click.option("--embed/--no-embed", default=True, help="Wait for the vectors.")
def prepare(folder: Path, entities: int, embed: bool) -> None:
    """Write server-memory's file, and import it into a store."""
    folder.mkdir(parents=True)
    rng = random.Random(0)
    made = [_entity(rng, number) for number in range(entities)]
    lines = [{"type": "entity", **entity} for entity in made] + [
        {
            "type": "relation",
            "from": entity["name"],
            "to": rng.choice(made)["name"],
            "relationType": rng.choice(_VERBS),
        }
        for entity in made
    ]
    (folder / "memory.jsonl").write_text("\n".join(map(json.dumps, lines)), "utf-8")

    async def load() -> None:
        async with Synapse(db_path=folder / "synapse.db") as synapse:
            started = time.perf_counter()
            await synapse.import_from(folder / "memory.jsonl")
            print(f"import: {time.perf_counter() - started:.1f} s", flush=True)
            if embed:
                started = time.perf_counter()
                await synapse.context.service.knowledge.backfill.drain()
                print(f"vectors: {time.perf_counter() - started:.1f} s")

    asyncio.run(load())


@main.command()
@click.argument("folder", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--peer", required=True, help="server-memory's executable.")
@click.option("--calls", default=30)
def measure(folder: Path, peer: str, calls: int) -> None:
    """Make the same calls on both, and print a table of times."""
    environment = os.environ | {"SYNAPSE_DB_PATH": str(folder / "synapse.db"), "SYNAPSE_PORT": "0"}
    environment.pop("MEMORY_FILE_PATH", None)
    ours = StdioServerParameters(
        command=_SYNAPSED[0], args=_SYNAPSED[1:], env=environment, cwd=folder.anchor
    )
    memory_file = folder / "memory.jsonl"
    theirs = StdioServerParameters(
        command=peer, env=environment | {"MEMORY_FILE_PATH": str(memory_file)}
    )
    try:
        asyncio.run(_compare(ours, theirs, _workloads(memory_file), calls))
    finally:
        subprocess.run([*_SYNAPSED, "stop"], env=environment, capture_output=True, check=True)


async def _compare(
    ours: StdioServerParameters,
    theirs: StdioServerParameters,
    workloads: dict[str, Callable[[], Call]],
    count: int,
) -> None:
    print("| Call | Entities in its answer | server-memory p50 | Synapsed p50 | p95 | Ratio |")
    print("|---|---|---|---|---|---|")
    async with Client(ours) as synapsed, Client(theirs) as peer:
        for label, make in workloads.items():
            calls = [make() for _ in range(_WARM_UP + count)]
            peer_times, expected = await _time(peer, calls)
            times, found = await _time(synapsed, calls)
            for wanted, given in zip(expected, found, strict=True):
                if not (wanted <= given or given <= wanted) or (wanted and not given):
                    raise click.ClickException(f"{label}: the two gave different entities.")
            slow, fast = statistics.median(peer_times), statistics.median(times)
            print(
                f"| {label} | {statistics.median(map(len, expected)):,.0f} | {slow:.0f} ms "
                f"| {fast:.1f} ms | {statistics.quantiles(times, n=20)[-1]:.1f} ms "
                f"| {slow / fast:.0f} |",
                flush=True,
            )


async def _time(client: Client, calls: list[Call]) -> tuple[list[float], list[set[str]]]:
    """Milliseconds for each call after the warm-up, and the names in each answer."""
    times, names = [], []
    for tool, arguments in calls:
        started = time.perf_counter()
        reply = await client.call_tool(tool, arguments)
        times.append((time.perf_counter() - started) * 1000)
        if reply.is_error:
            raise click.ClickException(f"{tool} failed: {reply.content}")
        names.append({entity["name"] for entity in reply.structured_content["entities"]})
    return times[_WARM_UP:], names[_WARM_UP:]


def _workloads(memory_file: Path) -> dict[str, Callable[[], Call]]:
    records = map(json.loads, memory_file.read_text("utf-8").split("\n"))
    names = [record["name"] for record in records if record["type"] == "entity"]
    rng = random.Random(len(names))
    numbers = itertools.count(len(names))

    def search(query: Callable[[], str]) -> Callable[[], Call]:
        return lambda: ("search_nodes", {"query": query()})

    return {
        "`open_nodes`, 3 names": lambda: ("open_nodes", {"names": rng.sample(names, 3)}),
        "`search_nodes`, a name": search(lambda: rng.choice(names)),
        "`search_nodes`, a rare word": search(lambda: f"with {_word(rng, 2)}."),
        "`search_nodes`, a common phrase": search(
            lambda: f"{rng.choice(_AREAS)} {rng.choice(_THINGS)}"
        ),
        "`search_nodes`, a question": search(
            lambda: f"who looks after the {rng.choice(_THINGS)} for {rng.choice(_AREAS)}?"
        ),
        "`create_entities`, one": lambda: (
            "create_entities",
            {"entities": [_entity(rng, next(numbers))]},
        ),
    }


def _entity(rng: random.Random, number: int) -> dict[str, Any]:
    choice = rng.choice
    return {
        "name": f"{_word(rng, 3).title()} {number}",
        "entityType": choice(_TYPES),
        "observations": [
            f"{choice(_VERBS)} the {choice(_QUALITIES)} {choice(_AREAS)} {choice(_THINGS)} "
            f"with {_word(rng, 2)}."
            for _ in range(3)
        ],
    }


def _word(rng: random.Random, syllables: int) -> str:
    return "".join(rng.choices(_SYLLABLES, k=syllables))


if __name__ == "__main__":
    main()
