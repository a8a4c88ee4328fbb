"""``python -m benchmarks.anchors --help``."""

import asyncio
import logging
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.anchors import speed
from benchmarks.anchors.formatting import score_formatter
from benchmarks.anchors.refactorings import score_refactorings
from benchmarks.anchors.releases import score_releases
from benchmarks.releases import source_release

_NODE_TOOLS = ("typescript@5.9", "prettier@3")
_SEEDS = range(3)


class Pair(NamedTuple):
    registry: str
    package: str
    earlier: str
    later: str
    folder: str


PAIRS = (
    Pair("PyPI", "flask", "2.3.3", "3.0.0", "src"),
    Pair("PyPI", "requests", "2.27.1", "2.28.2", "requests"),
    Pair("PyPI", "click", "8.0.4", "8.1.7", "src"),
    Pair("npm", "rxjs", "7.0.0", "7.8.1", "src"),
    Pair("npm", "@tanstack/query-core", "4.36.1", "5.62.0", "src"),
    # These were first run after the rules and thresholds were settled.
    Pair("PyPI", "httpx", "0.23.0", "0.27.0", "httpx"),
    Pair("npm", "mobx", "6.3.0", "6.13.5", "src"),
)


@click.command()
@click.argument("part", type=click.Choice(("releases", "refactorings", "formatters", "speed")))
@click.option("--work", default=".bench", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--only", multiple=True, metavar="PACKAGE", help="Repeatable.")
@click.option("--rust", type=click.Path(exists=True, path_type=Path), help="Source for rustfmt.")
@click.option("-v", "--verbose", count=True, help="List each miss; twice, each move too.")
def main(part: str, work: Path, only: tuple[str, ...], rust: Path | None, verbose: int) -> None:
    """Print a Markdown table. The first run of `speed` only prepares its store."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("benchmarks").setLevel(logging.WARNING - 10 * verbose)
    work /= "anchors"
    if part == "speed":
        asyncio.run(_speed(work))
        return
    if not (work / "node_modules").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", work, *_NODE_TOOLS], check=True)
    pairs = [pair for pair in PAIRS if not only or pair.package in only]
    if part == "formatters":
        asyncio.run(_formatters(work, pairs, rust))
    else:
        asyncio.run((_releases if part == "releases" else _refactorings)(work, pairs))


async def _releases(work: Path, pairs: Sequence[Pair]) -> None:
    columns = ["functions", "anchored", "changed", "changed but trusted", "unchanged"]
    columns += ["unchanged but doubted", "quiet", "quiet but suspect", "suspect", "moved"]
    scores = {}
    for pair in pairs:
        sides = [_fetch(work, pair, version) for version in (pair.earlier, pair.later)]
        label = f"{pair.package} {pair.earlier} to {pair.later}"
        scores[label] = await score_releases(sides[0], sides[1], work)
    scores["All"] = sum(scores.values(), Counter())
    _table(["", *columns], ([name, *map(s.__getitem__, columns)] for name, s in scores.items()))


async def _refactorings(work: Path, pairs: Sequence[Pair]) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    for pair in pairs:
        counts += await score_refactorings(_fetch(work, pair, pair.later), work, _SEEDS)
    outcomes = ("followed", "missing", "wrong")
    kinds = sorted({kind for kind, _ in counts}, key=lambda kind: ("edited" in kind, kind))
    _table(["", *outcomes], ([kind, *(counts[kind, o] for o in outcomes)] for kind in kinds))


async def _formatters(work: Path, pairs: Sequence[Pair], rust: Path | None) -> None:
    ruff = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length=60"]
    prettier = [str(work / "node_modules/.bin/prettier"), "--no-config", "--write"]
    prettier += ["--print-width=60", "--no-semi", "--use-tabs", "--arrow-parens=avoid"]
    commands = {
        "flask": (
            "ruff",
            [*ruff, "--config=format.quote-style='single'", "--config=indent-width=2"],
        ),
        "requests": ("black", [sys.executable, "-m", "black"]),
        "httpx": ("ruff", [*ruff, "--config=format.indent-style='tab'"]),
        "@tanstack/query-core": ("prettier", [*prettier, "--trailing-comma=none"]),
        "mobx": ("prettier", [*prettier, "--single-quote", "--quote-props=consistent"]),
    }
    runs = [
        (
            f"{pair.package} {pair.earlier}",
            _fetch(work, pair, pair.earlier),
            *commands[pair.package],
        )
        for pair in pairs
        if pair.package in commands
    ]
    if rust:
        rustfmt = ["rustfmt", "--edition=2021", "--config=max_width=60,hard_tabs=true"]
        runs.append((rust.name, rust, "rustfmt", rustfmt))
    rows = []
    for label, source, formatter, command in runs:
        score = await score_formatter(source, command)
        rows.append([label, formatter, score["memories"], score["rewritten"], score["fresh"]])
    _table(["", "formatter", "memories", "rewritten", "fresh"], rows)


async def _speed(work: Path) -> None:
    if not (work / "speed/prepared").exists():
        await speed.prepare(source_release(work, "django", "5.2.0"), work / "speed")
        return
    rows = await speed.measure(work / "speed", calls=200, saves=20)
    _table(["", "", "without verdicts, ms", "with verdicts, ms", "added"], rows)


def _fetch(work: Path, pair: Pair, version: str) -> Path:
    if pair.registry == "PyPI":
        return source_release(work, pair.package, version) / pair.folder
    root = work / f"{pair.package.rpartition('/')[2]}-{version}"
    if not root.exists():
        with tempfile.TemporaryDirectory() as scratch:
            command = ["npm", "pack", "--silent", "--ignore-scripts", f"{pair.package}@{version}"]
            name = subprocess.check_output(command, cwd=scratch, text=True).strip()
            with tarfile.open(Path(scratch, name)) as archive:
                archive.extractall(scratch, filter="data")
            shutil.move(Path(scratch, "package", pair.folder), root)
    return root


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        click.echo("| " + " | ".join(map(str, row)) + " |")


main()
