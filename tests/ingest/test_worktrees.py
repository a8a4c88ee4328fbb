"""A new checkout of a repository costs little, and a removed one leaves only its memories."""

import asyncio
import shutil

import msgspec
import pytest

from synapsed import Synapse
from synapsed.project import enter
from synapsed_ingest.departures import Departures
from synapsed_shared.errors import InvalidRequest
from synapsed_shared.settings import Settings
from synapsed_shared.workspaces import read_records, request_indexing
from tests.support.indexes import index_file, indexed_paths, until, watching
from tests.support.repos import git, repository, write

FILES = {
    "auth.py": 'def refresh():\n    """Renew the login token."""\n',
    "mail.py": 'def send():\n    """Deliver a letter."""\n',
}


@pytest.fixture
def main(tmp_path):
    return repository(tmp_path.resolve() / "app", FILES)


@pytest.fixture
def settings():
    return Settings.load(rescan_seconds=1e-9)


def worktree(main, path):
    git(main, "worktree", "add", "-q", "--detach", path)
    return (main / path).resolve()


def clone(main, path):
    git(main, "clone", "-q", ".", path)
    return (main / path).resolve()


def register(settings, *roots):
    return [request_indexing(settings.store, root) for root in roots]


def roots_after_a_while(settings):
    departures = Departures(settings)
    departures.remaining_records()
    kept = departures.remaining_records()
    assert kept == read_records(settings.store)
    return [record.root for record in kept]


@pytest.mark.parametrize("copy", [worktree, clone])
async def test_a_new_checkout_embeds_only_what_is_new(synapse, main, copy):
    assert (await synapse.index(main)).embeddings_stored == 4
    other = copy(main, "../other")
    write(other, {"mail.py": 'def send():\n    """Post a parcel."""\n'})
    report = await synapse.index(other)
    assert (report.state, report.embeddings_stored) == ("ready", 1)

    await synapse.forget_workspace(str(main))
    found = await synapse.hybrid_query("sign-in credentials", lexical_weight=0, graph_weight=0)
    assert found.results[0].path == "auth.py"


async def test_vectors_of_another_model_or_a_damaged_index_are_not_reused(synapse, main, embedder):
    class Other:
        name, embed = "other", embedder.embed

    await synapse.index(main)
    synapse.settings.store.index("damaged").write_bytes(b"not a database" * 100)
    async with Synapse(synapse.settings, embedder=Other()) as other:
        assert (await other.index(worktree(main, "../fix"))).embeddings_stored == 4


async def test_a_removed_worktree_loses_its_index_and_keeps_its_memories(synapse, main):
    store, fix = synapse.settings.store, worktree(main, ".claude/worktrees/fix")
    async with watching(synapse, main):
        assert enter(store, fix) == fix
        await synapse.index(fix)
        await synapse.remember("Tokens last an hour.", target_scope=f"{fix / 'auth.py'}::refresh")
        assert indexed_paths(store, main) == indexed_paths(store, fix) == set(FILES)

        await asyncio.to_thread(git, main, "worktree", "remove", fix)
        await until(lambda: not list(store.indexes.glob(index_file(store, fix).name + "*")))
    assert [record.root for record in read_records(store)] == [str(main)]
    (memory,) = (await synapse.recall(scopes=["auth.py"])).memories
    assert memory.content == "Tokens last an hour."


async def test_a_missing_worktree_stays_in_its_project_after_a_restart(synapse, main, embedder):
    fix = worktree(main, "../fix")
    for root in (main, fix):
        await synapse.index(root, embed=False)
    shutil.rmtree(fix)
    async with Synapse(synapse.settings, embedder=embedder) as restarted:
        assert [w.scope for w in (await restarted.status()).workspaces] == ["proj:app"] * 2


def test_a_moved_worktree_is_forgotten_at_once(main):
    settings, fix = Settings.load(), worktree(main, "../fix")
    register(settings, main, fix)
    git(main, "worktree", "move", fix, "../elsewhere")
    assert roots_after_a_while(settings) == [str(main)]


@pytest.mark.parametrize("copy", [worktree, clone])
def test_a_spare_checkout_deleted_by_hand_is_forgotten_after_a_wait(settings, main, copy):
    spare = copy(main, "../spare")
    register(settings, main, spare)
    shutil.rmtree(spare)
    assert roots_after_a_while(Settings.load()) == [str(main), str(spare)]
    assert roots_after_a_while(settings) == [str(main)]


@pytest.mark.parametrize("copy", [worktree, clone])
def test_a_checkout_on_an_unmounted_disk_is_kept(settings, main, copy):
    away = copy(main, "../mount/away")
    _, record = register(settings, main, away)
    # Mounting takes privileges, so the record is made to say that it was on another disk.
    ties = msgspec.structs.replace(record.ties, device=record.ties.device + 1)
    (settings.store.workspaces / f"{record.id}.json").write_bytes(
        msgspec.json.encode(msgspec.structs.replace(record, ties=ties))
    )
    shutil.rmtree(away)
    assert roots_after_a_while(settings) == [str(main), str(away)]


def test_a_locked_worktree_a_plain_folder_and_a_first_checkout_are_kept(settings, main, tmp_path):
    locked, plain = worktree(main, "../locked"), write(tmp_path.resolve() / "plain", FILES)
    unrelated = repository(tmp_path.resolve() / "unrelated", {"a.py": ""})
    git(main, "worktree", "lock", locked)
    roots = [main, locked, plain, unrelated]
    register(settings, *roots)
    for root in reversed(roots):
        shutil.rmtree(root)
        assert roots_after_a_while(settings) == list(map(str, roots))


def test_a_worktree_starts_with_the_options_and_key_of_its_repository(settings, main):
    request_indexing(settings.store, main, exclude=["mail.py"], project_key="ours")
    enter(settings.store, worktree(main, ".claude/worktrees/fix"))
    record = read_records(settings.store)[1]
    assert (record.options.exclude, record.project_key) == (("mail.py",), "ours")


def test_a_projects_worktree_may_lie_in_an_agents_hidden_folder(settings, main, monkeypatch):
    home = main.parent
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    fix = worktree(main, home / ".codex/worktrees/1/app")
    assert enter(settings.store, fix) == fix
    dotfiles = repository(home / ".dotfiles", {"netrc": ""})
    with pytest.raises(InvalidRequest, match="hidden folder"):
        request_indexing(settings.store, worktree(dotfiles, home / ".config"))
