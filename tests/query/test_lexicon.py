"""The words in RAM, held to FTS5's own answers while files are saved and removed."""

import math
import random

import apsw
import numpy as np
import pytest

from synapsed_query.code import lexicon
from synapsed_query.code.index import Index
from tests.support.indexes import index_file, until
from tests.support.repos import write

WORDS = ["the", "of", "cat", "dog", "owl", "fox", "elk", "yak", "emu", "koi", "猫"]
FILES, FUNCTIONS = 30, 40


def module(chance, extra=()):
    def words(count):
        return " ".join(chance.choices([*WORDS, *extra], k=count))

    # One long comment, since FTS5 stores a length over 127 in more than one byte.
    return "".join(
        f"def {chance.choice(WORDS[:-1])}_{n}():\n    pass  # {words(6 if n else 300)}\n"
        for n in range(FUNCTIONS)
    )


@pytest.fixture
async def zoo(synapse, tmp_path):
    chance = random.Random(1)
    root = write(tmp_path / "zoo", {f"pen{n}.py": module(chance) for n in range(FILES)})
    await synapse.index(root, embed=False)
    index = Index(index_file(synapse.settings.store, root))
    fts = apsw.Connection(str(index.path), flags=apsw.SQLITE_OPEN_READONLY)
    yield root, index, fts
    fts.close()
    await index.close()


async def check(index, fts, chance, extra=()):
    """Returns the lexicon. Each time it asks for only some words, so that others fall behind."""
    async with index.snapshot() as snapshot:
        table = await index.table(snapshot)
        words = [*chance.sample(WORDS, 4), *extra]
        for text, word in zip(words, await table.lexicon.look_up(snapshot, words), strict=True):
            scores = dict(
                fts.execute("SELECT rowid, -bm25(words, 5, 1.5, 1) FROM words(?)", (text,))
            )
            slots, strength, files, _, _ = word.postings
            alive = table.alive[slots]
            assert table.ids[slots[alive]].tolist() == list(scores), text
            assert word.count == len(scores)
            assert set(files[table.file_alive[files]]) == set(table.file[slots[alive]])
            rarity = max(math.log((table.node_count - word.count + 0.5) / (word.count + 0.5)), 1e-6)
            expected = np.array(list(scores.values())) / (2.2 * rarity)
            assert strength[alive] == pytest.approx(expected, rel=0.03)
        for length in (1, 2, 3, 4):
            phrase = chance.choices([*WORDS, *extra], k=length)
            quoting = fts.execute("SELECT rowid FROM words(?)", ('"' + " ".join(phrase) + '"',))
            slots = await table.lexicon.in_a_row(snapshot, phrase, 10_000)
            assert table.ids[slots].tolist() == [node for (node,) in quoting], phrase
        return table.lexicon


@pytest.mark.parametrize(
    "limits",
    [{}, {"_LEAST_CAPACITY": 50_000, "_CAPACITY_PER_NODE": 0}, {"_MOST_POSITIONS": 0}],
    ids=["roomy", "cramped", "large"],
)
async def test_words_and_phrases_follow_saves_without_being_read_again(
    synapse, zoo, monkeypatch, limits
):
    for name, value in limits.items():
        monkeypatch.setattr(lexicon, name, value)
    (root, index, fts), chance = zoo, random.Random(2)
    first = await check(index, fts, chance, ["gnu"])
    index.warm_up()
    await until(lambda: index._warming is None)
    for step in range(24):
        name = f"pen{chance.randrange(8)}.py"
        if step % 6 == 5:
            (root / name).unlink(missing_ok=True)
        else:
            write(root, {name: module(chance, ["gnu", "ant"] if step % 4 == 1 else [])})
        await synapse.index(root, embed=False)
        if step % 3 != 2:
            assert await check(index, fts, chance, ["gnu", "ant"][: 1 + (step > 8)]) is first


async def test_a_change_too_large_to_follow_is_read_afresh(synapse, zoo, monkeypatch):
    monkeypatch.setattr("synapsed_ingest.writer._RECENT_FILES", 3)
    (root, index, fts), chance = zoo, random.Random(3)
    first = await check(index, fts, chance, ["gnu"])
    write(root, {f"pen{n}.py": module(chance, ["gnu"]) for n in range(5)})
    await synapse.index(root, embed=False)
    assert await check(index, fts, chance, ["gnu"]) is not first
    await synapse.index(write(root, {"pen9.py": module(chance)}), embed=False)
    assert fts.execute("SELECT count(*) FROM recent_words").get == 3


async def test_a_phrase_never_runs_from_one_symbol_into_the_next(synapse, tmp_path):
    root = write(
        tmp_path / "zoo", {"pen.py": "def owl():\n    return cat\ndef dog():\n    return fox\n"}
    )
    await synapse.index(root, embed=False)
    index = Index(index_file(synapse.settings.store, root))
    try:
        async with index.snapshot() as snapshot:
            words = (await index.table(snapshot)).lexicon
            words.know_vocabulary([hash(word) for word in ("return", "cat", "dog")])
            assert len(await words.in_a_row(snapshot, ["return", "cat"], 10)) == 1
            assert len(await words.in_a_row(snapshot, ["cat", "dog"], 10)) == 0
    finally:
        await index.close()
