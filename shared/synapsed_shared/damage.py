"""Notes by which a reader, who may not touch an index, has the ingest worker rebuild it."""

import contextlib
from pathlib import Path

from synapsed_shared.store import file_identity

_SUFFIX = ".damaged"


def report_damage(index: Path, identity: object) -> None:
    """``identity`` is the ``file_identity`` of what was read, which may have been replaced."""
    if identity == file_identity(index):
        # Empty, so that a full disk has room for it. The next read that fails reports again.
        with contextlib.suppress(OSError):
            _note(index).touch(mode=0o600)


def is_reported_damaged(index: Path) -> bool:
    return _note(index).exists()


def forget_damage(index: Path) -> None:
    _note(index).unlink(missing_ok=True)


def _note(index: Path) -> Path:
    return index.with_name(index.name + _SUFFIX)
