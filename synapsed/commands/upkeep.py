"""Commands that look after the store: collection, projects, backups and migrations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from synapsed.commands.session import Session, with_session


@click.command()
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@with_session
def gc(session: Session, dry_run: bool) -> None:
    """Decay unused memories and archive those unused for too long. Nothing is deleted."""

    def lines(result: Any) -> Iterator[str]:
        for each in result["decayed_memories"]:
            fall = f"{each['previous_importance']:g} -> {each['importance']:g}"
            yield f"decayed   {each['id']}  {fall}  {' '.join(each['name'].split())}"
        for each in result["archived_memories"]:
            yield f"archived  {each['id']}  {' '.join(each['name'].split())}"
        yield (
            f"Of {result['examined']} memories, {result['decayed']} decayed, "
            f"{result['archived']} archived, {result['kept_for_their_code']} kept because "
            f"their code is unchanged.{' Dry run: nothing was changed.' * dry_run}"
        )

    session.show(session.call("POST /api/gc", dry_run=dry_run), lines)


@click.group()
def project() -> None:
    """List, rename or link projects."""


@project.command("list")
@with_session
def list_(session: Session) -> None:
    """List every project, with its key and its checkouts."""

    def lines(result: Any) -> list[str]:
        found = [line for each in result["projects"] for line in _project_lines(each)]
        return found or ["No projects."]

    session.show(session.call("GET /api/projects"), lines)


@project.command()
@click.argument("name")
@click.argument("new_name")
@with_session
def rename(session: Session, /, **names: str) -> None:
    """Change the name in proj:NAME."""
    session.show(session.call("POST /api/projects/rename", **names), _project_lines)


@project.command()
@click.argument("name")
@click.argument("into")
@with_session
def link(session: Session, /, **names: str) -> None:
    """Make two projects one: INTO gets the memories and checkouts of NAME."""
    session.show(session.call("POST /api/projects/link", **names), _project_lines)


@click.command()
@click.argument("destination", required=False, type=click.Path(path_type=Path), metavar="[FILE]")
@with_session
def backup(session: Session, destination: Path | None) -> None:
    """Copy the memory database, even while it is in use, to a new file or into a folder.

    A copy of PostgreSQL is an export: `synapsed import` restores it.
    """
    from synapsed_query import upkeep

    path = upkeep.backup(session.settings, destination and destination.absolute())
    session.show({"path": str(path)}, lambda result: [result["path"]])


@click.command()
@with_session
def migrate(session: Session) -> None:
    """Create the memory database, or back it up and bring it up to date."""
    import msgspec

    from synapsed_query import upkeep

    done = upkeep.migrate(session.settings)
    lines = [f"{done.database} is up to date, at format {done.to_version}."]
    if done.backup:
        lines.append(f"A copy at format {done.from_version} is in {done.backup}.")
    session.show(msgspec.to_builtins(done), lambda _: lines)


def _project_lines(project: Any) -> list[str]:
    heading = f"{project['scope']}  {project['key']}  memories: {project['memories']}"
    return [heading, *(f"    {root}" for root in project["workspaces"])]
