import random
import textwrap

import pytest

from synapsed import Synapse
from tests.support.anchored import APP, LOGOUT, REFRESH, SIGN, auth

RENEW = REFRESH.replace("refresh", "renew")
EDITED = RENEW.replace("    return", "    log_renewal(session)\n    return")
CACHE = """\
class Cache:
    def size(self):
        return len(self.items)

    def evict(self, key):
        self.items.pop(key, None)
        self.statistics.evictions += 1
"""


async def test_code_is_followed_wherever_it_goes(project):
    await project.start(APP)
    note = await project.note("auth.py::refresh")
    without = auth(SIGN, LOGOUT)
    for files, status, place in [
        ({"auth.py": auth(RENEW, SIGN, LOGOUT)}, "fresh", "auth.py/sym:renew"),
        ({"auth.py": auth(EDITED, SIGN, LOGOUT)}, "stale", "auth.py/sym:renew"),
        ({"auth.py": without, "tokens.py": REFRESH}, "fresh", "tokens.py/sym:refresh"),
        ({"tokens.py": EDITED}, "stale", "tokens.py/sym:renew"),
        ({"tokens.py": None}, "missing", "auth.py/sym:refresh"),
        ({"auth.py": None, "lib/login.py": APP["auth.py"]}, "fresh", "lib/login.py/sym:refresh"),
    ]:
        await project.change(files)
        anchor = await project.anchor(note)
        assert (anchor.status, anchor.scope_path) == (status, f"proj:app/file:{place}")
    assert anchor.moved_from == "proj:app/file:auth.py/sym:refresh"


async def test_a_stub_that_is_later_filled_in_is_found(project):
    await project.start(APP)
    note = await project.note("refresh")
    await project.change({"auth.py": auth(SIGN, LOGOUT), "new.py": "def renew():\n    pass\n"})
    assert await project.status(note) == "missing"
    await project.change({"new.py": RENEW})
    assert await project.status(note) == "fresh"


async def test_a_renamed_class_and_a_moved_file_take_even_trivial_members_along(project):
    await project.start({"cache.py": CACHE})
    targets = ("cache.py", "Cache", "Cache.size", "Cache.evict")
    notes = [await project.note(target, "Not thread-safe") for target in targets]
    await project.change({"cache.py": None, "util/cache.py": CACHE})
    assert [await project.status(note) for note in notes] == ["fresh"] * 4
    await project.change({"util/cache.py": CACHE.replace("Cache", "Store")})
    anchors = [await project.anchor(note) for note in notes[1:]]
    assert [(a.status, a.scope_path.rpartition(":")[2]) for a in anchors] == [
        ("fresh", symbol) for symbol in ("Store", "Store.size", "Store.evict")
    ]


async def test_the_new_name_finds_it_in_every_kind_of_read(project):
    await project.start(APP)
    note = await project.note("auth.py::refresh", "Clocks drift between hosts")
    await project.note("auth.py::logout", "Must be idempotent")
    await project.change({"auth.py": auth(SIGN, LOGOUT), "tokens.py": EDITED})
    synapse = project.synapse
    for scope in ("renew", "tokens.py", "auth.py::refresh"):
        assert await project.recalled(scope) == [note]
    hits = await synapse.hybrid_query("renew", types=["memory_entry"], vector_weight=0)
    assert [(hit.entity_id, hit.anchor.status) for hit in hits.results] == [(note, "stale")]
    assert note in str(await synapse.graph_neighbors("renew"))
    confirmed = await synapse.update_memory(note, "confirm")
    assert confirmed.scope_path == "proj:app/file:tokens.py/sym:renew"
    assert (confirmed.anchor.status, confirmed.anchor.moved_from) == ("fresh", None)


TWIN = REFRESH.replace("refresh", "reload")
TRIVIAL = "def ttl():\n    return 60\n"


@pytest.mark.parametrize(
    ("before", "after", "candidates"),
    [
        pytest.param({"a.py": REFRESH}, {"a.py": RENEW + TWIN}, ["reload", "renew"], id="two"),
        pytest.param({"a.py": REFRESH + TWIN}, {"a.py": TWIN}, ["reload"], id="old twin"),
        pytest.param({"a.py": REFRESH + TWIN}, {"a.py": RENEW}, ["renew"], id="twin renamed"),
        pytest.param({"a.py": REFRESH, "b.py": REFRESH}, {"a.py": None}, ["refresh"], id="copy"),
        pytest.param({"a.py": REFRESH}, {"a.py": LOGOUT}, [], id="replaced"),
        pytest.param(
            {"a.py": TRIVIAL}, {"a.py": TRIVIAL.replace("ttl", "age")}, ["age"], id="tiny"
        ),
    ],
)
async def test_in_doubt_it_is_missing_with_candidates(project, before, after, candidates):
    await project.start(before)
    note = await project.note("a.py::" + ("ttl" if "ttl" in before["a.py"] else "refresh"))
    await project.change(after)
    anchor = await project.anchor(note)
    assert anchor.status == "missing"
    assert sorted(each.rpartition(":")[2] for each in anchor.candidates) == candidates


async def test_identical_twins_in_a_moved_folder_keep_their_own_notes(project):
    await project.start({f"src/{name}/base.py": REFRESH for name in ("mysql", "oracle")})
    note = await project.note("src/oracle/base.py::refresh")
    (project.root / "src").rename(project.root / "lib")
    await project.change({})
    assert (await project.anchor(note)).path == "lib/oracle/base.py"


async def test_an_overload_is_told_from_its_namesakes(project):
    def java(*methods):
        return {"A.java": f"class A {{\n{textwrap.indent(''.join(methods), '  ')}}}\n"}

    by_id = "User find(long id) {\n  return table.get(id);\n}\n"
    by_name = "User find(String name) {\n  return index.lookUp(name.trim());\n}\n"
    by_mail = "User find(Mail mail) {\n  return directory.resolve(mail);\n}\n"
    await project.start(java(by_id, by_name))
    note = await project.note("A.java::A.find~2")
    await project.change(java(by_mail, by_id, by_name))
    anchor = await project.anchor(note)
    assert (anchor.status, anchor.start_line) == ("fresh", 8)
    await project.change(java(by_id))
    assert await project.status(note) == "missing"


async def test_kept_verdicts_equal_new_ones_after_any_edits(project, embedder):
    await project.start(APP | {"cache.py": CACHE})
    for target in ("refresh", "sign", "logout", "TIMEOUT", "Cache.evict", "auth.py"):
        await project.note(target)
    generator = random.Random(5)
    versions = [
        (REFRESH, REFRESH, RENEW, EDITED),
        (SIGN, SIGN, SIGN.replace("HS", "RS"), "# Signs.\n" + SIGN),
        (LOGOUT, CACHE, CACHE.replace("Cache", "Store"), ""),
    ]
    for _ in range(8):
        chosen = generator.sample(
            [generator.choice(each) for each in versions], generator.randint(1, 3)
        )
        path = generator.choice(["auth.py", "auth.py", "cache.py", "other.py"])
        await project.change(
            {path: auth(*chosen), "limits.py": f"TIMEOUT = {generator.choice('123')}0"}
        )
        async with Synapse(project.synapse.settings, embedder=embedder) as new:
            kept, anew = [await each.list_memories() for each in (project.synapse, new)]
        assert [memory.anchor for memory in kept.memories] == [m.anchor for m in anew.memories]
