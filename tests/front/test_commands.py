"""The commands and the three MCP transports, against one service that was started on demand."""

import asyncio
import json

import pytest
from mcp.shared.subscriptions import ResourceUpdated

from synapsed_query.server.wire import MAX_BODY_BYTES
from synapsed_shared import __version__
from tests.support.repos import write
from tests.support.served import TRANSPORTS, result_of, scratch

GRAPH = "memory://knowledge-graph"


@pytest.fixture(scope="module")
def app(tmp_path_factory, make_repository):
    return make_repository(tmp_path_factory.mktemp("code") / "app")


@pytest.fixture(scope="module")
def served(tmp_path_factory, app):
    with scratch(tmp_path_factory.mktemp("service")) as served:
        served.first_search = served.cli("search", "renew", "the", "token", cwd=app / "src")
        yield served


def test_a_first_search_starts_the_service_and_waits_for_the_words(served):
    assert served.first_search.stdout.startswith("auth.py:2-4  ")
    assert "Renew the login token" in served.first_search.stdout


def test_paths_are_typed_and_shown_from_the_current_folder(served, app):
    def run(*arguments):
        return served.cli(*arguments, cwd=app / "src").stdout

    assert run("search", "marmalade", "-n", "1").replace("\\", "/").startswith("../notes.txt:1-1")
    assert "notes.txt" not in run("search", "marmalade", "--scope", ".")
    assert "4          return mint_token()" in run("read", "auth.py::Session.refresh")
    assert run("read", "auth.py:1-1") == "auth.py:1-1\n    1  class Session:\n"
    assert "def mint_token()" in run("read", "auth.py")
    callers = run("neighbors", "mint_token", "--direction", "in", "--relation", "CALLS")
    assert "<- CALLS  auth.py:2-4" in callers
    assert "at auth.py:4" in callers
    assert run("status", "auth.py") == "auth.py is indexed.\n"
    assert json.loads(run("search", "marmalade", "--json"))["results"][0]["path"] == "notes.txt"


def test_outside_any_project_every_project_is_read_and_paths_are_whole(served, app):
    assert served.cli("search", "marmalade").stdout.startswith(str(app / "notes.txt"))


def test_a_repositorys_text_cannot_steer_the_terminal(served, app):
    printed = served.cli("read", "mint_token", cwd=app).stdout
    assert r'"[bold]\x1b]0;title\x07"' in printed
    as_json = served.cli("read", "mint_token", "--json", cwd=app).stdout
    assert "\x1b" not in printed + as_json
    assert "\x1b" in json.loads(as_json)["content"]


def test_a_failure_is_one_line_and_a_nonzero_exit(served, app):
    done = served.cli("read", "mint_tokn", cwd=app, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: ")
    assert "mint_token" in done.stderr
    assert served.cli("-v").stdout == f"synapsed {__version__}\n"


def test_a_folder_is_indexed_read_in_full_and_forgotten(served, tmp_path):
    long = "".join(f"line {number} of a long file\n" for number in range(1, 1001))
    other = write(tmp_path / "other", {"long.txt": long, "skip.py": "x = 1\n"})
    report = json.loads(served.cli("--index", "other", "--exclude", "skip.*", cwd=tmp_path).stdout)
    assert (report["projectName"], report["state"]) == ("other", "ready")
    assert report["db_stats"]["vectors"] > 0
    assert "is not indexed: " in served.cli("status", "skip.py", cwd=other).stdout

    done = served.cli("read", "long.txt:1", cwd=other)
    assert (len(done.stdout.splitlines()), done.stderr) == (1001, "")
    assert done.stdout.endswith(" 1000  line 1000 of a long file\n")

    served.cli("forget", "other", cwd=tmp_path)
    assert "proj:other" not in served.cli("status").stdout


def test_the_quick_paths_import_nothing_heavy(served, app):
    heavy = {"asyncio", "filelock", "httpx", "litestar", "mcp", "numpy"}
    for arguments in (["search", "token"], []):
        timings = served.cli(*arguments, cwd=app, PYTHONPROFILEIMPORTTIME="1").stderr
        imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
        assert "synapsed.client" in imported
        assert not imported & heavy


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_each_transport_searches_and_sees_an_edit(served, app, transport, mode):
    name = f"added_over_{transport}_{mode}"
    async with served.mcp(transport, app / "src", mode=mode) as client:

        async def best(query):
            reply = await client.call_tool("synapse_hybrid_query", {"query": query, "limit": "1"})
            return [hit["name"] for hit in result_of(reply)["results"]]

        assert await best("mint_token") == ["mint_token"]
        (app / f"{name}.py").write_text(f"def {name}(): ...\n")
        async with asyncio.timeout(30):
            while await best(name) != [name]:
                await asyncio.sleep(0.05)


async def test_an_agents_first_search_in_a_new_repository_waits_for_its_words(served, tmp_path):
    files = {f"m{number}.py": f"def f{number}(): ...\n" for number in range(100)}
    new = write(tmp_path / "new", files | {"z.py": "def quince(): ...\n"})
    async with served.mcp("stdio", new) as client:
        found = result_of(await client.call_tool("synapse_hybrid_query", {"query": "quince"}))
    served.cli("forget", new)
    assert found["results"][0]["name"] == "quince"


async def remember_something(client):
    entity = {"name": "Ada", "entityType": "person", "observations": []}
    await client.call_tool("create_entities", {"entities": [entity]})


@pytest.mark.filterwarnings("ignore:resources/subscribe")
@pytest.mark.parametrize("transport", ["sse", "stdio"])
async def test_a_subscriber_hears_of_a_write_by_another_client(served, transport):
    heard = asyncio.Queue()
    graph = f"subscribed-{transport}"
    async with served.mcp(transport, graph=graph, mode="legacy", message_handler=heard.put) as one:
        await one.subscribe_resource(GRAPH)
        async with served.mcp("http", graph=graph) as other:
            await remember_something(other)
        assert (await asyncio.wait_for(heard.get(), 30)).params.uri == GRAPH
        assert "Ada" in (await one.read_resource(GRAPH)).contents[0].text


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_listener_hears_of_a_write(served, transport):
    async with (
        served.mcp(transport, graph=f"listened-{transport}", tools="graph") as client,
        client.listen(resource_subscriptions=[GRAPH]) as events,
    ):
        assert len((await client.list_tools()).tools) == 9
        await remember_something(client)
        assert await asyncio.wait_for(anext(events), 30) == ResourceUpdated(GRAPH)


def test_the_bridge_answers_bad_lines_and_goes_on(served, raw_bridge):
    bridge = raw_bridge(served)
    bridge.initialize()
    bridge.write(b"\r\nnot json")
    assert bridge.receive()["error"]["code"] == -32700
    deep = json.loads("[" * 100 + "]" * 100)
    for value, reason in [("x" * MAX_BODY_BYTES, "8 MiB"), (deep, "nested")]:
        bridge.send(7, "tools/call", name="synapse_status", arguments={"path": value})
        reply = bridge.receive()
        assert (reply["id"], reason in reply["error"]["message"]) == (7, True)
    assert bridge.ask("ping") == {}


def test_requests_piped_to_the_bridge_are_answered_before_it_exits(served):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}}
    hello["clientInfo"] = {"name": "pipe", "version": "1"}
    requests = [("initialize", hello), ("tools/call", {"name": "synapse_status"})]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        for number, (method, params) in enumerate(requests)
    ]
    replies = map(json.loads, served.cli(stdin="\n".join(lines)).stdout.splitlines())
    assert sorted(reply["id"] for reply in replies if "result" in reply) == [0, 1]
