import difflib
import json
import os
import stat
import sys

import pytest

from synapsed import Synapse
from synapsed_shared.errors import InvalidRequest, NotFound
from tests.support.knowledge import entity, names, relation
from tests.support.repos import commit, git, repository

pytestmark = pytest.mark.usefixtures("each_store")


async def texts(store, **arguments):
    return sorted(memory.content for memory in (await store.recall(**arguments)).memories)


async def remember(store, text, **arguments):
    return (await store.remember(text, **{"target_scope": "proj:app"} | arguments)).entity_id


@pytest.fixture
async def full(synapse, tmp_path, embedder):
    """A store with some of everything."""
    code = repository(tmp_path / "app", {"auth.py": "def login():\n    return 1\n"})
    git(code, "remote", "add", "origin", "https://example.com/team/app.git")
    await synapse.index(code, embed=False)
    await remember(
        synapse,
        "Login is rate limited.\nSee 速率\u2028",
        target_scope="auth.py::login",
        memory_kind="warning",
        tags=["auth"],
        metadata={"ticket": [1, None, 2.5]},
        ttl_seconds=9999,
    )
    old = await remember(synapse, "The timeout is 30 s")
    await remember(synapse, "The timeout is 60 s", supersedes=[old])
    await synapse.update_memory(await remember(synapse, "Use tabs"), text="Use spaces")
    await synapse.update_memory(await remember(synapse, "Deploy on Fridays"), action="archive")
    await synapse.update_memory(
        await remember(synapse, "Water the plants", target_scope="proj:home"), action="confirm"
    )
    await synapse.record_observation("The cache may be cold")
    promoted = await synapse.record_observation("Retries back off", scope_path="proj:app")
    await synapse.promote_candidate(promoted.candidate_id)
    await synapse.create_entities([entity("Zed", "second", "first"), entity("Amy")])
    await synapse.create_relations([relation("Zed", "knows", "Amy"), relation("A", "is", "B")])
    async with Synapse(synapse.settings, embedder=embedder, graph="work") as work:
        await work.create_entities([entity("Zed", "at work")])
    return synapse


async def test_everything_survives_a_round_trip(full, other, exported):
    file = await exported(full)
    kinds = {json.loads(line)["type"] for line in file.read_bytes().splitlines()}
    assert kinds == {
        *("synapsed", "project", "memory", "usage", "snapshot", "candidate"),
        *("entity", "observation", "relation"),
    }
    report = await other.import_from(file)
    assert report.added == dict(memories=7, candidates=2, entities=3, observations=3, relations=2)  # noqa: C408
    assert (await exported(other)).read_bytes() == file.read_bytes()
    assert await other.read_graph() == await full.read_graph()
    assert await other.list_candidates() == await full.list_candidates()
    assert await texts(other) == await texts(full)
    assert names(await other.search_nodes("secon")) == ["Zed"]
    assert (
        (await other.memory_search("how long until it gives up"))
        .results[0]
        .content.endswith("60 s")
    )


async def test_importing_twice_changes_nothing(full, other, exported):
    file = await exported(full)
    await other.import_from(file)
    for store in (full, other):
        report = await store.import_from(file)
        assert not any([*report.added.values(), *report.updated.values()])
        assert (await exported(store)).read_bytes() == file.read_bytes()


async def test_memories_find_their_code_in_another_clone(full, other, exported, tmp_path):
    clone = repository(tmp_path / "elsewhere", {"auth.py": "def login():\n    return 1\n"})
    git(clone, "remote", "add", "origin", "git@example.com:team/app.git")
    await other.index(clone, embed=False)
    await other.import_from(await exported(full))
    [text] = await texts(other, scopes=["proj:elsewhere/file:auth.py"])
    assert text.startswith("Login is rate limited")


async def test_another_repository_of_the_same_name_stays_apart(full, other, exported, tmp_path):
    await other.index(repository(tmp_path / "x" / "app", {"a.py": "A = 1\n"}), embed=False)
    report = await other.import_from(await exported(full))
    assert "synapsed project link app-2 app" in report.notes[0]
    assert await texts(other, scopes=["proj:app"]) == []


async def test_one_change_is_one_line_of_the_diff(full, exported):
    before = (await exported(full)).read_bytes().splitlines()
    await full.add_observations([{"entityName": "Amy", "contents": ["new"]}])
    await remember(full, "Another note")
    after = (await exported(full)).read_bytes().splitlines()
    steps = difflib.SequenceMatcher(None, before, after).get_opcodes()
    assert {step[0] for step in steps} == {"equal", "insert"}
    assert len(after) == len(before) + 2


async def test_an_export_has_the_uses_that_were_not_saved_yet(full, exported):
    before = await exported(full)
    await full.context.service.memories.save_uses()
    assert (await exported(full)).read_bytes() == before.read_bytes()


async def test_two_people_merge_their_exports_in_git(full, other, tmp_path):
    shared = repository(tmp_path / "shared", {".gitattributes": "*.jsonl merge=union\n"})
    file = shared / "memory.jsonl"
    edited = await remember(full, "The port is 80")
    await full.export_to(file)
    base = commit(shared)
    await other.import_from(file)

    await full.update_memory(edited, text="The port is 8080")
    await remember(full, "From one")
    await full.export_to(file)
    first = commit(shared)
    git(shared, "checkout", "-q", "-b", "second", base)
    await other.update_memory(edited, tags=["network"])
    await remember(other, "From the other")
    await other.export_to(file)
    commit(shared)
    git(shared, "merge", "-q", "--no-edit", first)

    for store in (full, other):
        await store.import_from(file)
        assert {"From one", "From the other"} <= set(await texts(store))
        memory = await store.get_memory(edited)
        assert (memory.content, memory.tags) == ("The port is 8080", ["network"])


async def test_of_two_edits_the_later_wins_and_the_other_stays_in_history(synapse, other, exported):
    key = await remember(synapse, "v0")
    original = await exported(synapse)
    await other.import_from(original)
    await synapse.update_memory(key, text="first edit")
    await other.update_memory(key, text="second edit")
    assert (await synapse.import_from(await exported(other))).updated["memories"] == 1
    merged = (await exported(synapse)).read_text()
    for file in (original, await exported(other)):
        assert (await synapse.import_from(file)).updated["memories"] == 0
    assert await texts(synapse) == ["second edit"]
    assert "first edit" in merged


async def test_a_text_corrected_in_the_file_comes_in(synapse, exported):
    await remember(synapse, "The prot is 80")
    original, file = await exported(synapse), await exported(synapse)
    file.write_text(file.read_text().replace("prot", "port"))
    for version in (file, original):
        await synapse.import_from(version)
        assert await texts(synapse) == ["The port is 80"]


async def test_opposite_links_from_two_stores_leave_one_memory_live(synapse, other, exported):
    a, b = await remember(synapse, "Use npm"), await remember(synapse, "Use yarn")
    await other.import_from(await exported(synapse))
    await synapse.link_memories(a, b)
    await other.link_memories(b, a)
    file = await exported(other)
    assert "circle" in (await synapse.import_from(file)).notes[0]
    assert (await synapse.import_from(file)).updated["memories"] == 0
    assert await texts(synapse) == ["Use npm"]


async def test_a_decided_candidate_stays_decided(synapse, other, exported):
    key = (await synapse.record_observation("Maybe")).candidate_id
    pending = await exported(synapse)
    await other.import_from(pending)
    await synapse.discard_candidate(key)
    for file in (await exported(synapse), pending):
        await other.import_from(file)
        assert [c.status for c in (await other.list_candidates()).candidates] == ["discarded"]


async def test_a_narrowed_export_holds_nothing_else(full, exported):
    home = (await exported(full, projects=["home"])).read_text()
    work = (await exported(full, graphs=["work"])).read_text()
    assert "plants" in home
    assert "at work" in work
    for private in ("timeout", "Amy", "cache", "example.com", "def login"):
        assert private not in home + work
    with pytest.raises(NotFound, match="app, home"):
        await exported(full, projects=["hmoe"])


async def test_an_export_is_private_and_replaces_only_an_export(synapse, exported, tmp_path):
    file = await exported(synapse)
    await synapse.export_to(file)
    assert sys.platform == "win32" or stat.S_IMODE(file.stat().st_mode) == 0o600
    theirs = tmp_path / "memory.jsonl"
    theirs.write_text('{"type":"entity","name":"a","entityType":"b","observations":[]}')
    for path in filter(os.path.exists, (theirs, synapse.settings.db_path)):
        with pytest.raises(InvalidRequest, match="not an export"):
            await synapse.export_to(path)


async def test_restating_cannot_grow_a_memory_past_what_import_takes(synapse, other, exported):
    await remember(synapse, "apples", metadata={"a": "x" * 40_000})
    with pytest.raises(InvalidRequest, match="metadata"):
        await remember(synapse, "apples", metadata={"b": "x" * 40_000})
    assert (await other.import_from(await exported(synapse))).added["memories"] == 1
