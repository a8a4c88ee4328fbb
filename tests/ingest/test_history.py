import asyncio

import pytest

from synapsed import Synapse
from synapsed_ingest.service import serve
from synapsed_shared.errors import NotFound
from tests.support.repos import commit, git, repository, write

CHANGED_IN = "INTRODUCED_BY_COMMIT"


async def index(synapse, root, **options):
    return await synapse.index(root, **{"embed": False, "include_git_history": True} | options)


async def commits_of(synapse, path):
    found = await synapse.graph_neighbors(str(path), relation_filter=[CHANGED_IN])
    return {neighbor.name for neighbor in found.neighbors}


def change(root, message, files):
    return commit(write(root, files), message)[:7]


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "app", {"auth.py": "def login():\n    pass\n", "b.py": "B = 1\n"})


async def test_a_commit_is_found_read_and_linked_to_its_files(synapse, repo):
    short = change(repo, "Throttle logins\n\nAfter the ünïcode outage.", {"auth.py": "A = 1\n"})
    full = git(repo, "rev-parse", "HEAD")
    assert (await index(synapse, repo, embed=True)).commits_indexed == 2
    for query in ("throttle outage", short):
        hit = (await synapse.hybrid_query(query)).results[0]
        assert (hit.type, hit.name, hit.scope_path) == ("commit", short, f"proj:app/commit:{full}")
    for target in (f"proj:app/commit:{short}", short, full, hit.entity_id):
        reading = await synapse.read(target)
        assert reading.content.startswith("Throttle logins\n\nAfter the ünïcode outage.\n\nTest, ")
        assert [member.name for member in reading.outline] == ["auth.py"]
    assert short in await commits_of(synapse, repo / "auth.py")
    assert short not in await commits_of(synapse, repo / "b.py")
    assert [member.name for member in (await synapse.read("proj:app")).outline] == [
        "auth.py",
        "b.py",
    ]


async def test_commits_do_not_crowd_out_code(synapse, repo):
    for number in range(12):
        commit(repo, f"Fix login, part {number}")
    await index(synapse, repo)
    types = [hit.type for hit in (await synapse.hybrid_query("login")).results]
    assert (types[0], types.count("commit")) == ("symbol", 2)
    assert len((await synapse.hybrid_query("login", types=["commit"])).results) == 10


async def test_history_follows_renames_rebases_and_branches_as_a_fresh_build_does(
    synapse, repo, tmp_path, embedder
):
    start = git(repo, "rev-parse", "--short=7", "HEAD")
    git(repo, "switch", "-qc", "topic")
    git(repo, "mv", "auth.py", "session.py")
    dropped = commit(repo, "Rename")[:7]
    await index(synapse, repo)
    assert await commits_of(synapse, repo / "session.py") == {start, dropped}
    git(repo, "switch", "-q", "main")
    edit = change(repo, "Edit", {"b.py": "B = 2\n"})
    await index(synapse, repo)
    assert await commits_of(synapse, repo / "auth.py") == {start}
    git(repo, "rebase", "-q", "main", "topic")
    await index(synapse, repo)
    with pytest.raises(NotFound):
        await synapse.read(f"proj:app/commit:{dropped}")
    assert await commits_of(synapse, repo / "b.py") == {start, edit}
    async with Synapse(db_path=tmp_path / "fresh" / "s.db", embedder=embedder) as fresh:
        await index(fresh, repo)
        assert await fresh.stats() == await synapse.stats()
        path = repo / "session.py"
        assert await commits_of(fresh, path) == await commits_of(synapse, path)


async def test_turning_history_off_removes_it(synapse, repo):
    await index(synapse, repo, include_git_history=False)
    before = await synapse.stats()
    await index(synapse, repo)
    assert await synapse.stats() != before
    await index(synapse, repo, include_git_history=False)
    assert await synapse.stats() == before


async def test_a_shallow_clone_blames_nothing_on_its_first_commit_until_deepened(
    synapse, repo, tmp_path
):
    last = change(repo, "Edit", {"b.py": "B = 2\n"})
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), clone)
    assert (await index(synapse, clone)).commits_indexed == 1
    assert await commits_of(synapse, clone / "auth.py") == set()
    git(clone, "fetch", "-q", "--unshallow")
    assert (await index(synapse, clone)).commits_indexed == 2
    assert last in await commits_of(synapse, clone / "b.py")
    assert last not in await commits_of(synapse, clone / "auth.py")


async def test_a_subfolder_has_only_its_own_commits(synapse, repo):
    inside = change(repo, "Inside", {"lib/ä x.py": "X = 1\n", "b.py": "B = 2\n"})
    change(repo, "Outside", {"b.py": "B = 3\n"})
    assert (await index(synapse, repo / "lib")).commits_indexed == 1
    assert await commits_of(synapse, repo / "lib" / "ä x.py") == {inside}


async def test_empty_commits_and_merges_are_kept(synapse, repo):
    git(repo, "switch", "-qc", "topic")
    side = change(repo, "Side", {"b.py": "B = 2\n"})
    git(repo, "switch", "-q", "main")
    git(repo, "commit", "-q", "--allow-empty", "--allow-empty-message", "-m", "")
    git(repo, "merge", "-q", "--no-ff", "-m", "Merge", "topic")
    assert (await index(synapse, repo)).commits_indexed == 4
    assert side in await commits_of(synapse, repo / "b.py")


@pytest.mark.parametrize("lacking", ["commits", "repository", "git"])
async def test_code_is_indexed_where_there_is_no_history(synapse, tmp_path, monkeypatch, lacking):
    root = write(tmp_path / "app", {"a.py": "def f():\n    pass\n"})
    if lacking != "repository":
        git(root, "init", "-q")
    if lacking == "git":
        commit(root)
        monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    report = await index(synapse, root)
    assert (report.commits_indexed, report.symbols_indexed) == (0, 1)


async def test_a_credential_in_a_message_is_not_stored(synapse, repo):
    token = "ghp_" + "a1B2c3D4e5" * 4
    in_body, in_subject = commit(repo, f"Add deploys\n\nWith {token}"), commit(repo, f"Use {token}")
    await index(synapse, repo)
    assert (await synapse.read(in_body)).content.startswith("Add deploys\n\n[Withheld")
    assert (await synapse.read(in_subject)).signature == "[Withheld: it holds a GitHub token.]"
    assert not (await synapse.hybrid_query("ghp", vector_weight=0, types=["commit"])).results


async def test_a_watched_repository_gains_each_new_commit(synapse, repo):
    await index(synapse, repo)
    worker = asyncio.create_task(serve(synapse.settings))
    try:
        async with asyncio.timeout(60):
            for number in (2, 3):
                latest = change(repo, "Edit", {"b.py": f"B = {number}\n"})
                while latest not in await commits_of(synapse, repo / "b.py"):
                    await asyncio.sleep(0.05)
    finally:
        worker.cancel()
        await asyncio.wait([worker])
