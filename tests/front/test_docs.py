"""The manual names every command, option, tool, route and setting."""

import re
from pathlib import Path

import click

from synapsed.cli import synapsed
from synapsed_query.operations import all_operations
from synapsed_shared.settings import Settings, variable

ROOT = Path(__file__).parents[2]


def undocumented(names):
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    return ", ".join(n for n in names if not re.search(rf"{re.escape(n)}(?![\w/-])", text))


def commands(command, name):
    yield name, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from commands(command.get_command(context, child), f"{name} {child}")


def test_every_command_and_option_is_documented():
    found = dict(commands(synapsed, "synapsed"))
    options = {
        flag
        for command in found.values()
        for parameter in command.params
        for flag in parameter.opts
        if flag.startswith("--")
    }
    assert undocumented(found.keys() | options) == ""


def test_every_tool_is_documented():
    assert undocumented(operation.tool for operation in all_operations() if operation.tool) == ""


def test_every_route_is_documented():
    assert undocumented(route for o in all_operations() for route in o.routes) == ""


def test_every_setting_is_documented():
    assert undocumented(map(variable, Settings.__struct_fields__)) == ""
