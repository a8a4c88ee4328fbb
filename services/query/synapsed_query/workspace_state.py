"""How far an index can be trusted right now, in the words that answers use."""

import asyncio
import os
import shutil
from collections.abc import Callable

import msgspec

from synapsed_query.catalog import Workspace
from synapsed_shared.index_format import Progress
from synapsed_shared.store import Store

_POLL_SECONDS = 0.02
# A worker that has just been started needs this long to show itself.
_WORKER_START_SECONDS = 5.0
_FULL_DISK_BYTES = 2**20


async def progress_of(workspace: Workspace) -> Progress:
    async with workspace.index.snapshot() as snapshot:
        return as_requested(workspace, await snapshot.progress())


def as_requested(workspace: Workspace, reported: Progress) -> Progress:
    """A report from before the latest request says nothing about the disk as it is now."""
    if reported.requested >= workspace.record.requested or not workspace.root.is_dir():
        return reported
    return msgspec.structs.replace(reported, state="indexing", error="")


async def wait_for(
    store: Store, workspace: Workspace, done: Callable[[Progress], bool], seconds: float
) -> Progress:
    """Wait until ``done``, the time is up, or it is plain that no worker is running."""
    clock = asyncio.get_running_loop().time
    started = clock()
    while not done(progress := await progress_of(workspace)):
        waited = clock() - started
        if waited >= seconds or (waited > _WORKER_START_SECONDS and not store.ingest_is_running()):
            break
        await asyncio.sleep(_POLL_SECONDS)
    return progress


def warnings_about(store: Store, workspace: Workspace, progress: Progress) -> list[str]:
    """What may be missing or out of date in an answer from this index, vectors aside."""
    project = f"proj:{workspace.project.name}"
    warnings = []
    if progress.state == "failed":
        warnings.append(f"Indexing {project} failed, so this may be out of date. {progress.error}")
    elif progress.state == "indexing":
        more = ", …" * (progress.pending_files > len(progress.pending_paths))
        named = f" ({', '.join(progress.pending_paths)}{more})" if progress.pending_paths else ""
        left = f": {progress.pending_files} files to go{named}" if progress.pending_files else ""
        warnings.append(f"{project} is being indexed{left}.")
    if not store.ingest_is_running():
        warnings.append(
            f"Nothing is watching {project}, so edits since it was last indexed are missing. "
            "`synapsed serve` keeps it current."
        )
    elif progress.error and progress.state != "failed":
        warnings.append(progress.error)
    # The worker may have had no room to report it.
    if _is_disk_full(store):
        warnings.append(
            f"The disk that holds {store.folder} is full, so edits are not being indexed. Free "
            "some space."
        )
    return warnings


def _is_disk_full(store: Store) -> bool:
    try:
        usage = shutil.disk_usage(store.indexes)
    except OSError:
        return False
    # Some virtual file systems give no size at all.
    return usage.free < _FULL_DISK_BYTES <= usage.total


async def explain_path(workspace: Workspace, path: str) -> tuple[bool, str]:
    """Whether a path from the root is indexed, and why not or with what problem."""
    parts = path.split("/")
    prefixes = ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]
    async with workspace.index.snapshot() as snapshot:
        states = await snapshot.file_states([*prefixes, path and path + "/"])
        progress = as_requested(workspace, await snapshot.progress())
    for state in states:
        if state.skipped and state.path != path:
            return False, f"{state.path} is skipped, as {state.skipped}"
        if state.path.rstrip("/") == path:
            return not state.skipped, state.skipped or state.problem or ""
    if ".." in parts or not os.path.lexists(workspace.root / path):
        return False, "the workspace has no such file"
    if progress.state in ("indexing", "failed"):
        return False, "either git ignores it, or indexing has yet to reach it"
    if os.path.isdir(workspace.root / path):
        return False, "git ignores it, or it holds no file that is indexed"
    return False, "git ignores it"
