from synapsed_shared import __version__

GUARDED = ["/api/echo/1", "/api/nothing", "/schema", "/sse", "/mcp", "/sign-in"]
HEALTH = ["/health", "/api/health", "/healthz"]


async def test_everything_but_health_needs_the_token(http):
    del http.headers["Authorization"]
    for path in GUARDED:
        for extra in ({}, {"headers": {"Authorization": "Bearer no"}}, {"params": {"token": "é"}}):
            assert (await http.get(path, **extra)).status_code == 401, path
    for path in HEALTH:
        assert (await http.get(path)).json() == {"ok": True, "version": __version__}
    for query in ("", "?session_id=" + "0" * 32):
        assert (await http.post(f"/messages{query}", json={})).status_code == 404


async def test_the_token_goes_in_a_header_or_the_address(http, token):
    del http.headers["Authorization"]
    assert (await http.get("/api/echo/1", params={"token": token})).status_code == 200
    for value in (f"bearer {token}", token):
        assert (await http.get("/api/echo/1", headers={"Authorization": value})).status_code == 200


async def test_other_sites_are_refused_on_every_route_even_with_no_auth(start):
    http = await start(no_auth=True)
    del http.headers["Authorization"]
    port = http.base_url.port
    for path in [*GUARDED, *HEALTH, "/messages", "/"]:
        for headers in (
            {"Host": f"other.example:{port}"},
            {"Host": "127.0.0.1.example"},
            {"Origin": "https://other.example"},
            {"Origin": f"http://localhost:{port + 1}"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"},
        ):
            assert (await http.get(path, headers=headers)).status_code == 403, (path, headers)
    for headers in ({}, {"Host": f"[::1]:{port}"}, {"Origin": f"http://localhost:{port}"}):
        assert (await http.get("/api/echo/1", headers=headers)).status_code == 200


async def test_beyond_loopback_addresses_and_listed_names_are_accepted(start):
    # The setting decides the rule. The test's own socket stays on loopback.
    http = await start(host="0.0.0.0", allowed_hosts="Synapsed.example")
    for host, status in [("192.0.2.7:8765", 200), ("synapsed.example", 200), ("b.example", 403)]:
        assert (await http.get("/api/echo/1", headers={"Host": host})).status_code == status
