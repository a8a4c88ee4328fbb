"""Deciding that an index is damaged when its own writer has met no error."""

import contextlib
import logging
import time
from pathlib import Path

from synapsed_ingest.writer import delete_index
from synapsed_shared.damage import forget_damage, is_reported_damaged, report_damage
from synapsed_shared.store import file_identity

logger = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 3600.0


def delete_if_damaged(index: Path) -> None:
    """Call it only while no writer has the index open."""
    if is_reported_damaged(index):
        logger.warning("The index %s is damaged. Rebuilding it.", index)
        with contextlib.suppress(PermissionError):  # Windows, while a reader has it open
            delete_index(index)
            forget_damage(index)


class DamageWatch:
    def __init__(self, index: Path) -> None:
        self._index = index
        self._filled: object = None
        self._pause = self._not_before = 0.0

    def is_rebuild_due(self) -> bool:
        """Ever less often, so that a failing disk is not kept rebuilding."""
        self._notice_emptying()
        if time.monotonic() < self._not_before or not is_reported_damaged(self._index):
            return False
        self._pause = min(self._pause * 2 or 1, _LONGEST_PAUSE_SECONDS)
        self._not_before = time.monotonic() + self._pause
        return True

    def _notice_emptying(self) -> None:
        """Readers take an empty file for a new index, and the writer goes on from its cache."""
        with contextlib.suppress(FileNotFoundError):
            identity, is_empty = file_identity(self._index), not self._index.stat().st_size
            if is_empty and identity == self._filled:
                report_damage(self._index, identity)
            self._filled = None if is_empty else identity
