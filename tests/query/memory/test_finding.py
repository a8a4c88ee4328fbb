"""Recall, search and the graph."""

import pytest

from synapsed_shared.scopes import scope_matches
from tests.support.memories import APP, found, note, recalled
from tests.support.repos import write

pytestmark = pytest.mark.usefixtures("each_store")

PLACES = [
    APP + local
    for local in (
        *("", "2", "/dir:src", "/dir:src/a", "/dir:src2", "/file:src/a.py", "/file:src/a.pyi"),
        *("/file:src/a.py/sym:A", "/file:src/a.py/sym:A.b", "/file:src/a.py/sym:Ab", "/pkg:core"),
        *("/file:src/a.py/sym:A~2", "/file:s_c/%25.py", "/commit:abc", "/commit:abc123"),
    )
]


async def test_a_scope_selects_what_the_one_prefix_rule_says(synapse):
    for place in PLACES:
        await note(synapse, f"marker {place}", place)
    for scope in PLACES:
        expected = {f"marker {place}" for place in PLACES if scope_matches(place, [scope])}
        assert set(await recalled(synapse, scope)) == expected
        assert set(await found(synapse, "marker", scopes=[scope], limit=50)) == expected


async def test_recall_filters_and_orders(synapse):
    await note(synapse, "apples", importance=0.3, tags=["Fruit", "red"], memory_kind="fact")
    await note(synapse, "boats", importance=0.9, tags=["red"], memory_kind="warning")
    await note(synapse, "cliffs", importance=0.3)
    assert await recalled(synapse) == ["boats", "cliffs", "apples"]
    assert await recalled(synapse, tags=["fruit", "red"]) == ["apples"]
    assert await recalled(synapse, tags=["r%"]) == []
    assert await recalled(synapse, importance_min=0.9) == ["boats"]
    assert await recalled(synapse, memory_kinds=["fact", "warning"]) == ["boats", "apples"]
    assert "More than 2 match" in (await synapse.recall(limit=2)).warnings[0]


async def test_an_unknown_project_has_no_memories_and_the_answer_says_why(synapse):
    await note(synapse, "apples")
    answer = await synapse.recall(["proj:ap", APP])
    assert answer.count == 1
    assert "There is no project 'ap'" in answer.warnings[0]
    assert (await synapse.memory_search("apples", ["proj:ap"])).count == 0


async def test_an_expired_memory_is_out_of_every_channel_until_asked_for(indexed, clock):
    await note(indexed, "The refresh endpoint is down", "src/auth.py::refresh", ttl_seconds=5)

    async def sightings():
        neighbors = (await indexed.graph_neighbors("refresh")).neighbors
        return [
            len(await recalled(indexed)),
            len(await found(indexed, "endpoint", vector_weight=0)),
            len(await found(indexed, "endpoint", lexical_weight=0)),
            sum(each.relation == "ANCHORED_TO" for each in neighbors),
            (await indexed.list_memories(q="endpoint")).count,
            len((await indexed.memory_graph()).edges),
        ]

    assert await sightings() == [1] * 6
    clock.advance(seconds=6)
    assert await sightings() == [0] * 6
    assert len(await recalled(indexed, include_expired=True)) == 1
    assert (await indexed.purge_expired()).deleted == 1
    assert await recalled(indexed, include_expired=True) == []


async def test_a_memory_is_a_hit_and_a_node_beside_its_code(indexed):
    stored = await indexed.anchor_memory("Never call it twice", "src/billing.py::charge", "WARNS")
    hits = (await indexed.hybrid_query("charge")).results
    assert {stored.entity_id, stored.anchored_to_entity_id} <= {hit.entity_id for hit in hits}
    [memory] = (await indexed.graph_neighbors("charge", relation_filter=["WARNS"])).neighbors
    assert (memory.entity_id, memory.direction) == (stored.entity_id, "in")
    assert await found(indexed, "charge", types=["symbol"]) == []
    assert (await indexed.stats()).breakdown["relations"]["WARNS"] == 1


async def test_a_note_on_the_subject_leads_and_a_stray_word_does_not_beat_code(indexed, repo):
    await indexed.index(repo)
    stray = await note(indexed, "Grandma sent a birthday card with a lovely drawing of a heron")
    apt = await note(indexed, "Payments are charged in cents, never in dollars")
    order = [hit.entity_id for hit in (await indexed.hybrid_query("charge a payment card")).results]
    code = (await indexed.read("charge")).entity_id
    assert max(order.index(apt), order.index(code)) < order.index(stray)


async def test_a_note_in_other_words_is_not_buried_by_code_that_shares_them(indexed, repo):
    parts = [
        "app",
        "cache",
        "mail",
        "queue",
        "auth",
        "log",
        "test",
        "site",
        "api",
        "web",
        "db",
        "job",
    ]
    write(repo, {f"{p}/config.py": f"def load_{p}_config(file):\n    return file\n" for p in parts})
    await indexed.index(repo)
    text = "In production all settings come from FLASK_ prefixed env vars, not files"
    await note(indexed, text)
    assert await found(indexed, "load config from environment variables") == [text]


async def test_a_filter_is_applied_before_the_best_are_taken(synapse):
    await note(synapse, "A long aside that mentions the cache once", memory_kind="warning")
    for number in range(110):
        await note(synapse, f"cache {number}")
    [hit] = (await synapse.memory_search("cache", memory_kinds=["warning"])).results
    assert hit.memory_kind == "warning"
    assert len(await found(synapse, "cache", types=["warning"])) == 1


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("getUserById is slow", "user id"),
        ("NOT NULL is set on C++ rows", 'NOT "C++'),
        ("数据库连接必须关闭", "连接"),
        ("Le café est fermé", "cafe"),
    ],
)
async def test_words_are_found_as_people_type_them(synapse, text, query):
    await note(synapse, text)
    await note(synapse, "Unrelated")
    assert await found(synapse, query, vector_weight=0) == [text]


async def test_paging_lists_each_memory_once(synapse):
    texts = [f"entry {number}" for number in range(5)]
    for text in texts:
        await note(synapse, text)
    for q in ("", "entry"):
        pages = [await synapse.list_memories(q=q, limit=2, offset=start) for start in (0, 2, 4)]
        assert [memory.content for page in pages for memory in page.memories] == texts[::-1]
        assert [bool(page.warnings) for page in pages] == [True, True, False]
