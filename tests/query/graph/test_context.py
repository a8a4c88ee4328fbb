import msgspec

from tests.support.repos import repository, write
from tests.support.served import result_of, serving


async def test_a_task_brings_code_with_its_neighbours_and_memories(synapse, shop):
    await synapse.index(shop)
    await synapse.remember("Never round here.", "shop/prices.py::tax")
    await synapse.remember("Sales tax is worked out per order.", "shop/views.py")
    await synapse.remember("The logo is green.", "shop/__init__.py")
    briefing = await synapse.brief("how is sales tax worked out")
    best = briefing.code[0]
    assert (best.name, best.path, best.start_line) == ("tax", "shop/prices.py", 4)
    assert best.source.endswith("return amount * RATE")
    assert best.callers == ["Cart.total shop/cart.py:6"]
    assert {note.content for note in briefing.memories} == {
        "Never round here.",
        "Sales tax is worked out per order.",
    }


async def test_paths_bring_their_code_and_a_miss_is_explained(synapse, shop):
    briefing = await synapse.brief(paths=["Cart.total", "shop/views.py", "shop/nope.py"])
    method, file = briefing.code
    assert (method.callers, method.callees) == (
        ["checkout shop/views.py:5"],
        ["tax shop/prices.py:4"],
    )
    assert "def checkout" in file.source
    assert any("shop/nope.py is not indexed" in warning for warning in briefing.warnings)


async def test_no_task_gives_a_map_with_the_central_files_first(synapse, shop):
    await synapse.remember("Money is in cents.", "proj:shop")
    briefing = await synapse.brief()
    assert briefing.map[0].path == "shop/cart.py"
    assert briefing.map[0].symbols[:2] == ["4 class Cart", "5 Cart: def total(self)"]
    assert briefing.map[-1].path == "tests/test_views.py"
    assert [note.content for note in briefing.memories] == ["Money is in cents."]
    assert [file.path for file in (await synapse.brief(paths=["tests"])).map] == [
        "tests/test_views.py"
    ]


async def test_an_empty_store_or_folder_gives_an_empty_briefing(synapse, tmp_path):
    assert "No code is indexed" in (await synapse.brief("anything")).warnings[0]
    await synapse.index(write(tmp_path / "empty", {}), embed=False)
    assert (await synapse.brief()).map == []


async def test_a_briefing_keeps_to_its_budget_and_says_what_is_missing(synapse, tmp_path):
    body = "".join(f"    order_{n} = ship_order_0('注文')\n" for n in range(40))
    code = "".join(f"def ship_order_{n}(order):\n{body}" for n in range(8))
    await synapse.index(write(tmp_path / "app", {f"m{n}.py": code for n in range(25)}), embed=False)
    for number in range(5):
        await synapse.remember(f"Note {number} on shipping an order. " * 30, "m1.py")
    for max_tokens in (200, 500, 2_000):
        for request in ({}, {"task": "ship an order"}, {"paths": ["m1.py", "m2.py"]}):
            briefing = await synapse.brief(**request, max_tokens=max_tokens)
            assert len(msgspec.json.encode(briefing)) <= 3 * max_tokens
            assert briefing.left_out
            assert briefing.code or briefing.map


async def test_both_tools_are_served_over_mcp_rest_and_the_command_line(tmp_path):
    repo = repository(tmp_path / "app", {"a.py": "def f(): ...\ndef g():\n    f()\n"})
    with serving(tmp_path, repo) as served:
        served.wait_until_ready()
        async with served.mcp("http") as client:
            impact = result_of(await client.call_tool("synapse_impact", {"target": "f"}))
            briefing = result_of(await client.call_tool("synapse_context", {"paths": ["f"]}))
        assert impact["callers"][0]["symbols"] == [{"name": "g", "lines": [3], "code": "f()"}]
        assert briefing["code"][0]["callers"] == ["g a.py:3"]
        assert served.http.get("/api/impact", params={"target": "f"}).json() == impact
        assert "a.py:3  g  | f()" in served.cli("impact", "f", cwd=repo).stdout
        assert "Nothing has changed" in served.cli("impact", cwd=repo).stdout
        assert "<- g a.py:3" in served.cli("context", "-p", "f", cwd=repo).stdout
        assert "2 def g()" in served.cli("context", cwd=repo).stdout
