"""Importing, once, a file that another memory server's settings still name."""

import asyncio
from pathlib import Path

from synapsed_query.knowledge.model import DEFAULT_GRAPH
from synapsed_query.transfer.importing import Report, store_batch
from synapsed_query.transfer.reading import read_file
from synapsed_query.transfer.storage import Adoption, WholeStore
from synapsed_shared.index_format import hash64


async def adopt(store: WholeStore, path: Path, graph: str | None) -> tuple[str, Report | None]:
    """The namespace that stands for the file, and what came in if this was the one import.

    The record of it is part of the import's transaction, so what is later deleted stays deleted.
    """
    async with store.read() as reads:
        known = (await reads.adoptions()).get(str(path))
    if known and (known.imported or not path.exists()):
        return graph or known.namespace, None
    async with store.edit() as whole:
        adoptions = await whole.adoptions()
        known = adoptions.get(str(path))
        namespace = graph or (known.namespace if known else _namespace_for(path, adoptions))
        if known and known.imported:
            return namespace, None
        exists = path.exists()
        await whole.put_adoption(Adoption(str(path), namespace, exists))
        if not exists:
            return namespace, None
        batch = await asyncio.to_thread(read_file, path, namespace, "muki")
        return namespace, await store_batch(whole, batch)


def _namespace_for(path: Path, adoptions: dict[str, Adoption]) -> str:
    """People keep two memory files to keep two graphs apart, so a second gets its own."""
    if all(adoption.namespace != DEFAULT_GRAPH for adoption in adoptions.values()):
        return DEFAULT_GRAPH
    return f"{path.stem[:40]}-{hash64(bytes(path)) & 0xFFFFFF:06x}"
