"""python -m benchmarks.call_graph WORK: see docs/benchmarks/call-graph.md."""

from collections import defaultdict
from pathlib import Path

import click

from benchmarks.call_graph import oracle, tools
from benchmarks.call_graph.repositories import REPOSITORIES, fetch
from benchmarks.call_graph.score import Score, score

_HEADER = """\
| Repository | Edges | Calls | Right | Wrong | Unjudged | Precision | Recall | Errors |
|---|---|--:|--:|--:|--:|--:|--:|--:|"""


@click.command()
@click.argument("work", type=click.Path(path_type=Path, file_okay=False, resolve_path=True))
@click.option("--only", multiple=True, type=click.Choice([each.name for each in REPOSITORIES]))
def main(work: Path, only: tuple[str, ...]) -> None:
    """Download the repositories and tools into WORK, and print a table of scores."""
    tools.install(work)
    totals: dict[tuple[str, str], Score] = defaultdict(Score)
    click.echo(_HEADER)
    for repository in REPOSITORIES:
        if only and repository.name not in only:
            continue
        root = fetch(repository, work)
        truth = oracle.truth(repository, root, work)
        ours = tools.synapsed_edges(root)
        contenders = {
            "resolved": [edge for edge in ours if edge.resolved],
            "resolved + likely": ours,
            "codegraph": tools.codegraph_edges(root, work),
        }
        for name, edges in contenders.items():
            result = score(edges, truth)
            totals[repository.language, name] += result
            click.echo(_row(repository.label, name, result))
    for (language, name), result in totals.items():
        click.echo(_row(f"**All {language}**", name, result))


def _row(repository: str, edges: str, result: Score) -> str:
    counts = (result.calls, result.right, len(result.wrong), len(result.unjudged))
    cells = (*counts, f"{result.precision:.3f}", f"{result.recall:.3f}", result.errors)
    return f"| {repository} | {edges} | {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    main()
