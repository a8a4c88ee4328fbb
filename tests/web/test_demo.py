import asyncio
import re
import subprocess
from pathlib import Path

import httpx
import pytest

from synapsed import Conflict, DemoFeeder
from synapsed.presence import read_presence, stop_service
from synapsed_shared.store import Store
from tests.support.served import eventually, scratch


async def until(condition):
    async with asyncio.timeout(60):
        while not (value := await condition()):
            await asyncio.sleep(0.05)
    return value


async def test_the_feeder_tells_its_story_again_on_each_run(synapse):
    async def story_is_told():
        watched = (await synapse.list_memories(tag=["watch"])).memories
        verdicts = {m.anchor.scope_path.rpartition(":")[2]: m.anchor.status for m in watched}
        ending = {"order_total": "fresh", "issue_token": "stale", "shipping_cost": "suspect"}
        return len(watched) == 3 and verdicts == ending

    async def all_outcomes_are_seen():
        # Asked for one by one: on a slow machine, the promoted are soon far from the latest.
        pools = [
            (await synapse.list_candidates(status=status)).candidates
            for status in ("pending", "promoted", "discarded")
        ]
        return all(pools) and [candidate for pool in pools for candidate in pool]

    async with DemoFeeder(synapse, interval_ms=20):
        await until(story_is_told)
        pool = await until(all_outcomes_are_seen)
        [workspace] = (await synapse.status()).workspaces
        own = await synapse.remember("My own note.", target_scope="proj:demo")
    assert not Path(workspace.root).exists()
    memories = (await synapse.list_memories()).memories
    assert all(each.scope_path.startswith("proj:demo") for each in [*pool, *memories])

    async with DemoFeeder(synapse, interval_ms=20):
        await until(story_is_told)
    assert (await synapse.get_memory(own.entity_id)).status == "live"


async def test_a_seed_replays_its_stream(synapse):
    async def stream(seed):
        earlier = (await synapse.stats()).candidates

        async def five_more():
            pool = (await synapse.list_candidates(limit=100)).candidates[::-1][earlier:]
            return pool[4:] and [(c.content, c.scope_path, c.confidence) for c in pool[:5]]

        async with DemoFeeder(synapse, interval_ms=30, seed=seed):
            return await until(five_more)

    assert await stream(7) == await stream(7) != await stream(8)


async def test_a_real_project_named_demo_is_left_alone(synapse):
    await synapse.remember("Ours.", target_scope="proj:demo")
    feeder = DemoFeeder(synapse)
    feeder.start()
    with pytest.raises(Conflict, match="not the demo's own"):
        await feeder.stop()
    assert [memory.content for memory in (await synapse.list_memories()).memories] == ["Ours."]


def test_the_command_serves_a_store_of_its_own(tmp_path, default_browser):
    command, opened = default_browser
    for_real_code = {"SYNAPSE_INCLUDE": "src/**", "SYNAPSE_REDIS_URL": "not-for-the-demo"}
    with scratch(tmp_path, SYNAPSE_DEMO_INTERVAL="50", BROWSER=command, **for_real_code) as real:
        process = real.spawn("--demo", "--demo-seed", "7", "--web-open")
        link = eventually(
            lambda: re.search(r"Web UI +(\S+)/memory\S+token=(\S+)", real.log.read_text())
        )
        assert opened().startswith(link[1])
        headers = {"Authorization": link[2]}
        with httpx.Client(base_url=link[1], headers=headers, trust_env=False, timeout=60) as http:
            eventually(lambda: http.get("/api/check").json()["counts"]["stale"])
            assert http.get("/api/revision").json()["demo"]
            [workspace] = http.get("/api/status").json()["workspaces"]
        process.terminate()
        assert process.wait(30) == 0
        assert not Path(workspace["root"]).exists()
        assert not real.store.database.exists()
        assert not re.search("Traceback|WARNING", real.log.read_text())


def test_a_client_gets_mcp_from_the_demo_and_can_turn_the_pages_off(tmp_path):
    with scratch(tmp_path, SYNAPSE_DEMO="1") as real:
        demo = Store(real.store.database.with_name("synapse-demo.db"))
        try:
            client = real.spawn("--no-web", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            client.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
            client.stdin.flush()
            assert b'"result"' in client.stdout.readline()
            service = read_presence(demo)
            assert real.http.get(f"{service.url}/?token={service.token}").status_code == 404
            assert "--no-web" in real.cli("ui", "--no-open", check=False).stderr
        finally:
            stop_service(demo)
