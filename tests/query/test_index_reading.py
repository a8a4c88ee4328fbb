import apsw
import numpy as np
import pytest
import sqlite_vec

from synapsed_ingest.writer import delete_index
from synapsed_query.code.index import Index
from synapsed_shared.vectors import quantize
from tests.support.indexes import index_file
from tests.support.repos import write

WORDS = ["parse", "render", "cache", "token", "image", "socket", "retry", "queue"]


@pytest.fixture
async def index(synapse, tmp_path):
    root = write(tmp_path / "app", {f"{a}.py": functions(a) for a in WORDS})
    await synapse.index(root)
    opened = Index(index_file(synapse.settings.store, root))
    yield opened
    await opened.close()


def functions(first):
    return "".join(f"def {first}_{second}(): ...\n" for second in WORDS)


async def test_the_query_service_cannot_write_an_index(index):
    async with index.snapshot() as snapshot:
        with pytest.raises(apsw.ReadOnlyError):
            await snapshot.rows("DELETE FROM nodes")


async def test_the_scan_in_ram_gives_sqlite_vecs_exact_answer_across_edits(
    index, synapse, embedder, tmp_path
):
    [vector] = embedder.embed(["store a picture for later"])
    exact = apsw.Connection(str(index.path), flags=apsw.SQLITE_OPEN_READONLY)
    exact.enable_load_extension(True)
    exact.load_extension(sqlite_vec.loadable_path())
    tables = []
    for edit in ({}, {"cache.py": functions("photo"), "new.py": functions("save")}):
        await synapse.index(write(tmp_path / "app", edit))
        async with index.snapshot() as snapshot:
            tables.append(table := await index.table(snapshot))
        cosines = table.vectors.cosines(vector, np.arange(len(table.ids)))
        scanned = dict(zip(table.ids[table.alive], cosines[table.alive], strict=True))
        expected = exact.execute(
            "SELECT n.id, 1 - vec_distance_cosine(vec_int8(vector), vec_int8(?))"
            " FROM nodes n JOIN vectors USING (card)",
            (quantize(vector).tobytes(),),
        ).fetchall()
        assert len(expected) == np.count_nonzero(list(scanned.values())) > 70
        assert {n: scanned[n] for n, _ in expected} == pytest.approx(dict(expected), abs=1e-5)
    exact.close()
    assert tables[0] is tables[1], "a save must not reload the copy"


async def test_counts_follow_edits_and_a_rebuilt_index(synapse, tmp_path):
    async def symbols_after(files):
        await synapse.index(write(root, files), embed=False)
        [status] = (await synapse.status()).workspaces
        assert (await synapse.stats()).breakdown["types"]["symbol"] == status.symbols
        return status.symbols

    root = tmp_path / "app"
    assert await symbols_after({"a.py": "def a(): ...\n"}) == 1
    assert await symbols_after({"b.py": "def b(): ...\n"}) == 2
    delete_index(index_file(synapse.settings.store, root))
    assert await symbols_after({"c.py": "def c(): ...\n"}) == 3


async def test_an_index_deleted_as_it_is_opened_reads_as_empty(index, monkeypatch):
    def delete(connection):
        if connection.filename == str(index.path):
            delete_index(index.path)

    monkeypatch.setattr(apsw, "connection_hooks", [delete])
    assert await index.rows("SELECT count(*) FROM files") == [(0,)]
