"""One workspace's code as its index has it, with the files last used kept in RAM."""

from collections.abc import Iterable

from synapsed_query.anchors import storage
from synapsed_query.anchors.record import Place
from synapsed_query.anchors.source import Source
from synapsed_query.catalog import Workspace

_CACHED_CHARACTERS = 8_000_000
# As after a save, when they are about to be read in any case.
_FEW_FILES = 3


class Checkout:
    """For one task at a time."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.index = workspace.index
        # The index's id for each listed file and folder.
        self.paths: dict[str, int] = {}
        # While so, what the index lacks may well be on disk.
        self.is_partial = False
        self._version: tuple[object, int] = (None, -1)
        self._last_id = 0
        # The least recently used first.
        self._sources: dict[str, Source] = {}
        self._cached = 0

    @property
    def is_current(self) -> bool:
        return self.index.version() == self._version

    async def catch_up(self) -> set[str]:
        """The paths that were written or removed since the last call."""
        version = self.index.version()
        if version == self._version:
            return set()
        self.is_partial = await storage.is_partial(self.index)
        is_replaced = version[0] != self._version[0]
        written, count = await storage.files_after(self.index, 0 if is_replaced else self._last_id)
        changed = set(written)
        if is_replaced:
            changed, self.paths = changed | self.paths.keys(), written
        elif len(self.paths) + len(changed - self.paths.keys()) == count:
            self.paths |= written
        else:
            written, _ = await storage.files_after(self.index, 0)
            changed, self.paths = (
                {path for path, _ in written.items() ^ self.paths.items()},
                written,
            )
        self._last_id = max(written.values(), default=0 if is_replaced else self._last_id)
        self._version = version
        for path in changed:
            self._forget(path)
        return changed

    async def source(self, path: str) -> Source | None:
        return (await self.sources([path])).get(path)

    async def sources(self, paths: Iterable[str]) -> dict[str, Source]:
        """Leaves out what is not indexed."""
        wanted = {path for path in paths if path in self.paths}
        found = {path: self._sources[path] for path in wanted if path in self._sources}
        if absent := wanted - found.keys():
            found |= {source.path: source for source in await storage.sources(self.index, absent)}
        for path, source in found.items():
            self._forget(path)
            self._sources[path] = source
            self._cached += len(source.text)
        while self._cached > _CACHED_CHARACTERS:
            self._forget(next(iter(self._sources)))
        return found

    async def present(self, places: set[Place]) -> set[Place]:
        paths = {place.path for place in places}
        if len(paths) > _FEW_FILES:
            return await storage.present(self.index, places)
        sources = await self.sources(paths)
        return {p for p in places if p.path in sources and sources[p.path].has(p.symbol)}

    def _forget(self, path: str) -> None:
        if source := self._sources.pop(path, None):
            self._cached -= len(source.text)
