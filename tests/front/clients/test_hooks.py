"""Claude Code's hooks, run as it runs them."""

import json
import shutil
import subprocess
import uuid

import msgspec
import pytest

from synapsed.clients.hooks import Event, respond
from tests.support.repos import git, repository, write
from tests.support.served import SYNAPSED, eventually, serving

FILES = {"auth.py": "def ttl():\n    return 60\n", "mail.py": "A = 1\n", "quiet.py": "B = 1\n"}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("hooks").resolve() / "app", FILES)


@pytest.fixture(scope="module")
def served(app):
    with serving(app.parent, app) as served:
        served.wait_until_ready()
        for text, scope, importance in [
            ("Deploy with make ship.", "proj:app", 0.9),
            ("Tokens last\na minute.\x1b", "auth.py::ttl", 0.5),
            *((f"Rule {n}: " + "post " * 200, "mail.py", 0.4) for n in range(12)),
        ]:
            memory = {"text": text, "target_scope": scope, "importance": importance}
            served.http.post("/api/memory", json=memory).raise_for_status()
        yield served


@pytest.fixture
def event(app):
    session = str(uuid.uuid4())

    def make(name, file=None, **fields):
        tool = {"tool_name": "Read", "tool_input": {"file_path": str(app / file)}} if file else {}
        return {"hook_event_name": name, "session_id": session, "cwd": str(app)} | tool | fields

    return make


@pytest.fixture
def told(served, event):
    """With no deadline, so that a busy machine changes nothing."""

    def tell(*arguments, **fields):
        texts = []
        respond(served.store, msgspec.convert(event(*arguments, **fields), Event), texts.append, 30)
        return "".join(texts)

    return tell


def test_a_session_starts_with_a_short_briefing(told):
    briefing = told("SessionStart")
    assert briefing.index("make ship") < briefing.index("Tokens last")
    assert "There are more" in briefing
    assert len(briefing) < 4000
    assert told("UserPromptSubmit") == ""


def test_a_briefing_that_finds_no_service_comes_with_the_first_prompt(told, served):
    (query,) = served.processes("query")
    query.suspend()
    try:
        assert told("SessionStart") == ""
    finally:
        query.resume()
    assert "make ship" in told("UserPromptSubmit")


def test_a_files_memories_are_told_once_to_each_context(told):
    text = told("PostToolUse", "auth.py")
    assert '"Tokens last a minute.\\u001b"' in text
    assert "make ship" not in text
    assert told("PostToolUse", "auth.py") == ""
    assert told("PostToolUse", "auth.py", agent_id="helper") == text


def test_a_memory_is_told_again_once_it_is_stale(told, app):
    assert "fresh" in told("PostToolUse", "auth.py")
    write(app, {"auth.py": "def ttl():\n    return 3600\n"})
    try:
        assert "stale" in eventually(lambda: told("PostToolUse", "auth.py"), 10)
    finally:
        write(app, FILES)


def test_a_worktree_with_no_index_gets_the_memories_without_anothers_verdicts(told, app):
    git(app, "worktree", "add", "-q", "--detach", ".claude/worktrees/x")
    text = told("PostToolUse", ".claude/worktrees/x/auth.py")
    assert 'not checked against this code] "Tokens last' in text


def test_memories_do_not_wait_for_late_verdicts(served, app):
    def statuses(seconds):
        query = {"scope": app / "auth.py", "wait_seconds": seconds}
        memories = served.http.get("/api/reminders", params=query).json()["memories"]
        return [memory["anchor_status"] for memory in memories]

    assert statuses(0) == [None]
    # A verdict that is ready takes no waiting, and may come however short the time.
    [soon], [in_the_end] = statuses(1e-9), statuses(30)
    assert in_the_end in ("fresh", "stale")
    assert soon in (None, in_the_end)


def test_other_files_bring_nothing(told):
    for file in ("quiet.py", "absent.py", "../outside.py"):
        assert told("PostToolUse", file) == ""


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_the_installed_hook_answers_in_claude_codes_form(run, project, served, event):
    run("setup", "claude-code", "--db", served.store.database)
    (group,) = json.loads((project / ".claude/settings.json").read_text())["hooks"]["PostToolUse"]
    command = ["sh", "-c", group["hooks"][0]["command"]]
    stdin = json.dumps(event("PostToolUse", "mail.py", session_id="")).encode()
    answer = eventually(lambda: subprocess.check_output(command, input=stdin))
    output = json.loads(answer)["hookSpecificOutput"]
    assert output["hookEventName"] == "PostToolUse"
    assert "Rule 11" in output["additionalContext"]


def is_silent(served, stdin, **variables):
    done = served.cli("hook", stdin=stdin, **variables)
    return done.stdout + done.stderr == ""


def test_a_hook_neither_fails_nor_starts_the_service(idle, event):
    for stdin in ("", "[", '{"hook_event_name": 1}', json.dumps(event("SessionStart"))):
        assert is_silent(idle, stdin)
    assert is_silent(idle, json.dumps(event("SessionStart")), SYNAPSE_PORT="nonsense")
    assert not (idle.store.folder / "service.log").exists()
    with subprocess.Popen([*SYNAPSED, "hook"], stdin=subprocess.PIPE) as never_fed:
        assert never_fed.wait(30) == 0


def test_a_hook_does_not_wait_for_a_hung_service(served, event):
    (query,) = served.processes("query")
    query.suspend()
    try:
        assert is_silent(served, json.dumps(event("PostToolUse", "auth.py")))
    finally:
        query.resume()
