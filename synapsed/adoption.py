"""Starting from another memory server's client entry, whose files are read but never changed."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec

from synapsed_query.memory.sqlite.foreign import owner_of
from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.settings import Settings
from synapsed_shared.store import Store

Notify = Callable[[str], None]

# A database of WrongSynapse holds no graph, so it must not take the default namespace.
_NO_GRAPH = "-"


def with_own_store(settings: Settings, notify: Notify) -> Settings:
    """If the settings name a WrongSynapse database, name the store that it is imported into."""
    source = settings.store.database
    if owner_of(source) != "other":
        return settings
    from synapsed_query.transfer.reading import read_file

    digest = hashlib.sha256(bytes(source)).hexdigest()[:16]
    database = Settings().store.database.parent.resolve() / "imported" / digest / "synapse.db"
    # Read before the store is made, so that a file that is refused leaves nothing behind.
    is_made = Store(database).folder.exists() if settings.database_url else database.exists()
    batch = None if is_made else read_file(source, "", "muki")
    if batch and batch.format == "muki":
        raise InvalidRequest(
            f"{source} is a MUKI database, and was left as it is. Name another file with --db, "
            f"then run `synapsed import {source}`."
        )
    if batch and batch.format != "wrongsynapse":  # it has no tables yet
        return settings
    own = msgspec.structs.replace(settings, db_path=str(database))
    try:
        _adopt(own, source, _NO_GRAPH, notify)
    except Unavailable as error:
        if not settings.database_url:
            raise
        notify(f"If {source} has not been imported yet, a later start will do it. {error}")
    notify(f"{source} is WrongSynapse's and stays as it is. The store in use is {database}.")
    return own


def adopted_graph(
    settings: Settings, memory_file: str, graph: str | None, notify: Notify
) -> str | None:
    """The namespace that stands for server-memory's MEMORY_FILE_PATH, which is imported into it."""
    path = Path(memory_file).expanduser().resolve()
    if not path.exists() and not Path(memory_file).expanduser().is_absolute():
        notify(
            f"There is no file at {path}. server-memory takes a relative MEMORY_FILE_PATH from its "
            "own folder: give the full path to import that file."
        )
        return graph
    namespace, location = _adopt(settings, path, graph, notify)
    notify(f"MEMORY_FILE_PATH stands for the graph {namespace!r} in {location}.")
    return namespace


def _adopt(settings: Settings, path: Path, graph: str | None, notify: Notify) -> tuple[str, str]:
    """The namespace, and where the database is."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from synapsed_query.opening import open_service
    from synapsed_query.transfer.adopting import adopt

    async def run() -> tuple[str, str]:
        async with open_service(settings) as service:
            namespace, report = await adopt(service.whole, path, graph)
        if report:
            notify(f"Imported {path}, once. Later changes are not written to it or read from it.")
            for line in report.lines():
                notify(line)
        return namespace, service.database.location

    # The caller's thread may already be running a loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, run()).result()
