"""Starting our own child processes: ``python -P -m synapsed.child ROLE``."""

import os
import subprocess
import sys
from typing import IO

from synapsed_query.server.wire import FINISH_SECONDS
from synapsed_shared.settings import Settings

# How the query service tells its supervisor that it stopped for want of clients.
IDLE_EXIT = 75

_Stream = int | IO[bytes] | None


def seconds_to_stop(settings: Settings, role: str) -> float:
    """How long a child gets to stop before it is ended."""
    return 8.0 + (settings.shutdown_delay_seconds + FINISH_SECONDS if role == "query" else 0)


def spawn(
    settings: Settings,
    arguments: list[str],
    stdin: _Stream,
    stdout: _Stream,
    stderr: _Stream = None,
) -> subprocess.Popen[bytes]:
    """Start a child that no terminal signal reaches and that imports nothing of a repository's."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "synapsed.child", *arguments],
        cwd=settings.store.folder,
        env=os.environ | settings.as_environment(),
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
        creationflags=flags,
    )
