"""The memory database as a file: creating, migrating and copying it. All of this blocks."""

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import apsw
import sqlite_vec
from filelock import FileLock

from synapsed_query.memory.sql import migrations
from synapsed_query.memory.sql.migrations import Migration
from synapsed_shared.errors import Conflict, InvalidRequest, NotFound, Unavailable
from synapsed_shared.store import APPLICATION_ID, Store, refuse_full_disk

_BUSY_MILLISECONDS = 30_000
_KEPT_WAL_BYTES = 16 * 2**20

_RESTORE = "Stop Synapsed and put a backup in its place."
_REMEDIES: dict[type[apsw.Error], str] = {
    apsw.FullError: "Free some space on its disk and try again.",
    apsw.IOError: "Check that its disk works and has space.",
    apsw.BusyError: "Another process has held it for too long. Try again.",
    apsw.ReadOnlyError: "Make the file and its folder writable.",
    apsw.CantOpenError: "Check the permissions of the file and its folder.",
    apsw.CorruptError: _RESTORE,
    apsw.NotADBError: _RESTORE,
}


def migrate(store: Store) -> Migration:
    """Bring the database up to date in one transaction, after a backup."""
    path, newest = store.database, len(migration_scripts())
    version = stored_version(path) if path.is_file() else 0
    store.create()
    if version == newest:
        return Migration(str(path), newest, newest)
    # SQLite does not queue processes that all want to switch a new file to WAL.
    with FileLock(store.folder / "migrate.lock", mode=0o600), explained(path):
        if not path.exists():
            path.touch(mode=0o600)
        with contextlib.closing(connect(path)) as connection:
            # Before WAL, so that the file's own header says whose it is from the start.
            connection.pragma("application_id", APPLICATION_ID)
            connection.pragma("journal_mode", "wal")
            connection.transaction_mode = "IMMEDIATE"
            with connection:
                version = check_version(path, connection.pragma("user_version"))
                saved = backup(store, label=f"v{version}") if 0 < version < newest else None
                for script in migration_scripts()[version:]:
                    connection.execute(script).fetchall()
                connection.pragma("user_version", newest)
    return Migration(str(path), version, newest, str(saved) if saved else None)


def backup(store: Store, destination: Path | None = None, label: str = "") -> Path:
    """Copy one snapshot, while others read and write, to a new file or into a folder."""
    if not store.database.is_file():
        raise NotFound(f"There is no store at {store.database}. Name it with --db.")
    stored_version(store.database)
    with new_backup(store, destination, label) as file:
        _copy(store.database, file)
    return file


@contextlib.contextmanager
def new_backup(
    store: Store, destination: Path | None, label: str = "", suffix: str = ".db"
) -> Iterator[Path]:
    """The file for the block to write, which does not exist yet."""
    try:
        if destination is None:
            destination = store.folder / "backups"
            destination.mkdir(mode=0o700, parents=True, exist_ok=True)
        if destination.is_dir():
            destination = _unused_name(destination, store.database.stem, label, suffix)
        if destination.exists():
            raise Conflict(f"{destination} already exists. Name a new file.")
        yield destination
    except OSError as error:
        raise InvalidRequest(
            f"Cannot write a backup at {destination}: {error.strerror}. Name another place."
        ) from None


def stored_version(path: Path) -> int:
    """Refuses another program's file, or a newer one, without changing it."""
    foreign = InvalidRequest(
        f"{path} is not a Synapsed store, and was left as it is. Name another file with --db."
    )
    with _untouched(path) as file:
        try:
            with file:
                owner, version = file.pragma("application_id"), file.pragma("user_version")
                is_blank = not (owner or version or file.pragma("schema_version"))
        except apsw.NotADBError:
            raise foreign from None
    if owner != APPLICATION_ID and not is_blank:
        raise foreign
    return check_version(path, version)


def check_integrity(path: Path) -> None:
    with _untouched(path) as file:
        if (verdict := file.pragma("quick_check", 1)) != "ok":
            raise apsw.CorruptError(" ".join(verdict.split()))


def check_version(path: Path, version: int) -> int:
    return migrations.check_version(path, version, migration_scripts())


def migration_scripts() -> list[str]:
    return migrations.migration_scripts(__package__)


def connect(path: Path) -> apsw.Connection:
    with explained(path):
        connection = apsw.Connection(str(path))
        connection.set_busy_timeout(_BUSY_MILLISECONDS)
        connection.enable_load_extension(True)
        connection.load_extension(sqlite_vec.loadable_path())
        connection.enable_load_extension(False)
        connection.pragma("synchronous", "FULL")
        connection.pragma("foreign_keys", True)
        connection.pragma("journal_size_limit", _KEPT_WAL_BYTES)
    return connection


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn failures that a user can mend into errors that say how."""
    try:
        yield
    except apsw.Error as error:
        # SQLite calls it an I/O error when a side file cannot grow, and sqlite-vec hides the code.
        if isinstance(error, apsw.IOError | apsw.CantOpenError | apsw.SQLError):
            refuse_full_disk(path)
        if type(error) not in _REMEDIES:
            raise
        raise Unavailable(f"Cannot use {path}: {error}. {_REMEDIES[type(error)]}") from error


@contextlib.contextmanager
def _untouched(path: Path) -> Iterator[apsw.Connection]:
    # Even a read-only connection would leave -wal and -shm files beside one that has none.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    with (
        explained(path),
        contextlib.closing(apsw.Connection(f"{path.absolute().as_uri()}?{mode}", flags)) as file,
    ):
        file.set_busy_timeout(_BUSY_MILLISECONDS)
        yield file


def _copy(source: Path, destination: Path) -> None:
    descriptor, draft = tempfile.mkstemp(dir=destination.parent, prefix=".", suffix=".tmp")
    os.close(descriptor)
    try:
        with (
            contextlib.closing(connect(source)) as original,
            explained(destination),
            contextlib.closing(apsw.Connection(draft)) as copy,
            copy.backup("main", original, "main") as copying,
        ):
            # In one step, since a write between steps would start it again.
            copying.step()
        os.replace(draft, destination)
    finally:
        Path(draft).unlink(missing_ok=True)


def _unused_name(folder: Path, stem: str, label: str, suffix: str) -> Path:
    name = "-".join(filter(None, (stem, label, time.strftime("%Y%m%d-%H%M%S"))))
    path, number = folder / f"{name}{suffix}", 1
    while path.exists():
        number += 1
        path = folder / f"{name}-{number}{suffix}"
    return path
