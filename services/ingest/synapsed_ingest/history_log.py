"""Reading a workspace's latest commits from git."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from synapsed_shared.git import git_line, repository_root, run_git

MAX_COMMITS = 1_000

# Whatever the user's configuration says, the output has one form and no other program runs.
_LOG = ("-c", "log.follow=false", "log", "-z", "--no-show-signature", "--encoding=UTF-8")
_CHANGES = ("--name-status", "--root", "--relative", "--no-ext-diff", "--no-textconv")
# No path is empty, so an empty field marks the start of a commit.
_FORMAT = "--format=%x00%H%x00%an%x00%as%x00%B"


class Commit(NamedTuple):
    hash: str
    author: str
    date: str
    message: str
    # Each path that it changed, with the path that it had before if it was renamed.
    changes: list[tuple[str, str]]


def history_state(root: Path) -> str:
    """Differs whenever the history does, and is far cheaper to get. Empty when there is none."""
    found = git_line(root, "rev-parse", "--git-path", "shallow", "--verify", "--quiet", "HEAD")
    if not found:
        return ""
    shallow, _, head = found.rpartition("\n")
    try:
        return f"{head} {(root / shallow).read_text()}"
    except OSError:
        return head


def list_commits(root: Path) -> dict[str, bool] | None:
    """Hashes, children first, each with whether its changes can be known. None if git failed."""
    top = repository_root(root)
    if top is None:
        return {}
    within = () if top == root else (".",)
    arguments = ("--date-order", f"--max-count={MAX_COMMITS}", "--format=%H %P", "HEAD", "--")
    listed = run_git(root, *_LOG, *arguments, *within)
    if listed is None:
        return None
    # Where a shallow clone ends, git makes it look as if one commit had added every file.
    is_whole = git_line(root, "rev-parse", "--is-shallow-repository") != "true"
    lines = [entry.split() for entry in listed.decode().split("\0") if entry]
    return {commit: bool(parents) or is_whole for commit, *parents in lines}


def read_commits(root: Path, hashes: Sequence[str]) -> list[Commit] | None:
    """None if git failed."""
    if not hashes:
        return []
    arguments = (*_LOG, *_CHANGES, _FORMAT, "--no-walk=unsorted", "--stdin")
    # Finding renames takes file contents, which a partial clone lacks.
    for renames in ("--find-renames", "--no-renames"):
        if output := run_git(root, *arguments, renames, stdin="\n".join(hashes).encode()):
            return list(_parse(output.decode(errors="replace")))
    return None


def _parse(output: str) -> Iterator[Commit]:
    fields = iter(output.split("\0")[1:])
    for commit_hash in fields:
        commit = Commit(commit_hash, next(fields), next(fields), next(fields).strip(), [])
        while status := next(fields, "").strip():
            path = next(fields)
            commit.changes.append((next(fields), path) if status[0] == "R" else (path, ""))
        yield commit
