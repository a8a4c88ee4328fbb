"""Which folder is registered for a client that names none."""

import subprocess
import tempfile
from pathlib import Path

from synapsed.project import enter
from synapsed_shared.workspaces import read_records


def roots(store):
    return [Path(record.root) for record in read_records(store)]


def test_a_subfolder_registers_its_repository_once(idle, repository):
    assert enter(idle.store, repository / "src") == repository
    first = read_records(idle.store)
    assert enter(idle.store, repository) == repository
    assert read_records(idle.store) == first


def test_patterns_are_saved_for_a_workspace_that_is_already_there(idle, repository):
    enter(idle.store, repository)
    enter(idle.store, repository / "src", exclude=("private/",))
    (record,) = read_records(idle.store)
    assert record.options.exclude == ("private/",)


def test_a_worktree_inside_its_main_checkout_is_a_workspace_of_its_own(idle, repository):
    git = ["git", "-C", repository, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", "trees/fix"], check=True)
    for folder in (repository, repository / "trees" / "fix", repository / "trees" / "fix"):
        assert enter(idle.store, folder) == folder
    assert roots(idle.store) == [repository, repository / "trees" / "fix"]


def test_a_plain_folder_counts_unless_it_is_nobodys_project(idle, tmp_path, monkeypatch):
    home = tmp_path.resolve() / "home"
    for name in ("code/plain", ".ssh", "Downloads"):
        (home / name).mkdir(parents=True)
    for variable in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(home))
    assert enter(idle.store, home / "code" / "plain")
    general = (home / "code", home / ".ssh", home / "Downloads", Path(tempfile.gettempdir()))
    for folder in (home, Path(home.anchor), *general):
        assert enter(idle.store, folder.resolve()) is None
    assert roots(idle.store) == [home / "code" / "plain"]
