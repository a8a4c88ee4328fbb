"""Load tests against a service of their own, on loopback: ``python -m loadtests --help``."""

# First, since it makes sockets, pipes and sleeps cooperative for whatever is imported after it.
import locust  # noqa: F401

# isort: split
import functools
import signal
import sys
from pathlib import Path

import click

from benchmarks import figures, peers
from benchmarks.releases import source_release
from loadtests.agents import RestAgent, SseAgent, StreamableHttpAgent
from loadtests.deployment import Deployment
from loadtests.report import report, trends
from loadtests.saturation import saturate
from loadtests.scenarios import steady_load

Folder = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
Count = click.IntRange(min=1)
SCENARIOS = ("sse", "mixed", "saturation", "soak")


@click.command(context_settings={"show_default": True})
@click.argument("scenarios", nargs=-1, type=click.Choice((*SCENARIOS, "prepare")))
@click.option("--work", default=".bench", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--repository", type=Folder, help="What to serve, as a copy. Default: Django 5.2.")
@click.option("--agents", default=200, type=Count)
@click.option("--seconds", default=60, type=Count, help="The length of sse and of mixed.")
@click.option("--soak-seconds", default=600, type=Count)
@click.option("--replicas", default=1, type=Count, help="Query services to spread agents over.")
@click.option("--database-url", default="", help="A scratch PostgreSQL database for memory.")
@click.option("--semble/--no-semble", default=True, help="Saturate semble too.")
@click.option("--semble-model", type=Folder, help="A model to use in place of semble's own.")
@click.option("--name", default="load", help="What to call the figures and the report.")
def main(
    scenarios: tuple[str, ...],
    work: Path,
    repository: Path | None,
    agents: int,
    seconds: int,
    soak_seconds: int,
    replicas: int,
    database_url: str,
    semble: bool,
    semble_model: Path | None,
    name: str,
) -> None:
    """Run SCENARIOS, or all of them, and write a report. `prepare` only builds the index.

    Exits with 1 after an error, a wrong answer or a soak that was not flat.
    """
    # So that the service is stopped as it is after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    source = repository or source_release(work / "releases", "django", "5.2.0")
    deployment = Deployment(work, source, replicas, database_url)
    make_semble = functools.partial(peers.semble, work, model=semble_model) if semble else None
    every_kind = [SseAgent, StreamableHttpAgent, RestAgent]
    runs = {
        "sse": lambda: steady_load(deployment, [SseAgent], agents, seconds),
        "mixed": lambda: steady_load(deployment, every_kind, agents, seconds),
        "saturation": lambda: saturate(deployment, make_semble, seconds),
        "soak": lambda: steady_load(deployment, every_kind, agents, soak_seconds),
    }
    failed = False
    for scenario in scenarios or SCENARIOS:
        figures.progress(f"== {scenario}")
        if scenario == "prepare":
            with deployment.started():
                continue
        result = runs[scenario]()
        figures.save(work, name, {scenario: result})
        failed |= bool(result["errors"])
        failed |= scenario == "soak" and not all(t.is_flat for t in trends(result).values())
    if text := report(figures.load(work, name)):
        (file := work / "figures" / f"{name}.md").write_text(text, "utf-8")
        click.echo(text)
        figures.progress(f"The report is in {file}.")
    sys.exit(failed)


main()
