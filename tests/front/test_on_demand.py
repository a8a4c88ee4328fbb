"""The service that the bridge and the commands start for themselves."""

import http.server
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec

from synapsed.presence import Presence, is_running, read_presence
from synapsed_shared.workspaces import read_records
from tests.support.served import eventually, free_port

GRAPH = "memory://knowledge-graph"


def create(name):
    entities = [{"name": name, "entityType": "test", "observations": []}]
    return {"name": "create_entities", "arguments": {"entities": entities}}


def names(result):
    return [entity["name"] for entity in result["structuredContent"]["entities"]]


def test_ten_clients_share_one_service_which_exits_once_they_have_left(
    idle, repository, raw_bridge, tmp_path
):
    # Would run in any child that had the repository on its import path.
    (repository / "src" / "msgspec.py").write_text("raise SystemExit('imported')\n")
    # A model host that never answers, and has the port that the service would like.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        idle.environment |= {
            "SYNAPSE_PORT": str(port),
            "SYNAPSE_IDLE_EXIT_SECONDS": "3",
            "HF_HUB_CACHE": str(tmp_path / "no-models"),
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        }
        bridges = [raw_bridge(idle, cwd=repository / "src") for _ in range(10)]
        with ThreadPoolExecutor(10) as pool:
            assert all(pool.map(raw_bridge.initialize, bridges))
        assert read_presence(idle.store).port != port
        assert [len(idle.processes(role)) for role in ("supervisor", "query", "ingest")] == [1] * 3
        assert [record.root for record in read_records(idle.store)] == [str(repository)]

        # A client that is killed closes its end of the pipes, and no more.
        for bridge in bridges[1:]:
            bridge.process.stdin.close()
            bridge.process.stdout.close()
        assert [bridge.process.wait(30) for bridge in bridges[1:]] == [0] * 9
        time.sleep(3.5)
        assert is_running(idle.store)
        bridges[0].process.stdin.close()
        eventually(lambda: not idle.processes("supervisor"))
        assert not idle.processes("query") + idle.processes("ingest")


def test_a_bridge_outlives_the_service_and_repeats_reads_but_not_writes(idle, raw_bridge):
    reader, writer = raw_bridge(idle), raw_bridge(idle)
    for bridge in (reader, writer):
        bridge.initialize()
    writer.ask("tools/call", **create("before"))
    reader.ask("resources/subscribe", uri=GRAPH)

    (query,) = idle.processes("query")
    query.suspend()
    reader.send(1, "tools/call", name="read_graph")
    writer.send(1, "tools/call", **create("cut off"))
    time.sleep(1)
    query.kill()
    assert "may or may not have been made" in writer.receive()["error"]["message"]
    assert names(reader.receive()["result"]) == ["before"]

    # The handshake and the subscription were repeated to the new service.
    assert reader.ask("resources/list")["resources"][0]["uri"] == GRAPH
    time.sleep(0.3)
    writer.ask("tools/call", **create("after"))
    assert reader.receive()["params"] == {"uri": GRAPH}
    reader.ask("resources/unsubscribe", uri=GRAPH)

    idle.cli("stop")
    time.sleep(0.3)
    assert not is_running(idle.store)
    assert names(writer.ask("tools/call", name="read_graph")) == ["before", "after"]


def test_a_newer_version_or_serve_replaces_it_but_nothing_replaces_serve(idle):
    def pretend_older():
        older = msgspec.structs.replace(read_presence(idle.store), version="0.0.9")
        (idle.store.folder / "service.json").write_bytes(msgspec.json.encode(older))
        return idle.processes("query")

    idle.cli("status")
    old = pretend_older()
    assert "version" not in idle.cli("status").stderr
    assert idle.processes("query") not in ([], old)

    idle.start("--transport", "sse", "--sse-host", "127.0.0.1", "--web-port", "0", "--no-web")
    eventually(lambda: not idle.processes("supervisor"))
    served = pretend_older()
    notes = idle.cli("status", SYNAPSE_EMBEDDING_MODEL="other/model", SYNAPSE_TOKEN="mine").stderr
    assert idle.processes("query") == served
    assert "version 0.0.9" in notes
    assert "SYNAPSE_EMBEDDING_MODEL=Xenova/all-MiniLM-L6-v2, not other/model" in notes
    assert "another SYNAPSE_TOKEN" in notes
    assert idle.token not in notes


def test_the_token_goes_neither_to_whoever_took_the_port_nor_to_a_proxy(idle):
    heard = []

    class Stranger(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            heard.append(f"{self.path} {self.headers}")
            body = b'{"ok": true, "proof": "a guess"}'
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Stranger) as stranger:
        threading.Thread(target=stranger.serve_forever, daemon=True).start()
        port = stranger.server_port
        crashed = Presence("99", True, "127.0.0.1", port, "the-secret", {})
        (idle.store.folder / "service.json").write_bytes(msgspec.json.encode(crashed))
        proxy = f"http://127.0.0.1:{port}"
        done = idle.cli(
            "status", "--json", SYNAPSE_TOKEN="the-secret", http_proxy=proxy, no_proxy=""
        )
        stranger.shutdown()
    assert json.loads(done.stdout)["workspaces"] == []
    assert heard
    assert all(h.startswith("/health?") and "the-secret" not in h for h in heard)


def test_a_service_that_cannot_start_says_why(idle):
    done = idle.cli("--no-auth", "--host", "192.0.2.1", "--port", free_port(), check=False)
    assert done.returncode == 1
    assert done.stdout == ""
    assert "could not start. --no-auth would let anyone" in done.stderr
