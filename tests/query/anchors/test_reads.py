import psutil
import pytest

from synapsed_shared.errors import InvalidRequest
from tests.support import repos
from tests.support.anchored import APP, LOGOUT, REFRESH, auth, edited

pytestmark = pytest.mark.usefixtures("each_store")


@pytest.fixture
async def notes(project):
    """One memory of each status, the least trusted being the most important."""
    await project.start(APP | {"old.py": "def legacy():\n    return 1\n"})
    targets = {"missing": "legacy", "stale": "sign", "suspect": "refresh", "fresh": "logout"}
    made = {}
    for rank, (status, target) in enumerate(targets.items()):
        made[status] = await project.note(target, "Tokens need care", importance=0.9 - rank / 10)
    await project.change(edited("HS256", "RS256") | {"old.py": None}, commit="Use RSA")
    return made


async def test_fresh_memories_come_first_and_recall_filters_by_status(project, notes):
    trusted = [notes[status] for status in ("fresh", "suspect", "stale", "missing")]
    assert await project.recalled() == trusted
    page = await project.synapse.recall(limit=1)
    assert [memory.id for memory in page.memories] == trusted[:1]
    assert "anchor_status" in page.warnings[0]
    hits = (await project.synapse.hybrid_query("tokens need care", types=["memory_entry"])).results
    assert [hit.entity_id for hit in hits] == trusted
    assert "RS256" in hits[2].anchor.diff
    for status, note in notes.items():
        assert await project.recalled(anchor_status=[status]) == [note]
        listed = await project.synapse.list_memories(q="tokens", anchor_status=[status])
        assert [memory.id for memory in listed.memories] == [note]
        assert (await project.synapse.read(note)).memory.anchor.status == status
    assert await project.recalled(anchor_status=["unchecked"]) == []


async def test_check_lists_what_is_in_doubt_since_a_revision(project, notes):
    async def listed(**arguments):
        return [m.id for m in (await project.synapse.check_memories(**arguments)).memories]

    doubted = [notes[status] for status in ("stale", "missing", "suspect")]
    assert await listed() == await listed(since="HEAD~1") == doubted
    assert await listed(offset=1, limit=1) == doubted[1:2]
    assert await listed(since="HEAD") == []
    text = (project.root / "auth.py").read_text()
    await project.change({"auth.py": text.replace("clear", "drop")})
    assert await listed(since="HEAD") == [notes["fresh"]]
    with pytest.raises(InvalidRequest, match="no commit '--all'"):
        await listed(since="--all")


async def test_with_no_worker_a_note_records_the_saved_code(project):
    await project.start(APP)
    added = "def revoke(user_id):\n    return sign(user_id) is None\n"
    saved = edited("> TIMEOUT", "< TIMEOUT")["auth.py"] + added
    repos.write(project.root, {"auth.py": saved, "limits.py": "TIMEOUT = 5\n"})
    stored = await project.synapse.remember("It expires early", "auth.py::refresh")
    assert "index is behind" in stored.warnings[0]
    notes = [stored.entity_id, await project.note("auth.py::revoke")]
    await project.change({})
    assert [await project.status(note) for note in notes] == ["fresh", "fresh"]
    await project.change({"auth.py": saved.replace("HS256", "RS256")})
    assert [await project.status(note) for note in notes] == ["suspect", "suspect"]


async def test_no_secret_is_recorded(project, tmp_path):
    await project.start(APP | {".env": "KEY=hunter2\n", ".gitignore": "local.py\n"})
    key = f"-----BEGIN PRIVATE KEY-----\n{'hunter2' * 9}\n-----END PRIVATE KEY-----"
    repos.write(tmp_path, {"outside.py": "TIMEOUT = 'hunter2'\n"})
    repos.write(project.root, {"local.py": "A = 'hunter2'\n"})
    repos.write(project.root, {"auth.py": auth(REFRESH, LOGOUT, f'KEY = """{key}"""\n')})
    (project.root / "limits.py").unlink()
    (project.root / "limits.py").symlink_to(tmp_path / "outside.py")
    for target in (".env", "local.py", "auth.py", "auth.py::refresh", "limits.py", "../outside.py"):
        await project.note(target)
    await project.synapse.export_to(tmp_path / "all.jsonl")
    exported = (tmp_path / "all.jsonl").read_text()
    assert "REDACTED" in exported
    assert "hunter2" not in exported


async def test_a_killed_parser_is_replaced(project):
    await project.start(APP)
    note = await project.note("sign")
    for spelling in ("'app'", "('app')"):
        await project.change(edited('"app"', spelling))
        assert await project.status(note) == "fresh"
        [parser] = [p for p in psutil.Process().children() if "syntax_main" in str(p.cmdline())]
        parser.kill()


async def test_impact_lists_the_memories_that_a_change_endangers(project):
    await project.start(APP)
    own, on_caller, _ = [await project.note(name) for name in ("sign", "refresh", "logout")]
    assert [note.id for note in (await project.synapse.impact("sign")).memories] == [own, on_caller]
    await project.change(edited("HS256", "RS256"))
    listed = [(note.id, note.anchor.status) for note in (await project.synapse.impact()).memories]
    assert listed == [(own, "stale"), (on_caller, "suspect")]


async def test_a_forgotten_workspace_leaves_its_memories_unchecked(project, notes):
    assert await project.status(notes["stale"]) == "stale"
    await project.synapse.forget_workspace(project.root)
    assert await project.status(notes["stale"]) == "unchecked"
    await project.change({})
    assert await project.status(notes["stale"]) == "stale"


async def test_verdicts_follow_notes_that_come_and_go(project, notes, monkeypatch):
    monkeypatch.setattr("synapsed_query.anchors.service._LOG_SLACK", 0)
    anchors = project.synapse.context.service.anchors
    for _ in range(12):
        passing = await project.note("auth.py")
        assert set(await project.recalled(anchor_status=["fresh"])) == {notes["fresh"], passing}
        await project.synapse.update_memory(passing, action="delete")
        assert await project.recalled(anchor_status=["fresh"]) == [notes["fresh"]]
    assert await project.recalled(anchor_status=["stale"]) == [notes["stale"]]
    assert max(map(len, anchors._logs.values())) <= 3 * len(notes)
