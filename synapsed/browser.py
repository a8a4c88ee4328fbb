"""Links that sign a browser in to the web UI, and opening one."""

import os
import subprocess
import sys
import threading
import time
from urllib.parse import quote

from synapsed_query.server import wire
from synapsed_shared.settings import Settings

# The demo opens on the memories whose code it is about to change.
_DEMO_PAGE = "memory?tag=watch"


def link(settings: Settings, url: str, secret: str) -> str:
    """The secret goes in the fragment, which a browser sends to nobody."""
    page = f"{url}/{_DEMO_PAGE if settings.demo else ''}"
    return page if settings.no_auth else f"{page}#token={quote(secret, safe='')}"


def one_time_link(settings: Settings, url: str, token: str) -> str:
    return link(settings, url, wire.ticket(token, str(time.time_ns())))


def open_browser(settings: Settings, url: str, token: str) -> None:
    """Does nothing where there is no browser, or no web UI.

    Other accounts can read a command line, so the link works only once. The browser is started
    apart from our streams, which may be carrying MCP, and without TERM, which invites a text one.
    """
    if not settings.web:
        return
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "webbrowser", "-t", one_time_link(settings, url, token)],
        env={name: value for name, value in os.environ.items() if name != "TERM"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()
