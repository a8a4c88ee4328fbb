"""Commands about what is indexed."""

import os
from collections.abc import Iterator
from typing import Any

import click
import msgspec

from synapsed.commands import options
from synapsed.commands.output import print_json
from synapsed.commands.session import Session, with_session
from synapsed.presence import announced_services, running_services
from synapsed_shared.workspaces import checked_root


@click.command()
@click.argument("path", default=".")
@click.option("--git", is_flag=True, help="Index git history too.")
@click.option("--no-embed", is_flag=True, help="Leave vectors for later.")
@click.option("--project-key", metavar="KEY", help="Identify the project by this, not its origin.")
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
@options.store_option
@options.model_options
@options.pattern_options
def index(path: str, git: bool, no_embed: bool, project_key: str | None) -> None:
    """Add a folder and index it until complete. Prints its stats as JSON."""
    root = checked_root(path)
    settings = options.current_settings()
    index_options = options.patterns() | {"include_git_history": git or None}

    import asyncio

    from synapsed.api import Synapse
    from synapsed.commands.progress import progress_bar
    from synapsed.logs import show_log_as_notes

    async def run() -> dict[str, Any]:
        async with Synapse(settings) as synapse:
            with progress_bar(f"Indexing {root}") as show:
                report = await synapse.index(
                    root,
                    embed=not no_embed,
                    project_key=project_key,
                    on_progress=lambda now: (
                        show("files", now.pending_files)
                        if now.state == "indexing"
                        else show("vectors", now.pending_vectors)
                    ),
                    **index_options,
                )
            return {**msgspec.to_builtins(report), "db_stats": await synapse.stats()}

    show_log_as_notes(settings)
    print_json(asyncio.run(run()))


@click.command()
@click.argument("path", required=False)
@with_session
def status(session: Session, path: str | None) -> None:
    """Show how current each workspace is. With PATH, say whether it is indexed, or why not."""
    result = session.call("GET /api/status", path=path and _absolute(path))

    def lines(result: Any) -> Iterator[str]:
        if file := result.get("file"):
            verdict = "is indexed" if file["indexed"] else "is not indexed"
            yield f"{path} {verdict}{': ' + file['reason'] if file['reason'] else ''}."
            if not file["indexed"] and not result["workspaces"][1:]:
                yield from (f"  {w}" for one in result["workspaces"] for w in one["warnings"])
            return
        yield f"Synapsed {result['version']} at {session.connection.service.url}"
        if list(announced_services(session.settings.store))[1:]:
            running = running_services(session.settings.store)
            yield f"Replicas: {', '.join(service.url for service in running if service.port)}"
        yield f"Store: {session.settings.db_path}"
        yield f"Model: {result['model']}"
        for workspace in result["workspaces"]:
            yield ""
            yield from _workspace_lines(workspace)

    session.show(result, lines)


@click.command()
@click.argument("path")
@with_session
def forget(session: Session, path: str) -> None:
    """Stop watching a folder and delete its index. Its memories stay."""
    result = session.call("DELETE /api/workspaces", workspace_path=_absolute(path))
    session.show(result, lambda r: [f"Forgot {r['root']}. The memories of {r['scope']} stay."])


def _workspace_lines(workspace: dict[str, Any]) -> Iterator[str]:
    left = {
        "indexing": f", {workspace['pending_files']:,} files to go",
        "embedding": f", {workspace['pending_vectors']:,} vectors to go",
    }
    yield f"{workspace['scope']}  {workspace['root']}"
    yield f"  {workspace['state']}{left.get(workspace['state'], '')}"
    yield (
        f"  files: {workspace['files']:,}, skipped: {workspace['skipped_files']:,}, "
        f"symbols: {workspace['symbols']:,}, watching: {workspace['watching']}"
    )
    yield from (f"  {warning}" for warning in workspace["warnings"])


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))
