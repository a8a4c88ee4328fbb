"""Many files at once: words go in first, calls are resolved apart, and the end is the same."""

import contextlib

import apsw
import pytest

from synapsed import NotFound, Synapse
from synapsed_ingest.analysis import analyse
from synapsed_ingest.backlog import Backlog
from synapsed_ingest.rows import FileUpdate, SourceFile
from synapsed_ingest.writer import IndexWriter, delete_index
from synapsed_shared.index_format import DRAFT, Progress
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


def test_a_backlog_is_drafted_from_its_last_draft_until_that_is_parsed():
    sizes = dict.fromkeys(["a.py", "b.py", "c.py", "guide.md"], 3 * MEGABYTE)
    backlog = Backlog()
    backlog.add(sizes, just_saved=False, unseen=set(sizes))

    before_each = [(path, backlog.is_drafted) for path, _ in turns(backlog)]
    assert before_each == [
        *((path, False) for path in ("a.py", "b.py", "c.py")),
        *((path, True) for path in ("guide.md", "b.py", "c.py")),
    ]
    assert not backlog.is_drafted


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
    draft_in(synapse.settings.store, root, "zoo.py")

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


def draft_in(store, root, path):
    """Leave an index as a large backlog does, with a file that has only its words."""
    draft = analyse(SourceFile(path, (root / path).read_bytes(), parse_ast=False))
    draft.problem = DRAFT
    with contextlib.closing(IndexWriter(index_file(store, root))) as writer:
        writer.apply([FileUpdate(path, None, None, draft)])
        writer.report(Progress(pending_files=100))


async def statuses(synapse, notes):
    return [(await synapse.get_memory(note)).anchor.status for note in notes]


async def test_moved_code_and_folders_are_not_missing_while_an_index_is_rebuilt(synapse, tmp_path):
    code = "def walrus(tusks):\n    return sorted(tusk.length for tusk in tusks if tusk.is_whole)\n"
    root = write(tmp_path / "app", {"zoo/old.py": code, "gone.py": "def dodo(): ...\n"})
    await synapse.index(root, embed=False)
    targets = ["zoo/old.py::walrus", "zoo/", "gone.py::dodo"]
    notes = [(await synapse.remember(f"On {each}.", each)).entity_id for each in targets]
    (root / "zoo/old.py").rename(root / "zoo/new.py")
    (root / "gone.py").unlink()
    delete_index(index_file(synapse.settings.store, root))

    assert await statuses(synapse, notes) == ["unchecked"] * 3
    await synapse.index(root, embed=False)
    assert await statuses(synapse, notes) == ["fresh", "unchecked", "missing"]


async def test_a_memory_is_not_fresh_while_what_its_code_calls_is_a_draft(synapse, tmp_path):
    root = write(tmp_path / "app", chain(2))
    await synapse.index(root, embed=False)
    notes = [(await synapse.remember("It is slow.", "m0.py::f0")).entity_id]
    write(root, {"m1.py": "def f1():\n    raise ValueError\n"})
    draft_in(synapse.settings.store, root, "m1.py")

    assert await statuses(synapse, notes) == ["unchecked"]
    await synapse.index(root, embed=False)
    assert await statuses(synapse, notes) == ["suspect"]


@pytest.mark.parametrize("target", ["m0.py", "m0.py::f0"])
async def test_a_memory_about_a_draft_records_its_code(synapse, tmp_path, target):
    root = write(tmp_path / "app", chain(1))
    await synapse.index(root, embed=False)
    draft_in(synapse.settings.store, root, "m0.py")
    stored = await synapse.remember("`f0` is slow.", target)
    write(root, {"m0.py": "def f0():\n    raise ValueError\n"})
    await synapse.index(root, embed=False)

    assert "the index is behind" in " ".join(stored.warnings)
    assert await statuses(synapse, [stored.entity_id]) == ["stale"]


@pytest.mark.parametrize("target", ["f0", "m0.py::f0"])
async def test_a_symbol_in_a_draft_is_said_to_be_on_its_way(synapse, tmp_path, target):
    root = write(tmp_path / "app", chain(1))
    await synapse.index(root, embed=False)
    draft_in(synapse.settings.store, root, "m0.py")

    with pytest.raises(NotFound, match="still being indexed"):
        await synapse.read(target)
