"""Many files at once: words go in first, calls are resolved apart, and the end is the same."""

import contextlib

import apsw

from synapsed import Synapse
from synapsed_ingest.analysis import analyse
from synapsed_ingest.backlog import Backlog
from synapsed_ingest.rows import FileUpdate, SourceFile
from synapsed_ingest.writer import IndexWriter
from synapsed_shared.index_format import DRAFT
from tests.support.graph import Graph
from tests.support.indexes import by_words, content_of, fresh_content, index_file, watching
from tests.support.repos import write

MEGABYTE = 2**20


def chain(count, padding=""):
    return {
        f"m{n}.py": f"from m{n + 1} import f{n + 1}\ndef f{n}():\n    f{n + 1}()\n{padding}"
        for n in range(count)
    }


def turns(backlog):
    while batch := backlog.take(saved_only=False):
        yield from batch.items()
        backlog.finish(batch)


def test_past_the_first_megabytes_new_code_is_drafted_before_any_more_is_parsed():
    new = ["a.py", "b.py", "c.py", "d.py", "tests/test_a.py", "guide.md"]
    backlog = Backlog()
    backlog.add(dict.fromkeys([*new, "known.py"], MEGABYTE), just_saved=False, unseen=set(new))

    assert len(backlog) == 7
    assert [path + " (draft)" * is_draft for path, is_draft in turns(backlog)] == [
        *("a.py", "b.py", "c.py"),
        *("d.py (draft)", "tests/test_a.py (draft)", "guide.md"),
        *("d.py", "known.py", "tests/test_a.py"),
    ]
    assert not backlog


def test_a_saved_file_goes_first_and_is_never_drafted():
    sizes = {f"{name}.py": 2 * MEGABYTE for name in "abcd"}
    backlog = Backlog()
    backlog.add(sizes, just_saved=False, unseen=set(sizes))
    backlog.add({"d.py": 1}, just_saved=True, unseen={"d.py"})

    taken = list(turns(backlog))
    assert taken[0] == ("d.py", False)
    assert "d.py" not in dict(taken[1:])


async def test_an_index_built_through_drafts_equals_one_built_in_one_go(tmp_path, embedder):
    root = write(tmp_path / "app", chain(5, "#" + " " * MEGABYTE) | {"guide.md": "# Guide"})
    async with Synapse(db_path=tmp_path / "synapse.db", embedder=embedder) as synapse:
        store = synapse.settings.store
        async with watching(synapse, root, embed=False):
            assert content_of(store, root) == await fresh_content(root, tmp_path / "fresh")

    with contextlib.closing(apsw.Connection(str(index_file(store, root)))) as index:
        assert index.execute("SELECT max(id) - count(*) FROM files").get >= 2, "none was drafted"


async def test_a_draft_is_searched_leaves_memories_unchecked_and_is_finished_later(
    synapse, tmp_path
):
    async def found():
        return [hit.type for hit in await by_words(synapse, "walrus", types=["file", "symbol"])]

    root = write(tmp_path / "app", {"zoo.py": "def walrus(): ...\n"})
    await synapse.index(root, embed=False)
    note = (await synapse.remember("It is slow.", "zoo.py::walrus")).entity_id
    draft = analyse(SourceFile("zoo.py", (root / "zoo.py").read_bytes(), parse_ast=False))
    draft.problem = DRAFT
    with contextlib.closing(IndexWriter(index_file(synapse.settings.store, root))) as writer:
        writer.apply([FileUpdate("zoo.py", None, None, draft)])

    assert await found() == ["file"]
    assert (await synapse.get_memory(note)).anchor.status == "unchecked"
    await synapse.index(root, embed=False)
    assert "symbol" in await found()
    assert (await synapse.get_memory(note)).anchor.status == "fresh"


async def test_resolver_processes_find_the_edges_that_the_writer_would(tmp_path):
    files = chain(600)
    apart = await fresh_content(write(tmp_path / "app", files), tmp_path / "store")

    with contextlib.closing(Graph(tmp_path / "in_one_go.db", files)) as graph:
        assert len(graph.calls) == 599
        assert apart["edges"] == sorted(graph.db.execute("SELECT * FROM edges"), key=repr)
