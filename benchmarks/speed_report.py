"""The speed run: every tool's trial, and the figures set against their goals."""

import contextlib
import logging
import tempfile
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from benchmarks import figures, peers, speed
from benchmarks.peers import Tool

_TRANSPORTS = ("stdio", "SSE", "Streamable HTTP")
# Our figure, the tool and figure that it is divided by (if any), and the most that it may be.
_GOALS: list[tuple[str, str, str, float]] = [
    ("All code searchable (s)", "semble", "", 1 / 2),
    ("Words and graph (s)", "codegraph", "", 1 / 3),
    ("All vectors (s)", "synapsed", "The model alone on the same texts (s)", 1.3),
    *((f"Search p50, {t} (ms)", "semble", "Search p50, stdio (ms)", 1) for t in _TRANSPORTS),
    ("Search p95, indexing ÷ idle", "", "", 5),
    ("Save to searchable, p50 (s)", "codegraph", "", 1 / 15),
    ("Branch switch (s)", "codegraph", "", 1 / 10),
    ("Vectors made on switching back", "", "", 0),
    ("stdio start to first answer (s)", "semble", "", 1 / 4),
    ("One CLI search (s)", "semble", "", 1 / 4),
    ("Peak memory (MB)", "codegraph", "", 1),
    ("Index on disk (MB)", "", "", 100),
    ("Idle CPU (%)", "", "", 1),
    ("Idle memory (MB)", "", "", 400),
]


async def run(work: Path, source: Path, model: Path | None, tools: Collection[str]) -> bool:
    """Each tool's figures replace its saved ones, however far it got. False if a trial failed."""
    columns: dict[str, speed.Figures] = {}
    failed: list[str] = []

    @contextlib.contextmanager
    def trial_of(make_tool: Callable[[Path], Tool]) -> Iterator[speed.Trial]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            home = Path(scratch).resolve()
            trial = speed.Trial(make_tool(home), source, home)
            try:
                yield trial
            except Exception:
                logging.exception("%s's trial failed. Run it again with --only.", trial.tool.name)
                failed.append(trial.tool.name)
            finally:
                columns.setdefault(trial.tool.name, {}).update(trial.figures)
                figures.save(work, "speed", columns)

    with contextlib.ExitStack() as stack:
        semble = None
        if "semble" in tools:
            semble = stack.enter_context(trial_of(partial(peers.semble, work, model=model)))
        if "synapsed" in tools:
            await speed.time_synapsed(stack.enter_context(trial_of(peers.synapsed)), semble)
        elif semble:
            await speed.time_semble(semble)
    if "synapsed" in tools:
        with trial_of(peers.synapsed) as trial:
            await speed.time_vectors(trial)
    if "codegraph" in tools:
        with trial_of(partial(peers.codegraph, work)) as trial:
            await speed.time_codegraph(trial)
    return not failed


def report(work: Path) -> str:
    columns = figures.load(work, "speed")
    rows = []
    for name, tool, other, most in _GOALS:
        ours = columns.get("synapsed", {}).get(name)
        divisor = columns.get(tool, {}).get(other or name) if tool else 1
        against = f" ÷ {'the model alone' if tool == 'synapsed' else tool}" if tool else ""
        label = name.rpartition(" (")[0] + against if tool else name
        if ours is None or divisor is None:
            rows.append([label, "not measured", most, None])
        else:
            rows.append([label, ours / divisor, most, ours / divisor <= most])
    goals = figures.table(["Goal", "Measured", "At most", "Met"], rows)
    return f"{figures.side_by_side('Speed', columns)}\n{goals}"
