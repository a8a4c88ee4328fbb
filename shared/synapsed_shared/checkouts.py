"""What ties a checkout to its repository, noted while the folder is there to be asked."""

from pathlib import Path

import msgspec


class CheckoutTies(msgspec.Struct, frozen=True):
    # Git's common directory, which all the worktrees of a repository share.
    repository: str
    # Where the repository keeps its note of a linked worktree; "" for a clone's own checkout.
    worktree: str
    head: str
    # The file system that the folder is on.
    device: int


def ties_of(root: Path) -> CheckoutTies | None:
    """None unless ``root`` is the top of a git work tree. Blocks."""
    # Slow to import, and the CLI reads records on every start.
    from synapsed_shared.git import git_line

    if not (root / ".git").exists():
        return None
    own, common = (git_line(root, "rev-parse", flag) for flag in ("--git-dir", "--git-common-dir"))
    if not (own and common):
        return None
    own, common = (str((root / folder).resolve()) for folder in (own, common))
    head = git_line(root, "rev-parse", "--verify", "--quiet", "HEAD")
    return CheckoutTies(common, "" if own == common else own, head, root.stat().st_dev)
