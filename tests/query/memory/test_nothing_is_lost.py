"""The ways in which memory servers are known to lose memories."""

import asyncio
import shutil
import sys

import numpy as np
import pytest

from tests.support.memories import APP, CODE, BrokenEmbedder, found, note, recalled
from tests.support.repos import write

pytestmark = pytest.mark.usefixtures("each_store")

WORDS_OFF = {"lexical_weight": 0, "graph_weight": 0}
# Its model fails the write, and then kills the process as the stored text is about to be embedded.
KILLED_WHILE_EMBEDDING = """
import asyncio, sys, psutil
from synapsed import Synapse

class Fatal:
    name, is_stored = sys.argv[2], False

    def embed(self, texts):
        if self.is_stored:
            print("killed", flush=True)
            psutil.Process().kill()
        raise RuntimeError("not yet")

async def main():
    async with Synapse(db_path=sys.argv[1], embedder=Fatal()) as synapse:
        await synapse.remember("Invoices are emailed monthly", "proj:app")
        Fatal.is_stored = True
        await synapse.recall()

asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("the timeout is 30 s", "the timeout is 60 s"),
        ("always use tabs for indentation", "never use tabs for indentation"),
        (
            "it is safe to run migrations in production",
            "it is not safe to run migrations in production",
        ),
    ],
)
async def test_a_correction_is_shown_first_beside_what_it_corrects(synapse, old, new):
    old_id = await note(synapse, old, importance=0.9)
    await note(synapse, "Releases are cut on Fridays", importance=0.7)
    stored = await synapse.remember(new, APP, importance=0.1)

    assert stored.merged_into is None
    assert [similar.entity_id for similar in stored.similar] == [old_id]
    assert await recalled(synapse) == [new, old, "Releases are cut on Fridays"]
    assert await recalled(synapse, limit=1) == [new]
    assert {old, new} <= set(await found(synapse, new))


async def test_like_facts_about_different_things_both_stay_live(synapse):
    texts = {"Service A listens on 8080", "Service B listens on 8081"}
    for text in texts:
        await note(synapse, text)
    assert set(await recalled(synapse)) == set(await found(synapse, "listens")) == texts


@pytest.mark.parametrize("lives", [(None, 2), (2, None), (2, 900), (900, 2)])
async def test_a_restatement_keeps_the_longer_life(synapse, clock, lives):
    for ttl in lives:
        await note(synapse, "Deploy with make ship", ttl_seconds=ttl)
    clock.advance(seconds=3)
    assert (await synapse.purge_expired()).deleted == 0
    [memory] = (await synapse.recall()).memories
    assert (memory.expires_at is None) == (None in lives)


async def test_a_memory_is_replaced_only_for_as_long_as_its_replacement_lasts(synapse, clock):
    usual, frozen = "Deploy with make ship", "Do not deploy during the freeze"
    await note(synapse, frozen, ttl_seconds=60, supersedes=[await note(synapse, usual)])
    assert await found(synapse, "deploy") == [frozen]
    clock.advance(seconds=61)
    assert await found(synapse, "deploy") == await recalled(synapse) == [usual]


async def test_an_expiry_inside_a_chain_revives_nothing(synapse, clock):
    middle = await note(
        synapse, "boats", ttl_seconds=60, supersedes=[await note(synapse, "apples")]
    )
    await note(synapse, "cliffs", supersedes=[middle])
    clock.advance(seconds=61)
    assert await recalled(synapse) == ["cliffs"]


async def test_writes_at_once_are_all_kept_and_equal_ones_merge(open_store):
    async with open_store() as one, open_store() as other:
        texts = [f"Shard {number} is in rack {number * 7}" for number in range(20)]
        ids = await asyncio.gather(*(note(s, text) for text in texts for s in (one, other)))
        assert len(set(ids)) == 20
        for synapse in (one, other):
            assert sorted(await recalled(synapse, limit=50)) == sorted(texts)
            assert sorted(await found(synapse, "shard rack", limit=50)) == sorted(texts)


async def test_a_memory_and_its_link_outlive_the_index_and_the_file(indexed, repo):
    memory_id = await note(indexed, "Refreshing is not idempotent", "src/auth.py::refresh")

    async def linked():
        await indexed.index(repo, embed=False)
        assert await recalled(indexed) == ["Refreshing is not idempotent"]
        return [each.name for each in (await indexed.graph_neighbors(memory_id)).neighbors]

    assert await linked() == ["refresh"]
    for file in indexed.settings.store.indexes.iterdir():
        file.unlink()
    assert await linked() == ["refresh"]
    shutil.move(repo / "src/auth.py", repo.parent / "auth.py")
    assert await linked() == []
    write(repo, CODE)
    assert await linked() == ["refresh"]


async def test_a_missing_vector_is_filled_in_later(open_store):
    async with open_store(embedder=BrokenEmbedder()) as synapse:
        stored = await synapse.remember("Invoices are emailed monthly", APP)
        assert not stored.embedded
        assert "out of order" in stored.embed_error
        assert await found(synapse, "invoices") == await recalled(synapse) != []
    async with open_store() as synapse:
        async with asyncio.timeout(30):
            while not (await synapse.stats()).vectors:
                await asyncio.sleep(0.1)
        assert await found(synapse, "billing", **WORDS_OFF) == ["Invoices are emailed monthly"]


async def test_a_kill_between_storing_and_embedding_loses_nothing(open_store, embedder):
    arguments = (KILLED_WHILE_EMBEDDING, open_store().settings.store.database, embedder.name)
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-c", *arguments, stdout=asyncio.subprocess.PIPE
    )
    assert (await child.communicate())[0].strip() == b"killed"
    async with open_store() as synapse:
        assert await found(synapse, "billing", **WORDS_OFF) == ["Invoices are emailed monthly"]


async def test_vectors_are_redone_for_another_model_and_never_mix(open_store):
    class ByLength:
        name = "by-length"

        def embed(self, texts):
            return np.eye(8)[[len(text) % 8 for text in texts]]

    async with open_store() as first, open_store(embedder=ByLength()) as second:
        await note(first, "cats")
        await note(second, "invoice")
        assert await found(second, "four", **WORDS_OFF) == ["cats"]
        assert (await found(first, "billing", **WORDS_OFF))[0] == "invoice"
        await second.collect_memories()
        assert (await found(first, "kittens", **WORDS_OFF))[0] == "cats"


async def test_two_folders_named_app_keep_their_own_memories(open_store, tmp_path):
    folders = [write(tmp_path / parent / "app", {"a.py": "x = 1\n"}) for parent in ("one", "two")]
    for folder in folders:
        async with open_store(workspace=folder) as synapse:
            await synapse.index(folder, embed=False)
            await synapse.remember(f"This is {folder.parent.name}")
    for folder in folders:
        async with open_store(workspace=folder) as synapse:
            assert await recalled(synapse) == [f"This is {folder.parent.name}"]
