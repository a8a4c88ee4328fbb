import json

from synapsed_query.limits import MAX_NESTING
from synapsed_query.operations import all_operations
from synapsed_query.server.openapi import openapi_document
from synapsed_query.server.wire import MAX_BODY_BYTES


async def test_path_query_and_body_all_fill_the_request(http):
    response = await http.patch("/api/echo/a b?tags=x&tags=y&limit=3", json={"mode": "b"})
    request = response.json()["request"]
    assert request | {"id": "a b", "tags": ["x", "y"], "limit": 3, "mode": "b"} == request


async def test_query_values_are_read_as_people_type_them(http):
    for query, tags, limit in [
        ("tags=x", ["x"], 10),
        ("tags=&limit=x", [], 10),
        ("limit=0", [], 10),
    ]:
        request = (await http.get(f"/api/echo/1?{query}")).json()["request"]
        assert (request["tags"], request["limit"]) == (tags, limit)


async def test_the_caller_comes_from_the_address_and_a_header(http, tmp_path):
    parameters = {"workspace": f"{tmp_path}/a/../b", "graph": "team"}
    response = await http.get("/api/echo/1", params=parameters, headers={"X-Synapse-Client": "ci"})
    seen = response.json()
    assert (seen["workspace"], seen["graph"], seen["client"]) == (str(tmp_path / "b"), "team", "ci")


async def test_each_failure_has_its_status_and_a_reason(http):
    for method, address, body, status, reason in [
        ("DELETE", "/api/fail", b"", 409, "It is taken."),
        ("DELETE", "/api/fail?expected=false", b"", 500, "KeyError"),
        ("GET", "/api/nothing", b"", 404, "/schema"),
        ("PUT", "/api/fail", b"", 405, "PUT /api/fail"),
        ("POST", "/sse", b"", 405, "POST /sse"),
        ("GET", "/api/echo/1?limt=2", b"", 400, "'limt'"),
        ("GET", "/api/echo/1?workspace=relative", b"", 400, "absolute"),
        ("GET", "/api/echo/1?workspace=/a%00", b"", 400, "absolute"),
        ("GET", "/sse?tools=some", b"", 400, "all, core, graph"),
        ("PATCH", "/api/echo/1", b"[1]", 400, "JSON object"),
        ("PATCH", "/api/echo/1", b'{"mode": "\xff"}', 400, "UTF-8"),
        ("PATCH", "/api/echo/1", b'{"mode": ', 400, "JSON object"),
    ]:
        response = await http.request(method, address, content=body)
        assert response.status_code == status, address
        assert reason in response.json()["error"]


async def test_a_body_may_start_with_a_byte_order_mark(http):
    response = await http.patch("/api/echo/1", content='{"limit": 2}\r\n'.encode("utf-8-sig"))
    assert response.json()["request"]["limit"] == 2


async def test_an_oversized_body_is_refused_whether_or_not_it_says_its_length(http):
    async def chunks():
        for _ in range(9):
            yield b" " * 2**20

    for path in ("/api/echo/1", "/mcp"):
        for content in (b" " * (MAX_BODY_BYTES + 1), chunks()):
            response = await http.post(path, content=content)
            assert (response.status_code, "8 MiB" in response.text) == (413, True)


async def test_nesting_is_limited_but_brackets_in_text_are_not(http):
    def nested(depth):
        return '{"metadata":{"a":' + "[" * (depth - 2) + "]" * (depth - 2) + "}}"

    assert (await http.patch("/api/echo/1", content=nested(MAX_NESTING))).status_code == 200
    for depth in (MAX_NESTING + 1, 100_000):
        assert "nested over 64" in (await http.patch("/api/echo/1", content=nested(depth))).text
    tags = ["", "\\", '"' + "[" * 500, "{" * 500]
    assert (await http.patch("/api/echo/1", json={"tags": tags})).json()["request"]["tags"] == tags


async def test_openapi_puts_each_field_where_the_route_takes_it(http):
    document = (await http.get("/schema")).json()
    route = document["paths"]["/api/echo/{id}"]
    places = {parameter["name"]: parameter["in"] for parameter in route["get"]["parameters"]}
    assert (places["id"], places["tags"]) == ("path", "query")
    body = route["patch"]["requestBody"]["content"]["application/json"]["schema"]
    assert "tags" in body["properties"]
    assert "id" not in body["properties"]
    result = route["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    assert result == {"$ref": "#/components/schemas/Echoed"}
    assert "Echoed" in document["components"]["schemas"]


def test_openapi_describes_every_real_route_once():
    paths = json.loads(json.dumps(openapi_document(all_operations())))["paths"]
    described = [f"{method.upper()} {path}" for path, item in paths.items() for method in item]
    routes = [route for operation in all_operations() for route in operation.routes]
    assert sorted(described) == sorted([*routes, "GET /health"])
