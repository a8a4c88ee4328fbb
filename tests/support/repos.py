"""Making small folders and repositories to index."""

import subprocess
import textwrap
from pathlib import Path


def write(root, files):
    """Write ``{path: text or bytes}`` under ``root``, and return ``root``."""
    root = Path(root)
    root.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        file = root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        file.write_bytes(content)
    return root


def git(root, *arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false"]
    settings += ["init.defaultBranch=main", "protocol.file.allow=always"]
    options = [part for setting in settings for part in ("-c", setting)]
    command = ["git", *options, "-C", str(root), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(root, message="Change"):
    git(root, "add", "-A")
    git(root, "commit", "--allow-empty", "-qm", message)
    return git(root, "rev-parse", "HEAD")


def repository(root, files):
    """A new git repository with ``files`` committed."""
    root = write(root, files)
    git(root, "init", "-q")
    commit(root, "Start")
    return root
