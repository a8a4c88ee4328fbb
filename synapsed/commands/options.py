"""Options that several commands share. Each may come before or after the command's name."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click
import msgspec

from synapsed.adoption import adopted_graph, with_own_store
from synapsed.commands.output import notice
from synapsed_query.server.wire import TOOL_GROUPS
from synapsed_shared.settings import Settings

CommandT = TypeVar("CommandT", bound=Callable[..., Any])


def current_settings() -> Settings:
    """The environment's settings, overridden by the options given."""
    settings = given_settings()
    return with_own_store(_for_demo(settings) if settings.demo else settings, notice)


def given_settings() -> Settings:
    """The same, without a look at the store."""
    return Settings.load(**{name: given(name) for name in Settings.__struct_fields__})


def _for_demo(settings: Settings) -> Settings:
    """Stay off the real service's port, and off its store unless --db insists."""
    beside = str(settings.store.database.with_name("synapse-demo.db"))
    is_usual_port = given("port") is None and settings.port == Settings().port
    return msgspec.structs.replace(
        settings,
        db_path=settings.db_path if given("db_path") else beside,
        port=0 if is_usual_port else settings.port,
        # These are meant for the user's own code, and patterns could hide the sample's.
        include=(),
        exclude=(),
        redis_url="",
        database_url="",
        # Started on demand, it should not go on writing for long after its client has left.
        idle_exit_seconds=min(settings.idle_exit_seconds, 60),
    )


def current_graph(settings: Settings) -> str | None:
    """The namespace to use, once any file that MEMORY_FILE_PATH names has been imported."""
    graph: str | None = given("graph")
    memory_file = os.environ.get("MEMORY_FILE_PATH")
    return adopted_graph(settings, memory_file, graph, notice) if memory_file else graph


def given(name: str) -> Any:
    """A shared option's value, or None if it was left out."""
    return click.get_current_context().meta.get(f"synapsed.{name}")


def patterns() -> dict[str, Any]:
    """--include and --exclude as a workspace's options. An empty pattern clears the saved ones."""
    found = {name: given(f"{name}_patterns") for name in ("include", "exclude")}
    return {name: value and tuple(filter(None, value)) for name, value in found.items()}


def _shared(*names: str, **attributes: Any) -> Callable[[CommandT], CommandT]:
    def keep(context: click.Context, parameter: click.Parameter, value: Any) -> None:
        if context.get_parameter_source(parameter.name) is not click.core.ParameterSource.DEFAULT:
            context.meta[f"synapsed.{parameter.name}"] = value

    return click.option(*names, expose_value=False, callback=keep, **attributes)


def _together(*decorators: Callable[[Any], Any]) -> Callable[[CommandT], CommandT]:
    def decorate(command: CommandT) -> CommandT:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


store_option = _together(
    _shared("--db", "db_path", metavar="FILE", help="The store's memory database.")
)
graph_option = _together(_shared("--graph", metavar="NAME", help="The knowledge-graph namespace."))
model_options = _together(
    _shared("--model-dir", metavar="FOLDER", help="Load the embedding model from this folder."),
    _shared("--allow-remote-model", is_flag=True, help="Download it if that folder lacks it."),
    _shared("--no-remote-model", is_flag=True, help="Never download the model."),
)
http_options = _together(
    _shared("--host", "--sse-host", "host", metavar="ADDRESS", help="Listen here (127.0.0.1)."),
    _shared(
        "--port",
        "--web-port",
        "port",
        type=click.IntRange(0, 65535),
        metavar="PORT",
        help="Listen on this port (8765); 0 takes a free one.",
    ),
    _shared("--no-auth", is_flag=True, help="Ask for no token. Only on loopback."),
    _shared("--no-web", "web", flag_value=False, default=True, help="Serve no web UI."),
    _shared("--web-open", is_flag=True, help="Open the web UI in a browser."),
    _shared("--tools", type=click.Choice(TOOL_GROUPS), help="The MCP tools to offer (all)."),
)
demo_options = _together(
    _shared("--demo", is_flag=True, help="Stream sample memories into a store of its own."),
    _shared("--demo-interval", type=int, metavar="MS", help="Between observations (1000)."),
    _shared("--demo-seed", type=int, metavar="N", help="The same seed replays a stream (42)."),
)
pattern_options = _together(
    _shared(
        "--include",
        "include_patterns",
        multiple=True,
        metavar="PATTERN",
        help="Index only files that match, as in .gitignore. Repeatable.",
    ),
    _shared(
        "--exclude",
        "exclude_patterns",
        multiple=True,
        metavar="PATTERN",
        help="Leave out files that match. Repeatable.",
    ),
)
