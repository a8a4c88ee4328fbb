import asyncio

import pytest

from synapsed import Synapse
from synapsed_shared.errors import InvalidRequest
from tests.support import repos
from tests.support.anchored import APP, LOGOUT, REFRESH, SIGN, auth, edited


async def test_an_edit_makes_it_stale_with_a_diff_and_a_revert_heals_it(project):
    await project.start(APP)
    note = await project.note("auth.py::refresh")
    anchor = await project.anchor(note)
    assert (anchor.status, anchor.path, anchor.start_line) == ("fresh", "auth.py", 4)

    await project.change(edited("> TIMEOUT", ">= TIMEOUT"))
    anchor = await project.anchor(note)
    assert (anchor.status, anchor.commit) == ("stale", None)
    assert "-    if token.age_seconds > TIMEOUT:\n+    if token.age_seconds >= " in anchor.diff

    await project.change(APP)
    assert await project.status(note) == "fresh"


async def test_comments_formatting_and_other_code_leave_it_fresh(project):
    await project.start(APP)
    note = await project.note("auth.py::refresh")
    refresh = REFRESH.replace("return token", "return (token)  # the new one")
    await project.change(
        {
            "auth.py": auth(LOGOUT.replace("clear", "drop"), SIGN.replace('"', "'"), refresh),
            "limits.py": "TIMEOUT=30\nRETRIES = 9\n",
        }
    )
    anchor = await project.anchor(note)
    assert (anchor.status, anchor.start_line) == ("fresh", 14)


@pytest.mark.parametrize(
    ("change", "dependency", "shown"),
    [
        (edited("HS256", "RS256"), "proj:app/file:auth.py/sym:sign", "RS256"),
        (edited("30", "60", "limits.py"), "proj:app/file:limits.py/sym:TIMEOUT", "+TIMEOUT = 60"),
    ],
)
async def test_a_changed_callee_or_constant_makes_it_suspect(project, change, dependency, shown):
    await project.start(APP)
    note = await project.note("auth.py::refresh")
    commit = await project.change(change, commit="Tighten")
    anchor = await project.anchor(note)
    [named] = anchor.dependencies
    assert (anchor.status, named.scope_path, named.change) == ("suspect", dependency, "changed")
    assert shown in named.diff
    assert dependency.rpartition(":")[2] in anchor.reason
    assert anchor.commit.id == commit


async def test_a_dependency_may_move_or_be_documented_but_not_vanish(project):
    await project.start(APP)
    note = await project.note("auth.py::refresh")
    documented = SIGN.replace(":\n", ':\n    """Make a token."""\n', 1)
    await project.change({"auth.py": auth(REFRESH, LOGOUT), "signing.py": documented})
    assert await project.status(note) == "fresh"
    await project.change({"signing.py": None})
    assert [d.change for d in (await project.anchor(note)).dependencies] == ["removed"]


async def test_making_an_object_depends_on_its_constructor_alone(project):
    pool = """
        class Pool:
            def __init__(self):
                self.size = 1

            def drain(self):
                return 2
    """
    use = "from pool import Pool\ndef make():\n    return Pool()\ndef take(p: Pool):\n    pass\n"
    await project.start({"pool.py": pool, "use.py": use})
    annotated = await project.note("take")
    note = await project.note("make")
    await project.change({"pool.py": pool.replace("2", "3")})
    assert await project.status(note) == "fresh"
    await project.change({"pool.py": pool.replace("1", "5")})
    assert await project.status(note) == "suspect"
    await project.change({"pool.py": pool.replace("Pool:", "Pool(Base):")})
    assert await project.status(annotated) == "fresh"


async def test_the_commit_named_is_the_one_that_changed_the_code(project):
    await project.start(APP)
    note = await project.note("auth.py::refresh")
    formatted = APP["auth.py"].replace("return token", "return (token)")
    await project.change({"auth.py": formatted}, commit="Format")
    changed = formatted.replace("> TIMEOUT", "< TIMEOUT")
    await project.change({"auth.py": changed})
    assert (await project.anchor(note)).commit is None
    culprit = repos.commit(project.root, "Flip the comparison")
    assert (await project.anchor(note)).commit.id == culprit
    await project.change({"auth.py": changed.replace("clear", "drop")}, commit="Unrelated")
    commit = (await project.anchor(note)).commit
    assert (commit.id, commit.author, commit.subject) == (culprit, "Test", "Flip the comparison")


async def test_two_worktrees_get_their_own_verdicts_at_once(project, tmp_path, embedder):
    await project.start(APP)
    note = await project.note("auth.py::refresh")
    repos.git(project.root, "worktree", "add", "-q", "-b", "other", other := tmp_path / "other")
    repos.write(other, edited("> TIMEOUT", "< TIMEOUT"))
    async with Synapse(project.synapse.settings, embedder=embedder, workspace=other) as there:
        await there.index(other, embed=False)
        lists = await asyncio.gather(project.synapse.recall(), there.recall())
    seen = [(memory.id, memory.anchor.status) for each in lists for memory in each.memories]
    assert seen == [(note, "fresh"), (note, "stale")]


async def test_a_note_on_a_file_is_judged_by_the_symbols_it_mentions(project):
    await project.start(APP)
    specific = await project.note("auth.py", "Call `logout` before a password change")
    general = await project.note("auth.py", "Everything here runs on the hot path")

    async def statuses(change):
        await project.change(change)
        return [await project.status(note) for note in (specific, general)]

    assert await statuses(edited('"app"', "'app'")) == ["fresh", "fresh"]
    assert await statuses(edited("HS256", "RS256")) == ["fresh", "suspect"]
    assert await statuses(edited("clear", "drop")) == ["stale", "suspect"]
    assert await statuses({"auth.py": auth(REFRESH, SIGN)}) == ["stale", "suspect"]
    assert await statuses({"auth.py": None}) == ["missing", "missing"]


async def test_a_memory_with_several_anchors_has_the_worst_verdict(project):
    await project.start(APP)
    note = await project.note("logout", extra_scopes=["sign", "limits.py::RETRIES"])
    await project.change(edited("HS256", "RS256"))
    memory = await project.synapse.get_memory(note)
    assert [anchor.status for anchor in memory.anchors] == ["fresh", "stale", "fresh"]
    assert memory.anchor == memory.anchors[1]
    assert await project.recalled("limits.py") == [note]
    updated = await project.synapse.update_memory(note, extra_scopes=[])
    assert (updated.anchor.status, updated.anchors) == ("fresh", [])
    with pytest.raises(InvalidRequest, match="one project"):
        await project.note("logout", extra_scopes=["proj:elsewhere"])


@pytest.mark.parametrize(
    "update", [{"action": "confirm"}, {"text": "Now RS256"}, {"target_scope": "auth.py::logout"}]
)
async def test_one_call_confirms_rewrites_or_reanchors(project, update):
    await project.start(APP)
    note = await project.note("auth.py::sign")
    await project.change(edited("HS256", "RS256"))
    assert (await project.synapse.update_memory(note, tags=["x"])).anchor.status == "stale"
    assert (await project.synapse.update_memory(note, **update)).anchor.status == "fresh"
    await project.change(APP)
    assert await project.status(note) == ("fresh" if "target_scope" in update else "stale")


async def test_notes_about_no_recorded_code(project):
    await project.start(APP | {"docs/a.md": "# A\n"})
    assert await project.status(await project.note("")) == "unchecked"
    assert await project.status(await project.note("docs")) == "unchecked"
    assert await project.status(await project.note("proj:elsewhere/file:a.py")) == "unchecked"
    stored = await project.synapse.remember("Mind the clock", "auth.py::refersh")
    assert stored.anchor.status == "missing"
    assert "sym:refresh" in stored.warnings[0]
    confirmed = await project.synapse.update_memory(stored.entity_id, "confirm")
    assert "target_scope" in confirmed.warnings[0]


async def test_verdicts_outlast_the_index_and_travel_with_an_export(project, tmp_path, embedder):
    await project.start(APP)
    repos.git(project.root, "remote", "add", "origin", "https://example.com/app.git")
    note = await project.note("auth.py::refresh")
    assert await project.status(note) == "fresh"
    for file in project.synapse.settings.store.indexes.iterdir():
        file.unlink()
    assert await project.status(note) == "unchecked"
    await project.change(edited("30", "60", "limits.py"))
    assert await project.status(note) == "suspect"

    await project.synapse.export_to(tmp_path / "all.jsonl")
    async with Synapse(db_path=tmp_path / "new" / "s.db", embedder=embedder) as new:
        await new.import_from(tmp_path / "all.jsonl")
        await new.index(project.root, embed=False)
        assert (await new.get_memory(note)).anchor == await project.anchor(note)


async def test_a_long_comment_does_not_crowd_the_change_out_of_the_diff(project):
    await project.start(APP)
    note = await project.note("sign")
    comment = "".join(f"    # Line {number}\n" for number in range(40))
    await project.change(
        {"auth.py": auth(SIGN.replace(":\n", ":\n" + comment, 1).replace("HS", "RS"))}
    )
    diff = (await project.anchor(note)).diff
    assert "RS256" in diff
    assert "Line" not in diff


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ('TIMEOUT = "ghp_{}"', "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA"),
        ('TIMEOUT = "postgres://app:{}@db/app"', "tr0ub4dor"),
        ('TIMEOUT = dict(password="{}")', "tr0ub4dor"),
    ],
)
async def test_a_credential_in_code_is_neither_recorded_nor_shown(project, tmp_path, line, secret):
    first, second = (line.format(secret + end) + "\n" for end in "12")
    await project.start(APP | {"limits.py": first})
    notes = [await project.note(each) for each in ("refresh", "TIMEOUT", "limits.py")]
    await project.change({"limits.py": None, "conf/limits.py": first.replace('"', "'")})
    assert [await project.status(note) for note in notes] == ["fresh"] * 3

    await project.change({"limits.py": second, "conf/limits.py": None})
    anchors = [await project.anchor(note) for note in notes]
    assert [anchor.status for anchor in anchors] == ["suspect", "stale", "suspect"]
    assert "redacted" in anchors[1].diff
    await project.synapse.export_to(export := tmp_path / "all.jsonl")
    assert secret not in repr(anchors) + export.read_text()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "pool.py",
            """
            class Pool:
                '''An example:
                limits = 2
                '''
                limits = dict(name=")",
                size=1,
                )
                label = 2

                def room(self, taken):
                    return self.limits["size"] - len(taken)
            """,
        ),
        (
            "pool.ts",
            """
            class Pool {
              label = 2;
              room(taken: string[]) {
                return this.limits.size - taken.length;
              }
              private readonly limits: Limits = {
                size: 1,
              };
            }
            """,
        ),
    ],
    ids=["python", "typescript"],
)
async def test_a_method_depends_on_the_fields_that_it_reads(project, path, text):
    await project.start({path: text})
    note = await project.note("room")
    tidied = text.replace("2", "3").replace("1,", "(1)").replace("Pool", "Tank")
    await project.change({path: tidied})
    assert await project.status(note) == "fresh"
    commit = await project.change({path: text.replace("1", "5")}, commit="Grow")
    anchor = await project.anchor(note)
    assert (anchor.status, anchor.commit.id) == ("suspect", commit)
    assert "Pool.limits has changed" in anchor.reason
    assert "5" in anchor.dependencies[0].diff
