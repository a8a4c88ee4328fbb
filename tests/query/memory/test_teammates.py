"""Stores on different machines that share one memory in PostgreSQL."""

import asyncio
import contextlib
import shutil

import numpy as np
import pytest

from synapsed import Synapse
from tests.support.knowledge import entity
from tests.support.memories import CODE, found, note, recalled
from tests.support.repos import commit, git, repository, write

pytestmark = pytest.mark.system

ORIGIN = "https://example.com/team/app.git"
REFRESH = "src/auth.py::refresh"


@pytest.fixture
async def machine(tmp_path, embedder, postgres_url):
    """``await machine(name, checkout)`` gives an open store that has indexed the checkout."""
    async with contextlib.AsyncExitStack() as stack:

        async def open_(name, checkout=None, embedder=embedder):
            path = tmp_path / f"{name}-store" / "synapse.db"
            store = Synapse(
                db_path=path, database_url=postgres_url, embedder=embedder, workspace=checkout
            )
            await stack.enter_async_context(store)
            if checkout:
                await store.index(checkout, embed=False)
            return store

        yield open_


def clone(repo, place, origin=ORIGIN):
    git(repo.parent, "clone", "-q", repo, place)
    if origin:
        git(place, "remote", "set-url", "origin", origin)
    return place


async def projects(synapse):
    return {each.name: each.key for each in (await synapse.list_projects()).projects}


async def test_one_memory_has_a_verdict_for_each_checkout(machine, repo, tmp_path):
    ours, theirs = clone(repo, tmp_path / "ann/app"), clone(repo, tmp_path / "bob/work")
    write(theirs, {"src/auth.py": "def refresh(token):\n    return token + '?'\n"})
    ann, bob = await machine("ann", ours), await machine("bob", theirs)
    assert await found(bob, "idempotent") == []
    memory_id = await note(ann, "Refreshing is not idempotent", REFRESH)

    assert await found(bob, "idempotent") == ["Refreshing is not idempotent"]
    statuses = [(await each.get_memory(memory_id)).anchor.status for each in (ann, bob)]
    assert statuses == ["fresh", "stale"]
    [project] = (await bob.list_projects()).projects
    assert (project.name, project.workspaces) == ("app", [str(theirs)])
    await bob.forget_workspace(str(theirs))
    assert (await ann.get_memory(memory_id)).anchor.status == "fresh"


@pytest.mark.parametrize("origin", ["https://example.com/other/app.git", None])
async def test_two_repositories_at_one_path_are_two_projects(machine, tmp_path, origin):
    place = repository(tmp_path / "home/app", CODE)
    if origin:
        git(place, "remote", "add", "origin", ORIGIN)
    await (await machine("ann", place)).remember("Ann's")
    shutil.move(place, tmp_path / "ann")

    repository(place, {"other.py": "x = 1\n"})
    if origin:
        git(place, "remote", "add", "origin", origin)
    bob = await machine("bob", place)
    await bob.remember("Bob's")
    assert await recalled(bob) == ["Bob's"]

    shutil.move(place, tmp_path / "bob")
    shutil.move(tmp_path / "ann", place)
    assert await recalled(await machine("ann", place)) == ["Ann's"]


async def test_a_clone_of_a_teammates_folder_is_its_project(machine, repo, tmp_path):
    await (await machine("ann", repo)).remember("Ann's")
    bob = await machine("bob", clone(repo, tmp_path / "bob/app", origin=None))
    assert await recalled(bob) == ["Ann's"]


async def test_one_teammates_new_origin_changes_nothing_for_the_others(machine, repo, tmp_path):
    ours, theirs = clone(repo, tmp_path / "ann/app"), clone(repo, tmp_path / "bob/app")
    upstream = "https://example.com/upstream/lib.git"
    ann, bob = await machine("ann", ours), await machine("bob", theirs)
    await (await machine("cat", clone(repo, tmp_path / "cat/lib", upstream))).remember("Of lib")
    await ann.remember("Of app")
    before = await projects(ann)

    git(theirs, "remote", "set-url", "origin", "https://example.com/bob/fork.git")
    assert await recalled(bob) == ["Of app"]
    git(theirs, "remote", "set-url", "origin", upstream)
    assert await recalled(bob) == ["Of lib"]
    assert (await recalled(ann), await projects(ann)) == (["Of app"], before)


async def test_collection_spares_what_a_teammates_branch_may_have(machine, repo, tmp_path, clock):
    ours, theirs = clone(repo, tmp_path / "ann/app"), clone(repo, tmp_path / "bob/app")
    (theirs / "src/auth.py").unlink()
    commit(theirs)
    ann, bob = await machine("ann", ours), await machine("bob", theirs)
    await note(ann, "Refreshing is not idempotent", REFRESH)
    await note(ann, "About no code")
    clock.advance(days=400)
    assert (await bob.collect_memories()).archived == 1
    assert (await (await machine("no-checkout")).collect_memories()).archived == 0
    assert await recalled(ann) == ["Refreshing is not idempotent"]


async def test_teammates_with_two_models_leave_each_others_vectors(machine):
    class Counting:
        name, embedded = "by-length", 0

        def embed(self, texts):
            self.embedded += sum("cats" in text for text in texts)
            return np.eye(8)[[len(text) % 8 for text in texts]]

    ann, bob = await machine("ann"), await machine("bob", embedder=(model := Counting()))
    await note(bob, "cats")
    await bob.create_entities([entity("Tom", "chases cats")])
    await bob.hybrid_query("four")
    before = model.embedded
    assert await found(ann, "kittens", lexical_weight=0) == ["cats"]
    await ann.collect_memories()
    assert await found(bob, "four", lexical_weight=0) == ["cats"]
    assert model.embedded == before


async def test_writers_that_start_together_and_race_lose_nothing(machine):
    team = await asyncio.gather(*(machine(f"m{number}") for number in range(3)))

    async def work(number, synapse):
        await synapse.create_entities([entity("shared")])
        await synapse.add_observations([{"entityName": "shared", "contents": [f"{number}", "all"]}])
        return await note(synapse, "The same", tags=[f"t{number}"])

    ids = await asyncio.gather(*(work(number, team[number % 3]) for number in range(12)))
    for synapse in team:
        [memory] = (await synapse.recall()).memories
        assert (set(ids), len(memory.tags)) == ({memory.id}, 12)
        [shared] = (await synapse.read_graph()).entities
        assert sorted(shared.observations) == sorted(["all", *map(str, range(12))])
