"""Quality, speed, scale and breadth, beside the peers: ``python -m benchmarks --help``."""

import asyncio
import dataclasses
import signal
import statistics
from pathlib import Path

import click

from benchmarks import breadth, figures, fitting, peers, quality, scale, speed_report
from benchmarks.releases import source_release
from synapsed import Settings, Synapse
from synapsed_query.search import code_ranking

Folder = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
Place = click.Path(resolve_path=True, path_type=Path)
TOOLS = ("synapsed", "semble", "codegraph")
SCALE = ("scale-words", "scale-resume", "scale-vectors", "scale-search")
PARTS = ("quality", "fit", "ablation", "speed", "breadth", *SCALE, "plot")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice((*PARTS, "breadth-prepare", "tables")))
@click.option("--work", default=".bench", type=Place)
@click.option("--labels", type=Folder, help="A folder of NAME.jsonl files of labelled queries.")
@click.option("--corpora", type=Folder, help="The folder that holds each NAME's repository.")
@click.option("--semble-model", type=Folder, help="A model to use in place of semble's own.")
@click.option("--repository", type=Folder, help="What to time. Default: Django 5.2.")
@click.option("--tree", type=Folder, help="What to scale to. Default: nine source releases.")
@click.option("--only", multiple=True, default=TOOLS, type=click.Choice(TOOLS))
@click.option("--image", default="docs/images/speed-and-quality.svg", type=Place, help="The plot.")
def main(
    parts: tuple[str, ...],
    work: Path,
    labels: Path | None,
    corpora: Path | None,
    semble_model: Path | None,
    repository: Path | None,
    tree: Path | None,
    only: tuple[str, ...],
    image: Path,
) -> None:
    """Run PARTS, or all of them, and print Markdown tables.

    Downloads, indexes and figures/PART.json are kept in --work. `breadth-prepare` only builds
    breadth's indexes, and `tables` prints the saved figures of speed, breadth and scale again.
    """
    # So that services are stopped as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen = set(parts or PARTS)
    work.mkdir(parents=True, exist_ok=True)

    def source() -> Path:
        return repository or source_release(work / "releases", "django", "5.2.0")

    if chosen & {"quality", "fit", "ablation"}:
        sets = quality.all_exams(work / "releases", labels, corpora)
        asyncio.run(_quality(chosen, work, sets, semble_model, only))
    ran = []
    if "speed" in chosen:
        ran.append(asyncio.run(speed_report.run(work, source(), semble_model, only)))
    if chosen & {"speed", "tables"}:
        click.echo(speed_report.report(work))
    if chosen & {"breadth", "breadth-prepare"}:
        only_prepare = "breadth" not in chosen
        ran += [asyncio.run(breadth.run(work, size, only_prepare)) for size in breadth.REPOSITORIES]
    if chosen & {"breadth", "tables"}:
        click.echo(breadth.report(work))
    if chosen.intersection(SCALE):
        _scale(chosen, scale.Scale(work, source(), tree or scale.big_tree(work)))
    if chosen & {*SCALE, "tables"}:
        click.echo(scale.report(work))
    if "plot" in chosen:
        from benchmarks.plot import draw

        draw(work, image)
        figures.progress(f"The plot is in {image}.")
    if not all(ran):
        raise SystemExit("Some figures are missing. The errors are above.")


def _scale(parts: set[str], steps: scale.Scale) -> None:
    def search() -> None:
        asyncio.run(steps.search())

    actions = (steps.words, steps.resume, steps.vectors, search)
    for part, action in zip(SCALE, actions, strict=True):
        if part in parts:
            figures.progress(f"== {part}")
            action()


async def _quality(
    parts: set[str],
    work: Path,
    sets: dict[str, list[quality.Exam]],
    semble_model: Path | None,
    only: tuple[str, ...],
) -> None:
    async with Synapse(Settings(), db_path=work / "quality/synapse.db") as synapse:
        for exams in sets.values():
            for exam in exams:
                figures.progress(f"Indexing {exam.name}")
                await synapse.index(exam.root)
        for title, exams in sets.items() if "quality" in parts else ():
            columns = {
                "Synapsed": await quality.synapsed_scores(synapse, exams),
                "Before vectors": await quality.synapsed_scores(synapse, exams, vector_weight=0),
            }
            if "semble" in only:
                semble = peers.semble(work, work / "semble-home", semble_model)
                columns["semble"] = await quality.semble_scores(semble, exams)
            names = [exam.name for exam in exams]
            scores = {tool: dict(zip(names, own, strict=True)) for tool, own in columns.items()}
            # semble's scores stand when only ours are measured again.
            scores = figures.load(work, "quality").get(title, {}) | scores
            figures.save(work, "quality", {title: scores})
            means = {t: own | {"Mean": statistics.fmean(own.values())} for t, own in scores.items()}
            click.echo(figures.side_by_side(title, means))
        if "fit" in parts:
            await _fit(work, synapse, sets)
        if "ablation" in parts:
            await _ablation(work, synapse, sets)


async def _fit(work: Path, synapse: Synapse, sets: dict[str, list[quality.Exam]]) -> None:
    fitted, without = await fitting.fit(synapse, sets)
    rows: list[list[object]] = []
    for name, shipped in dataclasses.asdict(code_ranking.WEIGHTS).items():
        others = [getattr(weights, name) for weights in without.values()]
        values = (shipped, getattr(fitted, name), min(others), max(others))
        rows.append([f"`{name}`", *(f"{value:.2f}" for value in values)])
    click.echo(figures.table(["Weight", "Shipped", "Fitted", "Least", "Most"], rows))
    for title, exams in sets.items():
        names = [*(exam.name for exam in exams), "Mean"]
        columns = {}
        for column, weight in (("Left out", 1), ("Left out, before vectors", 0)):
            own = await fitting.left_out_scores(synapse, exams, without, vector_weight=weight)
            columns[column] = dict(zip(names, [*own, statistics.fmean(own)], strict=True))
        figures.save(work, "fit", {title: columns})
        click.echo(figures.side_by_side(title, columns))


async def _ablation(work: Path, synapse: Synapse, sets: dict[str, list[quality.Exam]]) -> None:
    async def row(name: str, **arguments: float) -> list[object]:
        figures.progress(f"Without {name}")
        scores = [await quality.synapsed_scores(synapse, e, **arguments) for e in sets.values()]
        return [name, *map(statistics.fmean, scores)]

    rows = [await row("nothing")]
    rows += [
        await row(f"the {c} channel", **{f"{c}_weight": 0}) for c in ("lexical", "vector", "graph")
    ]
    tuned = code_ranking.WEIGHTS
    for field in dataclasses.fields(tuned):
        with fitting.ranked_by(dataclasses.replace(tuned, **{field.name: field.metadata["off"]})):
            rows.append(await row(f"`{field.name}`"))
    figures.save(work, "ablation", {"sets": list(sets), "rows": rows})
    click.echo(figures.table(["Without", *sets], rows))


main()
