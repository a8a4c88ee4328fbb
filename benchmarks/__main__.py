"""Search quality and speed beside semble and codegraph: ``python -m benchmarks --help``."""

import asyncio
import dataclasses
import logging
import statistics
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from benchmarks import peers, quality, speed
from benchmarks.releases import source_release
from synapsed import Synapse
from synapsed_query.search import code_ranking

Folder = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
PARTS = ("quality", "ablation", "speed")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--work", default=".bench", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--labels", type=Folder, help="A folder of NAME.jsonl files of labelled queries.")
@click.option("--corpora", type=Folder, help="The folder that holds each NAME's repository.")
@click.option("--semble-model", type=Folder, help="A model to use in place of semble's own.")
@click.option("--repository", type=Folder, help="What to time. Default: Django 5.2.")
@click.option("--only", multiple=True, type=click.Choice(("synapsed", "semble", "codegraph")))
def main(
    parts: tuple[str, ...],
    work: Path,
    labels: Path | None,
    corpora: Path | None,
    semble_model: Path | None,
    repository: Path | None,
    only: tuple[str, ...],
) -> None:
    """Run PARTS, or all of them, and print Markdown tables. Downloads are kept in --work."""
    parts = parts or PARTS
    work.mkdir(parents=True, exist_ok=True)
    if {"quality", "ablation"} & set(parts):
        sets = {
            "Changelogs, MRR@10": quality.changelog_exams(work / "releases"),
            "Quotations, MRR@10": quality.quotation_exams(work / "releases"),
        }
        if labels and corpora:
            sets = {"Labelled, NDCG@10": quality.labelled_exams(labels, corpora)} | sets
        asyncio.run(_quality(parts, work, sets, semble_model, only))
    if "speed" in parts:
        source = repository or source_release(work / "releases", "django", "5.2.0")
        asyncio.run(_speed(work, source, semble_model, only))


async def _quality(
    parts: tuple[str, ...],
    work: Path,
    sets: dict[str, list[quality.Exam]],
    semble_model: Path | None,
    only: tuple[str, ...],
) -> None:
    async with Synapse(db_path=work / "quality/synapse.db") as synapse:
        for exams in sets.values():
            for exam in exams:
                await synapse.index(exam.root)
        for title, exams in sets.items() if "quality" in parts else ():
            columns = {
                "Synapsed": await quality.synapsed_scores(synapse, exams),
                "Before vectors": await quality.synapsed_scores(synapse, exams, vector_weight=0),
            }
            if not only or "semble" in only:
                semble = peers.semble(work, work / "semble-home", semble_model)
                columns["semble"] = await quality.semble_scores(semble, exams)
            rows = [[e.name, *row] for e, *row in zip(exams, *columns.values(), strict=True)]
            _table([title, *columns], [*rows, ["Mean", *map(statistics.fmean, columns.values())]])
        if "ablation" in parts:
            await _ablation(synapse, sets)


async def _ablation(synapse: Synapse, sets: dict[str, list[quality.Exam]]) -> None:
    async def row(name: str, **arguments: float) -> list[object]:
        scores = [await quality.synapsed_scores(synapse, e, **arguments) for e in sets.values()]
        return [name, *map(statistics.fmean, scores)]

    rows = [await row("nothing")]
    rows += [
        await row(f"the {c} channel", **{f"{c}_weight": 0}) for c in ("lexical", "vector", "graph")
    ]
    tuned = code_ranking.WEIGHTS
    for signal in dataclasses.fields(tuned):
        code_ranking.WEIGHTS = dataclasses.replace(tuned, **{signal.name: signal.metadata["off"]})
        rows.append(await row(f"`{signal.name}`"))
    code_ranking.WEIGHTS = tuned
    _table(["Without", *sets], rows)


async def _speed(work: Path, source: Path, model: Path | None, only: tuple[str, ...]) -> None:
    runs = [
        ("synapsed", peers.synapsed, speed.time_synapsed),
        ("synapsed", peers.synapsed, speed.time_vectors),
        ("semble", lambda home: peers.semble(work, home, model), speed.time_semble),
        ("codegraph", lambda home: peers.codegraph(work, home), speed.time_codegraph),
    ]
    columns: dict[str, speed.Figures] = {}
    for name, make_tool, measure in runs:
        if not only or name in only:
            with tempfile.TemporaryDirectory() as scratch:
                home = Path(scratch).resolve()
                trial = speed.Trial(make_tool(home), source, home)
                try:
                    await measure(trial)
                except Exception:
                    # A peer's server sometimes fails to restart; the other figures still stand.
                    if name == "synapsed":
                        raise
                    logging.exception("%s failed, so its column is incomplete.", name)
                columns.setdefault(name, {}).update(trial.figures)
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = [[name, *(figures.get(name, "") for figures in columns.values())] for name in names]
    _table([source.name, *columns], rows)


def _table(header: list[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return f"{value:,.0f}" if value >= 100 else f"{value:.3f}" if value < 1 else f"{value:.1f}"

    lines: list[Sequence[object]] = [header, ["---"] * len(header), *rows]
    for row in lines:
        click.echo("| " + " | ".join(map(cell, row)) + " |")
    click.echo()


main()
