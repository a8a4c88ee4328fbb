import contextlib
import json
import time

import apsw
import pytest

from synapsed_shared.errors import InvalidRequest
from tests.support.other_servers import EARLIER, contents, muki, wrongsynapse

FUTURE = int(time.time() + 86_400) * 1000


async def live(store, **arguments):
    return {memory.id: memory for memory in (await store.recall(**arguments)).memories}


async def test_wrongsynapse_memories_keep_their_fields(synapse, tmp_path):
    file = tmp_path / "theirs" / "synapse.db"
    scope = "proj:@acme/app/pkg:web/dir:web/100%25/file:auth.ts/sym:login"
    with wrongsynapse(file) as old:
        old.memory("code", "export function login() {}", scope, type="symbol")
        old.memory(
            *("note", "Login is slow. " * 60, scope),
            memory_kind="warning",
            importance=0.9,
            confidence=0.7,
            tags=["auth"],
            metadata={"promoted_from": "c1"},
            expires_at=FUTURE,
            last_accessed_at=EARLIER + 50,
        )
        old.edge("note", "EXPLAINS", "code")
        old.candidate("c1", "Login is slow", scope_path=scope, status="promoted")
        old.candidate("c2", "Unsure")
    report = await synapse.import_from(file)
    assert (report.format, report.scopes) == ("wrongsynapse", ["proj:@acme/app"])
    [note] = (await synapse.list_memories()).memories
    assert note.scope_path == "proj:@acme/app/file:web/100%2525/auth.ts/sym:login"
    assert (note.id, note.content, note.memory_kind) == ("note", "Login is slow. " * 60, "warning")
    assert (note.importance, note.confidence, note.tags) == (0.9, 0.7, ["auth"])
    assert (note.expires_at, note.last_accessed_at) == (FUTURE, EARLIER + 50)
    assert (await synapse.stats()).breakdown["relations"] == {"EXPLAINS": 1}
    candidates = (await synapse.list_candidates()).candidates
    assert [(c.id, c.status) for c in candidates] == [("c2", "pending"), ("c1", "promoted")]
    again = await synapse.import_from(file)
    assert not any([*again.added.values(), *again.updated.values()])


async def test_hidden_corrections_are_revived_and_deliberate_links_kept(synapse, tmp_path):
    file = tmp_path / "theirs" / "synapse.db"
    with wrongsynapse(file) as old:
        old.memory("wrong", "The timeout is 30 s", updated_at=EARLIER + 999)
        old.memory("correction", "The timeout is 60 s", expires_at=0)
        old.edge("wrong", "SUPERSEDES", "correction")
        old.memory("said", "Use pnpm")
        old.memory("repeat", "Use  pnpm.", expires_at=0)
        old.edge("said", "SUPERSEDES", "repeat")
        old.memory("brief", "Tests need Docker", expires_at=EARLIER)
        old.memory("lasting", "Tests need Docker", expires_at=0)
        old.edge("brief", "SUPERSEDES", "lasting")
        old.memory("retired", "We deploy by hand")
        old.memory("current", "CI ships every merge")
        old.edge("current", "SUPERSEDES", "retired")
        old.edge("retired", "SUPERSEDED_BY", "current")
    report = await synapse.import_from(file)
    assert "live again: 2" in report.notes[0]
    await synapse.collect_memories()
    memories = list(await live(synapse))
    assert sorted(memories) == ["correction", "current", "lasting", "said", "wrong"]
    assert memories.index("correction") == memories.index("wrong") - 1


async def test_the_first_version_of_wrongsynapse_is_read(synapse, tmp_path):
    file = tmp_path / "theirs" / "synapse.db"
    with wrongsynapse(file, version=1) as old:
        old.memory("note", "An early note")
    await synapse.import_from(file)
    note = (await live(synapse))["note"]
    assert (note.memory_kind, note.importance, note.expires_at) == ("general", 0.5, None)


async def test_the_source_is_untouched_whether_open_or_closed(synapse, tmp_path):
    file = tmp_path / "theirs" / "synapse.db"
    with wrongsynapse(file) as old:
        old.memory("first", "Only in the write-ahead log")
        before = contents(file.parent)
        await synapse.import_from(file)
        assert contents(file.parent) == before
        old.memory("second", "Written later")
    before = contents(file.parent)
    await synapse.import_from(file)
    assert contents(file.parent) == before == {"synapse.db": file.read_bytes()}
    assert sorted(await live(synapse)) == ["first", "second"]


@pytest.mark.parametrize("damage", [{"metadata": "{"}, {"scope_path": "x"}, {"importance": "high"}])
async def test_a_bad_row_is_named_and_nothing_comes_in(synapse, tmp_path, damage):
    file = tmp_path / "theirs" / "synapse.db"
    with wrongsynapse(file) as old:
        old.memory("good", "Fine")
        old.memory("bad", "Not fine", **damage)
    with pytest.raises(InvalidRequest, match="entities row bad"):
        await synapse.import_from(file)
    assert await live(synapse) == {}


async def test_muki_memories_are_searchable_and_the_lasting_ones_never_collected(synapse, tmp_path):
    rows = [
        {"content": "The user is vegetarian", "importance": 0.2, "metadata": {"source": "chat"}},
        {"content": "Sprint ends Friday", "expires_at": FUTURE},
        {"content": "Timed in seconds", "expires_at": FUTURE // 1000},
        {"content": "Long gone", "expires_at": EARLIER + 1},
    ]
    file = muki(tmp_path / "theirs" / "muki.db", rows)
    assert (await synapse.import_from(file, project="notes")).added["memories"] == 4
    assert (await synapse.import_from(file)).unchanged["memories"] == 4
    assert len(await live(synapse, scopes=["proj:notes"])) == 3
    best = (await synapse.memory_search("does not eat meat")).results[0]
    assert (await synapse.get_memory(best.entity_id)).metadata == {"source": "chat"}
    second = muki(tmp_path / "second" / "muki.db", [{"content": "Same row id, another memory"}])
    assert (await synapse.import_from(second)).added["memories"] == 1
    await synapse.collect_memories()
    assert "Same row id, another memory" in [m.content for m in (await live(synapse)).values()]


async def test_other_databases_are_refused_by_name(synapse, other, tmp_path):
    with contextlib.closing(apsw.Connection(str(tmp_path / "shop.db"))) as shop:
        shop.execute("CREATE TABLE orders (id)")
    whole = muki(tmp_path / "theirs" / "muki.db", [{"content": json.dumps([1] * 9000)}])
    (tmp_path / "cut.db").write_bytes(whole.read_bytes()[:5000])
    for file, cause in [
        (tmp_path / "shop.db", "another program"),
        (tmp_path / "cut.db", "cannot be read as a database"),
        (tmp_path / "absent.db", "Cannot read"),
        (other.settings.db_path, "synapsed export"),
    ]:
        with pytest.raises(InvalidRequest, match=cause):
            await synapse.import_from(file)
