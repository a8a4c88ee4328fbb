"""The ``synapsed`` command. With no subcommand it is an MCP server on stdin and stdout."""

import importlib
import io
import os
import stat
import sys
from pathlib import Path

import click

from synapsed.commands import COMMANDS, options
from synapsed.commands.output import notice
from synapsed_shared import __version__
from synapsed_shared.errors import SynapseError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Source code may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Patterns such as *.md are ours to match, not the shell's or click's.
        synapsed(prog_name="synapsed", windows_expand_args=False)
    except (SynapseError, OSError) as error:
        notice(f"Error: {error}")
        sys.exit(1)


class _LazyGroup(click.Group):
    """Imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(
            importlib.import_module(f"synapsed.commands.{module}"), name
        )
        return command


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--transport",
    type=click.Choice(["stdio", "sse", "http"]),
    default="stdio",
    help="With sse or http, serve this repository as `synapsed serve` does.",
)
@click.option("--index", "folder", metavar="PATH", help="Index a folder, print its stats and exit.")
@click.option("--git", is_flag=True, help="Index git history too.")
@click.option("--workspace", metavar="PATH", help="Act as if started in this folder.")
@options.store_option
@options.model_options
@options.http_options
@options.demo_options
@options.pattern_options
@options.graph_option
@click.version_option(__version__, "-v", "--version", message="%(prog)s %(version)s")
@click.pass_context
def synapsed(
    context: click.Context, transport: str, folder: str | None, git: bool, workspace: str | None
) -> None:
    """A local code-and-memory server for AI coding agents.

    With no command, speak MCP on stdin and stdout for the repository in the current folder.
    """
    if context.invoked_subcommand:
        if folder is not None or git or workspace or transport != "stdio":
            raise click.UsageError("--index, --git, --workspace and --transport take no command.")
        return
    if folder is not None:
        from synapsed.commands.indexing import index

        context.invoke(index, path=folder, git=git, no_embed=False, project_key=None)
        return

    from synapsed.project import enter

    settings = options.current_settings()
    # A client with no folder open leaves its variable as it is.
    named = None if workspace == "${workspaceFolder}" else workspace
    here = Path(named or os.environ.get("CLAUDE_PROJECT_DIR") or ".").expanduser().resolve()
    root = None
    if not settings.demo:
        root = enter(settings.store, here, include_git_history=git or None, **options.patterns())
    if transport == "stdio" and (not settings.demo or _has_client()):
        from synapsed.bridge import run_bridge

        caller = {"workspace": str(here), "graph": options.current_graph(settings)}
        run_bridge(settings, caller | {"tools": options.given("tools")}, root)
    else:
        from synapsed.commands.services import serve

        context.invoke(serve, paths=(), git=False)


def _has_client() -> bool:
    """An MCP client gives us a pipe or a socket, where a person gives us a terminal."""
    mode = os.fstat(0).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
