"""What a command needs to call the shared service from the user's folder and show the answer."""

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

import click

from synapsed import project
from synapsed.client import Connection
from synapsed.commands import options
from synapsed.commands.output import notice, print_json, print_lines
from synapsed.on_demand import connect
from synapsed_shared.settings import Settings

Parameters = ParamSpec("Parameters")

# A quick catch-up after a save passes in silence.
_QUIET_SECONDS = 0.5
# How long a worker may take to appear. None will, under `synapsed query` alone.
_WORKER_START_SECONDS = 8.0


class Session:
    def __init__(self, settings: Settings, graph: str | None, as_json: bool) -> None:
        self.settings = settings
        self.as_json = as_json
        self.folder = Path.cwd().resolve()
        self._caller = {"workspace": str(self.folder), "graph": graph}

    def call(self, route: str, /, **arguments: Any) -> Any:
        """Call a route such as "GET /api/memory/{id}", starting the service if need be."""
        return self.connection.call(route, arguments, self._caller)

    def show(self, result: Any, render: Callable[[Any], Iterable[str]]) -> None:
        """Print the result itself under --json, else its lines for people and its warnings."""
        if self.as_json:
            print_json(result)
            return
        print_lines(render(result))
        for warning in result.get("warnings", ()) if isinstance(result, dict) else ():
            notice(f"Note: {warning}")

    def enter_project(self) -> None:
        """Register this folder's repository if it is new, and wait until its words are indexed."""
        root = self.root = project.enter(self.settings.store, self.folder, **options.patterns())
        if root and self.connection.is_still_indexing(root, _QUIET_SECONDS):
            from synapsed.commands.progress import progress_bar

            with progress_bar(f"Indexing {root}") as show:
                show_files = functools.partial(show, "files")
                while self.connection.is_still_indexing(root, _WORKER_START_SECONDS, show_files):
                    if not self.settings.store.ingest_is_running():
                        break

    def target(self, text: str) -> str:
        """Make a path typed from the current folder absolute. Anything else stays as it is."""
        typed, separator, symbol = text.partition("::")
        path = os.path.abspath(os.path.expanduser(typed))
        return path + separator + symbol if typed and os.path.lexists(path) else text

    def path(self, path: str, scope: str = "") -> str:
        """A path from a workspace's root, as the user would type it. ``scope`` says whose it is."""
        root = self.root
        if scope:
            candidates = [w for w in self._workspaces if f"{scope}/".startswith(w["scope"] + "/")]
            roots = [Path(workspace["root"]) for workspace in candidates]
            if roots and root not in roots:
                return str(roots[0] / path)
        return os.path.relpath(root / path, self.folder) if root else path

    @functools.cached_property
    def connection(self) -> Connection:
        return connect(self.settings)

    @functools.cached_property
    def root(self) -> Path | None:
        """The registered workspace that holds the current folder."""
        return project.registered_root(self.settings.store, self.folder)

    @functools.cached_property
    def _workspaces(self) -> list[dict[str, Any]]:
        workspaces: list[dict[str, Any]] = self.call("GET /api/status")["workspaces"]
        return workspaces


def with_session(command: Callable[Concatenate[Session, Parameters], None]) -> Callable[..., None]:
    """Give a command --db, --graph and --json, and a Session as its first argument."""

    @options.store_option
    @options.graph_option
    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @functools.wraps(command)
    def run(as_json: bool, *args: Parameters.args, **kwargs: Parameters.kwargs) -> None:
        settings = options.current_settings()
        session = Session(settings, options.current_graph(settings), as_json)
        command(session, *args, **kwargs)

    return run
