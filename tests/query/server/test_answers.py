"""The requests that skip the SDK get the answers that it would give."""

import subprocess
import sys

from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from synapsed_query.server import messages, streamable
from tests.support.sse import CLIENT, rpc, sse_session, tool_call

GRAPH = "memory://knowledge-graph"
ACCEPT = {"Accept": "application/json, text/event-stream"}


def initialize(version="2025-06-18"):
    return rpc(0, "initialize", protocolVersion=version, capabilities={}, clientInfo=CLIENT)


def modern(request, version=messages.MODERN_VERSION):
    meta = {"protocolVersion": version, "clientCapabilities": {}, "clientInfo": CLIENT}
    params = request["params"] | {"_meta": {messages.META_PREFIX + k: v for k, v in meta.items()}}
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": request["method"]}
    headers |= {"Mcp-Name": params["name"]} if "name" in params else {}
    return request | {"params": params}, headers


def test_we_know_the_versions_that_the_sdk_knows():
    assert messages.HANDSHAKE_VERSIONS == HANDSHAKE_PROTOCOL_VERSIONS
    assert list(MODERN_PROTOCOL_VERSIONS) == [messages.MODERN_VERSION]


async def test_every_answer_equals_the_sdk_s(http, monkeypatch):
    methods = ["ping", "server/discover", "tools/list", "resources/list", "prompts/list"]
    plain = [rpc("é", method) for method in (*methods, "resources/templates/list", "tools/call")]
    plain += [tool_call(1, tool, id="x") for tool in ("echo", "spoken", "fail", "absent")]
    plain += [*map(initialize, (*HANDSHAKE_PROTOCOL_VERSIONS, "1999", messages.MODERN_VERSION))]
    plain += [rpc(1, "initialize"), {"jsonrpc": "2.0", "method": "notifications/initialized"}]
    requests = [(request, {}) for request in plain]
    requests += [modern(request) for request in plain[:-1]]
    requests += [modern(plain[2], "2099-01-01"), (plain[2], {"MCP-Protocol-Version": "1999"})]

    async def answers():
        found = []
        for request, headers in requests:
            response = await http.post("/mcp", json=request, headers=ACCEPT | headers)
            found.append((response.status_code, response.content and response.json()))
        return found

    ours = await answers()
    monkeypatch.setattr(streamable, "read_message", lambda _: None)
    # The SDK's own path takes a client's name only from a session id.
    http.headers["X-Synapse-Client"] = CLIENT["name"]
    theirs = await answers()
    monkeypatch.undo()
    assert await answers() == theirs
    assert sum("result" in reply for _, reply in ours if reply) == 22


async def test_the_sdk_can_join_a_session_after_its_handshake(http):
    async with sse_session(http) as session:
        assert (await session.ask(initialize()))["result"]["protocolVersion"] == "2025-06-18"
        assert (await session.ask(rpc(1, "prompts/list")))["error"]["code"] == -32601
        read = await session.ask(rpc(1, "resources/read", uri=GRAPH))
        assert read["result"]["contents"][0]["uri"] == GRAPH
        assert "by hand" in str(await session.ask(tool_call(1, "echo", id="x")))


async def test_an_sse_address_names_the_replica_that_a_proxy_chose(http):
    for name, ending in [("two", "&replica=two"), ("a&b c", "")]:
        async with sse_session(http, headers={"X-Synapse-Replica": name}) as session:
            assert session.address[len("/messages?session_id=") + 32 :] == ending
            assert (await session.ask(rpc(1, "ping")))["result"] == {}


def test_the_service_starts_without_the_sdk():
    code = "import sys, synapsed_query.server.main; sys.exit('mcp_types' in sys.modules)"
    subprocess.run([sys.executable, "-P", "-c", code], check=True)
