"""Which workspace a client's folder belongs to, and whether to register one for it unasked."""

import os
import tempfile
from pathlib import Path
from typing import Any

import platformdirs

from synapsed_shared.errors import InvalidRequest
from synapsed_shared.store import Store
from synapsed_shared.workspaces import checked_root, read_records, request_indexing


def enter(store: Store, folder: Path, **index_options: Any) -> Path | None:
    """The root of ``folder``'s workspace, registered now if it is new; None if it is no project."""
    root = workspace_root(store, folder)
    if root is None:
        root = project_root(store, folder)
    elif all(value is None for value in index_options.values()):
        return root
    if root:
        request_indexing(store, root, **index_options)
    return root


def workspace_root(store: Store, path: Path) -> Path | None:
    """The registered workspace whose index covers a resolved path."""
    root = registered_root(store, path)
    return None if root is None or worktree_below(root, path) else root


def registered_root(store: Store, folder: Path) -> Path | None:
    """The innermost registered workspace that holds a resolved path."""
    roots = {Path(record.root) for record in read_records(store)}
    return next((path for path in (folder, *folder.parents) if path in roots), None)


def worktree_below(root: Path, folder: Path) -> Path | None:
    """Agents keep worktrees inside the main checkout, whose index says nothing of their code."""
    links = (path / ".git" for path in (folder, *folder.parents) if root in path.parents)
    found = (link for link in links if link.is_file() and b"/worktrees/" in link.read_bytes())
    return next((link.parent for link in found), None)


def project_root(store: Store, folder: Path) -> Path | None:
    """The folder that a client started in ``folder`` would register."""
    from synapsed_shared.git import repository_root

    if (repository := repository_root(folder)) and _may_be_indexed(repository):
        return repository
    holds_others = any(folder in Path(record.root).parents for record in read_records(store))
    if holds_others or _is_general_purpose(folder) or not _may_be_indexed(folder):
        return None
    return folder


def _may_be_indexed(folder: Path) -> bool:
    try:
        checked_root(folder)
    except InvalidRequest:
        return False
    return True


def _is_general_purpose(folder: Path) -> bool:
    """Where shells and desktop programs happen to start, which is nobody's project."""
    places = (
        platformdirs.user_desktop_dir(),
        platformdirs.user_documents_dir(),
        platformdirs.user_downloads_dir(),
        tempfile.gettempdir(),
        *("/tmp", "/usr", "/var", "/opt", "/mnt", "/media", "/Volumes"),
    )
    windows = map(os.environ.get, ("SYSTEMROOT", "PROGRAMFILES", "LOCALAPPDATA"))
    trees = ("/etc", "/proc", "/sys", "/dev", "/Applications", *filter(None, windows))
    temporary = Path(tempfile.gettempdir()).resolve()
    return any(folder == Path(place).resolve() for place in places) or (
        not folder.is_relative_to(temporary)
        and any(folder.is_relative_to(Path(tree).resolve()) for tree in trees)
    )
