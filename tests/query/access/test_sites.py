import pytest

from synapsed_query.server.sites import Sites
from synapsed_shared.errors import Forbidden, InvalidRequest
from synapsed_shared.settings import Settings
from tests.support.team import OWNER, bearer

LISTS = {
    "allowed_hosts": "https://Synapsed.example/, *.team.example:8443",
    "cors_origins": "https://Tools.example:443/, https://*.pages.example, http://localhost:6274",
}


@pytest.mark.parametrize(
    ("host", "origin", "verdict"),
    [
        ("synapsed.example", "https://synapsed.example", "own"),
        ("synapsed.example:443", "https://synapsed.example", "own"),
        ("a.team.example:8443", "https://a.team.example:8443", "own"),
        ("synapsed.example", "https://tools.example", "listed"),
        ("synapsed.example", "https://a.pages.example", "listed"),
        ("127.0.0.1:8765", "http://localhost:6274", "listed"),
        ("evilteam.example", "https://tools.example", "refused"),
        ("synapsed.example.evil.example", "https://tools.example", "refused"),
        ("synapsed.example", "https://synapsed.example:8443", "refused"),
        ("synapsed.example", "http://tools.example", "refused"),
        ("synapsed.example", "https://tools.example:444", "refused"),
        ("synapsed.example", "https://evilpages.example", "refused"),
        ("a.team.example", "https://b.team.example", "refused"),
        ("synapsed.example", "null", "refused"),
    ],
)
def test_only_listed_hosts_and_origins_pass(host, origin, verdict):
    try:
        cors = Sites(Settings.load({}, **LISTS)).check({"host": host, "origin": origin})
    except Forbidden:
        cors = None
    assert ("refused" if cors is None else "listed" if cors else "own") == verdict


@pytest.mark.parametrize(
    "settings",
    [
        {"cors_origins": "tools.example"},
        {"cors_origins": "https://tools.example/app"},
        {"cors_origins": "*", "no_auth": True},
        {"allowed_hosts": "a.example b.example"},
        {"allowed_hosts": "*"},
    ],
)
def test_a_list_that_could_not_work_or_is_unsafe_is_refused_by_name(settings):
    with pytest.raises(InvalidRequest, match=f"SYNAPSE_{next(iter(settings)).upper()}"):
        Sites(Settings.load({}, **settings))


async def test_a_listed_origin_can_ask_first_and_read_answers_but_still_needs_a_token(replica):
    http = (await replica(**LISTS)).http
    page = {"Origin": "https://tools.example", "Sec-Fetch-Site": "cross-site"}
    asking = {"Access-Control-Request-Method": "PATCH", "Access-Control-Request-Headers": "x-a"}
    allowed = await http.options("/api/memory/1", headers=page | asking)
    assert (allowed.status_code, allowed.headers["access-control-allow-headers"]) == (204, "x-a")
    assert "PATCH" in allowed.headers["access-control-allow-methods"]
    for path, token, status in [
        ("/api/status", "", 401),
        ("/no", OWNER, 404),
        ("/sse", OWNER, 200),
    ]:
        async with http.stream("GET", path, headers=page | bearer(token)) as answer:
            assert answer.status_code == status
            assert answer.headers["access-control-allow-origin"] == page["Origin"]
    refused = await http.options("/mcp", headers=asking | {"Origin": "https://other.example"})
    assert (refused.status_code, "access-control-allow-origin" in refused.headers) == (403, False)
