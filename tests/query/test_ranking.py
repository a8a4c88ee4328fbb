import pytest

from synapsed import Synapse
from synapsed_query.code import table
from tests.support.indexes import by_words
from tests.support.repos import write

BUSY = "".join(f"    total_{n} = RETRY_LIMIT * {n}\n" for n in range(80))
APP = {
    "client/v1/paging.py": "def next_page(cursor): ...",
    "client/v2/paging.py": "def next_page(cursor): ...",
    "legacy/money.py": "def round_price(price): ...",
    "shop/money.py": "def round_price(price): ...",
    "tests/deep/down/test_many_things.py": "def _crates(): ...",
    "shop/limits.py": "RETRY_LIMIT = 3",
    "shop/report.py": f"from shop.limits import RETRY_LIMIT\n\ndef summarise():\n{BUSY}",
    "shop/net.py": "def connect():\n    # Tries IPv4 first.\n    return 1\n",
    "shop/stock.py": '''
        class Shelf:
            def count(self):
                return "crates"

        class Warehouse:
            """Keeps perishable crates cold."""

            def count(self):
                return "crates"
    ''',
}


@pytest.fixture
async def app(synapse, tmp_path):
    await synapse.index(write(tmp_path / "app", APP))
    return synapse


async def first(app, query):
    return (await app.hybrid_query(query)).results[0]


async def test_superseded_code_comes_second_unless_it_is_asked_for(app):
    for query, path in [
        ("next page", "client/v2/paging.py"),
        ("next page in v1", "client/v1/paging.py"),
        ("round price", "shop/money.py"),
        ("legacy round price", "legacy/money.py"),
    ]:
        assert (await first(app, query)).path == path, query


async def test_a_short_definition_comes_before_a_long_user(app):
    for query in ("RETRY_LIMIT", "limits::RETRY_LIMIT", "retry limit", "where is RETRY_LIMIT set"):
        assert (await first(app, query)).name == "RETRY_LIMIT", query


async def test_a_class_that_matches_lifts_its_members(app):
    found = await app.hybrid_query("perishable crates", vector_weight=0)
    lifted, other = [hit for hit in found.results if hit.name == "count"]
    assert lifted.scope_path.endswith("Warehouse.count")
    assert lifted.score > 1.2 * other.score
    assert lifted.graph_paths[0].source == "Warehouse"


async def test_a_word_of_one_letter_is_shown_like_any_other(app):
    assert (await by_words(app, "IPv4"))[0].content.startswith("2: # Tries IPv4")


async def test_an_exact_name_comes_first_even_from_a_test(app):
    assert (await first(app, "_crates")).name == "_crates"


async def test_a_renamed_file_ranks_as_it_would_after_a_restart(synapse, tmp_path, embedder):
    def users(module):
        return {f"user{n}.py": f"from {module} import weigh\n\nweigh()\n" for n in range(9)}

    async def scores(store):
        return {hit.path: hit.score for hit in await by_words(store, "parcel")}

    scale = "def weigh():\n    pass  # a parcel\n"
    filler = {"filler.py": "".join(f"def f{n}(): ...\n" for n in range(table.SMALL))}
    root = write(tmp_path / "app", {"old.py": scale, "spare.py": scale} | filler | users("old"))
    await synapse.index(root, embed=False)
    await scores(synapse)
    (root / "old.py").rename(root / "young.py")
    for files in ({}, users("young")):
        await synapse.index(write(root, files), embed=False)
        running = await scores(synapse)
    async with Synapse(synapse.settings, embedder=embedder) as restarted:
        assert running == pytest.approx(await scores(restarted), rel=0.005)
    assert running["young.py"] > running["spare.py"]


async def test_notes_do_not_crowd_a_named_definition_off_the_page(synapse, tmp_path):
    name = "simple_unlimited_args"
    root = write(tmp_path / "app", {"tests/tags.py": f"def {name}(one): ...\n"})
    await synapse.index(root)
    for number in range(12):
        await synapse.remember(f"{name}, {name}: see {name} {number}", "proj:app")
    for number in range(40):
        await synapse.remember(f"Invoice {number}", "proj:app")
    hits = (await synapse.hybrid_query(name)).results
    assert [hit.type for hit in hits] == ["memory_entry"] * 9 + ["symbol"]
