import asyncio

import pytest

from synapsed import Synapse
from synapsed_shared.errors import InvalidRequest, NotFound
from tests.support.knowledge import entity, names, observations, relation

pytestmark = pytest.mark.usefixtures("each_store")

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


async def test_a_name_given_twice_in_one_call_keeps_the_observations_of_both(synapse):
    created = await synapse.create_entities([entity("a", "one", "one"), entity("a", "two", "one")])
    assert (
        observations(created) == observations(await synapse.read_graph()) == {"a": ["one", "two"]}
    )


async def test_repeats_within_one_call_are_stored_once(synapse):
    await synapse.create_entities([entity("a")])
    added = await synapse.add_observations([{"entityName": "a", "contents": ["x", "x"]}])
    linked = await synapse.create_relations([relation("a", "is", "b")] * 2)
    assert added.results[0].added_observations == ["x"]
    assert len(linked.relations) == len((await synapse.read_graph()).relations) == 1


async def test_a_call_that_fails_part_way_saves_nothing(synapse):
    await synapse.create_entities([entity("a")])
    additions = [{"entityName": name, "contents": ["x"]} for name in ("a", "absent")]
    with pytest.raises(NotFound, match="absent"):
        await synapse.add_observations(additions)
    assert observations(await synapse.read_graph()) == {"a": []}


@pytest.mark.parametrize(
    ("method", "argument"),
    [
        ("create_entities", [entity("b"), entity("ci", f"deploys with {TOKEN}")]),
        ("create_entities", [entity(TOKEN)]),
        ("create_relations", [relation("a", "uses", TOKEN)]),
        ("add_observations", [{"entityName": "a", "contents": ["fine", TOKEN]}]),
    ],
)
async def test_a_credential_is_refused_by_kind_and_not_repeated(synapse, method, argument):
    await synapse.create_entities([entity("a")])
    with pytest.raises(InvalidRequest, match="GitHub token") as refusal:
        await getattr(synapse, method)(argument)
    assert TOKEN not in str(refusal.value)
    graph = await synapse.read_graph()
    assert (observations(graph), graph.relations) == ({"a": []}, [])


@pytest.mark.parametrize(
    ("bad", "message"),
    [(entity("n" * 2001), "2,000"), (entity("a", "o" * 100_001), "100,000"), (entity("\0"), "NUL")],
)
async def test_text_past_a_limit_is_refused(synapse, bad, message):
    with pytest.raises(InvalidRequest, match=message):
        await synapse.create_entities([bad])


async def test_namespaces_share_nothing(synapse, embedder):
    await synapse.create_entities([entity("db", "runs PostgreSQL")])
    await synapse.create_relations([relation("db", "serves", "api")])
    async with Synapse(synapse.settings, embedder=embedder, graph="work") as work:
        for query in ("db", "postgres", "running", "a relational database"):
            assert names(await work.search_nodes(query)) == []
        await work.create_entities([entity("db", "runs MySQL")])
        found = await work.search_nodes("a relational database")
        assert (observations(found), found.relations) == ({"db": ["runs MySQL"]}, [])
        await work.delete_entities(["db"])
    graph = await synapse.read_graph()
    assert (observations(graph), len(graph.relations)) == ({"db": ["runs PostgreSQL"]}, 1)


async def test_an_unusable_namespace_is_refused(synapse, embedder):
    async with Synapse(synapse.settings, embedder=embedder, graph="a\nb") as other:
        with pytest.raises(InvalidRequest, match="printable"):
            await other.read_graph()


async def test_writers_on_two_connections_lose_nothing(synapse, embedder):
    await synapse.create_entities([entity("log")])
    async with Synapse(synapse.settings, embedder=embedder) as other:
        await asyncio.gather(
            *(
                writer.add_observations([{"entityName": "log", "contents": [f"line {number}"]}])
                for number, writer in enumerate([synapse, other] * 16)
            )
        )
    stored = observations(await synapse.open_nodes(["log"]))["log"]
    assert sorted(stored) == sorted(f"line {number}" for number in range(32))
