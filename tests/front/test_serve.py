"""`synapsed serve` as processes: supervision, stopping and refusing to start."""

import socket

import psutil

from tests.support.served import eventually, serving


def alive(processes):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_alive, processes))


def finds(served, word):
    response = served.http.post("/api/query", json={"query": word, "vector_weight": 0})
    return response.raise_for_status().json()["results"]


def test_killed_services_are_restarted_and_none_outlives_a_killed_supervisor(tmp_path, repository):
    with serving(tmp_path, repository) as served:
        url = served.url
        eventually(lambda: f"{url}/sse?token={served.token}" in served.log.read_text())
        eventually(lambda: finds(served, "marmalade"))

        killed = served.processes("query") + served.processes("ingest")
        assert len(killed) == 2
        for process in killed:
            process.kill()
        eventually(lambda: not alive(killed))
        (repository / "later.py").write_text("def quince(): ...\n")
        eventually(served.is_healthy)
        assert served.url == url
        eventually(lambda: finds(served, "quince"))

        family = psutil.Process(served.process.pid).children(recursive=True)
        served.process.kill()
        eventually(lambda: not alive(family), seconds=20)


def test_a_signal_ends_open_streams_cleanly_and_no_token_is_logged(tmp_path):
    with serving(tmp_path, SYNAPSE_TOKEN="chosen-by-the-user") as served:
        second = served.cli("serve", check=False)
        assert second.returncode == 1
        assert f"already serving {served.store.database} at {served.url}" in second.stderr

        with served.http.stream("GET", "/sse?token=chosen-by-the-user") as stream:
            served.process.terminate()
            assert b"event: endpoint" in stream.read()
        assert served.process.wait(30) == 0
        assert not served.processes("query") + served.processes("ingest")
        log = served.log.read_text()
        assert "Traceback" not in log
        assert "ERROR" not in log
        assert all(line.startswith("  ") for line in log.splitlines() if "chosen-by" in line)


def test_what_cannot_be_served_is_refused_with_the_reason(idle, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, reason in [
            (["serve", "--port", taken.getsockname()[1]], "Choose another with --port"),
            (["query", "--no-auth", "--host", "192.0.2.1"], "--no-auth would let anyone"),
            (["serve", tmp_path / "absent"], "There is no folder"),
            (["serve", "--db", tmp_path], "is a folder"),
        ]:
            done = idle.cli(*arguments, check=False)
            assert done.returncode == 1
            assert reason in done.stderr
            assert "Traceback" not in done.stderr


def test_the_services_also_run_apart(idle, repository):
    worker = idle.spawn("ingest", repository, "--exclude", "*.txt")
    idle.start("query")
    eventually(lambda: finds(idle, "mint_token"))
    assert not finds(idle, "marmalade")
    worker.terminate()
    assert worker.wait(30) == 0
    assert idle.cli("stop").stdout == "Stopped.\n"
    assert idle.process.wait(30) == 0
    assert idle.cli("stop").stdout == "The service is not running.\n"
