"""Running the ingest worker in a test's own process, and comparing what it writes."""

import asyncio
import contextlib
import time

import apsw

from synapsed import Synapse
from synapsed_ingest.service import serve
from synapsed_shared.workspaces import workspace_id

_CONTENT = {
    "files": "SELECT path, language, role, digest, skipped, problem, node_count FROM files",
    "contents": "SELECT path, facts FROM contents LEFT JOIN files ON id = file_id",
    "texts": "SELECT path, t.id & 0xFFFFF, block FROM texts t"
    " LEFT JOIN files f ON f.id = t.id >> 20",
    "nodes": "SELECT path, n.id - first_node, key, parent, type, kind, name, qualified_name,"
    " signature, doc, start_line, end_line, card FROM nodes n LEFT JOIN files f ON f.id = file_id",
    "words": "SELECT key, term, col, count(*) FROM temp.terms LEFT JOIN nodes ON id = terms.doc"
    " GROUP BY 1, 2, 3",
    "cards": "SELECT card FROM pending_vectors"
    " UNION SELECT card FROM nodes JOIN vectors USING (card)",
    "edges": "SELECT * FROM edges",
    "unbound": "SELECT * FROM unbound",
}


def index_file(store, root):
    return store.index(workspace_id(root.resolve()))


def content_of(store, root):
    """All that an index says, without row ids and vector bytes."""
    flags = apsw.SQLITE_OPEN_READONLY
    with contextlib.closing(apsw.Connection(str(index_file(store, root)), flags=flags)) as index:
        index.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, words, instance)")
        with index:
            return {name: sorted(index.execute(sql), key=repr) for name, sql in _CONTENT.items()}


async def fresh_content(root, folder):
    async with Synapse(db_path=folder / "synapse.db", redis_url="") as fresh:
        await fresh.index(root, embed=False)
        return content_of(fresh.settings.store, root)


def indexed_paths(store, root):
    return {path for path, *_ in content_of(store, root)["contents"]}


@contextlib.asynccontextmanager
async def watching(synapse, root, **options):
    """The store's ingest worker, with ``root`` indexed and watched."""
    worker = asyncio.create_task(serve(synapse.settings))
    try:
        await until(synapse.settings.store.ingest_is_running)
        await synapse.index(root, **options)
        yield
    finally:
        worker.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await worker


async def until(condition, seconds=30):
    """Wait for a function, plain or async, to give something true."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value := await value if asyncio.iscoroutine(value) else value:
            return value
        assert time.monotonic() < deadline, f"Still not so after {seconds} s."
        await asyncio.sleep(0.02)


async def by_words(synapse, query, **arguments):
    """The hits of a search that uses words alone."""
    found = await synapse.hybrid_query(query, vector_weight=0, graph_weight=0, **arguments)
    return found.results
