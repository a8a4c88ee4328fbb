"""An SSE client asks and asks but reads nothing, while others write memories."""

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
            # The list of tools is some tens of kilobytes each time.
            for number in range(1, 5000):
                reply = served.http.post(address, json=call(number, "tools/list"))
                if reply.status_code != 202:
                    break
            assert (reply.status_code, reply.headers.get("Retry-After")) == (429, "1")
            assert "replies" in reply.text
            assert query.memory_info().rss - before < 100 * 2**20

            writers.wait_for_more()
            assert finds(served, "walrus")
            async with served.mcp("sse") as other:
                assert result_of(await other.call_tool("synapse_status", {}))["ingest_running"]
        eventually(lambda: served.http.post(address, json=call(0, "ping")).status_code == 404)
        assert (writers.refusals, writers.lost_connections) == ([], 0)
