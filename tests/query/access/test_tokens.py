import asyncio
import contextlib
import json
import time

import pytest
from click.testing import CliRunner

from synapsed.cli import synapsed
from synapsed_query.server import wire
from synapsed_query.server.access import owner_token
from synapsed_shared.errors import Conflict, InvalidRequest, NotFound
from synapsed_shared.settings import Settings
from tests.support.postgres import Postgres
from tests.support.repos import git, repository
from tests.support.team import OWNER, SECRET, bearer

STATUS = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "synapse_status"}}


async def command(team, *arguments):
    """What ``synapsed token ARGUMENTS`` prints."""
    line = ["token", *arguments, "--db", team.owner.settings.db_path]
    done = await asyncio.to_thread(CliRunner().invoke, synapsed, line, catch_exceptions=False)
    return done.stdout.strip()


async def status_of(team, token, route="GET /api/status"):
    return (await team.rest(token, route)).status_code


async def projects_of(team, token):
    return [p["name"] for p in (await team.rest(token, "GET /api/projects")).json()["projects"]]


@contextlib.asynccontextmanager
async def sse(team, token):
    """The stream's data lines, and the address to post to."""
    async with team.http.stream("GET", "/sse", params={"token": token}) as stream:
        data = (line[6:] async for line in stream.aiter_lines() if line.startswith("data: "))
        yield data, await anext(data)


async def test_a_token_is_made_listed_and_revoked_and_never_stored(team):
    secret = await command(team, "create", "ci", "--project", "shop", "--graph", "notes", "--write")
    await command(team, "create", "ada@example.com")
    assert await projects_of(team, secret) == ["shop"]
    ada, ci = json.loads(await command(team, "list", "--json"))["tokens"]
    assert (ci["access"], ci["projects"], ci["graphs"]) == ("read-write", ["shop"], ["notes"])
    assert (ada["access"], ada["projects"], ada["graphs"]) == ("read-only", None, None)
    for file in team.owner.settings.store.database.parent.rglob("*"):
        assert secret[-20:] not in file.name
        assert file.is_dir() or secret[-20:].encode() not in file.read_bytes()
    for arguments, error, message in [
        (["create", "ci"], Conflict, "already"),
        (["create", "../x"], InvalidRequest, "cannot name"),
        (["create", "x", "--project", "shoop"], NotFound, "shop"),
        (["revoke", "cj"], NotFound, "ci"),
    ]:
        with pytest.raises(error, match=message):
            await command(team, *arguments)
    await command(team, "revoke", "ci")
    assert await status_of(team, secret) == 401
    assert "ci" not in await command(team, "list")
    with pytest.raises(InvalidRequest, match="named token"):
        owner_token(Settings.load({}, token=secret))


async def test_naming_a_project_or_a_graph_gives_only_what_is_named(team):
    for name, flags, projects, graph_status in [
        ("a", ["--project", "shop"], ["shop"], 403),
        ("b", ["--project", "proj:shop", "--all-graphs"], ["shop"], 200),
        ("c", ["--graph", "notes"], [], 200),
        ("d", ["--graph", "notes", "--all-projects"], ["shop", "vault"], 200),
    ]:
        secret = await command(team, "create", name, *flags)
        assert await projects_of(team, secret) == projects
        assert await status_of(team, secret, "GET /api/knowledge") == graph_status
        assert (await team.rest(secret, "POST /api/query", {"query": "cart"})).status_code == 200


async def test_a_damaged_token_is_refused_rather_than_unlimited(team):
    secret = await team.token(projects=["shop"])
    [file] = (team.owner.settings.store.folder / "tokens").glob("*.json")
    file.write_text(file.read_text().replace('"projects"', '"project"'))
    assert await status_of(team, secret) == 401


async def test_revoking_ends_a_token_and_its_streams_on_every_replica(replica):
    first, second = await replica(), await replica()
    secret, other = await first.token(), await first.token("other")
    async with sse(second, secret) as (data, address), sse(second, other) as (others, elsewhere):
        await second.http.post(address, json=STATUS)
        assert "workspaces" in await anext(data)
        first.tokens.revoke("agent")
        assert (await second.http.post(address, json=STATUS)).status_code in (401, 404)
        assert [await status_of(each, secret) for each in (first, second)] == [401, 401]
        assert [line async for line in data] == []
        await second.http.post(elsewhere, json=STATUS)
        assert "workspaces" in await anext(others)


async def test_revoking_ends_a_subscription_over_streamable_http(team):
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
    parameters = {
        "_meta": {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()},
        "notifications": {"resourceSubscriptions": ["memory://knowledge-graph"]},
    }
    message = {"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": parameters}
    headers = bearer(await team.token()) | {
        "Accept": "application/json, text/event-stream",
        "Mcp-Protocol-Version": "2026-07-28",
        "Mcp-Method": "subscriptions/listen",
    }
    async with team.http.stream("POST", "/mcp", json=message, headers=headers) as stream:
        data = (line async for line in stream.aiter_lines() if line.startswith("data: "))
        assert "acknowledged" in await anext(data)
        team.tokens.revoke("agent")
        await team.owner.create_entities([{"name": "a", "entityType": "b", "observations": []}])
        assert [line async for line in data] == []


async def test_a_session_lends_its_rights_to_no_other_token(team):
    reader = await team.token()
    write = STATUS | {"params": {"name": "synapse_remember", "arguments": {"text": "Mine"}}}
    async with sse(team, OWNER) as (_, address):
        assert (
            await team.http.post(address, json=write, headers=bearer(reader))
        ).status_code == 403
    async with sse(team, reader) as (data, address):
        assert (await team.http.post(address, json=write, headers=bearer(OWNER))).status_code == 403
        await team.http.post(address, json=write, headers=bearer(reader))
        assert "read-only" in await anext(data)
    client = {"name": "owner", "version": "1"}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    session = (await team.rpc(OWNER, "initialize", greeting)).headers["mcp-session-id"]
    for token, refusal in ((reader, "read-only"), ("", "token is missing")):
        headers = bearer(token) | {"Mcp-Session-Id": session}
        assert refusal in (await team.http.post("/mcp", json=write, headers=headers)).text


async def sign_in(team, secret):
    return (await team.rest(secret, "POST /sign-in")).json().get("key")


async def test_a_browsers_key_has_its_tokens_rights_and_ends_with_it(team):
    key = await sign_in(team, await team.token(projects=["shop"]))
    again = await sign_in(team, key)
    assert await projects_of(team, key) == await projects_of(team, again) == ["shop"]
    issuer, _, signature = key.split(".")
    assert await status_of(team, f"{issuer}..{signature}") == 401
    team.tokens.revoke("agent")
    assert await status_of(team, key) == 401


async def test_a_key_holds_on_every_replica_while_its_issuer_runs_and_a_ticket_once(replica):
    first, second = await replica(), await replica()
    ticket = wire.ticket(OWNER, str(time.time_ns()))
    key = await sign_in(first, ticket)
    assert await sign_in(second, ticket) is None
    assert await sign_in(second, wire.ticket(OWNER, str(time.time_ns() - 10**12))) is None
    assert await status_of(second, key) == 200
    await first.stop()
    assert await status_of(second, key) == 401


async def test_a_named_token_keeps_its_limits_under_no_auth(replica):
    team = await replica(no_auth=True)
    assert await projects_of(team, await team.token(projects=["shop"])) == ["shop"]
    assert await projects_of(team, "") == ["shop", "vault"]


async def test_a_token_follows_its_project_and_not_the_name(team):
    shop, vault = [await team.token(name, projects=[name]) for name in ("shop", "vault")]
    await team.owner.rename_project("shop", "store")
    await team.owner.rename_project("vault", "shop")
    assert (await projects_of(team, shop), await projects_of(team, vault)) == (["store"], ["shop"])
    await team.owner.link_projects("store", "shop")
    assert (await projects_of(team, shop), await projects_of(team, vault)) == ([], ["shop"])
    assert "projects: none (lost: shop)" in await command(team, "list")


async def test_a_token_keeps_a_project_that_gains_an_origin(team, tmp_path):
    root = repository(tmp_path / "app", {"a.py": ""})
    await team.owner.index(root, embed=False)
    secret = await team.token(projects=["app"])
    git(root, "remote", "add", "origin", "https://example.com/team/app.git")
    [project] = (await team.rest(secret, "GET /api/projects")).json()["projects"]
    assert project["key"] == "example.com/team/app"
    await team.owner.rename_project("app", "site")
    assert await projects_of(team, secret) == ["site"]


async def test_only_a_token_for_every_project_makes_a_new_one(team):
    limited = await team.token("limited", write=True, projects=["shop"])
    answers = [
        await team.rest(limited, "POST /api/memory", {"text": "Hi", "target_scope": f"proj:{name}"})
        for name in ("vault", "vacant")
    ]
    assert answers[0].status_code == 403
    assert answers[0].text.replace("vault", "vacant") == answers[1].text
    note = {"text": "Hi", "target_scope": "proj:new"}
    await team.rest(await team.token(write=True), "POST /api/memory", note)
    assert await projects_of(team, OWNER) == ["new", "shop", "vault"]


async def test_a_chain_across_projects_is_neither_shown_nor_broken(team):
    theirs = (await team.owner.remember("A secret", "proj:vault")).entity_id
    ours = await team.owner.remember("Known to all", "proj:shop", supersedes=[theirs])
    token = await team.token(write=True, projects=["shop"])
    for route in ("GET /api/memory/{id}", "DELETE /api/memory/{id}"):
        answer = await team.rest(token, route, {"id": ours.entity_id})
        assert answer.status_code == (200 if "GET" in route else 403)
        assert theirs not in answer.text
    near = await team.rest(token, "GET /api/neighbors", {"entity_id": ours.entity_id, "depth": 3})
    assert "secret" not in near.raise_for_status().text
    assert (await team.owner.get_memory(theirs)).status == "superseded"


async def test_a_successor_in_another_project_is_not_named(team):
    old = (await team.owner.remember("Totals are floats", "proj:shop")).entity_id
    theirs, ours = [
        (await team.owner.remember(text, scope, supersedes=[old])).entity_id
        for text, scope in [("A secret", "proj:vault"), ("Totals are cents", "proj:shop")]
    ]
    limited = await team.token(projects=["shop"])
    for token, is_named in [(OWNER, True), (limited, False)]:
        answer = (await team.rest(token, "GET /api/memory/{id}", {"id": old})).raise_for_status()
        assert (ours in answer.text, theirs in answer.text) == (True, is_named)
        assert (theirs in json.dumps(answer.json()["history"])) == is_named


@pytest.mark.system
async def test_tokens_keep_their_limits_and_can_be_revoked_while_postgresql_is_down(replica):
    with Postgres() as server:
        team = await replica(database_url=server.new_database())
        secret = await team.token(projects=["shop"], graphs=())
        await asyncio.to_thread(server.kill)
        for route, arguments in [
            ("POST /api/query", {"query": "total"}),
            ("GET /api/neighbors", {"entity_id": "total"}),
            ("GET /api/read", {"target": "total"}),
            ("GET /api/impact", {"target": "total"}),
            ("POST /api/context", {"task": "total"}),
        ]:
            answer = (await team.rest(secret, route, arguments)).raise_for_status().text
            assert ("cart.py" in answer, SECRET in answer) == (True, False), route
        assert "projects: shop" in await command(team, "list")
        await command(team, "revoke", "agent")
        assert await status_of(team, secret) == 401
        await team.stop()
