"""Running git, which may be absent."""

import os
import subprocess
from pathlib import Path

_TIMEOUT_SECONDS = 120
# Set inside git hooks, where they would point every command at the hook's own repository.
_LOCATION_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}


def run_git(
    folder: Path, *arguments: str, stdin: bytes = b"", accept: tuple[int, ...] = (0,)
) -> bytes | None:
    """Return git's output, or None when git is missing or exits with a code not in ``accept``."""
    environment = {k: v for k, v in os.environ.items() if k not in _LOCATION_VARIABLES}
    # A repository's own configuration must not make us run a program, and we never write to it.
    command = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", "-C", str(folder)]
    # With no protocol allowed, a partial clone cannot fetch what it lacks.
    environment["GIT_ALLOW_PROTOCOL"] = ""
    try:
        done = subprocess.run(
            [*command, *arguments],
            input=stdin,
            capture_output=True,
            env=environment,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode in accept else None


def git_line(folder: Path, *arguments: str) -> str:
    """The output of a command that prints one line, or "" when it fails."""
    return os.fsdecode(run_git(folder, *arguments) or b"").rstrip("\r\n")


def repository_root(folder: Path) -> Path | None:
    """The top of the work tree that tracks ``folder``; None if there is none or it ignores it."""
    top = git_line(folder, "rev-parse", "--show-toplevel")
    if not top:
        return None
    root = Path(top).resolve()
    if root != folder and run_git(folder, "check-ignore", "-q", ".") is not None:
        return None
    return root
