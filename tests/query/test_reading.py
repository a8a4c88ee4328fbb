import msgspec
import pytest

from synapsed import InvalidRequest, NotFound
from tests.support.repos import write

APP = {
    "go.mod": "module example.com/app",
    "core/Cargo.toml": '[package]\nname = "core"',
    "core/lib.rs": "pub fn start() {}",
    "store.py": """
        class Disk:
            def save(self):
                return 1


        class Net:
            def save(self):
                return 2
    """,
    "notes.txt": "one\ntwo\nthree",
    "big.py": "".join(f"def function_number_{n}(argument):\n    return {n}\n" for n in range(900)),
    ".env": "KEY=hunter2",
}


@pytest.fixture
async def app(synapse, tmp_path):
    await synapse.index(write(tmp_path / "app", APP), embed=False)
    return synapse


async def test_a_symbol_is_read_by_any_of_its_names(app, tmp_path):
    first = await app.read("proj:app/file:store.py/sym:Net.save")
    assert (first.content, first.start_line) == ("    def save(self):\n        return 2", 7)
    absolute = f"{tmp_path}/app/store.py::Net.save"
    for name in (first.entity_id, "Net.save", "Net::save", "store.py::Net.save", absolute):
        assert await app.read(name) == first


async def test_a_file_gives_its_outline_or_its_lines(app):
    outline = (await app.read("store.py")).outline
    assert [(m.name, m.kind, m.start_line, m.end_line) for m in outline[:2]] == [
        ("Disk", "class", 1, 3),
        ("Disk.save", "method", 2, 3),
    ]
    assert (await app.read("store.py", start_line=6, end_line=6)).content == "class Net:"
    assert (await app.read("notes.txt")).content == "one\ntwo\nthree"
    assert [entry.name for entry in (await app.read("core")).outline] == [
        "core/Cargo.toml",
        "core/lib.rs",
    ]


async def test_a_long_read_is_cut_and_can_be_continued(app):
    outline = await app.read("big.py")
    assert len(msgspec.json.encode(outline)) < 10_000
    assert "Left out" in outline.warnings[-1]

    parts, line = [], 1
    while line:
        reading = await app.read("big.py", start_line=line)
        parts.append(reading.content)
        line = reading.next_line
    assert len(parts) > 1
    assert "\n".join(parts) + "\n" == APP["big.py"]


async def test_what_cannot_be_read_is_explained(app, tmp_path):
    (tmp_path / "outside.txt").write_text("hunter2")
    for target, error, message in [
        ("save", InvalidRequest, "Choose one: .*Disk.save.*Net.save"),
        ("store.py::Disk.safe", NotFound, "Closest: proj:app/file:store.py/sym:Disk.save"),
        (".env", NotFound, "may hold secrets"),
        ("../outside.txt", NotFound, "no such file"),
        (str(tmp_path / "outside.txt"), NotFound, "in no indexed workspace"),
        ("0" * 32, NotFound, "search for it again"),
    ]:
        with pytest.raises(error, match=message):
            await app.read(target)
    with pytest.raises(InvalidRequest, match="has 3"):
        await app.read("notes.txt", start_line=9)


async def test_contains_joins_the_project_to_each_symbol(app):
    async def contains(target, direction, depth=1):
        found = await app.graph_neighbors(target, depth, direction, ["CONTAINS"])
        return {(neighbor.type, neighbor.name, neighbor.depth) for neighbor in found.neighbors}

    assert await contains("start", "in", depth=5) == {
        ("file", "lib.rs", 1),
        ("directory", "core", 2),
        ("package", "core", 2),
        ("project", "app", 3),
        ("package", "example.com/app", 3),
    }
    assert await contains("proj:app/pkg:core", "out") == {
        ("file", "Cargo.toml", 1),
        ("file", "lib.rs", 1),
    }
    assert await contains("Disk", "both") == {("file", "store.py", 1), ("symbol", "save", 1)}


async def test_many_neighbours_come_in_pages(app):
    first = await app.graph_neighbors("big.py", direction="out", limit=500)
    rest = await app.graph_neighbors("big.py", direction="out", limit=500, offset=500)
    assert "offset=500" in first.warnings[-1]
    assert len({neighbor.entity_id for neighbor in first.neighbors + rest.neighbors}) == 900


async def test_a_place_is_read_as_search_and_tracebacks_print_it(synapse, tmp_path):
    source = "class Session:\n    def refresh(self):\n        return 1\n"
    files = dict.fromkeys(["src/shop/auth.py", "src/shop/cart/__init__.py"], source)
    await synapse.index(write(tmp_path / "app", files), embed=False)

    assert (await synapse.read("src/shop/auth.py:2-2")).content == "    def refresh(self):"
    assert (await synapse.read("src/shop/auth.py:3")).content == "        return 1"
    assert (await synapse.read("shop.auth.Session.refresh")).path == "src/shop/auth.py"
    assert (await synapse.read("shop.cart.Session")).path == "src/shop/cart/__init__.py"
    with pytest.raises(NotFound):
        await synapse.read("other.auth.Session")


async def test_a_filtered_answer_gives_up_repeated_paths_but_no_neighbour(synapse, tmp_path):
    callers = "".join(f"def caller_{n}():\n    target()\n" for n in range(12))
    await synapse.index(
        write(tmp_path / "a", {"a.py": "def target(): ...\n" + callers}), embed=False
    )

    found = await synapse.graph_neighbors("target", direction="in", relation_filter=["CALLS"])
    assert len(found.paths) < len(found.neighbors) == 12
    assert len(msgspec.json.encode(found)) < 4_000
    assert len((await synapse.graph_neighbors("target", direction="in")).paths) == 13
