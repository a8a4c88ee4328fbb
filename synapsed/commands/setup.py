"""The command that connects MCP clients."""

import contextlib
import sys
from pathlib import Path

import click

from synapsed import project
from synapsed.clients.files import File
from synapsed.clients.plan import Plan, Wishes, plan_removal, plan_setup
from synapsed.clients.table import Client, all_clients
from synapsed.commands import options
from synapsed.commands.output import notice, print_lines
from synapsed_query.server.wire import TOOL_GROUPS
from synapsed_shared.errors import InvalidRequest, SynapseError
from synapsed_shared.settings import Settings

_OTHER_NAMES = {"claude": "claude-code", "vs-code": "vscode", "gemini-cli": "gemini"}


@click.command()
@click.argument("names", nargs=-1, metavar="[CLIENT]...")
@click.option("--user", is_flag=True, help="For all your projects, not just this one.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--remove", is_flag=True, help="Take Synapsed out again.")
@click.option("--no-skill", is_flag=True, help="Do not install the agent skill.")
@click.option("--no-hooks", is_flag=True, help="Do not install Claude Code's hooks.")
@click.option("--tools", type=click.Choice(TOOL_GROUPS), help="The MCP tools to offer (all).")
@options.store_option
def setup(
    names: tuple[str, ...],
    user: bool,
    dry_run: bool,
    remove: bool,
    no_skill: bool,
    no_hooks: bool,
    tools: str | None,
) -> None:
    """Connect MCP clients to Synapsed: those named, or else all that are installed.

    CLIENT is claude-code, claude-desktop, cursor, vscode, codex, gemini or opencode.
    """
    settings = options.current_settings()
    root = None if user else project.project_root(settings.store, Path.cwd().resolve())
    clients = _chosen(names, root, remove)
    if root is None and not user and any(client.project for client in clients):
        raise InvalidRequest(
            f"{Path.cwd()} is not a project. Run this in one, or pass --user for all of them."
        )
    is_default = settings.store.database == Settings().store.database.resolve()
    database = None if is_default else settings.db_path
    wishes = Wishes(root, database, tools or options.given("tools"), not no_skill, not no_hooks)

    changed: set[Path] = set()
    failed = False
    for client in clients:
        try:
            plan = plan_removal(client, root, clients) if remove else plan_setup(client, wishes)
            # Several clients share one skill.
            files = [file for file in plan.files if file.changes and file.path not in changed]
            for file in files:
                file.check_writable()
            if files or names or not remove:
                _show(client, plan, files, "nothing to remove" if remove else "already set up")
            for file in [] if dry_run else files:
                _save(file)
            changed.update(file.path for file in files)
        except (SynapseError, OSError) as error:
            notice(f"Error: {client.title}: {error}")
            failed = True
    if dry_run or not changed:
        print_lines([f"Nothing was changed{': this was a dry run' * dry_run}."])
    else:
        print_lines(["Restart the client for this to take effect."])
    if settings.database_url and not remove:
        notice(
            "SYNAPSE_DATABASE_URL was not written to any file, as it may hold a password. Start "
            "clients with it in their environment, or keep `synapsed serve` running with it."
        )
    sys.exit(int(failed))


def _chosen(names: tuple[str, ...], root: Path | None, remove: bool) -> list[Client]:
    clients = {client.name: client for client in all_clients()}
    choices = ", ".join(clients)
    wanted = [name.lower().replace(" ", "-").replace("_", "-") for name in names]
    wanted = [_OTHER_NAMES.get(name, name) for name in wanted]
    if unknown := [name for name in wanted if name not in clients]:
        raise click.UsageError(f"There is no client {unknown[0]!r}. Name one of: {choices}.")
    wanted = wanted or [name for name, one in clients.items() if remove or one.is_in_use(root)]
    if not wanted:
        raise InvalidRequest(f"Found no MCP client on this machine. Name one of: {choices}.")
    return [clients[name] for name in dict.fromkeys(wanted)]


def _show(client: Client, plan: Plan, files: list[File], otherwise: str) -> None:
    lines = [client.title if files else f"{client.title}: {otherwise}"]
    for file in files:
        fate = " (deleted)" if file.text is None else "" if file.existed else " (new)"
        lines += [f"  {file.path}{fate}", *(f"    {change}" for change in file.changes)]
    print_lines([*lines, *(f"  {note}" for note in plan.notes)])


def _save(file: File) -> None:
    file.save()
    if file.text is None:
        # The folders that were made for it: at most .claude/skills/synapsed.
        depth = 3 if file.path.name == "SKILL.md" else file.path.parent.name.startswith(".")
        with contextlib.suppress(OSError):
            for folder in file.path.parents[:depth]:
                folder.rmdir()
