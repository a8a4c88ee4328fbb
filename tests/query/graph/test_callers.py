import pytest

from synapsed_shared.errors import InvalidRequest
from tests.support.repos import write


@pytest.fixture
def callers(synapse, tmp_path):
    """The direct callers, on which impact and the neighbours must agree."""

    async def of(files, target):
        await synapse.index(write(tmp_path / "app", files), embed=False)
        near = await synapse.graph_neighbors(target, direction="in", relation_filter=["CALLS"])
        impact = await synapse.impact(target, depth=1)
        listed = {
            caller.name: group.certainty
            for group in impact.callers
            for caller in group.symbols
            if not caller.relation
        }
        assert {n.name: n.certainty for n in near.neighbors} == {
            name.rpartition(".")[2]: certainty for name, certainty in listed.items()
        }
        assert near.unbound == impact.unbound
        return listed, impact.unbound

    return of


STORES = """
    class Store:
        def __init__(self): ...
        def save(self): ...

    class Disk(Store):
        def save(self):
            super().save()

    class Fast(Disk):
        def __init__(self): ...
        def save(self): ...

    def persist(store: Store):
        store.save()

    def make_store():
        return Store()

    def make_disk():
        return Disk()

    def make_fast():
        return Fast()
"""


@pytest.mark.parametrize("override", ["Disk.save", "Fast.save"])
async def test_an_override_is_likely_called_by_the_callers_of_its_base(callers, override):
    assert (await callers({"s.py": STORES}, override))[0] == {"persist": "likely"}


async def test_a_wrapper_that_overrides_the_same_method_is_a_caller(callers):
    wrapper = """
        from s import Store

        class Logged(Store):
            inner: Store

            def save(self):
                self.inner.save()
    """
    found, _ = await callers({"s.py": STORES, "w.py": wrapper}, "Disk.save")
    assert found == {"persist": "likely", "Logged.save": "likely"}


async def test_an_implementation_is_likely_called_through_its_interface(callers):
    code = """
        interface Shape { area(): number }
        class Square implements Shape { area() { return 1 } }
        export function sum(shape: Shape) { return shape.area() }
    """
    assert (await callers({"a.ts": code}, "Square.area"))[0] == {"sum": "likely"}


async def test_a_constructor_is_called_by_whatever_makes_an_instance_with_it(callers):
    found, _ = await callers({"s.py": STORES}, "Store.__init__")
    assert found == {"make_store": "resolved", "make_disk": "likely"}


async def test_calls_that_could_not_be_bound_are_counted(callers):
    files = {f"m{n}.py": f"class C{n}:\n    def get(self): ...\n" for n in range(12)}
    files["user.py"] = "def use(thing):\n    thing.get()\n    thing.get()\n"
    files["user.js"] = "function use(thing) { thing.get() }\n"
    found, unbound = await callers(files, "C3.get")
    assert (found, unbound.calls, unbound.files) == ({}, 2, ["user.py"])


async def test_the_exact_name_wins_and_several_exact_matches_are_listed(callers):
    code = "def get_flag(): ...\ndef test_get_flag():\n    get_flag()\n"
    found, unbound = await callers({"a.py": code}, "get_flag")
    assert (found, unbound.calls) == ({"test_get_flag": "resolved"}, 0)
    with pytest.raises(InvalidRequest, match=r"a\.py/sym:get_flag, .*b\.py/sym:get_flag\."):
        await callers({"b.py": "def get_flag(): ...\n"}, "get_flag")
