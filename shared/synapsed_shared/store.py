"""Where a store keeps its files. All of them are for the owner alone."""

import os
import shutil
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from synapsed_shared.errors import InvalidRequest, Unavailable

# Part of each index's file name. Raise it when the schema, or what is derived into it, changes.
INDEX_FORMAT = 3
# In the header of every memory database.
APPLICATION_ID = int.from_bytes(b"SYNd")
HEARTBEAT_SECONDS = 1.0
_MISSED_HEARTBEATS = 10
_FULL_BELOW_BYTES = 2**20


@dataclass(frozen=True)
class Store:
    """The memory database, and the folder beside it that holds everything else."""

    database: Path

    @cached_property
    def folder(self) -> Path:
        return self.database.with_name(self.database.name + ".d")

    @cached_property
    def workspaces(self) -> Path:
        return self.folder / "workspaces"

    @cached_property
    def indexes(self) -> Path:
        return self.folder / "index"

    @cached_property
    def ingest_lock(self) -> Path:
        return self.folder / "ingest.lock"

    @cached_property
    def heartbeat(self) -> Path:
        """Touched by the ingest worker while it runs."""
        return self.folder / "ingest.alive"

    @cached_property
    def postgres_note(self) -> Path:
        """There once the store has kept its memory in PostgreSQL, and says where."""
        return self.folder / "uses-postgresql"

    def index(self, workspace_id: str) -> Path:
        return self.indexes / f"{workspace_id}.v{INDEX_FORMAT}.db"

    def create(self) -> None:
        if self.database.is_dir():
            raise InvalidRequest(
                f"{self.database} is a folder. Name the database file, such as "
                f"{self.database / 'synapse.db'}."
            )
        try:
            for folder in (self.database.parent, self.folder, self.workspaces, self.indexes):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidRequest(
                f"Cannot create the store at {self.database}: {error.strerror}. "
                "Choose another place with --db or SYNAPSE_DB_PATH."
            ) from None

    def ingest_is_running(self) -> bool:
        try:
            age = time.time() - self.heartbeat.stat().st_mtime
        except FileNotFoundError:
            return False
        return age < HEARTBEAT_SECONDS * _MISSED_HEARTBEATS


def write_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` with an owner-only file, so that no reader sees half of it."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def refuse_full_disk(path: Path) -> None:
    """After a failure to use ``path``, whose own error may not tell of the cause."""
    if path.parent.is_dir() and shutil.disk_usage(path.parent).free < _FULL_BELOW_BYTES:
        raise Unavailable(f"Cannot use {path}: the disk is full. Free some space and try again.")


def file_identity(path: Path) -> tuple[int, int] | None:
    """What tells a file from another later put in its place; None when there is none."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_dev, status.st_ino
