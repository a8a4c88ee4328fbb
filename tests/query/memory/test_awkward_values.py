"""Values that one database or the other cannot hold or index as they stand."""

import json
import random

import pytest

from synapsed_shared.errors import InvalidRequest
from tests.support.knowledge import entity
from tests.support.memories import APP, found, note, recalled

pytestmark = pytest.mark.usefixtures("each_store")

ODD = "a\0b\uffff\ufffe\uffffc"


def chinese(count):
    """Text that does not compress."""
    choose = random.Random(count)
    return "".join(chr(choose.randrange(0x20000, 0x2A000)) for _ in range(count))


async def test_nul_is_refused_in_text_and_kept_where_an_import_brings_it(synapse, tmp_path):
    with pytest.raises(InvalidRequest, match="NUL"):
        await note(synapse, ODD)
    await note(synapse, "apples \uffff\ufffe")
    await synapse.export_to(file := tmp_path / "export.jsonl")
    header, project, line, *_ = map(json.loads, file.read_bytes().splitlines())
    odd = {
        "id": "odd",
        "client": ODD,
        "metadata": {"z": ODD, "a": [1.0, 1e300]},
        "anchors": [{"relation": ODD, "commit": ODD}],
    }
    line["memory"] |= odd
    file.write_text("\n".join(map(json.dumps, (header, project, line))))
    await synapse.import_from(file)

    await synapse.export_to(file := tmp_path / "again.jsonl")
    lines = map(json.loads, file.read_bytes().splitlines())
    [stored] = [each["memory"] for each in lines if each.get("memory", {}).get("id") == "odd"]
    assert stored == line["memory"]
    assert repr(stored["metadata"]) == repr(odd["metadata"])


async def test_the_longest_texts_and_names_are_stored_and_found(synapse):
    text, name, scope = chinese(100_000), chinese(2_000), f"{APP}/file:{chinese(3_000)}"
    memory_id = await note(synapse, text, scope)
    assert [memory.id for memory in (await synapse.recall([scope])).memories] == [memory_id]
    [hit] = (await synapse.hybrid_query(text[-4:], vector_weight=0)).results
    assert hit.entity_id == memory_id

    relation = {"from": name, "to": name[::-1], "relationType": name}
    await synapse.create_entities([entity(name, text)])
    await synapse.create_relations([relation, relation])
    assert (await synapse.stats()).breakdown["relations"]["knowledge_relation"] == 1
    assert [each.name for each in (await synapse.search_nodes(text[-3:])).entities] == [name]


async def test_a_word_used_hundreds_of_times_ranks_first(synapse):
    for times in (1, 300, 2):
        await note(synapse, "apple " * times + "pear " * (300 - times))
    texts = await found(synapse, "apple", vector_weight=0, graph_weight=0)
    assert [text.count("apple") > 2 for text in texts] == [True, False, False]
    assert texts[1].count("apple") == 2


@pytest.mark.parametrize("query", ["%", "_", "\\", "0%", "a_c", "'", "É", "ß"])
async def test_a_substring_is_only_ever_text(synapse, query):
    texts = ["100%", "1000", "a_c", "abc", "c:\\x", "it's", "café", "cafe", "Maß", "mass"]
    await synapse.create_entities(
        [{"name": t, "entityType": "", "observations": []} for t in texts]
    )
    page = await synapse.search_nodes(query)
    exact = {each.name for each in page.entities} - set(page.approximate)
    assert exact == {text for text in texts if query.lower() in text.lower()}


async def test_a_scope_covers_whole_names_whatever_the_databases_collation(synapse):
    for path in ("src/a.py", "src-old/a.py", "SRC/a.py", "src0/a.py", "src/é/a.py"):
        await note(synapse, path, f"{APP}/file:{path}")
    assert set(await recalled(synapse, f"{APP}/dir:src")) == {"src/a.py", "src/é/a.py"}
