"""The Compose topology as processes: a proxy, two replicas, ingest, a worker, Redis, PostgreSQL."""

import asyncio
import contextlib
import json

import httpx
import pytest
from mcp import Client
from mcp.client.sse import sse_client

from tests.support import postgres, redis_server
from tests.support.repos import repository
from tests.support.served import eventually, result_of
from tests.support.sse import figures, sse_session, tool_call, until
from tests.support.topology import REPLICAS, deployed

pytestmark = [pytest.mark.system, pytest.mark.timeout(400)]

CODE = {"tides.py": 'def high_water():\n    """When the harbour is deepest."""\n'}
SEARCH = {"query": "harbour"}


@pytest.fixture
def team(tmp_path):
    with deployed(tmp_path, repository(tmp_path / "app", CODE)) as deployment:
        deployment.wait_until_ready()
        yield deployment


async def test_a_team_s_deployment_outlasts_each_replica(team):
    headers = team.http.headers
    options = {"base_url": team.url, "headers": headers, "trust_env": False, "timeout": 60}
    async with httpx.AsyncClient(**options) as http, contextlib.AsyncExitStack() as stack:
        await clients_share_one_memory_and_one_index(team)
        sessions = await session_on_each_replica(http, stack)
        await stopping_a_replica_fails_no_call(team, http, sessions["one"])
        await asyncio.to_thread(team.start, "query-1")
        sessions = await session_on_each_replica(http, stack)
        await killing_a_replica_ends_only_its_own_streams(team, http, sessions)
    the_proxy_takes_what_a_replica_does(team)
    commands_and_probes_follow(team)
    logs_are_json_and_hold_no_secret(team)


async def clients_share_one_memory_and_one_index(team):
    sse, streamable = (f"{team.url}/{path}?token={team.token}" for path in ("sse", "mcp"))
    async with Client(sse_client(sse)) as writer, Client(streamable) as reader:
        result_of(await writer.call_tool("synapse_remember", {"text": "The harbour silts up."}))
        for _ in range(4):
            found = str(result_of(await reader.call_tool("synapse_hybrid_query", SEARCH)))
            assert "silts up" in found
            assert "high_water" in found
    for name in REPLICAS:
        assert "silts up" in team.http.post(f"{team.url_of(name)}/api/query", json=SEARCH).text
    seen = figures(team.http.get("/metrics"))
    assert seen["synapsed_workspaces", "ready"] == seen[("synapsed_ingest_up",)] == 1
    assert seen[("process_resident_memory_bytes",)] > 0


async def session_on_each_replica(http, stack):
    sessions = {}

    async def has_both():
        session = await stack.enter_async_context(sse_session(http))
        sessions[session.address.rpartition("replica=")[2]] = session
        await asyncio.sleep(0.1)
        return sessions.keys() == {"one", "two"}

    await until(has_both)
    for session in [*sessions.values()] * 5:
        await searches(session)
    return sessions


async def searches(session):
    assert "high_water" in str(await session.ask(tool_call(1, "synapse_hybrid_query", **SEARCH)))


async def stopping_a_replica_fails_no_call(team, http, its_session):
    replica = team.processes["query-1"]
    replica.terminate()
    direct = team.url_of("query-1")
    eventually(lambda: team.http.get(f"{direct}/ready").status_code == 503)
    assert team.http.get(f"{direct}/health").status_code == 200
    await searches(its_session)
    while replica.poll() is None:
        calls = [http.post("/api/query", json=SEARCH) for _ in range(4)]
        assert {response.status_code for response in await asyncio.gather(*calls)} == {200}
        await asyncio.sleep(0.05)
    assert replica.returncode == 0
    assert await its_session.reply() is None


async def killing_a_replica_ends_only_its_own_streams(team, http, sessions):
    team.kill("query-1")
    with contextlib.suppress(httpx.TransportError):
        assert await sessions["one"].reply() is None
    assert "open a new stream" in (await sessions["one"].post(tool_call(1, "synapse_status"))).text
    await searches(sessions["two"])
    for _ in range(4):
        assert "silts up" in (await http.post("/api/query", json=SEARCH)).text
    async with sse_session(http) as afresh:
        await searches(afresh)


def the_proxy_takes_what_a_replica_does(team):
    def padded(size):
        return team.http.get("/api/status", headers={"X-Padding": "x" * size})

    assert padded(60_000).status_code == 200
    assert padded(80_000).status_code in (400, 431)


def commands_and_probes_follow(team):
    assert f"at {team.url_of('query-2')}" in team.served.cli("status").stdout
    team.postgres.stop()
    eventually(lambda: team.http.get("/ready").json()["memory"] is False)
    assert team.http.get("/ready").status_code == 503
    assert "high_water" in team.http.post("/api/query", json=SEARCH).text
    team.postgres.start()
    eventually(lambda: team.http.get("/ready").status_code == 200)

    team.served.cli("stop")
    refused = team.http.get("/api/status")
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert "No replica" in refused.json()["error"]


def logs_are_json_and_hold_no_secret(team):
    entries = list(map(json.loads, team.log.read_text().splitlines()))
    assert {entry["process"] for entry in entries} >= {"query", "worker"}
    assert any(e.get("interface") == "sse" and e.get("operation") for e in entries)
    assert '/messages","status":202' in team.proxy_log.read_text()
    logs = team.log.read_text() + team.proxy_log.read_text()
    for secret in (team.token, postgres.PASSWORD, redis_server.PASSWORD, "session_id", "harbour"):
        assert secret not in logs
