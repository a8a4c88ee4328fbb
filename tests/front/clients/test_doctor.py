"""`synapsed doctor` finds each fault, and says how to mend it."""

import json
import shutil
import socket

import pytest

from synapsed_query.memory.sqlite.upkeep import migrate
from synapsed_shared.settings import Settings
from tests.support.repos import write
from tests.support.served import eventually, serving


@pytest.fixture
def findings(run, monkeypatch):
    monkeypatch.setenv("SYNAPSE_PORT", "0")

    def examine(*arguments, exit_code=0):
        found = json.loads(run("doctor", "--json", *arguments, exit_code=exit_code))["findings"]
        faults = [f for f in found if f["level"] != "ok"]
        return {f["check"]: f"{f['level']} {f['detail']} {f['remedy']}" for f in faults}

    return examine


def test_a_sound_installation_passes_and_is_not_changed(run, findings, snapshot):
    assert list(findings()) == ["clients"]
    run("setup", "claude-code", "codex", "opencode")
    migrate(Settings.load().store)
    before = snapshot()
    assert findings() == {}
    assert snapshot() == before


def test_a_missing_or_broken_model_is_found(findings, tmp_path):
    assert "--allow-remote-model" in findings("--model-dir", tmp_path, exit_code=1)["model"]
    write(tmp_path, {"model.onnx": "junk", "tokenizer.json": "{}"})
    assert "does not load" in findings("--model-dir", tmp_path, exit_code=1)["model"]


def test_a_damaged_or_foreign_store_is_found(findings):
    store = Settings.load().store
    migrate(store)
    content = store.database.read_bytes()
    store.database.write_bytes(content[:-8192] + b"\xff" * 8192)
    assert "backup" in findings(exit_code=1)["store"]
    store.database.write_text("Shopping list")
    assert "not a Synapsed store" in findings(exit_code=1)["store"]


def test_a_busy_port_is_found(findings, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setenv("SYNAPSE_PORT", str(other.getsockname()[1]))
        assert "SYNAPSE_PORT" in findings()["port"]


def test_faulty_client_entries_are_found(run, findings, project):
    def servers(**entry):
        return json.dumps({"mcpServers": {"synapsed": entry}})

    run("setup", "codex", "--db", project / "other.db")
    files = {
        ".mcp.json": servers(command="/gone/synapsed", args=["--db", Settings.load().db_path]),
        ".cursor/mcp.json": servers(url="http://127.0.0.1:8765/mcp?token=hunter2"),
        ".gemini/settings.json": "{",
    }
    write(project, files)
    found = findings(exit_code=1)
    assert "no program /gone/synapsed. Run `synapsed setup claude-code`" in found["claude-code"]
    assert "another store" in found["codex"]
    assert "line 1" in found["gemini"]
    output = run("doctor", exit_code=1)
    assert "holds a token" in output
    assert "hunter2" not in output
    run("setup", "claude-code")
    assert "claude-code" not in findings(exit_code=1)


def test_a_running_service_is_asked_about_its_workspaces(run, findings, tmp_path):
    folder = write(tmp_path.resolve() / "plain", {"a.py": "A = 1\n"})
    with serving(tmp_path, folder, SYNAPSE_RESCAN_SECONDS="0.2") as served:
        served.wait_until_ready()
        output = run("doctor", "--db", served.store.database)
        assert f"answers at {served.url}" in output
        assert f"{folder}: ready, watching by events" in output
        shutil.rmtree(folder)
        eventually(lambda: "failed" in served.http.get("/api/status").text)
        assert "synapsed forget" in findings("--db", served.store.database, exit_code=1)["watcher"]
