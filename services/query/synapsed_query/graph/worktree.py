"""Asking git how a working tree differs from a revision."""

import io
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.git import git_line, repository_root, run_git

_REGULAR_FILE = "100"


def changed_files(root: Path, revision: str) -> dict[str, str | None]:
    """Each path that may differ, staged or not, with the id of its old content if it had any."""
    if shutil.which("git") is None:
        raise Unavailable(
            "A diff needs git, and git is not installed or not on the PATH. Install it, or name a "
            "symbol or a file instead."
        )
    if repository_root(root) is None:
        raise InvalidRequest(
            f"A diff needs git, and {root} is in no repository that it can read. Name a symbol or "
            "a file instead."
        )
    tree = _tree_of(root, revision)
    compare = ("diff-index", "--raw", "-z", "--no-renames", "--relative", "--ignore-submodules")
    tracked = run_git(root, *_without_filters(root), *compare, tree, "--")
    untracked = run_git(root, "ls-files", "-z", "--others", "--exclude-standard")
    if tracked is None or untracked is None:
        raise Unavailable(f"git could not compare {root} with {revision!r}. Try `git status`.")
    changes: dict[str, str | None] = dict.fromkeys(_fields(untracked))
    fields = _fields(tracked)
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, _, old_id, *_ = header.removeprefix(":").split()
        changes[path] = old_id if old_mode.startswith(_REGULAR_FILE) else None
    return dict(sorted(changes.items()))


def read_blobs(root: Path, ids: Sequence[str], max_bytes: int) -> dict[str, bytes]:
    """Those that are too large, or that a partial clone lacks, are left out."""
    small = [
        fields[0]
        for fields in map(str.split, _cat(root, "--batch-check", ids).decode().splitlines())
        if fields[1] == "blob" and int(fields[2]) <= max_bytes
    ]
    output = io.BytesIO(_cat(root, "--batch", small))
    blobs = {}
    while header := output.readline().decode().split():
        blobs[header[0]] = output.read(int(header[2]) + 1)[:-1]
    return blobs


def _cat(root: Path, mode: str, ids: Sequence[str]) -> bytes:
    return (run_git(root, "cat-file", mode, stdin="\n".join(ids).encode()) if ids else b"") or b""


def _tree_of(root: Path, revision: str) -> str:
    # On its input git reads a name as a name, never as an option.
    if revision.isprintable():
        found = _cat(root, "--batch-check", [f"{revision}^{{commit}}"]).decode().split()
        if len(found) == 3 and found[1] == "commit" and found[2].isdigit():
            return found[0]
    if revision == "HEAD":
        # Before the first commit, everything is new.
        return git_line(root, "hash-object", "-t", "tree", "--stdin")
    raise InvalidRequest(
        f"git knows no commit {revision!r} in {root}. Give one branch, tag or hash, such as main "
        "or HEAD~2. A shallow clone may have to fetch it first."
    )


def _without_filters(root: Path) -> list[str]:
    """To compare a file, git would run the programs that the repository's settings name."""
    names = run_git(root, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or b""
    return [option for name in _fields(names) for option in ("-c", f"{name}=")]


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
