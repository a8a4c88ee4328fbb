"""Redis, PostgreSQL and the embedding endpoint go and come back, while memories are written."""

import contextlib
import json

import pytest

from tests.support import embedding_server, postgres, redis_server
from tests.support.faults import Writers, finds, is_complete, project, save, search, warnings
from tests.support.served import eventually, serving

pytestmark = pytest.mark.system


@contextlib.contextmanager
def stopped(server):
    server.stop()
    yield
    server.start()


@contextlib.contextmanager
def configured(server, name, value):
    before = server.client.config_get(name)[name]
    with server.client.client() as admin:
        admin.config_set(name, value)
        admin.client_kill_filter(_type="normal", skipme=True)
        yield
        admin.config_set(name, before)


def test_indexing_waits_for_redis_and_says_why_while_all_else_goes_on(tmp_path):
    root = project(tmp_path)
    with redis_server.RedisServer(tmp_path) as redis:
        redis.stop()
        with serving(tmp_path, root, SYNAPSE_REDIS_URL=redis.url) as served, Writers(served) as w:
            eventually(lambda: "waits for Redis" in warnings(served))
            doctor = json.loads(served.cli("doctor", "--json", check=False).stdout)["findings"]
            assert [each["level"] for each in doctor if each["check"] == "watcher"] == ["warning"]
            w.wait_for_more()
            redis.start()
            eventually(lambda: is_complete(served))

            for word, fault, cause in [
                ("killed", stopped(redis), f"127.0.0.1:{redis.port}"),
                ("hung", redis.frozen(), "Timeout"),
                ("full", configured(redis, "maxmemory", 1), "out of memory"),
                ("locked", configured(redis, "requirepass", "another"), "Check the password"),
            ]:
                with fault:
                    save(root, word)
                    eventually(
                        lambda c=cause, word=word: c in (said := warnings(served)) and word in said
                    )
                    found = search(served, "walrus").json()
                    assert found["results"]
                    assert "waits for Redis" in " ".join(found["warnings"])
                    assert redis_server.PASSWORD not in warnings(served)
                    w.wait_for_more()
                eventually(lambda word=word: finds(served, word) and is_complete(served))

            # With nothing to index, too.
            with stopped(redis):
                eventually(lambda: "waits for Redis" in warnings(served))
            assert (w.refusals, w.lost_connections) == ([], 0)
    log = served.log.read_text()
    assert "waits for Redis" in log
    assert "Traceback" not in log
    assert redis_server.PASSWORD not in log


def test_writes_are_refused_without_postgresql_and_none_acknowledged_is_lost(tmp_path):
    root = project(tmp_path)
    with (
        postgres.Postgres() as server,
        serving(tmp_path, root, SYNAPSE_DATABASE_URL=server.new_database()) as served,
        Writers(served) as writers,
    ):
        eventually(lambda: is_complete(served))
        for word, end in [("stopped", server.stop), ("crashed", server.kill)]:
            writers.wait_for_more()
            before = len(writers.refusals)
            end()
            eventually(lambda before=before: len(writers.refusals) > before)
            save(root, word)
            eventually(lambda word=word: finds(served, word))
            [warning] = served.http.get("/api/status").json()["warnings"]
            assert "Memory cannot be reached" in warning
            assert "PostgreSQL" in warning
            server.start()
            eventually(lambda: not served.http.get("/api/status").json()["warnings"])
        assert writers.lost_connections == 0
    assert all("PostgreSQL" in text for _, text in writers.refusals), writers.refusals
    assert postgres.PASSWORD not in f"{writers.refusals} {served.log.read_text()}"


def test_vectors_wait_for_the_endpoint_while_words_do_not(tmp_path, endpoint):
    root = project(tmp_path)
    endpoint.stop()
    with serving(tmp_path, root, **endpoint.variables) as served, Writers(served) as writers:
        for word in ("atstart", "later"):
            save(root, word)
            eventually(lambda word=word: finds(served, word))
            eventually(lambda: f"{endpoint.url}/embeddings cannot be reached" in warnings(served))
            writers.wait_for_more()
            endpoint.start()
            eventually(lambda: is_complete(served))
            query = {"query": "a sea mammal with tusks", "types": ["function"]}
            eventually(lambda q=query: served.http.post("/api/query", json=q).json()["results"])
            if word == "atstart":
                endpoint.stop()
        assert (writers.refusals, writers.lost_connections) == ([], 0)
    assert embedding_server.KEY not in served.log.read_text()
