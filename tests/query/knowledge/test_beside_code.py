import pytest

from synapsed_shared.errors import NotFound
from tests.support.knowledge import entity, relation
from tests.support.repos import write

pytestmark = pytest.mark.usefixtures("each_store")

STEPS = "create refresh revoke validate decode encode rotate store load expire".split()  # noqa: SIM905
CODE = {
    f"{step}.py": f'def {step}_token(session):\n    """{step.title()} the session token."""\n'
    for step in STEPS
}


@pytest.fixture
async def team(synapse):
    chatter = [f"went to meeting number {n}" for n in range(40)]
    await synapse.create_entities(
        [
            entity("Alice", *chatter, "has a peanut allergy", kind="person"),
            entity("Acme", "makes anvils", kind="company"),
            entity("Berlin", kind="city"),
        ]
    )
    await synapse.create_relations(
        [relation("Alice", "works_at", "Acme"), relation("Acme", "based_in", "Berlin")]
    )
    return synapse


async def test_a_hit_leads_with_the_observation_that_matched_and_brings_its_neighbour(team):
    first, second = (await team.hybrid_query("who cannot eat nuts?")).results
    assert (first.entity_id, first.type, first.entity_type) == (
        *("entity:Alice", "knowledge_entity", "person"),
    )
    assert first.content.startswith("has a peanut allergy")
    assert [(p.source, p.relation, p.target) for p in first.graph_paths] == [
        ("Alice", "works_at", "Acme")
    ]
    assert (second.name, second.ranks.graph) == ("Acme", 1)


async def test_entities_make_the_first_page_only_when_they_are_relevant(team, tmp_path):
    write(tmp_path / "app", CODE)
    await team.index(tmp_path / "app")
    await team.create_entities(
        [
            *(entity(f"Pat {n}", "goes to a yoga session on Mondays") for n in range(10)),
            *(entity(f"Sam {n}", "gave a token of thanks", "needs a refresher") for n in range(10)),
            entity("SSO", "session tokens are refreshed every 15 minutes"),
        ]
    )
    hits = (await team.hybrid_query("how is the session token refreshed")).results
    assert [hit.name for hit in hits if hit.type == "knowledge_entity"] == ["SSO"]
    assert "refresh_token" in [hit.name for hit in hits[:2]]
    for narrowed in ({"types": ["symbol"]}, {"scopes": ["proj:app"]}):
        hits = (await team.hybrid_query("session tokens refreshed", **narrowed)).results
        assert hits
        assert "SSO" not in [hit.name for hit in hits]
    only = await team.hybrid_query("session tokens refreshed", types=["knowledge_entity"])
    assert only.results[0].name == "SSO"


async def test_an_entity_is_read_by_id_or_name(team):
    for target in ("entity:Acme", "Acme"):
        assert (await team.read(target)).content.split("\n") == [
            *("makes anvils", "Alice -[works_at]-> Acme", "Acme -[based_in]-> Berlin")
        ]
    assert (await team.read("Alice", start_line=41, end_line=41)).content == "has a peanut allergy"
    with pytest.raises(NotFound, match="search_nodes"):
        await team.read("entity:Nobody")


async def test_a_bare_name_means_the_code_when_both_have_it(team, tmp_path):
    write(tmp_path / "app", {"acme.py": "class Acme:\n    pass\n"})
    await team.index(tmp_path / "app", embed=False)
    assert (await team.read("Acme")).path == "acme.py"
    assert (await team.read("entity:Acme")).kind == "company"


async def test_neighbours_follow_relations(team):
    async def walk(start, **arguments):
        found = await team.graph_neighbors(start, **arguments)
        return [(n.name, n.relation, n.direction, n.depth) for n in found.neighbors]

    assert await walk("entity:Alice", depth=2) == [
        ("Acme", "works_at", "out", 1),
        ("Berlin", "based_in", "out", 2),
    ]
    assert await walk("Acme", direction="in") == [("Alice", "works_at", "in", 1)]
    assert await walk("Acme", relation_filter=["based_in"]) == [("Berlin", "based_in", "out", 1)]


async def test_stats_count_entities(team):
    stats = await team.stats()
    assert (stats.breakdown["types"]["knowledge_entity"], stats.relations) == (3, 2)
