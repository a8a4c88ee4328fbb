"""The command that opens the web UI."""

from pathlib import Path

import click

from synapsed import browser
from synapsed.commands import options
from synapsed.commands.output import notice, print_lines
from synapsed.on_demand import connect
from synapsed.project import enter
from synapsed_query.server.wire import TICKET_SECONDS
from synapsed_shared.errors import Conflict
from synapsed_shared.settings import Settings


@click.command()
@click.option("--no-open", is_flag=True, help="Only print the link.")
@options.store_option
def ui(no_open: bool) -> None:
    """Open the web UI in a browser, signed in."""
    settings = options.current_settings()
    if not settings.demo:
        enter(settings.store, Path.cwd().resolve())
    service = connect(settings).service
    running = Settings.load(service.settings)
    if not running.web:
        raise Conflict(
            "The service was started with --no-web or SYNAPSE_WEB=0. "
            "Run `synapsed stop`, and start it without that."
        )
    if not no_open:
        browser.open_browser(running, service.url, service.token)
    print_lines([browser.one_time_link(running, service.url, service.token)])
    if not running.no_auth:
        notice(f"This link signs one browser in, within {TICKET_SECONDS // 60} minutes.")
