"""Decay, reuse and collection."""

import pytest

from synapsed import Synapse
from synapsed_query.memory.retention import collect_if_due
from tests.support.memories import CODE, found, note, recalled
from tests.support.repos import write

pytestmark = pytest.mark.usefixtures("each_store")


@pytest.mark.parametrize(
    ("importance", "days", "left", "archived"),
    [
        (0.81, 3000, 0.81, False),
        (0.8, 29, 0.8, False),
        (0.8, 179, 0.55, False),
        (0.8, 181, 0.5, True),
        (0.35, 31, 0.3, False),
        (0.35, 61, 0.25, False),
        (0.35, 91, 0.2, True),
        (0.5, 179, 0.25, False),
        (0.5, 181, 0.2, True),
        (0.29, 29, 0.29, False),
        (0.29, 31, 0.24, True),
        (0.1, 400, 0, True),
    ],
)
async def test_what_going_unused_does(synapse, clock, importance, days, left, archived):
    memory_id = await note(synapse, "apples", importance=importance)
    clock.advance(days)
    planned = await synapse.collect_memories(dry_run=True)
    done = await synapse.collect_memories()
    again = await synapse.collect_memories()
    memory = await synapse.get_memory(memory_id)
    assert (memory.importance, memory.status == "archived") == (left, archived)
    assert (done.decayed, done.archived) == (left != importance, archived)
    assert (planned.decayed, planned.archived) == (done.decayed, done.archived)
    assert (again.decayed, again.archived) == (0, 0)


async def test_collecting_weekly_comes_to_the_same_as_collecting_once(synapse, clock):
    memory_id = await note(synapse, "apples", importance=0.8)
    runs = 0
    for _ in range(40):
        clock.advance(3.5)
        runs += await collect_if_due(synapse.context.service) is not None
    assert runs == 20
    assert (await synapse.get_memory(memory_id)).importance == 0.6


async def test_being_returned_is_use_and_survives_a_restart(open_store, clock):
    async with open_store() as synapse:
        await note(synapse, "apples", importance=0.2)
        await note(synapse, "boats", importance=0.2)
        clock.advance(20)
        assert await found(synapse, "apples", vector_weight=0) == ["apples"]
    async with open_store() as synapse:
        clock.advance(20)
        await synapse.collect_memories()
        [memory] = (await synapse.recall()).memories
        assert (memory.content, memory.importance) == ("apples", 0.2)
        assert (await synapse.recall()).memories[0].last_accessed_at > memory.last_accessed_at


async def test_reading_or_confirming_adds_a_tenth_once_a_day_up_to_one(synapse, clock):
    memory_id = await note(synapse, "apples", importance=0.75)
    seen = []
    for _ in range(3):
        await synapse.read(memory_id)
        await synapse.get_memory(memory_id)
        seen.append((await synapse.recall()).memories[0].importance)
        clock.advance(1)
        await synapse.update_memory(memory_id, "confirm")
    assert seen == [0.85, 0.95, 1]


async def test_search_mentions_an_archived_match_which_can_be_restored(synapse, clock):
    memory_id = await note(synapse, "The staging database is called heron")
    clock.advance(200)
    assert (await synapse.collect_memories()).archived == 1
    answer = await synapse.hybrid_query("staging database")
    assert answer.results == []
    assert any("1 archived memory" in each and memory_id in each for each in answer.warnings)
    assert not any("archived" in each for each in (await synapse.hybrid_query("kittens")).warnings)
    assert (await synapse.memory_search("heron", include_archived=True)).count == 1
    assert (await synapse.purge_expired()).deleted == 0

    await synapse.update_memory(memory_id, "restore")
    assert (await synapse.collect_memories()).archived == 0
    assert await recalled(synapse) == ["The staging database is called heron"]


async def test_a_memory_is_kept_while_its_code_is_unchanged(indexed, repo, clock):
    for symbol in ("refresh", "logout", "charge"):
        await note(indexed, f"About {symbol}", symbol)
    write(repo, {"src/auth.py": CODE["src/auth.py"].replace("clear()", "close()")})
    (repo / "src/billing.py").unlink()
    await indexed.index(repo, embed=False)
    clock.advance(400)
    assert (await indexed.collect_memories()).kept_for_their_code == 1
    assert await recalled(indexed) == ["About refresh"]


async def test_a_missing_index_is_no_evidence_that_the_code_changed(indexed, clock):
    await note(indexed, "About refresh", "refresh")
    for file in indexed.settings.store.indexes.iterdir():
        file.unlink()
    clock.advance(400)
    assert (await indexed.collect_memories()).archived == 0


async def test_a_memory_imported_as_permanent_is_never_collected(open_store, clock, tmp_path):
    file = tmp_path / "export.jsonl"
    async with open_store() as synapse:
        memory_id = await note(synapse, "apples")
        await synapse.export_to(file)
        await synapse.delete_memory(memory_id)
        file.write_text(file.read_text().replace('"text":', '"permanent": true, "text":'))
        await synapse.import_from(file)
        clock.advance(4000)
        await synapse.collect_memories()
        assert await recalled(synapse) == ["apples"]


async def test_another_stores_collection_spares_what_is_used_here(
    synapse, clock, embedder, tmp_path
):
    file = tmp_path / "shared.jsonl"
    await note(synapse, "apples")
    await note(synapse, "boats")
    await synapse.export_to(file)
    path = tmp_path / "other" / "synapse.db"
    async with Synapse(db_path=path, database_url="", embedder=embedder) as other:
        await other.import_from(file)
        clock.advance(200)
        assert (await other.collect_memories()).archived == 2
        await other.export_to(file)
    assert await found(synapse, "apples", vector_weight=0) == ["apples"]
    await synapse.collect_memories(dry_run=True)  # saves that use
    await synapse.import_from(file)
    assert (await synapse.import_from(file)).updated["memories"] == 0
    assert [(m.content, m.importance) for m in (await synapse.recall()).memories] == [
        ("apples", 0.5)
    ]
