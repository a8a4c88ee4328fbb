"""Forgetting worktrees and spare clones that were removed, but no folder that is only away."""

import logging
import os
import time
from pathlib import Path

from synapsed_shared.checkouts import CheckoutTies
from synapsed_shared.git import run_git
from synapsed_shared.settings import Settings
from synapsed_shared.workspaces import WorkspaceRecord, read_records, remove_record

logger = logging.getLogger(__name__)


class Departures:
    def __init__(self, settings: Settings) -> None:
        self._store = settings.store
        self._patience = settings.rescan_seconds
        # When each missing folder will have been missing for long enough to count as deleted.
        self._due: dict[str, float] = {}

    def remaining_records(self) -> list[WorkspaceRecord]:
        """The store's records, after dropping those of removed checkouts. Blocks."""
        remaining: list[WorkspaceRecord] = []
        for record in read_records(self._store):
            if self._has_left(record, remaining):
                logger.info("%s was removed. Dropping its index; its memories stay.", record.root)
                remove_record(self._store, record)
            else:
                remaining.append(record)
        return remaining

    def _has_left(self, record: WorkspaceRecord, earlier: list[WorkspaceRecord]) -> bool:
        root, ties = Path(record.root), record.ties
        due = self._due.pop(record.id, None)
        try:
            if ties is None or root.exists():
                return False
            if ties.worktree and _git_let_go(root, ties):
                return True
            if due and due <= time.monotonic():
                if _disk_is_there(root, ties) and _is_spare(ties, earlier):
                    return True
                due = None
        except OSError:  # what cannot be looked at is not known to be gone
            return False
        self._due[record.id] = due or time.monotonic() + self._patience
        return False


def _git_let_go(root: Path, ties: CheckoutTies) -> bool:
    """As after `git worktree remove`, `prune` or `move`."""
    if not Path(ties.repository, "HEAD").exists():
        return False
    try:
        link = os.fsdecode(Path(ties.worktree, "gitdir").read_bytes()).rstrip("\r\n")
    except FileNotFoundError:
        return True
    return Path(ties.worktree, link).resolve().parent != root


def _disk_is_there(root: Path, ties: CheckoutTies) -> bool:
    """An unmounted disk leaves behind at most its mount point, which is on another one."""
    nearest = next((folder for folder in root.parents if folder.exists()), None)
    return nearest is not None and nearest.stat().st_dev == ties.device


def _is_spare(ties: CheckoutTies, earlier: list[WorkspaceRecord]) -> bool:
    """Whether the repository lives on elsewhere. Its first checkout is always waited for."""
    if ties.worktree:
        return Path(ties.repository, "HEAD").exists() and not Path(ties.worktree, "locked").exists()
    return bool(ties.head) and any(
        run_git(Path(other.root), "cat-file", "-e", ties.head) is not None
        for other in earlier
        if other.ties
    )
