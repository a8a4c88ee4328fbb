"""Workspace records: how the query service and the CLI ask the ingest worker for indexing."""

import functools
import hashlib
import logging
import os
import time
from pathlib import Path
from typing import Any

import msgspec

from synapsed_shared.checkouts import CheckoutTies, ties_of
from synapsed_shared.errors import InvalidRequest
from synapsed_shared.settings import Settings
from synapsed_shared.store import Store, write_atomically

logger = logging.getLogger(__name__)

MAX_DEPTH = 64
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure", ".secrets"})


class IndexOptions(msgspec.Struct, frozen=True):
    parse_ast: bool = True
    include_git_history: bool = False
    depth: int = MAX_DEPTH
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def under(self, settings: Settings) -> "IndexOptions":
        """These, with the patterns that hold for every workspace."""
        return msgspec.structs.replace(
            self, include=settings.include + self.include, exclude=settings.exclude + self.exclude
        )


class WorkspaceRecord(msgspec.Struct, frozen=True):
    root: str
    options: IndexOptions = IndexOptions()
    # Set only when the user names the project's key instead of leaving it to the repository.
    project_key: str = ""
    registered: int = 0
    # The index answers this request once its progress shows the same stamp.
    requested: int = 0
    ties: CheckoutTies | None = None

    @property
    def id(self) -> str:
        return workspace_id(self.root)


@functools.lru_cache(maxsize=4096)
def workspace_id(root: str | Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:16]


def checked_root(path: str | Path) -> Path:
    """Resolve a folder that may be indexed, or say why it may not."""
    how_to_add = "Add a project's own folder instead: `synapsed index PATH`."
    try:
        root = Path(path).expanduser().resolve(strict=True)
        str(root).encode()
    except UnicodeEncodeError:
        raise InvalidRequest(f"The name of {path!r} is not valid UTF-8. Rename it.") from None
    except (OSError, ValueError, RuntimeError):
        raise InvalidRequest(f"There is no folder at {path}. Check the path.") from None
    if not root.is_dir():
        raise InvalidRequest(f"{root} is a file. Name the folder that holds the project.")
    home = Path.home().resolve()
    if root == root.parent or home.is_relative_to(root):
        raise InvalidRequest(f"{root} is or holds your whole home folder. {how_to_add}")
    # Git's own folder holds each remote's address, with any password that is in it.
    if root.name == ".git" or not SECRET_FOLDERS.isdisjoint(map(str.lower, root.parts)):
        raise InvalidRequest(f"{root} is a folder where credentials live. {how_to_add}")
    # Cursor and Codex keep a project's worktrees in hidden folders of their own.
    if _is_hidden(root, home) and not (
        (ties := ties_of(root)) and ties.worktree and not _is_hidden(Path(ties.repository), home)
    ):
        raise InvalidRequest(
            f"{root} is in a hidden folder of your home, where credentials live. {how_to_add}"
        )
    return root


def request_indexing(
    store: Store, path: str | Path, *, project_key: str | None = None, **options: Any
) -> WorkspaceRecord:
    """Register a folder, or ask for it to be checked again. An option of None stays as it was."""
    # Slow to import, and the CLI reads records on every start.
    from filelock import FileLock

    from synapsed_shared.patterns import compile_patterns

    root = checked_root(path)
    store.create()
    file, ties = _record_file(store, workspace_id(root)), ties_of(root)
    with FileLock(store.folder / "workspaces.lock", mode=0o600):
        now = time.time_ns()
        old = _read_record(file) or _new_record(store, root, ties, now)
        given = {name: value for name, value in options.items() if value is not None}
        record = msgspec.structs.replace(
            old,
            options=msgspec.convert(msgspec.structs.asdict(old.options) | given, IndexOptions),
            project_key=old.project_key if project_key is None else project_key,
            requested=max(now, old.requested + 1),
            ties=ties,
        )
        # A bad pattern is refused now: once stored, it would stop all indexing of this folder.
        compile_patterns(record.options.include + record.options.exclude)
        write_atomically(file, msgspec.json.encode(record))
    return record


def request_all(store: Store) -> None:
    """Ask for every workspace to be checked, so that none reads as ready before it has been."""
    for record in read_records(store):
        try:
            request_indexing(store, record.root)
        except InvalidRequest as error:
            logger.warning("%s", error)


def remove_record(store: Store, record: WorkspaceRecord) -> None:
    _record_file(store, record.id).unlink(missing_ok=True)


def read_records(store: Store) -> list[WorkspaceRecord]:
    """Every registered workspace, the first registered first."""
    records = filter(None, map(_read_record, store.workspaces.glob("*.json")))
    return sorted(records, key=lambda record: record.registered)


def _new_record(store: Store, root: Path, ties: CheckoutTies | None, now: int) -> WorkspaceRecord:
    """A worktree starts with its repository's key and options: what is excluded stays excluded."""
    for other in read_records(store) if ties else ():
        if ties and other.ties and other.ties.repository == ties.repository:
            return WorkspaceRecord(str(root), other.options, other.project_key, registered=now)
    return WorkspaceRecord(str(root), registered=now)


def _is_hidden(path: Path, home: Path) -> bool:
    return home in path.parents and path.relative_to(home).parts[0].startswith(".")


def _record_file(store: Store, identifier: str) -> Path:
    return store.workspaces / f"{identifier}.json"


def _read_record(file: Path) -> WorkspaceRecord | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=WorkspaceRecord)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        logger.warning("Ignoring %s (%s). Index its folder again to replace it.", file, error)
        return None
