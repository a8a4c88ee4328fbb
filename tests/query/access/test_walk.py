"""Every route and tool, with every kind of token. Both lists come from the application itself."""

import contextlib
import dataclasses
import json
import re

import msgspec
import pytest

from synapsed_query.context import Caller, Context
from synapsed_query.memory.store import Filter
from synapsed_query.operation import Request
from synapsed_query.operation import operation as declare
from synapsed_query.operations import all_operations
from synapsed_query.web.files import web_files
from synapsed_shared.errors import Forbidden
from tests.support.knowledge import entity, relation
from tests.support.team import OWNER, SECRET, bearer

OPEN = {"/health", "/api/health", "/healthz", "/ready"}
OWNERS_ALONE = {
    *("index_workspace", "forget_workspace", "rename_project", "link_projects"),
    "collect_memories",
}
# What is sent in these is stored as it is, and names nothing.
PROSE = {"text", "content", "tags", "relation_type"}
NOTE = "The total of a cart is rounded to whole cents"


@dataclasses.dataclass
class Planted:
    # A good value for each required argument, within "shop".
    usual: dict
    # Each way of naming something of "vault".
    probes: list


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.system)])
async def team(request, replica):
    is_postgres = request.param == "postgres"
    return await replica(
        database_url=request.getfixturevalue("postgres_url") if is_postgres else ""
    )


@pytest.fixture
async def planted(team):
    owner, ids = team.owner, {}
    for project, mark, graph in (("shop", "", "shop"), ("vault", SECRET, "default")):
        scope = f"proj:{project}/file:cart.py/sym:total"
        for name, text in (("old", NOTE), ("new", f"{NOTE} always")):
            stored = await owner.remember(f"{text} {mark}", scope, tags=[mark or "money"])
            ids[project, name] = stored.entity_id
        await owner.remember(f"A cart expires {mark}", scope, ttl_seconds=1, relation_type=mark)
        retired = await owner.remember(f"The total of a cart was exact {mark}", scope)
        await owner.update_memory(retired.entity_id, "archive")
        observed = await owner.record_observation(f"Carts are slow {mark}", scope)
        ids[project, "candidate"] = observed.candidate_id
        content = {"entities": [entity("Cart", f"{NOTE} {mark}"), entity(f"Till{mark}")]}
        await team.rest(OWNER, "POST /api/knowledge/entities", content, graph=graph)
        content = {"relations": [relation("Cart", "uses", f"Till{mark}")]}
        await team.rest(OWNER, "POST /api/knowledge/relations", content, graph=graph)
    unplaced = await owner.record_observation(f"Carts belong nowhere {SECRET}")
    async with owner.context.service.memories.store.edit() as edits:
        passing = [m for m in await edits.select(Filter()) if m.expires_at]
        await edits.put([msgspec.structs.replace(memory, expires_at=1) for memory in passing])
    usual = {
        **dict.fromkeys(["query", "q"], "total of a cart"),
        **dict.fromkeys(["text", "content"], f"{NOTE}."),
        **dict.fromkeys(["target", "entity_id"], "proj:shop/file:cart.py/sym:total"),
        **dict.fromkeys(["id", "source_id"], ids["shop", "old"]),
        **dict.fromkeys(["names", "entityNames"], ("Cart",)),
        "target_id": ids["shop", "new"],
        "candidate_id": ids["shop", "candidate"],
        "entities": [entity("Coupon", "Lowers the total")],
        "relations": [relation("Cart", "uses", "Till")],
        "observations": [{"entityName": "Cart", "contents": ["Has a total"]}],
        "deletions": [{"entityName": "Cart", "observations": [f"{NOTE} "]}],
        "workspace_path": str(team.folder / "shop"),
        "name": "shop",
        "new_name": "store",
        "into": "vault",
    }
    probes = [
        *(ids["vault", "old"], ids["vault", "candidate"], unplaced.candidate_id),
        (await owner.read("proj:vault/file:cart.py")).entity_id,
        *("vault", "proj:vault", "proj:vaul", "proj:vault/file:cart.py/sym:total"),
        *("total", "entity:Cart", "../vault/cart.py", "way_out"),
        *(str(team.folder / "vault" / "cart.py"), str(team.folder / "shortcut")),
    ]
    return Planted(usual, probes)


def attempts(operation, planted, with_probes):
    """Its usual arguments, then each probe in each argument that takes text."""
    fields = msgspec.structs.fields(operation.request_type)
    usual = {f.encode_name: planted.usual[f.encode_name] for f in fields if f.required}
    usual |= {f.name: True for f in fields if f.name.startswith("include_")}
    usual |= {"importance": 0.7} if operation.name == "update_memory" else {}
    for field in fields if with_probes else ():
        if field.name not in PROSE and takes_text(field.type):
            yield from (usual | {field.encode_name: probe} for probe in planted.probes)
    yield usual


def takes_text(annotation):
    for value in ("text", ["text"]):
        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.convert(value, annotation)
    return False


async def walk(team, token, planted, *, effects=("read", "write", "destroy"), probe=True, **caller):
    """Each operation, its arguments, and its answer by each route and as a tool."""
    for effect in effects:
        for operation in (o for o in all_operations() if o.effect == effect):
            for arguments in attempts(operation, planted, probe):
                for route in operation.routes:
                    yield operation, arguments, await team.rest(token, route, arguments, **caller)
                if operation.tool:
                    answer = await team.tool(token, operation.tool, arguments, **caller)
                    yield operation, arguments, answer


def has_failed(answer):
    return answer.status_code != 200 or answer.json().get("result", {}).get("isError", False)


async def state_of(team, projects, graphs):
    """All that the owner can see of them, down to when each memory was last used."""
    service = team.owner.context.service
    view = await service.catalog.view(None)
    ids = {view.project(name).id for name in projects} | {None}
    async with service.memories.store.read() as reads:
        memories = [m for m in await reads.select(Filter()) if m.project_id in ids]
        history = await reads.history([memory.id for memory in memories])
        candidates = [c for c in await reads.select_candidates() if c.project_id in ids]
    return (
        (view.projects, [workspace.record for workspace in view.workspaces]),
        (list(map(service.memories.with_use, memories)), history, candidates),
        [(await team.rest(OWNER, "GET /api/knowledge", graph=graph)).json() for graph in graphs],
    )


def routes_of(team):
    for route in team.gate.app.routes:
        for method in sorted(route.methods) or ("GET", "POST", "DELETE"):
            yield method, re.sub(r"\{.*?\}", "x", route.path)


async def test_with_no_token_or_a_revoked_one_every_route_refuses(team, planted):
    revoked = await team.token(write=True)
    assert (await team.rest(revoked, "GET /api/status")).status_code == 200
    team.tokens.revoke("agent")
    before = await state_of(team, ["shop", "vault"], ["shop", "default"])
    routes = set(routes_of(team))
    assert {("GET", "/sse"), ("POST", "/mcp"), ("DELETE", "/api/memory/x")} <= routes
    for method, path in routes:
        for token in ("", revoked, revoked[:-1]):
            answer = await team.http.request(method, path, headers=bearer(token))
            if method in ("GET", "HEAD") and path in {*OPEN, *web_files()}:
                assert not re.search(f"{SECRET}|vault", answer.text), path
            else:
                assert answer.status_code == (404 if path == "/messages" else 401), (method, path)
    assert await state_of(team, ["shop", "vault"], ["shop", "default"]) == before


async def test_a_read_only_token_reads_everything_and_changes_nothing(team, planted):
    token = await team.token()
    before = await state_of(team, ["shop", "vault"], ["shop", "default"])
    caller = {"workspace": str(team.folder / "shop"), "graph": "shop"}
    async for operation, _, answer in walk(team, token, planted, probe=False, **caller):
        if operation.effect == "read":
            assert not has_failed(answer), answer.text
        else:
            assert has_failed(answer), operation.name
            assert re.search("read-only|owner alone", answer.text), answer.text
    assert await state_of(team, ["shop", "vault"], ["shop", "default"]) == before


async def test_a_token_for_one_project_can_do_all_within_it_but_the_owners_work(team, planted):
    token = await team.token(write=True, projects=["shop"], graphs=("shop",))
    before = await state_of(team, ["vault"], ["default"])
    worked, refused = set(), set()
    async for operation, _, answer in walk(team, token, planted, probe=False):
        assert not re.search(f"{SECRET}|vault", answer.text), operation.name
        (refused if has_failed(answer) else worked).add(operation.name)
    # These came after others had used up the one candidate and deleted the memory.
    too_late = {"discard_candidate", "update_memory"}
    assert refused - worked - too_late == OWNERS_ALONE
    assert await state_of(team, ["vault"], ["default"]) == before


@pytest.mark.system
@pytest.mark.parametrize(
    ("team", "graphs"), [("sqlite", ("shop",)), ("postgres", ())], indirect=["team"]
)
async def test_however_another_project_is_named_nothing_of_it_is_shown_or_changed(
    team, planted, graphs
):
    token = await team.token(write=True, projects=["shop"], graphs=graphs)
    before = await state_of(team, ["vault"], ["default"])
    caller = {} if graphs else {"workspace": str(team.folder / "vault")}
    async for operation, arguments, answer in walk(team, token, planted, **caller):
        where = operation.name, arguments, answer.text
        assert answer.status_code < 500, where
        assert "Internal error" not in answer.text, where
        assert SECRET not in answer.text, where
        if operation.effect == "read" and "vault" not in json.dumps(arguments):
            assert "vault" not in answer.text, where
    assert await state_of(team, ["vault"], ["default"]) == before


@pytest.mark.system
@pytest.mark.parametrize("team", ["sqlite"], indirect=True)
async def test_the_same_reads_do_show_the_marker_to_a_token_that_may_see_it(team, planted):
    """Or the walk above could pass by asking for nothing."""
    answers = walk(team, await team.token(), planted, effects=["read"])
    showing = {operation.name async for operation, _, answer in answers if SECRET in answer.text}
    silent = {
        operation.name for operation in all_operations() if operation.effect == "read"
    } - showing
    assert silent <= {"store_revision", "list_projects", "check_memories", "memory_diff"}


async def test_the_other_routes_and_the_resources_keep_to_the_grant(team, planted):
    token = await team.token(projects=["shop"], graphs=("shop",))
    for method, path in routes_of(team):
        if not path.startswith("/api/") and (method, path) != ("GET", "/sse"):
            answer = await team.http.request(method, path, headers=bearer(token))
            assert not re.search(f"{SECRET}|vault|{OWNER}", answer.text), (method, path)
    resource = {"uri": "memory://knowledge-graph"}
    assert SECRET in (await team.rpc(OWNER, "resources/read", resource)).text
    own = (await team.rpc(token, "resources/read", resource)).text
    assert (NOTE in own, SECRET in own) == (True, False)
    assert (await team.rpc(token, "resources/read", resource, graph="default")).status_code == 403
    graphless = await team.token("other", projects=["shop"], graphs=())
    assert "may not use" in (await team.rpc(graphless, "resources/read", resource)).text


async def test_counts_and_the_revision_say_nothing_of_work_elsewhere(team, planted):
    token = await team.token(projects=["shop"], graphs=("shop",))

    async def seen():
        routes = ("GET /api/stats", "GET /api/revision", "GET /api/projects", "GET /api/status")
        return [(await team.rest(token, route)).raise_for_status().json() for route in routes]

    before = await seen()
    await team.owner.remember("Another secret", "proj:vault")
    await team.owner.record_observation("And another", "proj:new")
    await team.owner.create_entities([entity("Safe")])
    assert await seen() == before
    await team.owner.remember("Ours", "proj:shop")
    stats, revision, *_ = await seen()
    assert (stats["entities"], stats["candidates"]) == (before[0]["entities"] + 1, 1)
    assert revision != before[1]


async def test_a_token_is_offered_only_the_tools_that_it_can_call(team):
    async def offered(token):
        tools = (await team.rpc(token, "tools/list")).json()["result"]["tools"]
        return {tool["name"] for tool in tools}

    every = await offered(OWNER)
    reading = {o.tool for o in all_operations() if o.tool and o.effect == "read"}
    assert await offered(await team.token("a")) == reading
    assert every - await offered(await team.token("b", write=True)) == {"synapse_index_workspace"}
    graphless = await offered(await team.token("c", projects=["shop"], graphs=()))
    assert reading - graphless == {"read_graph", "search_nodes", "open_nodes"}


async def test_an_operation_that_declares_nothing_is_the_owners_alone(team):
    @declare("GET /api/new")
    async def added_later(context: Context, request: Request) -> bool:
        return True

    assert await added_later.call(team.owner.context, {})
    caller = Caller(grant=team.tokens.find(await team.token(write=True)))
    with pytest.raises(Forbidden, match="owner alone"):
        await added_later.call(Context(team.owner.context.service, caller), {})
