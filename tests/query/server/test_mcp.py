import json

import msgspec
import pytest
from mcp import Client
from mcp.client.sse import sse_client
from mcp_types import Implementation

from synapsed_query.grant import OWNER
from synapsed_query.operations import all_operations
from synapsed_query.server.schemas import input_schema, output_schema
from synapsed_query.server.tools import Tools


@pytest.fixture(params=["mcp-legacy", "mcp-auto", "sse-legacy", "sse-auto"])
def connect(request, http, token):
    path, mode = request.param.split("-")

    def connect(query=""):
        url = f"{http.base_url}/{path}?token={token}&{query}"
        name = Implementation(name="Agent é", version="1")
        return Client(sse_client(url) if path == "sse" else url, mode=mode, client_info=name)

    return connect


async def test_a_call_gives_compact_json_and_knows_its_caller(connect, tmp_path):
    async with connect(f"workspace={tmp_path}&graph=team") as client:
        # Clients send arrays and numbers as strings.
        reply = await client.call_tool("echo", {"id": "é\n", "tags": '["a"]', "limit": "5"})
        (block,) = reply.content
        seen = json.loads(block.text)
        assert block.text == json.dumps(seen, separators=(",", ":"), ensure_ascii=False)
        assert reply.structured_content is None
        assert seen["request"] | {"id": "é\n", "tags": ["a"], "limit": 5} == seen["request"]
        assert (seen["workspace"], seen["graph"]) == (str(tmp_path), "team")
        assert seen["client"] == "Agent é"


@pytest.mark.parametrize("group", ["all", "graph"])
async def test_a_tool_with_its_own_text_also_gives_structured_content(http, token, group):
    async with Client(f"{http.base_url}/mcp?token={token}&tools={group}") as client:
        # The SDK checks it against the published output schema.
        reply = await client.call_tool("spoken", {"id": "you"})
        assert reply.content[0].text == "Hello, you"
        assert reply.structured_content["request"]["mode"] is None


async def test_failures_are_results_that_name_the_cause(connect):
    async with connect() as client:
        for name, arguments, reason in [
            ("fail", {}, "It is taken."),
            ("fail", {"expected": False}, "KeyError"),
            ("echo", {}, "`id`"),
            ("ecko", {}, "The closest: echo"),
        ]:
            reply = await client.call_tool(name, arguments)
            assert reply.is_error
            assert reason in json.loads(reply.content[0].text)["error"]


async def test_a_group_limits_what_is_listed_and_called(connect):
    async with connect("tools=core") as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["echo"]
        assert "not in the group" in (await client.call_tool("fail")).content[0].text


async def test_tools_are_described_flatly_with_their_effects(http, token):
    async with Client(f"{http.base_url}/mcp?token={token}") as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools["echo"].input_schema == {
        "type": "object",
        "required": ["id"],
        "properties": {
            "id": {"type": "string"},
            "tags": {"type": "array", "items": {"type": "string"}},
            "limit": {"type": "integer", "description": "How many.", "default": 10},
            "mode": {"type": "string", "enum": ["a", "b"]},
            "options": {
                "type": "object",
                "properties": {
                    "title": {"type": "string"},
                    "level": {"type": "integer", "minimum": 1, "maximum": 3, "default": 1},
                },
            },
            "metadata": {"type": "object"},
        },
    }
    hints = {
        name: (bool(t.annotations.read_only_hint), t.annotations.destructive_hint)
        for name, t in tools.items()
    }
    assert hints == {"echo": (True, None), "spoken": (False, False), "fail": (False, True)}


def test_no_real_tool_has_a_schema_that_clients_reject():
    def check(schema):
        assert not schema.keys() & {"$ref", "$defs", "anyOf", "oneOf", "allOf"}
        assert isinstance(schema.get("type", ""), str)
        assert all(isinstance(value, str) for value in schema.get("enum", ()))
        inner = [schema[key] for key in ("items", "additionalProperties") if key in schema]
        for part in (*schema.get("properties", {}).values(), *inner):
            check(part)

    for operation in filter(lambda operation: operation.tool, all_operations()):
        schemas = [input_schema(operation.request_type)]
        schemas += [output_schema(operation.result_type)] if operation.text else []
        for schema in schemas:
            assert schema["type"] == "object"
            check(schema)


def test_the_tool_list_stays_within_its_budget():
    tools = Tools(None, all_operations())
    for group, budget in [("all", 16_000), ("core", 6_000)]:
        listed = msgspec.json.encode({"tools": tools.list(group, OWNER)}).decode()
        assert len(listed) <= budget


async def test_a_modern_call_whose_headers_disagree_is_refused(http):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    call["params"] = {"name": "echo", "arguments": {"id": "x"}, "_meta": meta}
    headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call"}
    for name, status in [("echo", 200), ("fail", 400)]:
        response = await http.post("/mcp", json=call, headers=headers | {"Mcp-Name": name})
        assert response.status_code == status


async def test_an_sse_address_works_without_the_token_only_while_its_stream_is_open(http):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    async with http.stream("GET", "/sse") as stream:
        del http.headers["Authorization"]
        data = (line[6:] async for line in stream.aiter_lines() if line.startswith("data: "))
        address = await anext(data)
        assert (await http.post(address, content=b"{")).status_code == 400
        assert (await http.post(address, json=ping)).status_code == 202
        assert json.loads(await anext(data)) == {"jsonrpc": "2.0", "id": 1, "result": {}}
    statuses = [(await http.post(address, json=ping)).status_code for _ in range(20)]
    assert statuses[-1] == 404
