"""Memory through MCP, REST and the command line, with the ingest worker down or busy."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.knowledge import entity
from tests.support.repos import repository
from tests.support.served import eventually, result_of, scratch, serving


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with scratch(tmp_path_factory.mktemp("memory")) as served:
        served.start("query")
        yield served


async def test_the_tools_take_and_give_wrongsynapses_fields(served):
    async with served.mcp("http") as client:

        async def call(tool, fields, **arguments):
            result = result_of(await client.call_tool(f"synapse_{tool}", arguments))
            assert set(fields.split()) <= result.keys()
            return result

        at = {"target_scope": "proj:tools/dir:src/file:a.ts"}
        written = "entity_id scope_path anchored_to_entity_id embedded embed_error"
        merge = "memory_kind importance expires_at tags merged_into merged_similarity"
        old = await call("remember", f"{written} {merge}", text="apples", tags='["a"]', **at)
        new = await call("anchor_memory", f"{written} relation", content="boats", **at)
        ids = {"source_id": old["entity_id"], "target_id": new["entity_id"]}
        await call("link_memories", "relation source_id target_id bidirectional", **ids)
        first, second = [
            await call("record_observation", "candidate_id status", content=text)
            for text in ("cliffs", "dunes")
        ]
        promote = {"candidate_id": first["candidate_id"], **at}
        await call("promote_candidate", f"{written} promoted_candidate", **promote)
        await call("discard_candidate", "status", candidate_id=second["candidate_id"])
        await call("list_candidates", "candidates count", status="promoted")
        await call("purge_expired", "deleted message")
        await call("update_memory", "id status", id=new["entity_id"], importance="0.9")
        recall = await call("recall", "count", scopes=["proj:tools"], limit="5")
        search = await call("memory_search", "query count vector_retrieval_used", query="boats")
    assert [memory["content"] for memory in recall["memories"]] == ["boats", "cliffs"]
    assert recall["memories"][0].keys() >= {
        *("id", "type", "scope_path", "name", "memory_kind", "importance", "expires_at"),
        *("last_accessed_at", "tags", "confidence", "created_at", "updated_at"),
    }
    assert search["results"][0].keys() >= {"memory_kind", "importance", "tags", "ranks"}


def test_rest_creates_reads_updates_and_deletes(served):
    http = served.http
    body = {"text": "Herons wade", "target_scope": "proj:rest", "metadata": {"a": 1}}
    created = http.post("/api/memory", json=body, headers={"X-Synapse-Client": "curl"}).json()
    address = f"/api/memory/{created['entity_id']}"
    assert http.patch(address, json={"text": "Herons fish"}).json()["content"] == "Herons fish"
    memory = http.get(address).json()
    assert (memory["client"], memory["graph_paths"], len(memory["history"])) == ("curl", [], 2)
    assert http.get("/api/memory?scope=proj:rest&q=fish").json()["memories"][0]["metadata"] == {
        "a": 1
    }
    assert http.get("/api/search?q=herons").json()["results"][0]["entity"]["metadata"] == {"a": 1}
    assert len(http.get("/api/graph/memory?scope=proj:rest").json()["nodes"]) == 1
    assert http.patch(address, json={}).status_code == 400
    assert http.delete(address).json() == {"id": created["entity_id"], "deleted": True}
    assert http.get(address).status_code == http.delete(address).status_code == 404
    assert http.get("/api/memory/not an id").status_code == 400


def test_rest_runs_the_candidate_lifecycle(served):
    body = {"content": "Otters float", "scope_path": "proj:pool"}
    candidate_id = served.http.post("/api/candidates", json=body).json()["candidate_id"]
    address = f"/api/candidates/{candidate_id}"
    assert served.http.post(f"{address}/promote").json()["scope_path"] == "proj:pool"
    assert served.http.post(f"{address}/discard").status_code == 409
    listed = served.http.get("/api/candidates?status=whatever").json()["candidates"]
    assert (listed[0]["id"], listed[0]["status"]) == (candidate_id, "promoted")


def test_the_commands(served, tmp_path):
    stored = served.cli("remember", "-", "-s", "proj:cli", "--tag", "a", "--json", stdin="Ice\n")
    memory_id = json.loads(stored.stdout)["entity_id"]
    served.cli("memory", "edit", memory_id, "Snow", "falls")
    served.cli("memory", "archive", memory_id)
    served.cli("project", "rename", "cli", "shell")
    assert served.cli("recall", "proj:shell").stdout == "No memories.\n"
    assert "(archived)\n    Snow falls" in served.cli("recall", "proj:shell", "--all").stdout
    assert "text was 'Ice'" in served.cli("memory", "show", memory_id).stdout
    assert served.cli("candidate", "add", "Hail").stdout.startswith("pending")
    assert "0 archived" in served.cli("gc", "--dry-run").stdout
    copy = served.cli("backup", tmp_path).stdout.strip()
    assert "up to date" in served.cli("migrate", "--db", copy).stdout


def test_writes_acknowledged_to_32_clients_survive_the_service_being_killed(tmp_path):
    acknowledged = set()

    def write(name):
        try:
            for number in range(10_000):
                body = {"text": f"{name} {number}", "target_scope": "proj:app"}
                served.http.post("/api/memory", json=body).raise_for_status()
                acknowledged.add(body["text"])
        except httpx.TransportError:
            return

    with scratch(tmp_path) as served:
        for round_ in (1, 2):
            served.start("query")
            with ThreadPoolExecutor(32) as pool:
                writers = [pool.submit(write, f"{round_} {client}") for client in range(32)]
                eventually(lambda enough=70 * round_: len(acknowledged) >= enough)
                served.process.kill()
            assert [writer.exception() for writer in writers] == [None] * 32
        served.start("query")
        stored = served.http.get("/api/memory?limit=500").json()["memories"]
    assert acknowledged <= {memory["content"] for memory in stored}


def test_writes_work_while_the_ingest_worker_is_busy(tmp_path):
    code = "".join(f"def step_{{0}}_{n}():\n    return {n}\n" for n in range(50))
    repo = repository(tmp_path / "app", {f"m{n}.py": code.format(n) for n in range(100)})
    with serving(tmp_path, repo) as served:
        http = served.http

        def states():
            return [each["state"] for each in http.get("/api/status").json()["workspaces"]]

        eventually(lambda: states() == ["embedding"])
        # Held in the middle of its work, with whatever locks it has.
        [worker] = served.processes("ingest")
        worker.suspend()
        try:
            body = {"text": "It must run first", "target_scope": "proj:app/file:m0.py/sym:step_0_0"}
            stored = http.post("/api/memory", json=body).raise_for_status().json()
            http.post(
                "/api/knowledge/entities", json={"entities": [entity("Ada")]}
            ).raise_for_status()
            [memory] = http.get("/api/recall").json()["memories"]
            assert states() == ["embedding"]
        finally:
            worker.resume()
    assert (memory["id"], memory["anchor"]["status"]) == (stored["entity_id"], "fresh")
