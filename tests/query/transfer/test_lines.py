import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synapsed_query.transfer.reading import read_lines
from synapsed_shared.errors import InvalidRequest
from tests.support.knowledge import entity, observations, relation

pytestmark = pytest.mark.usefixtures("each_store")

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
GOOD = [
    {"type": "project", "key": "k", "name": "app"},
    {"type": "entity", **entity("Zoë", "likes 茶\u2028and cake")},
    {"type": "relation", **relation("Zoë", "knows", "Bob")},
]


def memory(project="k", **fields):
    times = dict.fromkeys(["created_at", "updated_at", "stated_at"], 1)
    return {
        "type": "memory",
        "project": project,
        "memory": {"id": "m", "text": "t"} | times | fields,
    }


def lines(*records):
    return [r if isinstance(r, str) else json.dumps(r, ensure_ascii=False) for r in records]


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\n\n  \n")],
)
async def test_a_file_reads_the_same_however_it_was_saved(synapse, tmp_path, encoding, newline):
    file = tmp_path / "memory.jsonl"
    file.write_bytes(newline.join(lines(*GOOD[1:])).encode(encoding))
    assert (await synapse.import_from(file)).format == "server-memory"
    graph = await synapse.read_graph()
    assert (observations(graph), len(graph.relations)) == ({"Zoë": ["likes 茶\u2028and cake"]}, 1)


async def test_an_entity_that_exists_gains_the_observations_it_lacks(synapse, tmp_path):
    await synapse.create_entities([entity("a", "one")])
    file = tmp_path / "memory.jsonl"
    twice = [entity("a", "two", "one"), entity("a", "three") | {"createdAt": "yesterday"}]
    file.write_text("\n".join(lines(*({"type": "entity"} | each for each in twice))))
    await synapse.import_from(file)
    assert observations(await synapse.read_graph()) == {"a": ["one", "two", "three"]}


async def test_a_malformed_record_is_named_by_line_and_nothing_comes_in(
    synapse, tmp_path, exported
):
    before = (await exported(synapse)).read_bytes()
    file = tmp_path / "bad.jsonl"
    for bad, cause in [
        ('{"type": "entity", "name": "cut off', "one JSON object"),
        ("[" * 100_000, "object"),
        ("<<<<<<< HEAD", "merge conflict"),
        ({"type": "note"}, "'note'"),
        ({"type": "synapsed", "format": 2}, "newer Synapsed"),
        ({"type": "entity", "name": "a"}, "entityType"),
        ({"type": "entity", **entity("a", 5)}, r"observations\[0\]"),
        ({"type": "observation", "entity": "nobody", "text": "t"}, "nobody"),
        ({"type": "snapshot", "digest": "0", "text": "t"}, "digest"),
        (memory(id="x", importance=7), "importance"),
        (memory(id="x", improtance=0.1), "improtance"),
        (memory(id="x", created_at=10**30), "milliseconds"),
        (memory(id="x", text=" "), "empty"),
        (memory(id="../x"), "id must"),
        (memory(id="x", anchors=[]), "anchor"),
        (memory(id="x", anchors=[{"scope": "src/a.py"}]), "scope"),
        (memory(id="x", anchors=[{"snapshot": "gone"}]), "snapshot"),
        (memory(id="x", project="unknown"), "no project line"),
    ]:
        file.write_text("\n".join(lines(*GOOD, memory(), "", bad, GOOD[1])), "utf-8")
        with pytest.raises(InvalidRequest, match=f"bad.jsonl, line 6: .*{cause}"):
            await synapse.import_from(file)
        assert (await exported(synapse)).read_bytes() == before
    assert (await synapse.list_projects()).projects == []


async def test_another_encoding_is_named_rather_than_guessed(synapse, tmp_path):
    file = tmp_path / "memory.jsonl"
    file.write_bytes("\n".join(lines(GOOD[0], GOOD[2])).encode("latin-1"))
    with pytest.raises(InvalidRequest, match="line 2: this is not UTF-8"):
        await synapse.import_from(file)


async def test_a_credential_is_left_out_and_reported(synapse, tmp_path, exported):
    file = tmp_path / "in.jsonl"
    secret = [{"type": "entity", **entity("ci", "runs nightly", TOKEN)}, memory(text=TOKEN)]
    file.write_text("\n".join(lines(GOOD[0], *secret)))
    report = await synapse.import_from(file)
    assert [("line 2" in r, "GitHub token" in r) for r in report.refused] == [(1, 1), (0, 1)]
    assert observations(await synapse.read_graph()) == {"ci": ["runs nightly"]}
    assert TOKEN not in str(report) + (await exported(synapse)).read_text()


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.data())
def test_any_value_in_any_field_is_taken_or_refused_by_line(data):
    record = json.loads(json.dumps(data.draw(st.sampled_from([*GOOD, memory()]))))
    holder = record.get("memory", record)
    optional = ["anchors", "tags", "importance", "expires_at", "graph", "created", "history"]
    holder[data.draw(st.sampled_from([*holder, *optional]))] = data.draw(VALUES)
    try:
        read_lines(json.dumps(record).encode(), "file", "default")
    except InvalidRequest as error:
        assert str(error).startswith("file, line 1: ")  # noqa: PT017
