"""Reading the SQLite files of other memory servers, without ever opening them with SQLite."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import apsw

from synapsed_shared.errors import Conflict, InvalidRequest
from synapsed_shared.store import APPLICATION_ID

Row = dict[str, Any]

_MAGIC = b"SQLite format 3\0"
# Committed rows may still be in the first, and the second undoes an interrupted write.
_COMPANIONS = ("-wal", "-journal")
_COPY_ATTEMPTS = 5
_INDEXED_TYPES = "('project', 'package', 'directory', 'file', 'symbol', 'commit')"


class WrongSynapseRows(NamedTuple):
    memories: list[Row]
    # Those that start at a memory.
    relations: list[Row]
    candidates: list[Row]


class MukiRows(NamedTuple):
    memories: list[Row]


def owner_of(path: Path) -> Literal["synapsed", "other"] | None:
    """Whose database a file is, by its header. None when it is no database, or is not there."""
    if not path.is_file():
        return None
    # Closing a descriptor of our own would drop this process's SQLite locks on the file.
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_MAIN_DB
    try:
        file = apsw.VFSFile("", str(path), [flags, 0])
    except apsw.CantOpenError:
        return None
    try:
        header = file.xRead(72, 0)
    finally:
        file.xClose()
    if not header.startswith(_MAGIC):
        return None
    return "synapsed" if int.from_bytes(header[68:]) == APPLICATION_ID else "other"


def read_foreign(path: Path) -> WrongSynapseRows | MukiRows | None:
    """What was authored in the database. None if it has no tables. Blocks."""
    try:
        with _copy_of(path) as copy, contextlib.closing(apsw.Connection(str(copy))) as connection:
            connection.pragma("trusted_schema", False)
            return _read(connection, path)
    except (apsw.Error, UnicodeDecodeError) as error:
        raise InvalidRequest(
            f"{path} cannot be read as a database ({error}). Try a backup of it."
        ) from None


def _read(connection: apsw.Connection, path: Path) -> WrongSynapseRows | MukiRows | None:
    if not _rows(connection, "SELECT name FROM sqlite_schema"):
        return None
    if {"type", "scope_path", "content"} <= _columns(connection, "entities"):
        authored = f"FROM entities WHERE type NOT IN {_INDEXED_TYPES}"
        # Every column, because the first version lacks some.
        return WrongSynapseRows(
            _rows(connection, f"SELECT * {authored} ORDER BY rowid"),
            _rows(
                connection,
                f"SELECT * FROM relations WHERE source_id IN (SELECT id {authored}) ORDER BY rowid",
            ),
            _rows(connection, "SELECT * FROM memory_candidates ORDER BY rowid"),
        )
    if {"content", "embedding", "importance", "expires_at"} <= _columns(connection, "memories"):
        return MukiRows(
            _rows(
                connection,
                "SELECT id, content, importance, created_at, expires_at, metadata"
                " FROM memories ORDER BY id",
            )
        )
    raise InvalidRequest(
        f"{path} belongs to another program: it is no database of Synapsed, WrongSynapse or MUKI. "
        "Name another file."
    )


@contextlib.contextmanager
def _copy_of(path: Path) -> Iterator[Path]:
    """Even a read-only SQLite connection would leave -wal and -shm files beside the original."""
    files = {suffix: Path(f"{path.resolve()}{suffix}") for suffix in ("", *_COMPANIONS)}
    for _ in range(_COPY_ATTEMPTS):
        with tempfile.TemporaryDirectory(prefix="synapsed-") as folder:
            before = _stamps(files)
            with contextlib.suppress(FileNotFoundError):  # a companion went; the stamps will differ
                for suffix in before:
                    shutil.copyfile(files[suffix], Path(folder, f"copy{suffix}"))
            if _stamps(files) == before:
                yield Path(folder, "copy")
                return
    raise Conflict(f"{path} keeps changing. Stop the program that writes it, and try again.")


def _stamps(files: dict[str, Path]) -> dict[str, tuple[int, int]]:
    stamps = {}
    for suffix, file in files.items():
        with contextlib.suppress(FileNotFoundError):
            status = file.stat()
            stamps[suffix] = status.st_size, status.st_mtime_ns
    return stamps


def _columns(connection: apsw.Connection, table: str) -> set[str]:
    return {row["name"] for row in _rows(connection, f"PRAGMA table_info({table})")}


def _rows(connection: apsw.Connection, sql: str) -> list[Row]:
    cursor = connection.execute(sql)
    return [dict(zip((c[0] for c in cursor.get_description()), row, strict=True)) for row in cursor]
