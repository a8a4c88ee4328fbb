"""`synapsed setup`, on a scratch home and project."""

import json
import re
import sysconfig
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from synapsed.clients import skill
from synapsed.clients.table import all_clients
from synapsed_query.operations import all_operations
from synapsed_shared.errors import InvalidRequest
from tests.support.repos import write
from tests.support.served import result_of

NAMES = ["claude-code", "claude-desktop", "cursor", "vscode", "codex", "gemini", "opencode"]


def read(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text("utf-8"))


def files(snapshot):
    return {path: content for path, content in snapshot().items() if content is not False}


def test_each_client_gets_an_entry_in_its_own_spelling(run, project, home, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "SYNAPSE_DB_PATH"):
        monkeypatch.delenv(name, raising=False)
    run("setup", *NAMES)
    plain = {"command": "synapsed", "args": []}
    told = plain | {"args": ["--workspace", "${workspaceFolder}"]}
    for path, key, entry in [
        (".mcp.json", "mcpServers", plain),
        (".cursor/mcp.json", "mcpServers", told),
        (".vscode/mcp.json", "servers", {"type": "stdio"} | told),
        (".codex/config.toml", "mcp_servers", plain),
        (".gemini/settings.json", "mcpServers", plain),
        ("opencode.json", "mcp", {"type": "local", "command": ["synapsed"]}),
    ]:
        assert read(project / path) == {key: {"synapsed": entry}}
    (desktop,) = home.rglob("Claude/claude_desktop_config.json")
    command = read(desktop)["mcpServers"]["synapsed"]["command"]
    assert command.startswith(sysconfig.get_path("scripts"))
    for folder in (".claude", ".agents"):
        text = (project / folder / "skills/synapsed/SKILL.md").read_text("utf-8")
        assert text.startswith("---\nname: synapsed\n")


@pytest.mark.parametrize("scope", [[], ["--user"]])
def test_setup_can_be_previewed_repeated_and_undone(run, snapshot, scope, monkeypatch):
    monkeypatch.setenv("SYNAPSE_TOKEN", "hunter2")
    before = files(snapshot)
    preview = run("setup", *NAMES, *scope, "--dry-run")
    assert files(snapshot) == before
    assert run("setup", *NAMES, *scope).splitlines()[:-1] == preview.splitlines()[:-1]
    after = files(snapshot)
    assert not any(b"hunter2" in content for content in after.values())
    assert not scope or all(path.startswith("home") for path in after.keys() - before.keys())

    assert run("setup", *NAMES, *scope).count("already set up") == len(NAMES)
    run("setup", *scope, "--remove", "--dry-run")
    assert files(snapshot) == after
    run("setup", *scope, "--remove")
    assert files(snapshot) == before


async def test_the_entry_starts_a_server_for_the_open_folder(run, project, idle):
    run("setup", "cursor", "--db", idle.store.database)
    entry = read(project / ".cursor/mcp.json")["mcpServers"]["synapsed"]
    arguments = [word.replace("${workspaceFolder}", str(project)) for word in entry["args"]]
    environment = idle.environment | {"SYNAPSE_DB_PATH": ""}
    server = StdioServerParameters(
        command=entry["command"], args=arguments, env=environment, cwd=idle.nowhere
    )
    async with Client(server) as client:
        status = result_of(await client.call_tool("synapse_status", {}))
    assert [workspace["root"] for workspace in status["workspaces"]] == [str(project)]


def test_with_no_name_the_clients_in_use_are_set_up(run, project, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InvalidRequest, match="no MCP client"):
        run("setup")
    (home / ".gemini").mkdir()
    write(project, {"opencode.jsonc": "// mine\n"})
    assert re.findall(r"^\w.*", run("setup"), re.MULTILINE)[:-1] == ["Gemini CLI", "opencode"]
    assert (project / "opencode.jsonc").read_text().startswith('// mine\n{\n  "mcp"')


def test_variables_move_the_users_files(run, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "a"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "b"))
    run("setup", "codex", "Claude Code", "--user", "--no-skill")
    made = {path.relative_to(home).as_posix() for path in home.rglob("*.*")}
    assert made == {"a/config.toml", "b/.claude.json", "b/settings.json"}


def test_outside_a_project_the_scope_must_be_chosen(run, home, monkeypatch):
    monkeypatch.chdir(home)
    with pytest.raises(InvalidRequest, match="--user"):
        run("setup", "cursor")
    assert "claude-code, claude-desktop" in run("setup", "emacs", exit_code=2)


def test_an_entry_is_mended_and_keeps_what_the_user_added(run, project):
    old = {"command": "/gone/synapsed", "args": ["--graph=g", "--db=/old"], "env": {"K": "hush"}}
    write(project, {".mcp.json": json.dumps({"mcpServers": {"synapsed": old}})})
    assert "hush" not in run("setup", "claude-code", "--db", project / "new.db")
    entry = read(project / ".mcp.json")["mcpServers"]["synapsed"]
    assert entry["command"] != old["command"]
    assert entry["args"][-4:] == ["--graph", "g", "--db", str(project / "new.db")]
    assert entry["env"] == old["env"]


def test_an_entry_of_the_users_own_making_stays(run, project):
    text = '{"mcpServers": {"synapsed": {"httpUrl": "http://127.0.0.1:8765/mcp"}}}'
    write(project, {".gemini/settings.json": text})
    assert "--remove first" in run("setup", "gemini")
    assert (project / ".gemini/settings.json").read_text() == text


def test_one_broken_client_does_not_hold_up_the_others(run, project):
    write(project, {".mcp.json": "{"})
    run("setup", "claude-code", "cursor", exit_code=1)
    assert (project / ".cursor/mcp.json").exists()


def test_hooks_join_the_users_own(run, project):
    own = {"matcher": "Edit", "hooks": [{"type": "command", "command": "echo it's synapsed"}]}
    text = json.dumps({"permissions": {}, "hooks": {"PostToolUse": [own]}}, indent=2)
    file = write(project, {".claude/settings.json": text}) / ".claude/settings.json"
    run("setup", "claude-code")
    run("setup", "claude-code", "--db", project / "other.db")
    theirs, ours = read(file)["hooks"]["PostToolUse"]
    assert (theirs, ours["matcher"]) == (own, "Read")
    assert "other.db" in ours["hooks"][0]["command"]
    run("setup", "claude-code", "--remove")
    assert file.read_text() == text


def test_a_shared_skill_stays_until_its_last_client_goes(run, project):
    run("setup", "codex", "gemini")
    run("setup", "codex", "--remove")
    assert (project / ".agents/skills/synapsed/SKILL.md").exists()
    run("setup", "gemini", "--remove")
    assert {path.name for path in project.iterdir()} == {".git", "auth.py"}


def test_an_edited_skill_is_neither_replaced_nor_removed(run, project):
    run("setup", "codex")
    file = project / ".agents/skills/synapsed/SKILL.md"
    file.write_bytes(edited := file.read_bytes().replace(b"# Working", b"# Playing"))
    for flags in ([], ["--remove"]):
        assert "was edited" in run("setup", "codex", *flags)
        assert file.read_bytes() == edited


def test_the_skill_names_only_tools_that_exist():
    tools = {operation.tool for operation in all_operations()}
    assert set(re.findall(r"synapse_\w+", skill.shipped())) - tools == set()


def test_the_help_names_every_client(run):
    assert [c.name for c in all_clients() if c.name not in run("setup", "--help")] == []
