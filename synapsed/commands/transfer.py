"""Moving memory in and out. Both work on the store itself, whether or not the service runs."""

import sys
from pathlib import Path

import click

from synapsed.commands import options
from synapsed.commands.output import notice, print_json, print_lines

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_STREAM = Path("-")


@click.command()
@click.argument("file", type=_FILE, default=_STREAM)
@click.option(
    "--project", "projects", multiple=True, metavar="NAME", help="Only this project. Repeatable."
)
@options.store_option
@options.graph_option
def export(file: Path, projects: tuple[str, ...]) -> None:
    """Write memories, candidates and graphs as JSON Lines, to FILE or stdout.

    With --project or --graph, write only what they name.
    """
    from synapsed_query import upkeep
    from synapsed_query.transfer import export as exporting

    graph = options.given("graph")
    content = upkeep.export(options.current_settings(), projects, [graph] if graph else [])
    if file == _STREAM:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
    else:
        exporting.save(content, file)
        notice(f"Exported to {file}.")


@click.command("import")
@click.argument("source", metavar="FILE")
@click.option(
    "--project",
    metavar="NAME",
    help="Where a MUKI database's memories go (this folder's project, or else muki).",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@options.store_option
@options.graph_option
def import_(source: str, project: str | None, as_json: bool) -> None:
    """Add an export, a server-memory file, or a WrongSynapse or MUKI database.

    FILE may also be the postgresql:// URL of the PostgreSQL memory server's database.
    Either all of it comes in or none does, and importing it again changes nothing.
    """
    import asyncio

    from synapsed_query.context import Caller, Context
    from synapsed_query.knowledge.model import DEFAULT_GRAPH
    from synapsed_query.opening import open_service
    from synapsed_query.transfer.importing import Report, import_from

    settings = options.current_settings()
    caller = Caller(Path.cwd().resolve(), options.given("graph") or DEFAULT_GRAPH)
    content = sys.stdin.buffer.read() if source == "-" else source

    async def run() -> Report:
        async with open_service(settings) as service:
            return await import_from(Context(service, caller), content, project)

    report = asyncio.run(run())
    if as_json:
        print_json(report)
    else:
        print_lines(report.lines())
