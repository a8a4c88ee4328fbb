import os

import pytest
from click.testing import CliRunner

from synapsed.cli import synapsed
from tests.support.repos import repository


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the configuration of this machine's clients."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = tmp_path.resolve() / "home"
    folder.mkdir()
    monkeypatch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("APPDATA", "LOCALAPPDATA", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(folder / f".{name.lower()}"))
    for name in ("APPDATA", "LOCAL_APPDATA"):
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", str(folder / f".{name.lower()}"))
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = repository(tmp_path.resolve() / "my app", {"auth.py": "def refresh(): ...\n"})
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def run(project):
    """Run a command in the project, and give what it printed."""

    def invoke(*arguments, exit_code=0):
        result = CliRunner().invoke(synapsed, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    return invoke


@pytest.fixture
def snapshot(tmp_path):
    """Every file and folder of the scratch home and project."""

    def take():
        paths = [p for p in tmp_path.rglob("*") if ".git" not in p.parts]
        return {os.path.relpath(p, tmp_path): p.is_file() and p.read_bytes() for p in paths}

    return take
