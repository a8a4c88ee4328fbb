"""A workspace whose code is remembered, replaced and judged, through the Python API."""

import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable
from functools import cache
from pathlib import Path

from benchmarks.anchors.truth import Definition
from synapsed import Synapse
from synapsed_query.anchors.report import AnchorReport
from synapsed_shared.parsing import Symbol, parse_file

_PAGE = 500


class Trial:
    def __init__(self, synapse: Synapse, root: Path) -> None:
        self.synapse = synapse
        self.root = root

    async def remember(self, target: str) -> str:
        return (await self.synapse.remember("A note.", target)).entity_id

    async def remember_each(self, functions: Iterable[Definition]) -> dict[str, Definition]:
        """By memory id. Leaves out a function for which the index has no symbol."""

        @cache
        def symbols(path: str) -> list[Symbol]:
            return parse_file(path, (self.root / path).read_text("utf-8")).symbols

        remembered = {}
        for each in functions:
            spans = (s for s in symbols(each.path) if s.start_line <= each.line <= s.end_line)
            if own := [symbol for symbol in spans if symbol.name == each.name]:
                remembered[await self.remember(f"{each.path}::{own[-1].qualified_name}")] = each
        return remembered

    def replace(self, source: Path) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        shutil.copytree(source, self.root)

    async def anchors(self) -> dict[str, AnchorReport]:
        """By memory id, once the index has caught up."""
        await self.synapse.index(self.root, embed=False)
        found: dict[str, AnchorReport] = {}
        while page := (await self.synapse.list_memories(limit=_PAGE, offset=len(found))).memories:
            found |= {memory.id: memory.anchor for memory in page}
        return found


@contextlib.asynccontextmanager
async def trial_of(source: Path) -> AsyncIterator[Trial]:
    """On an indexed copy of ``source``, with a store of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "code")
        shutil.copytree(source, root)
        async with Synapse(db_path=Path(scratch, "synapse.db"), workspace=root) as synapse:
            await synapse.index(root, embed=False)
            yield Trial(synapse, root)


def is_at(anchor: AnchorReport, definition: Definition) -> bool:
    lines = range(anchor.start_line or 0, (anchor.end_line or 0) + 1)
    name = anchor.scope_path.partition("~")[0] if anchor.scope_path[-1].isdigit() else ""
    is_named = any(each.endswith(definition.name) for each in (anchor.scope_path, name))
    return anchor.path == definition.path and definition.line in lines and is_named
