import contextlib
import json
import random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synapsed_query.limits import MAX_BATCH_ITEMS, MAX_NESTING, MAX_TEXT_CHARACTERS
from synapsed_query.operation import parse_request
from synapsed_query.operations import all_operations
from synapsed_shared.errors import Conflict, InvalidRequest
from synapsed_shared.words import index_words, query_words
from tests.support.knowledge import entity
from tests.support.team import OWNER

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
TEXT = st.text(st.characters() | st.sampled_from('\0\ud800"[]{}\\:/'), max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


@pytest.mark.parametrize(
    ("route", "arguments", "status", "named"),
    [
        ("GET /api/skipped", {"reason": "x" * (MAX_TEXT_CHARACTERS + 1)}, 413, "100,000"),
        ("GET /api/knowledge/entities", {"names": ["x"] * (MAX_BATCH_ITEMS + 1)}, 413, "10,000"),
        ("GET /api/knowledge/entities", {"names": json.dumps(["x"] * 10_001)}, 413, "10,000"),
        (
            "POST /api/knowledge/entities",
            {"entities": [entity("a", *"b" * 99)] * 3000},
            413,
            "250,",
        ),
        ("POST /api/memory", {"text": "a", "metadata": json.dumps(nested(MAX_NESTING))}, 400, "64"),
        ("POST /api/memory", {"text": "a", "metadata": "[" * 50_000}, 400, "argument"),
        ("GET /api/status", {"path": "/a" * 40_000}, 400, "4,096"),
        ("GET /api/memory/{id}", {"id": "a\0"}, 400, "NUL"),
        ("GET /api/recall", {"tags": '["\\u0000"]'}, 400, "NUL"),
        ("GET /api/memory", {"kind": "zzz"}, 400, "'zzz' - at `$.kind[0]`. Use one of: general"),
        ("GET /api/memory", {"offset": "many"}, 400, "Expected `int`, got `str`"),
    ],
    ids=range(11),
)
async def test_a_refusal_names_the_limit_or_the_cause(team, route, arguments, status, named):
    answer = await team.rest(OWNER, route, arguments)
    assert (answer.status_code, named in answer.json()["error"]) == (status, True), answer.text


async def test_a_batch_sent_as_a_string_may_be_longer_than_one_text(team):
    batch = json.dumps([entity(name, "word " * 12_000) for name in "ab"])
    assert len(batch) > MAX_TEXT_CHARACTERS
    answer = await team.rest(OWNER, "POST /api/knowledge/entities", {"entities": batch})
    assert answer.is_success, answer.text
    for hard in ("[" * 200_000, "\ud800" * 200_000, json.dumps(["x" * 200_000])):
        answer = await team.rest(OWNER, "GET /api/knowledge/entities", {"names": hard})
        assert answer.status_code in (400, 413)


async def test_what_is_at_a_limit_is_taken(synapse):
    assert (await synapse.open_nodes(names=["x"] * MAX_BATCH_ITEMS)).entities == []
    await synapse.remember("x " * (MAX_TEXT_CHARACTERS // 2), "proj:a", metadata=nested(63))


async def test_a_nul_or_half_a_character_in_any_argument_is_no_fault_of_the_servers(team):
    for operation in all_operations():
        for field in msgspec.structs.fields(operation.request_type):
            for text in ("a\0", "\udc80"):
                with contextlib.suppress(InvalidRequest):
                    await operation.call(team.owner.context, {field.encode_name: text})
    for target in ("/api/read?target=%ED%A0%80", "/api/memory/%ED%A0%80", "/api/stats?%00=%FF"):
        assert (await team.http.get(target, headers={"Authorization": OWNER})).status_code < 500
    assert (await team.tool(OWNER, "synapse_read", {"target": "\ud800"})).status_code < 500


@seeded
@given(st.data())
def test_any_arguments_are_a_request_or_a_clear_refusal(data):
    operation = data.draw(st.sampled_from(all_operations()))
    names = st.sampled_from([*operation.request_type.__struct_encode_fields__, "\ud800"])
    arguments = data.draw(st.dictionaries(names, VALUES | VALUES.map(json.dumps), max_size=3))
    try:
        request = parse_request(operation.request_type, arguments)
    except InvalidRequest as error:
        assert str(error).encode()  # noqa: PT017
    else:
        fields = msgspec.structs.asdict(request) | {"metadata": None}
        assert b"\\u0000" not in msgspec.json.encode(fields).replace(b"\\\\", b"")


@seeded
@given(st.text(max_size=40))
def test_a_query_looks_only_for_words_that_its_own_text_is_indexed_under(text):
    words = query_words(text)
    assert set(words) <= set(index_words(text).split())
    assert not set("".join(words)) & set("\"'*():^ \0")


@pytest.mark.system
async def test_any_query_or_scope_gives_an_answer_or_a_clear_refusal(team):
    parts = [*"\"'*()^-+:/\\.~%$\n\0é茶 ", "NOT", "NEAR(", "::", "..", "cart.py", "total"]
    parts += ["proj:shop", "/file:", "/sym:", "/dir:", "/commit:", "/pkg:", "%00", "%FF", "entity:"]
    dice = random.Random(8)
    for _ in range(120):
        text = dice.choice(["", "proj:shop/file:"]) + "".join(dice.choices(parts, k=4))
        for route, name in [("GET /api/search", "q"), ("GET /api/read", "target")]:
            answer = await team.rest(OWNER, route, {name: text}, workspace=team.folder / "shop")
            is_searched = name == "q" and text.strip()
            assert answer.status_code in ((200,) if is_searched else (200, 400, 404)), text


async def test_an_update_can_insist_on_the_version_that_was_read(synapse):
    memory_id = (await synapse.remember("First", "proj:a")).entity_id
    seen = (await synapse.get_memory(memory_id)).updated_at
    latest = await synapse.update_memory(memory_id, text="Second", if_updated_at=seen)
    for change in ({"text": "Third"}, {"action": "delete"}):
        with pytest.raises(Conflict, match=str(latest.updated_at)):
            await synapse.update_memory(memory_id, if_updated_at=seen, **change)
    assert (await synapse.get_memory(memory_id)).content == "Second"
