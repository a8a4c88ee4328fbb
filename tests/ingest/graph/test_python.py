import pytest

STORE = """
    from typing import Self
    LIMIT = 3
    class Store:
        def save(self): ...
        def again(self) -> Self: ...
        def __enter__(self): return self
    class Other:
        def save(self): ...
    def connect() -> "Store": ...
    def inferred(): return Store()
    shared = Store()
"""


@pytest.mark.parametrize(
    "function",
    [
        "def f(x: Store): x.save()",
        "def f(x: 'Store'): x.save()",
        "def f(x: Store | None): x.save()",
        "def f(x: t.Optional[Store]): x.save()",
        "def f(x: list[Store]): [y.save() for y in x]",
        "def f(x: dict[str, Store]): x['k'].save()",
        "def f(x: type[Store]): x().save()",
        "def f(x): t.cast(Store, x).save()",
        "def f():\n x = Store()\n x.save()",
        "def f(): connect().again().save()",
        "def f(): inferred().save()",
        "def f(): shared.save()",
        "def f():\n with Store() as x: x.save()",
        "async def f(): (await connect()).save()",
    ],
)
def test_evident_receivers_are_resolved(graph_of, function):
    graph = graph_of(
        {"store.py": STORE, "a.py": f"import typing as t\nfrom store import *\n{function}"}
    )
    assert {call for call in graph.calls if call.endswith("save")} == {
        "a.py:f -> store.py:Store.save"
    }


@pytest.mark.parametrize(
    "function",
    [
        "def f(connect): connect()",
        "def f(c):\n x = Store()\n if c: x = Other()\n x.save()",
        "def f(x: tuple[Store, Other]): x[1].save()",
        "def f(x: dict[str, Store]):\n for key in x: key.save()",
        "class A:\n def f(self, all):\n  for cls in all: cls.f()",
        "class A(dict, Store):\n def f(self): self.save()",
    ],
)
def test_what_is_not_proven_is_not_resolved(graph_of, function):
    graph = graph_of({"store.py": STORE, "a.py": f"from store import *\n{function}"})
    assert not [
        call for call in graph.calls if "->" in call and call.endswith(("save", "f", "connect"))
    ]


@pytest.mark.parametrize(
    "use",
    [
        "import app.core.db\napp.core.db.connect()",
        "import app.core.db as d\nd.connect()",
        "from app.core import db\ndb.connect()",
        "from app import open_db\nopen_db()",
        "from ..core.db import connect as c\nc()",
        "from .. import core\ncore.connect()",
    ],
)
def test_imports_aliases_and_reexports_are_followed(graph_of, use):
    graph = graph_of(
        {
            "src/app/__init__.py": "from .core import connect as open_db",
            "src/app/core/__init__.py": "from . import db\nfrom .db import *",
            "src/app/core/db.py": "def connect(): ...",
            "src/app/web/view.py": use,
        }
    )
    assert graph.calls == {"src/app/web/view.py -> src/app/core/db.py:connect"}


def test_a_module_does_not_capture_imports_of_its_standard_namesake(graph_of):
    graph = graph_of(
        {
            "app/__init__.py": "",
            "app/json.py": "def dumps(): ...",
            "app/view.py": "import json\njson.dumps()",
        }
    )
    assert graph.rows() == []


def test_self_super_fields_and_properties(graph_of):
    source = """
        from store import Store
        class Root:
            def run(self): ...
        class Left(Root): ...
        class Right(Root):
            def run(self): ...
        class Both(Left, Right):
            def __init__(self, store: Store): self._store = store
            @property
            def store(self): return self._store
            def run(self): super().run()
            def work(self): self.store.save()
            @classmethod
            def make(cls): cls().work()
    """
    graph = graph_of({"store.py": STORE, "a.py": source})
    assert {call for call in graph.calls if call.startswith("a.py")} == {
        "a.py:Both.run -> a.py:Right.run",
        "a.py:Both.work -> a.py:Both.store",
        "a.py:Both.work -> store.py:Store.save",
        "a.py:Both.make -> a.py:Both",
        "a.py:Both.make -> a.py:Both.work",
    }
    assert "a.py:Both -> a.py:Left" in graph.edges("EXTENDS")
    assert "a.py:Both.run -> a.py:Right.run" in graph.edges("OVERRIDES")


def test_calling_an_instance_calls_its_method(graph_of):
    source = "class A:\n def __call__(self): ...\ndef f(a: A): a()"
    assert graph_of({"a.py": source}).calls == {"a.py:f -> a.py:A.__call__"}


def test_edges_carry_their_lines(graph_of):
    source = """\
        from store import LIMIT, Other, connect, inferred
        def f(x: Other):
            (connect()
                .save())
            return LIMIT, inferred
    """
    rows = graph_of({"store.py": STORE, "a.py": source}).rows()
    assert [(r[0], r[2], r[3]) for r in rows if r[1].startswith("a.py")] == [
        ("CALLS", "store.py:Store.save", 4),
        ("CALLS", "store.py:connect", 3),
        ("IMPORTS", "store.py", 1),
        ("REFERENCES", "store.py:LIMIT", 5),
        ("REFERENCES", "store.py:Other", 2),
        ("REFERENCES", "store.py:inferred", 5),
    ]


def test_cycles_and_long_chains_end(graph_of):
    classes = "".join(f"class C{n}(C{n + 1}): ...\n" for n in range(1500))
    graph = graph_of(
        {
            "a.py": "from b import *\nfrom b import B, x as y\nclass A(B): ...\nA().go(y.z, f())",
            "b.py": "from a import *\nfrom a import A, y as x\nclass B(A): ...\ndef f(): f()",
            "c.py": classes + "C0().go()",
        }
    )
    assert "a.py -> b.py:f" in graph.calls
    assert graph.db.execute("SELECT count(problem) FROM files").get == 0


def test_a_wildcard_takes_only_the_names_that_a_module_makes_public(graph_of):
    both = "def f(): ...\ndef g(): ...\n"
    user = "from a import *\nfrom b import *\nf(); g()\n"
    graph = graph_of({"a.py": both, "b.py": f"__all__ = ['g']\n{both}", "c.py": user})
    assert graph.calls == {"c.py -> a.py:f", "c.py -> b.py:g"}
    graph.save({"b.py": f"__all__ = ('f',)\n{both}"})
    assert graph.calls == {"c.py -> b.py:f", "c.py -> a.py:g"}
    graph.save({"a.py": ""})
    assert graph.calls == {"c.py -> b.py:f", "c.py ~> b.py:g"}
