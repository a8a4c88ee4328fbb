import shutil

import pytest

from synapsed import Synapse
from tests.support.indexes import by_words
from tests.support.repos import git, repository, write

pytestmark = pytest.mark.usefixtures("each_store")


async def name_of(synapse, root, **options):
    return (await synapse.index(root, embed=False, **options)).project_name


def with_origin(root, url):
    git(repository(root, {"a.py": f"x = {str(root)!r}"}), "remote", "add", "origin", url)
    return root


async def test_two_folders_with_one_name_are_two_projects(synapse, tmp_path):
    assert await name_of(synapse, write(tmp_path / "a/app", {"a.py": "walrus = 1"})) == "app"
    assert await name_of(synapse, repository(tmp_path / "b/app", {"a.py": "walrus = 2"})) == "app-2"
    assert len({hit.entity_id for hit in await by_words(synapse, "walrus")}) == 2


async def test_clones_are_one_project_and_no_credential_is_kept(synapse, tmp_path):
    urls = [
        "git@example.com:Team/app.git",
        "https://user:hunter2@example.com/team/app/",
        "ssh://git@example.com:22/team/app.git",
    ]
    for number, url in enumerate(urls):
        assert await name_of(synapse, with_origin(tmp_path / f"clone{number}", url)) == "clone0"
    files = [path for path in synapse.settings.store.database.parent.rglob("*") if path.is_file()]
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


async def test_each_client_reads_its_own_worktree(synapse, tmp_path):
    main = repository(tmp_path / "app", {"a.py": "def walrus(): return 1"})
    git(main, "worktree", "add", "-q", tmp_path / "feature")
    git(main, "clone", "-q", main, tmp_path / "copy")
    feature = write(tmp_path / "feature", {"a.py": "def walrus(): return 2"})
    for root in (main, feature, tmp_path / "copy"):
        assert await name_of(synapse, root) == "app"

    first = await synapse.read("walrus")
    async with Synapse(synapse.settings, workspace=feature) as inside:
        own = await inside.read(first.entity_id)
    assert (first.content[-1], own.content[-1]) == ("1", "2")


async def test_a_project_survives_gaining_and_changing_its_origin(synapse, tmp_path):
    root = repository(tmp_path / "app", {"a.py": "x = 1"})
    assert await name_of(synapse, root) == "app"
    await synapse.remember("The walrus is fed at noon.")
    git(root, "remote", "add", "origin", "git@example.com:team/old.git")
    assert await name_of(synapse, root) == "app"
    git(root, "remote", "set-url", "origin", "git@example.com:team/new.git")
    assert await name_of(synapse, root) == "app"

    assert (await synapse.recall(scopes=["proj:app"])).count == 1
    assert (
        await name_of(synapse, with_origin(tmp_path / "b", "https://example.com/team/new")) == "app"
    )
    assert (
        await name_of(synapse, with_origin(tmp_path / "c", "https://example.com/team/old")) == "c"
    )


async def test_a_repository_with_no_origin_keeps_its_memories_when_moved(synapse, tmp_path):
    root = repository(tmp_path / "app", {"a.py": "def walrus(): ..."})
    await name_of(synapse, root)
    await synapse.remember("The walrus is fed at noon.", "a.py::walrus")
    moved = root.rename(tmp_path / "renamed")

    assert await name_of(synapse, repository(tmp_path / "other", {"b.py": "y = 2"})) == "other"
    assert await name_of(synapse, moved) == "app"
    async with Synapse(synapse.settings, workspace=moved) as inside:
        [memory] = (await inside.recall()).memories
    assert memory.anchor.status == "fresh"


async def test_another_repository_in_the_same_place_is_another_project(synapse, tmp_path):
    root = with_origin(tmp_path / "app", "git@example.com:team/one.git")
    assert await name_of(synapse, root) == "app"
    shutil.rmtree(root)
    git(repository(root, {"b.py": "y = 2"}), "remote", "add", "origin", "git@example.com:team/two")
    assert await name_of(synapse, root) == "app-2"


async def test_an_explicit_key_joins_plain_folders(synapse, tmp_path):
    for folder in ("one", "two"):
        root = write(tmp_path / folder, {"a.py": ""})
        assert await name_of(synapse, root, project_key="team/app") == "one"
