import random

import pytest

from synapsed_query.operations.knowledge import as_text
from synapsed_shared.errors import Conflict, InvalidRequest
from tests.support.knowledge import entity, names, relation

pytestmark = pytest.mark.usefixtures("each_store")


async def all_pages(read, **arguments):
    pages = [await read(**arguments)]
    while pages[-1].next_cursor:
        assert pages[-1].next_cursor in pages[-1].notice
        pages.append(await read(**arguments, cursor=pages[-1].next_cursor))
    assert max(len(as_text(page)) for page in pages) < 33_000
    return pages


def joined(pages):
    entities = {}
    for page in pages:
        for found in page.entities:
            entities.setdefault(found.name, []).extend(found.observations)
    relations = [(r.source, r.relation_type, r.target) for page in pages for r in page.relations]
    return entities, sorted(relations)


@pytest.mark.parametrize("limit", [None, 37])
async def test_the_pages_together_hold_each_thing_once(synapse, limit):
    rng = random.Random(7)
    entities = {f"node {n}": [f"fact {n}.{i}" for i in range(n % 4)] for n in range(400)}
    entities["node 150"] = [f"long history, entry {i} " * 5 for i in range(600)]
    ends = [*entities, *(f"ghost {n}" for n in range(40))]
    links = {(rng.choice(ends), "to", rng.choice(ends)) for _ in range(600)}
    links |= {("node 9", "hub of", end) for end in ends}
    links |= {(f"lost {n}", "near", "nowhere") for n in range(500)}
    await synapse.create_entities([entity(name, *texts) for name, texts in entities.items()])
    await synapse.create_relations([relation(*link) for link in sorted(links)])

    def expected(wanted):
        touching = [link for link in links if link[0] in wanted or link[2] in wanted]
        return {name: entities[name] for name in wanted}, sorted(touching)

    whole = await all_pages(synapse.read_graph, limit=limit)
    assert joined(whole) == (entities, sorted(links))
    assert list(joined(whole)[0]) == list(entities)
    assert max(len(page.entities) for page in whole) <= (limit or 400)
    found = await all_pages(synapse.search_nodes, query="NODE 1", limit=limit)
    assert joined(found) == expected({name for name in entities if name.startswith("node 1")})
    some = list(entities)[::3]
    assert joined(await all_pages(synapse.open_nodes, names=some, limit=limit)) == expected(some)


async def test_a_page_says_how_much_is_left_and_the_last_says_nothing(synapse):
    await synapse.create_entities([entity(name) for name in "abcd"])
    first, last = await all_pages(synapse.read_graph, limit=2)
    assert (first.remaining_entities, last.remaining_entities, last.notice) == (2, 0, "")


async def test_deleting_what_was_read_does_not_shift_the_next_page(synapse):
    await synapse.create_entities([entity(name) for name in "abcd"])
    first = await synapse.read_graph(limit=2)
    await synapse.delete_entities(names(first))
    assert names(await synapse.read_graph(cursor=first.next_cursor)) == ["c", "d"]


async def test_a_cursor_that_cannot_be_followed_is_an_error(synapse):
    await synapse.create_entities([entity(name) for name in "abc"])
    first = await synapse.read_graph(limit=1)
    await synapse.delete_entities(["b"])
    with pytest.raises(Conflict, match="Start again"):
        await synapse.read_graph(cursor=first.next_cursor)
    with pytest.raises(InvalidRequest, match="nextCursor"):
        await synapse.read_graph(cursor="page 2")
