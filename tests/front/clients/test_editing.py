"""Other programs' files keep every byte that is not ours."""

import json
import os
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synapsed.clients import json_text
from tests.support.repos import write

JSON_FILES = {
    "plain": '{\n  "mcpServers": {\n    "other": {"command": "x"}\n  }\n}\n',
    "no servers": '{\n    "theme": "dunkel \\u00e9 é 😀",\n    "n": 1.50e3\n}',
    "comments": '// top\n{ /* a */\n\t"mcpServers": { // x\n\t\t"a": {} // "b": }\n\t}\n} // end',
    "only a comment": '{\n  "mcpServers": {\n    // none yet\n  }\n}\n',
    "trailing commas": '{\n  "mcpServers": {\n    "a": {"args": ["//x",],},  \n  },\n}\n',
    "BOM and CRLF": '\ufeff{\r\n  "mcpServers": {\r\n    "a": {} // é\r\n  }\r\n}\r\n',
    "minified": '{"mcpServers":{"a":{"url":"http://x/*y*/"}},"z":[]}',
    "blank lines": '\n\n{\n\n  "a": 1\n\n}\n\n',
}
TOML_FILES = {
    "other server": "# mine\nmodel = \"x\"  # why\n\n[mcp_servers.other]\ncommand = 'x'\n",
    "no final newline": 'model = "x"',
    "BOM and CRLF": '\ufeff# é\r\n[mcp_servers.a]\r\ncommand = "x"\r\n\r\n[tui]\r\nb = nan\r\n',
    "empty table": "[mcp_servers]\n# none yet\n",
    "inline": 'mcp_servers = {a = {command = "x"}}\nb = 1\n',
    "dotted": 'mcp_servers.a.command = "x"\n[tui]\n',
    "only a comment": "# nothing\n",
    "ends in a comment": '[mcp_servers.a]\ncommand = "x"\n\n# the end\n\n',
}


def is_kept_within(before, after):
    remaining = iter(after)
    return all(byte in remaining for byte in before)


@pytest.mark.parametrize(
    ("client", "path", "key", "text"),
    [
        *(
            pytest.param("gemini", ".gemini/settings.json", "mcpServers", text, id=f"JSON {name}")
            for name, text in JSON_FILES.items()
        ),
        *(
            pytest.param("codex", ".codex/config.toml", "mcp_servers", text, id=f"TOML {name}")
            for name, text in TOML_FILES.items()
        ),
    ],
)
def test_setup_only_adds_and_removal_gives_the_file_back(run, project, client, path, key, text):
    file = write(project, {path: text.encode()}) / path
    for tools in ("core", "all"):
        run("setup", client, "--tools", tools)
        edited = file.read_bytes().decode()
        assert is_kept_within(text, edited)
        assert "\r" not in text or edited.count("\n") == edited.count("\r\n")
        load = tomllib.loads if client == "codex" else json_text.load
        assert load(edited.removeprefix("\ufeff"))[key]["synapsed"]["args"][-1] == tools
    run("setup", client, "--remove")
    assert file.read_bytes().decode() == text


@pytest.mark.parametrize("indent", [2, 4, "\t"])
def test_the_entry_is_indented_as_the_file_is(run, project, indent):
    file = project / ".mcp.json"
    file.write_text(json.dumps({"mcpServers": {"a": {"command": "x"}}}, indent=indent))
    run("setup", "claude-code")
    text = file.read_text("utf-8")
    assert text == json.dumps(json.loads(text), indent=indent)


def test_what_was_written_after_our_entry_outlives_it(run, project):
    run("setup", "codex", "cursor")
    toml, later = project / ".codex/config.toml", '\n# For the team\n[mcp_servers.b]\nurl = "x"\n'
    toml.write_text(f'a = 1\n\n{toml.read_text()}[mcp_servers.synapsed.env]\nA = "1"\n{later}')
    file = project / ".cursor/mcp.json"
    file.write_text('{"mcpServers": {\n  // first\n  "synapsed": {},\n  // second\n  "b": {}\n}}')
    run("setup", "--remove")
    assert toml.read_text() == f"a = 1\n{later}"
    assert file.read_text() == '{"mcpServers": {\n  // first\n  // second\n  "b": {}\n}}'


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (".mcp.json", b'{\n"a": 1\n"b": 2}', "line 3"),
        (".mcp.json", b"{'a': 1}", "double quotes"),
        (".mcp.json", b'{"a": 1} {"b": 2}', "Extra data"),
        (".mcp.json", b'{"a": 1 /* open', "line 1"),
        (".mcp.json", b"[]", "top level is not"),
        (".mcp.json", b"null", "top level is not"),
        (".mcp.json", b'{"mcpServers": []}', "mcpServers is not"),
        (".mcp.json", b'{"mcpServers": {},\n"mcpServers": {}}', "twice, on line 2"),
        (".mcp.json", "{}".encode("utf-16"), "UTF-8"),
        pytest.param(".mcp.json", b"[" * 200_000 + b"]" * 200_000, "too deeply", id="deep"),
        (".claude/settings.json", b'{"hooks": {"SessionStart": {}}}', "is not a list"),
        (".codex/config.toml", b"a = \n", "line 1"),
        (".codex/config.toml", b"[[mcp_servers]]\n", "mcp_servers is not"),
    ],
)
def test_a_file_that_is_not_understood_stays_untouched(
    run, project, snapshot, path, content, cause
):
    write(project, {path: content})
    before = snapshot()
    output = run("setup", "codex" if "codex" in path else "claude-code", exit_code=1)
    assert cause in output
    assert str(project / path) in output
    assert snapshot() == before


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_links_and_permissions_are_kept(run, project, home):
    dotfiles = write(home / "dotfiles", {"a.json": "{}\n", "b.json": '{"b": 1}\n'})
    (dotfiles / "a.json").chmod(0o640)
    (project / ".mcp.json").symlink_to(dotfiles / "a.json")
    (project / "opencode.json").hardlink_to(dotfiles / "b.json")
    run("setup", "claude-code", "opencode")
    assert all("synapsed" in file.read_text() for file in dotfiles.iterdir())
    run("setup", "--remove")
    assert (project / ".mcp.json").is_symlink()
    assert (dotfiles / "a.json").stat().st_mode & 0o777 == 0o640
    assert (dotfiles / "a.json").read_text() == "{}\n"


GAPS = st.sampled_from(["", " ", "\n", "\n  ", "\r\n\t", " /* , } */ ", ' // "x": [\n'])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.tuples(GAPS, GAPS, GAPS), max_size=3), GAPS, st.booleans(), st.integers(0, 3))
def test_any_layout_survives_adding_and_removing(gaps, end, trailing_comma, removed):
    members = [f'{a}"k{n}":{b}[{n}]{c}' for n, (a, b, c) in enumerate(gaps)]
    text = "{" + ",".join(members) + "," * (trailing_comma and bool(members)) + end + "}"
    expected = {f"k{n}": [n] for n in range(len(gaps))} | {"new": {"a": ["b"]}}
    added = json_text.put(text, ["new"], expected["new"])
    assert json_text.load(added) == expected
    assert is_kept_within(text, added)
    assert json_text.remove(added, ["new"]).split() == text.split() or not members

    key = list(expected)[removed % len(expected)]
    del expected[key]
    assert json_text.load(json_text.remove(added, [key])) == expected
