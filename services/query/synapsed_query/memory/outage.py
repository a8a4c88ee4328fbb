"""Answers about code go on while memory cannot be reached, and say what they lack."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence

from synapsed_query.context import Context, Service
from synapsed_query.search.source import Candidates, Hit, Query, Selection, Source
from synapsed_shared.errors import SynapseError, Unavailable

Provider = Callable[[Context, Selection], Awaitable[Sequence[Source]]]


@contextlib.contextmanager
def without_memory(warnings: list[str]) -> Iterator[None]:
    """If the block's reads of memory fail, the rest of it is skipped, with one warning."""
    try:
        yield
    except Unavailable as error:
        if (warning := f"Memories were not searched. {error}") not in warnings:
            warnings.append(warning)


async def why_unreachable(service: Service) -> str:
    """Empty while memory answers."""
    try:
        async with service.memories.store.read() as reads:
            await reads.get([""])  # a read that a limited token may make too
    except SynapseError as error:
        return f"Memory cannot be reached. {error}"
    return ""


def optional(provide: Provider) -> Provider:
    """The same sources, but a search goes on without them if they fail."""

    async def provide_optional(context: Context, selection: Selection) -> Sequence[Source]:
        warnings: list[str] = []
        with without_memory(warnings):
            return [_Optional(source, []) for source in await provide(context, selection)]
        return [_Optional(None, warnings)]

    return provide_optional


class _Optional:
    def __init__(self, source: Source | None, warnings: list[str]) -> None:
        self._source = source
        # Also the candidates' own list, which search reads last.
        self._warnings = warnings

    async def gather(self, query: Query) -> Candidates:
        with without_memory(self._warnings):
            if self._source:
                candidates = await self._source.gather(query)
                self._warnings = candidates.warnings
                return candidates
        return Candidates(warnings=self._warnings)

    async def hits(self, query: Query, entries: Sequence[int]) -> list[Hit | None]:
        with without_memory(self._warnings):
            if self._source:
                return await self._source.hits(query, entries)
        return [None] * len(entries)
