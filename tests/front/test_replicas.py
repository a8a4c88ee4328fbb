"""Several query services on one store, and what the service tells of its settings."""

import asyncio
import json
import subprocess
import sys

import pytest

from synapsed import Synapse
from synapsed.presence import running_services
from synapsed_query.memory.retention import collect_if_due
from tests.support.served import SYNAPSED, eventually

SECRETS = {
    "SYNAPSE_REDIS_URL": "redis://:first-hidden@127.0.0.1:1",
    "SYNAPSE_EMBEDDING_API_KEY": "second-hidden",
}


@pytest.mark.system
def test_commands_use_any_replica_and_stop_ends_them_all(idle):
    def listening():
        return [service.url for service in running_services(idle.store) if service.port]

    idle.start("query")
    others = [idle.spawn("query") for _ in range(2)]
    eventually(lambda: len(listening()) == 3)
    assert f"Replicas: {', '.join(listening())}" in idle.cli("status").stdout
    elsewhere = idle.cli("query", check=False, SYNAPSE_DATABASE_URL="postgresql:///other")
    assert "another SYNAPSE_DATABASE_URL" in elsewhere.stderr

    idle.process.kill()
    idle.process.wait()
    assert f"at {listening()[0]}" in idle.cli("status").stdout
    report = idle.cli("doctor", check=False).stdout
    assert f"answers at {listening()[0]}" in report
    assert f"Replicas: {', '.join(listening())}" in report
    assert not idle.processes("supervisor")
    assert idle.cli("stop").stdout == "Stopped 2 replicas.\n"
    assert [process.wait(30) for process in others] == [0, 0]


@pytest.mark.system
def test_secret_settings_are_compared_but_never_shown(idle):
    idle.environment |= SECRETS | {"SYNAPSE_LOG_FORMAT": "json"}
    idle.start("query")
    assert "running service" not in idle.cli("status").stderr
    notes = idle.cli("status", SYNAPSE_EMBEDDING_API_KEY="third-hidden").stderr
    assert "has another SYNAPSE_EMBEDDING_API_KEY" in notes
    refused = idle.cli("status", check=False, SYNAPSE_DATABASE_URL="postgresql://me:hidden@/x")
    assert (refused.returncode, "two places" in refused.stderr) == (1, True)
    record = (idle.store.folder / "service.json").read_text()
    assert "hidden" not in notes + refused.stderr + record + idle.log.read_text()
    assert idle.token not in idle.log.read_text()

    failed = idle.cli("serve", check=False)
    assert json.loads(failed.stderr)["level"] == "error"


@pytest.mark.system
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on open sockets")
def test_connections_are_kept_within_the_limit_on_open_files(idle):
    limited = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *SYNAPSED, "query"]
    with subprocess.Popen(
        limited, env=idle.environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as service:
        warning = service.stderr.readline()
        service.terminate()
    assert "Accepting 128 connections, not 4096" in warning


async def test_replicas_keep_one_rhythm_of_collection(synapse, embedder):
    async with Synapse(synapse.settings, embedder=embedder) as replica:
        services = [each.context.service for each in (synapse, replica)]
        assert any(await asyncio.gather(*map(collect_if_due, services)))
        assert await asyncio.gather(*map(collect_if_due, services)) == [None, None]
