import numpy as np
import pytest

from synapsed import Synapse
from synapsed_shared.errors import InvalidRequest
from tests.support.knowledge import entity, names

pytestmark = pytest.mark.usefixtures("each_store")

TEAM = [
    entity("Alice", "has a peanut allergy", "lives in Berlin", kind="person"),
    entity("Bob", "maintains the deployment scripts", "plays the cello", kind="person"),
    entity("billing", "charges credit cards through Stripe", kind="service"),
]


class Reversed:
    """Another model: the real one's vectors, back to front."""

    name = "reversed"

    def __init__(self, embedder):
        self.embed = lambda texts: np.flip(embedder.embed(texts), axis=1)


async def test_substring_matches_come_best_first(synapse):
    await synapse.create_entities(
        [
            entity("inside a word", "restarts nightly"),
            entity("in an observation", "collects art"),
            entity("by type", kind="art"),
            entity("modern art museum"),
            entity("art fair"),
            entity("Art"),
        ]
    )
    assert names(await synapse.search_nodes("art")) == [
        *("Art", "art fair", "modern art museum", "by type", "in an observation", "inside a word")
    ]


async def test_the_exact_name_is_first_among_hundreds(synapse):
    await synapse.create_entities([*(entity(f"cache {n}") for n in range(300)), entity("Cache")])
    assert names(await synapse.search_nodes("cache"))[0] == "Cache"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("who cannot eat nuts?", ["Alice"]),
        ("payment processing", ["billing"]),
        ("maintaining deployments", ["Bob"]),
        ("Berlin cello", ["Alice", "Bob"]),
        ("xqzjvw", []),
        ("the orbit of Neptune", []),
    ],
)
async def test_words_and_meaning_find_what_no_substring_does(synapse, query, expected):
    await synapse.create_entities(TEAM)
    page = await synapse.search_nodes(query)
    assert sorted(names(page)) == sorted(page.approximate) == expected


async def test_approximate_matches_follow_only_a_few_exact_ones(synapse):
    await synapse.create_entities([entity("Rex", "a dog"), entity("kennel", "houses dogs")])
    few = await synapse.search_nodes("dogs")
    assert (names(few), few.approximate) == (["kennel", "Rex"], ["Rex"])
    await synapse.create_entities([entity(f"dogs {n}") for n in range(4)])
    assert "Rex" not in names(await synapse.search_nodes("dogs"))


async def test_another_connection_sees_each_write_and_deletion(synapse, embedder):
    async with Synapse(synapse.settings, embedder=embedder) as reader:
        await synapse.create_entities(TEAM)
        assert names(await reader.search_nodes("who cannot eat nuts?")) == ["Alice"]
        await synapse.delete_observations(
            [{"entityName": "Alice", "observations": ["has a peanut allergy"]}]
        )
        await synapse.add_observations([{"entityName": "Bob", "contents": ["allergic to nuts"]}])
        assert names(await reader.search_nodes("who cannot eat peanuts?")) == ["Bob"]
        await synapse.delete_entities(["Bob"])
        for query in ("who cannot eat peanuts?", "allerg", "Bo", "cellos"):
            assert names(await reader.search_nodes(query)) == []


async def test_meaning_is_found_in_a_large_graph_and_after_most_of_it_goes(synapse):
    decoys = [entity(f"allergy to peanuts {n}") for n in range(250)]
    await synapse.create_entities([*decoys, *TEAM])
    assert "still being embedded" in (await synapse.search_nodes("payment processing")).notice
    await synapse.context.service.knowledge.backfill.drain()
    page = await synapse.search_nodes("payment processing")
    assert (names(page), page.notice) == (["billing"], "")
    await synapse.delete_entities([decoy["name"] for decoy in decoys])
    assert names(await synapse.search_nodes("allergic to nuts")) == ["Alice"]


async def test_words_found_everywhere_still_match(tmp_path):
    settings = {"db_path": tmp_path / "s.db", "model_dir": tmp_path, "no_remote_model": True}
    async with Synapse(**settings) as synapse:
        hosts = [entity(f"host{n}", "a linux server") for n in range(1100)]
        await synapse.create_entities([*hosts, entity("vault", "a linux server in Oslo")])
        assert names(await synapse.search_nodes("servers Oslo")) == ["vault"]
        assert len(names(await synapse.search_nodes("servers linux"))) == 10


async def test_a_new_model_makes_new_vectors(synapse, embedder):
    await synapse.create_entities(TEAM)
    async with Synapse(synapse.settings, embedder=Reversed(embedder)) as other:
        for client in (synapse, other, synapse, other):
            assert names(await client.search_nodes("who cannot eat nuts?")) == ["Alice"]


async def test_without_a_model_words_still_match_and_the_answer_says_so(tmp_path):
    settings = {"db_path": tmp_path / "s.db", "model_dir": tmp_path, "no_remote_model": True}
    async with Synapse(**settings) as synapse:
        await synapse.create_entities(TEAM)
        page = await synapse.search_nodes("maintaining deployments")
    assert names(page) == ["Bob"]
    assert "no matches by meaning" in page.notice


async def test_an_overlong_query_is_refused(synapse):
    with pytest.raises(InvalidRequest, match="2,000"):
        await synapse.search_nodes("a" * 2001)


async def test_words_from_another_version_of_the_program_are_made_again(tmp_path, each_store):
    settings = {"db_path": tmp_path / "s.db", "model_dir": tmp_path, "no_remote_model": True}
    async with Synapse(**settings) as synapse:
        await synapse.create_entities(TEAM)
        async with synapse.context.service.database.write() as connection:
            column = {"sqlite": "text", "postgres": "words"}[each_store]
            await connection.rows("UPDATE knowledge_graphs SET words_format = 0")
            await connection.rows(f"UPDATE knowledge_words SET {column} = 'outdated'")
    async with Synapse(**settings) as synapse:
        assert names(await synapse.search_nodes("maintaining deployments")) == ["Bob"]
        assert names(await synapse.search_nodes("outdated")) == []
