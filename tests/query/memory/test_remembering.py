"""Writing, merging, superseding, editing and deleting."""

import pytest

from synapsed_shared.errors import Conflict, InvalidRequest, NotFound
from tests.support.memories import APP, EVERY_STATE, found, note, recalled

pytestmark = pytest.mark.usefixtures("each_store")

SECRET = "ghp_" + "a1B2c3D4e5" * 4


async def test_a_restatement_merges_all_that_both_have(synapse):
    first = await note(synapse, "Use  UTC\neverywhere", tags=["time"], metadata={"a": 1, "b": 1})
    stored = await synapse.remember(
        " Use UTC everywhere.", APP, "convention", 0.7, tags=["db"], metadata={"b": 2}
    )
    memory = await synapse.get_memory(first)
    assert (stored.entity_id, stored.merged_into, stored.tags) == (first, first, ["time", "db"])
    assert (memory.memory_kind, memory.importance) == ("convention", 0.7)
    assert memory.metadata == {"a": 1, "b": 2}
    assert memory.history[1].action == "restated"
    assert memory.history[1].previous["metadata"] == {"a": 1, "b": 1}


@pytest.mark.parametrize(
    ("one", "other"),
    [("Run git add .", "Run git add"), ("cd ..", "cd ."), ("Call run", "Call Run"), ("Ok?", "Ok")],
)
async def test_texts_that_differ_in_more_than_spacing_do_not_merge(synapse, one, other):
    assert await note(synapse, one) != await note(synapse, other)


async def test_the_same_text_about_another_file_is_another_memory(synapse):
    await note(synapse, "Generated; do not edit", f"{APP}/file:a.py")
    stored = await synapse.remember("Generated; do not edit", f"{APP}/file:b.py")
    assert (stored.merged_into, stored.similar) == (None, [])


async def test_superseding_retires_a_memory_until_it_is_restored(synapse):
    old = await note(synapse, "The queue is RabbitMQ")
    new = await note(synapse, "The queue is Kafka", supersedes=[old])
    assert (
        await recalled(synapse) == await found(synapse, "RabbitMQ queue") == ["The queue is Kafka"]
    )
    asked = await synapse.memory_search("RabbitMQ", include_superseded=True)
    assert (asked.results[0].entity_id, asked.results[0].status) == (old, "superseded")
    [link] = (await synapse.graph_neighbors(new)).neighbors
    assert (link.entity_id, link.relation, link.direction) == (old, "SUPERSEDES", "out")

    await synapse.update_memory(old, "restore")
    assert len(await recalled(synapse)) == len(await found(synapse, "queue")) == 2


async def test_saying_a_superseded_thing_again_is_not_hidden(synapse):
    old = await note(synapse, "The limit is 30")
    new = await note(synapse, "The limit is 60", supersedes=[old])
    await note(synapse, "The limit is 30", supersedes=[new])
    assert await recalled(synapse) == ["The limit is 30"]


async def test_a_link_that_would_hide_both_is_refused(synapse):
    a, b, c = [await note(synapse, text) for text in ("apples", "boats", "cliffs")]
    await synapse.link_memories(a, b)
    await synapse.link_memories(b, c)
    with pytest.raises(Conflict, match="both would be hidden"):
        await synapse.link_memories(c, a)
    with pytest.raises(InvalidRequest, match="itself"):
        await synapse.link_memories(c, c)


async def test_a_failed_write_stores_nothing(synapse):
    old = await note(synapse, "apples")
    with pytest.raises(NotFound, match="no memory 'nobody'"):
        await note(synapse, "boats", supersedes=[old, "nobody"])
    assert await recalled(synapse, **EVERY_STATE) == await recalled(synapse) == ["apples"]


async def test_a_chain_closes_over_a_deleted_memory(synapse):
    a = await note(synapse, "apples")
    b = await note(synapse, "boats", supersedes=[a])
    c = await note(synapse, "cliffs", supersedes=[b])
    assert (await synapse.delete_memory(b)).revived == []
    assert await recalled(synapse) == ["cliffs"]
    assert (await synapse.update_memory(c, "delete")).revived == [a]
    assert await recalled(synapse) == await found(synapse, "apples boats cliffs") == ["apples"]


async def test_an_edit_is_searched_at_once_and_history_names_each_client(open_store):
    async with open_store(client="cursor") as one, open_store(client="codex") as other:
        memory_id = await note(one, "Backups go to tape", metadata={"a": 1, "b": 2})
        assert await found(one, "tape", vector_weight=0)
        await other.update_memory(memory_id, text="Kittens purr", metadata={"a": None, "c": 3})
        assert await found(one, "tape", vector_weight=0) == []
        [hit] = (await one.hybrid_query("cats", lexical_weight=0)).results
        memory = await one.get_memory(memory_id)
    assert hit.score > 0.3
    assert (memory.client, memory.metadata) == ("cursor", {"b": 2, "c": 3})
    assert [(c.action, c.client, c.previous.get("text")) for c in memory.history] == [
        ("created", "cursor", None),
        ("edited", "codex", "Backups go to tape"),
    ]


async def test_lists_cut_long_text_and_read_gives_all_of_it(synapse):
    text = "word " * 5000 + "end"
    memory_id = await note(synapse, text)
    assert await recalled(synapse) == [text[:500] + "…"]
    assert (await synapse.read(memory_id)).content == text


@pytest.mark.parametrize(
    "fields",
    [
        {"text": f"Use {SECRET}"},
        {"tags": [SECRET]},
        {"metadata": {"a": [SECRET]}},
        {"metadata": {"output": f"Logged in\n{SECRET}"}},
    ],
)
async def test_a_credential_is_refused_by_kind_without_being_repeated(synapse, fields):
    memory_id = await note(synapse, "Harmless")
    for call in (
        synapse.remember(**{"text": "New", "target_scope": APP} | fields),
        synapse.update_memory(memory_id, **fields),
        synapse.record_observation(SECRET),
    ):
        with pytest.raises(InvalidRequest, match="a GitHub token") as refusal:
            await call
        assert SECRET not in str(refusal.value)
    assert await recalled(synapse) == ["Harmless"]


@pytest.mark.parametrize(
    "fields",
    [
        {"text": " \n"},
        {"text": "a" * 100_001},
        {"text": "a\0b"},
        {"text": "a\ud800"},
        {"importance": 1.1},
        {"importance": float("nan")},
        {"ttl_seconds": 0},
        {"memory_kind": "rumour"},
        {"tags": list("abcdefghijk")},
        {"metadata": {"a": "b" * 70_000}},
    ],
    ids=lambda fields: ascii(fields)[:24],
)
async def test_bad_input_is_refused(synapse, fields):
    with pytest.raises(InvalidRequest):
        await synapse.remember(**{"text": "Fine", "target_scope": APP} | fields)


async def test_with_no_scope_an_ambiguous_project_is_refused_with_the_choices(synapse):
    await note(synapse, "apples", "proj:a")
    await note(synapse, "boats", "proj:b")
    with pytest.raises(InvalidRequest, match="proj:a, proj:b"):
        await synapse.remember("cliffs")


async def test_a_candidate_is_not_a_memory_until_promoted_and_then_only_once(synapse):
    kept = (
        await synapse.record_observation("Retries hide a race", f"{APP}/dir:src", 7)
    ).candidate_id
    dropped = (await synapse.record_observation("Maybe noise")).candidate_id
    assert await found(synapse, "retries") == []

    stored = await synapse.promote_candidate(kept)
    await synapse.discard_candidate(dropped)
    assert (stored.promoted_candidate, stored.scope_path) == (kept, f"{APP}/dir:src")
    assert await found(synapse, "retries") == ["Retries hide a race"]
    listed = (await synapse.list_candidates()).candidates
    assert [(c.id, c.status, c.confidence, c.scope_path) for c in listed] == [
        (dropped, "discarded", 0.7, None),
        (kept, "promoted", 1, f"{APP}/dir:src"),
    ]
    assert (await synapse.list_candidates("pending")).count == 0
    for candidate_id in (kept, dropped):
        for decide in (synapse.promote_candidate, synapse.discard_candidate):
            with pytest.raises(Conflict, match="already"):
                await decide(candidate_id)


async def test_renaming_and_linking_projects_keeps_their_memories(synapse):
    await note(synapse, "apples", "proj:a/file:x.py")
    await note(synapse, "boats", "proj:b")
    await synapse.record_observation("cliffs", "proj:a")
    assert await found(synapse, "apples", scopes=["proj:a"]) == ["apples"]
    with pytest.raises(Conflict):
        await synapse.rename_project("a", "b")
    await synapse.rename_project("a", "c")
    assert (await synapse.recall(["proj:c"])).memories[0].scope_path == "proj:c/file:x.py"

    await synapse.link_projects("proj:c", "b")
    assert [(p.name, p.memories) for p in (await synapse.list_projects()).projects] == [("b", 2)]
    assert (await found(synapse, "apples", scopes=["proj:b"]))[0] == "apples"
    assert (await synapse.list_candidates()).candidates[0].scope_path == "proj:b"


async def test_a_memory_search_gives_each_memory_once(open_store):
    async with open_store() as synapse:
        stored = await synapse.remember("Walruses are fed at noon.", "proj:zoo")
        found = await synapse.memory_search("when are walruses fed")
        assert [hit.entity_id for hit in found.results] == [stored.entity_id]
