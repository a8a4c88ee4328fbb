"""The code as it is on disk, which for a moment after a save is newer than the index."""

import asyncio
import os
from collections.abc import Collection
from pathlib import Path

from synapsed_query.anchors import storage
from synapsed_query.anchors.source import Source
from synapsed_query.catalog import Workspace
from synapsed_query.context import Context
from synapsed_shared.index_format import hash64
from synapsed_shared.source_text import MAX_CODE_BYTES, open_file

_PATIENCE_SECONDS = 2.0
_POLL_SECONDS = 0.01


async def wait_for_index(
    context: Context, workspace: Workspace, path: str, *, may_be_new: bool = False
) -> bool:
    """Until it has a file as it is on disk, with its edges. False if that will not be soon."""
    ledger, clock = context.service.anchors.ledger(workspace), asyncio.get_running_loop().time
    deadline = clock() + _PATIENCE_SECONDS
    while True:
        async with ledger.current() as checkout:
            sources = await checkout.sources([path])
            is_new = may_be_new and path not in checkout.paths and _real(workspace.root, path)
        is_behind = is_new or await _newer(workspace.root, sources.values())
        if not is_behind and not await storage.edges_are_pending(workspace.index):
            return True
        if clock() > deadline or not context.service.settings.store.ingest_is_running():
            return False
        await asyncio.sleep(_POLL_SECONDS)


async def as_saved(
    context: Context, workspace: Workspace, paths: Collection[str]
) -> dict[str, Source]:
    """Only files whose text the index holds are read, so never a secret or a skipped one."""
    async with context.service.anchors.ledger(workspace).current() as checkout:
        sources = await checkout.sources(paths)
    lacking = set(paths) - sources.keys()
    drafts = await storage.drafts(workspace.index, lacking) if lacking else []
    held = [*sources.values(), *(Source(path, "", []) for path in drafts)]
    for path, content in (await _newer(workspace.root, held)).items():
        if source := await context.service.anchors.syntax.source(path, content):
            sources[path] = source
        else:
            sources.pop(path, None)
    return sources


async def _newer(root: Path, sources: Collection[Source]) -> dict[str, bytes]:
    def read() -> dict[str, bytes]:
        return {
            source.path: content
            for source in sources
            if (content := _content(root, source.path)) and hash64(content) != source.digest
        }

    return await asyncio.to_thread(read) if sources else {}


def _content(root: Path, path: str) -> bytes | None:
    if not _real(root, path):
        return None
    try:
        with open_file(root / path) as file:
            content = file.read(MAX_CODE_BYTES + 1)
    except OSError:
        return None
    return content if content and len(content) <= MAX_CODE_BYTES else None


def _real(root: Path, path: str) -> bool:
    """Whether it is a file that no link leads to."""
    file = os.path.join(root, *path.split("/"))
    return "\0" not in path and os.path.isfile(file) and os.path.realpath(file) == file
