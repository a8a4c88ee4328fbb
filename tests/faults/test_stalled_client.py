"""An SSE client asks and asks but reads nothing, while others write memories."""

import itertools

import pytest

from tests.support.faults import Writers, finds, project
from tests.support.served import eventually, result_of, serving

pytestmark = pytest.mark.system


def call(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


async def test_it_is_refused_and_costs_the_others_nothing(tmp_path):
    root = project(tmp_path)
    with serving(tmp_path, root) as served, Writers(served) as writers:
        served.wait_until_ready()
        writers.wait_for_more()
        [query] = served.processes("query")
        before = query.memory_info().rss
        with served.http.stream("GET", "/sse") as stream:
            lines = stream.iter_lines()
            address = next(line for line in lines if line.startswith("data: ")).split()[1]
            client = {"name": "stalled", "version": "1"}
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
            served.http.post(address, json=call(0, "initialize", **hello)).raise_for_status()

            def ask():
                return served.http.post(address, json=call(next(numbers), "tools/list"))

            numbers = itertools.count(1)
            assert any(ask().status_code == 429 for _ in range(5000))
            assert query.memory_info().rss - before < 100 * 2**20

            writers.wait_for_more()
            assert finds(served, "walrus")
            async with served.mcp("sse") as other:
                assert result_of(await other.call_tool("synapse_status", {}))["ingest_running"]
            refusal = ask()
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
            assert "replies" in refusal.text
        eventually(lambda: served.http.post(address, json=call(0, "ping")).status_code == 404)
        assert (writers.refusals, writers.lost_connections) == ([], 0)
