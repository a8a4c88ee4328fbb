"""Past a limit comes a clear refusal, and slow clients cost the others nothing."""

import asyncio
import contextlib

import pytest

from synapsed_query.server import connections, load, sse, wire
from tests.support.sse import figures, rpc, sse_session, tool_call, until


@pytest.fixture
async def dial():
    """Opens a bare connection to a client's server, and sends it some bytes."""
    with contextlib.ExitStack() as stack:

        async def dial(http, sent=b""):
            reader, writer = await asyncio.open_connection("127.0.0.1", http.base_url.port)
            # A writer that nobody holds closes its connection.
            stack.callback(lambda: writer.transport.abort())
            writer.write(sent)
            return reader, writer

        yield dial


def head(http, line, *headers):
    lines = [f"{line} HTTP/1.1", "Host: localhost", *headers]
    lines.append(f"Authorization: {http.headers['Authorization']}")
    return "\r\n".join([*lines, "", ""]).encode()


async def gauge(http, name):
    return figures(await http.get("/metrics"))[(f"synapsed_{name}",)]


async def falls_to_zero(http, name):
    async def is_zero():
        return not await gauge(http, name)

    await until(is_zero)


async def test_calls_past_the_limit_are_refused_undone_on_every_interface(start, hold, monkeypatch):
    monkeypatch.setattr(load, "MAX_CALLS", 2)
    http = await start(hold.operation)
    async with sse_session(http) as session:
        await session.post(tool_call(1, "hold", id="first"))
        second = asyncio.create_task(http.get("/api/hold/second"))
        await until(lambda: len(hold.begun) == 2)
        assert await gauge(http, "calls_in_progress") == 2

        rest = await http.get("/api/hold/x")
        streamable = await http.post("/mcp", json=tool_call(7, "hold", id="x"))
        for refused in (rest, streamable):
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert "2 calls are already under way" in rest.json()["error"]
        for reply in (streamable.json(), await session.ask(tool_call(7, "hold", id="x"))):
            assert (reply["id"], reply["error"]["message"]) == (7, rest.json()["error"])
        assert (await http.get("/health")).status_code == 200

        hold.release.set()
        assert (await session.reply())["id"] == 1
        assert (await second).status_code == 200
        assert not (await session.ask(tool_call(8, "hold", id="later")))["result"]["isError"]
    assert sorted(hold.begun) == ["first", "later", "second"]


async def test_one_stream_cannot_take_every_call(start, hold, monkeypatch):
    monkeypatch.setattr(sse, "MAX_UNANSWERED", 3)
    http = await start(hold.operation)
    async with sse_session(http) as session:
        posts = [await session.post(tool_call(n, "hold", id="x")) for n in range(4)]
        assert [post.status_code for post in posts] == [202, 202, 202, 429]
        assert posts[-1].headers["Retry-After"] == "1"
        assert (await http.get("/api/echo/1")).status_code == 200
        hold.release.set()


async def test_a_client_that_reads_nothing_is_refused_and_then_cut_off(http, monkeypatch):
    large = tool_call(1, "echo", id="x", tags=["x" * 100_000] * 10)
    async with sse_session(http) as session:
        statuses = [(await session.post(large)).status_code for _ in range(40)]
        assert (statuses[0], statuses[-1]) == (202, 429)
        assert await gauge(http, "stream_backlog_bytes") < sse.MAX_BACKLOG_BYTES + 3 * 2**20
        assert (await http.get("/api/echo/1")).status_code == 200

        monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0.5)
        await falls_to_zero(http, "open_streams")
        await falls_to_zero(http, "stream_backlog_bytes")
        assert (await session.post(large)).status_code == 404


async def test_streams_leave_half_the_connections_for_posts(start):
    http = await start(max_connections=4)
    async with sse_session(http) as session, sse_session(http):
        refused = await http.get("/sse")
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert "2 streams are already open" in refused.text
        assert (await session.ask(rpc(1, "ping")))["result"] == {}
    await falls_to_zero(http, "open_streams")


async def test_a_connection_is_refused_only_when_the_others_are_all_at_work(
    start, hold, dial, monkeypatch
):
    monkeypatch.setattr(connections, "EVICTABLE_SECONDS", 0)
    http = await start(hold.operation, max_connections=3)
    unfinished = head(http, "PATCH /api/echo/1", "Content-Length: 9") + b"{"
    slow = [await dial(http, sent) for sent in (b"", b"GET /hea", unfinished)]
    busy = []
    for number in range(3):
        busy.append(await dial(http, head(http, f"GET /api/hold/{number}")))
        await until(lambda: len(hold.begun) == len(busy))
    for reader, _ in slow:
        with contextlib.suppress(ConnectionResetError):
            assert await reader.read() == b""

    refused = await http.get("/api/echo/1")
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert "SYNAPSE_MAX_CONNECTIONS" in refused.json()["error"]
    hold.release.set()
    for reader, _ in busy:
        assert b"200 OK" in await reader.readline()
    assert (await http.get("/api/echo/1")).status_code == 200


async def test_a_request_has_a_time_and_its_headers_a_size(http, dial, monkeypatch):
    padding = "X-Padding: " + "x" * connections.MAX_HEAD_BYTES
    reader, _ = await dial(http, head(http, "GET /health", padding))
    assert (await reader.read()).startswith(b"HTTP/1.1 431")
    reader, writer = await dial(http, head(http, "GET /health", padding[:60_000]) * 2)
    for _ in range(2):
        assert b"200 OK" in await reader.readuntil(b"}")
    writer.write(head(http, "GET /health") * 100)
    assert (await reader.read()).count(b"200 OK") < 100

    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0.2)
    unfinished = head(http, "PATCH /api/echo/1", "Content-Length: 9") + b"{"
    slow = [(await dial(http, sent))[0] for sent in (b"", b"GET /hea", unfinished)]
    assert [(await reader.read())[:12] for reader in slow] == [b"", *[b"HTTP/1.1 408"] * 2]


async def test_large_bodies_share_one_allowance_which_small_ones_do_not_need(
    start, hold, monkeypatch
):
    monkeypatch.setattr(load, "MAX_HELD_BYTES", 2**20)
    http = await start(hold.operation)
    large = b"{}" + b" " * 2**20
    first = asyncio.create_task(http.request("GET", "/api/hold/1", content=large))
    await until(lambda: hold.begun)
    refused = await http.patch("/api/echo/1", content=large)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert (await http.patch("/api/echo/1", content=large[:60_000])).status_code == 200
    hold.release.set()
    await first
    assert (await http.patch("/api/echo/1", content=large)).status_code == 200


async def test_an_oversized_message_gets_a_json_rpc_error(http):
    refused = await http.post("/mcp", content=b" " * (wire.MAX_BODY_BYTES + 1))
    assert (refused.status_code, refused.json()["error"]["code"]) == (413, -32600)


async def test_stopping_finishes_the_calls_under_way_and_then_ends_the_streams(start, hold, caplog):
    http = await start(hold.operation)
    async with sse_session(http) as working, sse_session(http) as quiet:
        await working.post(tool_call(1, "hold", id="sse"))
        rest = asyncio.create_task(http.get("/api/hold/rest"))
        await until(lambda: len(hold.begun) == 2)
        stopping = asyncio.create_task(http.stop_server())
        assert await quiet.reply() is None
        await asyncio.sleep(0.3)
        assert not stopping.done()

        hold.release.set()
        assert not (await working.reply())["result"]["isError"]
        assert await working.reply() is None
        assert (await rest).status_code == 200
        await stopping
    assert not caplog.records


async def test_a_call_that_outlasts_the_stop_is_told_so(start, hold, monkeypatch):
    monkeypatch.setattr(wire, "FINISH_SECONDS", 0.2)
    http = await start(hold.operation)
    rest = asyncio.create_task(http.get("/api/hold/1"))
    await until(lambda: hold.begun)
    await http.stop_server()
    assert (await rest).status_code == 503
    assert "may or may not have been made" in (await rest).text
