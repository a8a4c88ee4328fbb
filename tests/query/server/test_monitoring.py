import logging

from synapsed_shared.store import Store
from synapsed_shared.workspaces import request_indexing
from tests.support.sse import figures, sse_session, tool_call, until


async def test_calls_are_timed_and_failures_counted_by_operation_and_interface(http):
    await http.get("/api/echo/1")
    await http.delete("/api/fail")
    await http.post("/mcp", json=tool_call(1, "fail", expected=False))
    async with sse_session(http) as session, sse_session(http, params={"bridge": 1}) as bridge:
        for each in (session, session, bridge):
            await each.ask(tool_call(1, "echo", id="x"))
        seen = figures(await http.get("/metrics"))
    counts = {key[1:]: n for key, n in seen.items() if key[0].endswith("duration_seconds_count")}
    assert counts == {
        ("rest", "echo"): 1,
        ("rest", "fail"): 1,
        ("streamable", "fail"): 1,
        ("sse", "echo"): 2,
        ("stdio", "echo"): 1,
    }
    errors = {key[1:]: n for key, n in seen.items() if key[0] == "synapsed_call_errors_total"}
    assert errors == {("rest", "fail", "409"): 1, ("streamable", "fail", "500"): 1}
    assert seen[("synapsed_open_streams",)] == 2
    assert seen["synapsed_http_responses_total", "202"] == 3


async def test_what_clients_send_makes_no_new_series(http):
    async def series_after(name):
        await http.get(f"/api/echo/{name}", headers={"X-Synapse-Client": name})
        await http.get(f"/{name}")
        await http.post("/mcp", json=tool_call(1, name))
        return figures(await http.get("/metrics")).keys()

    assert await series_after("one") == await series_after("another")


async def test_an_index_that_nobody_works_on_shows_its_lag(http, tmp_path):
    assert figures(await http.get("/metrics"))[("synapsed_index_lag_seconds",)] == 0
    (tmp_path / "secret-project").mkdir()
    request_indexing(Store(tmp_path / "synapse.db"), tmp_path / "secret-project")

    async def lags():
        return figures(await http.get("/metrics"))[("synapsed_index_lag_seconds",)] > 0.1

    await until(lags)
    page = await http.get("/metrics")
    assert figures(page)["synapsed_workspaces", "indexing"] == 1
    assert figures(page)[("synapsed_ingest_up",)] == 0
    assert "secret-project" not in page.text
    assert page.headers["Content-Type"].startswith("text/plain; version=")


async def test_readiness_needs_no_token_but_metrics_do(http):
    del http.headers["Authorization"]
    assert (await http.get("/ready")).json() == {"ready": True, "memory": True, "stopping": False}
    assert (await http.get("/metrics")).status_code == 401


async def test_each_request_is_logged_without_its_token_or_its_text(start, token, caplog):
    caplog.set_level(logging.INFO, "synapsed_query")
    http = await start(log_format="json")
    await http.get("/ready")
    await http.get("/api/echo/1", params={"token": token, "tags": "private"})
    await http.post("/mcp", json=tool_call(1, "echo", id="x", mode="private"))
    await http.get("/api/echo/1", headers={"Authorization": "Bearer private"})
    await until(lambda: len(caplog.records) >= 3)
    lines = [record.fields for record in caplog.records]
    wanted = ("path", "status", "operation", "error_status")
    assert [tuple(map(line.get, wanted)) for line in lines] == [
        ("/api/echo/1", 200, "echo", None),
        ("/mcp", 200, "echo", 400),
        ("/api/echo/1", 401, None, 401),
    ]
    assert token not in str(lines)
    assert "private" not in str(lines)
