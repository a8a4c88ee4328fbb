"""A name that is hidden or assigned again is not proven to mean what it first did."""

import pytest

TYPES = "class A:\n def m(self): ...\nclass B:\n def m(self): ...\ndef f(): ...\n"


def calls_from_use(graph):
    return {edge.partition(":use ")[2] for edge in graph.calls if ":use " in edge}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = A()\ndef swap():\n global x\n x = B()\ndef use(): x.m()", {"~> t.py:A.m"}),
        ("x = None\ndef start():\n global x\n x = B()\ndef use(): x.m()", {"-> t.py:B.m"}),
        (
            "def use():\n x = A()\n def swap():\n  nonlocal x\n  x = B()\n x.m()",
            {"-> t.py:A", "~> t.py:B.m"},
        ),
        ("x = None\nx = B()\ndef use(): x.m()", {"-> t.py:B.m"}),
        ("f = other()\ndef use(): f()", {"~> t.py:f"}),
        ("if old: f = None\ndef use(): f()", {"-> t.py:f"}),
        ("def use(v):\n match v:\n  case [*f]: f()", set()),
        ("def use(v):\n match v:\n  case int() as f: f()", set()),
        ("def use(v):\n match v:\n  case dict(key=f): f()", set()),
        ("def use(): return [*f()]", {"-> t.py:f"}),
        ("def use(a: A): return *a.m(), 1", {"-> t.py:A.m"}),
    ],
)
def test_python(graph_of, source, expected):
    graph = graph_of({"t.py": TYPES, "a.py": f"from t import A, B, f\n{source}\n"})
    assert calls_from_use(graph) == expected


@pytest.mark.parametrize("path", ["a.js", "a.ts"])
def test_javascript(graph_of, path):
    source = """
        class A { m() {} }
        function f() {}
        function g() {}
        g = other
        function use(c) {
            if (c) { var f = c, a = new A() }
            f(); a.m(); g()
        }
    """
    expected = {f"-> {path}:A", f"-> {path}:A.m", f"~> {path}:g"}
    assert calls_from_use(graph_of({path: source})) == expected


def test_a_java_pattern_hides_a_field(graph_of):
    source = """
        class A { void m() {} }
        class B { void m() {} }
        class U {
            A x;
            void rule(Object o) { switch (o) { case B x -> x.m(); } }
            void other(Object o) { switch (o) { case B x -> {} default -> x.m(); } }
            void parts(Object o) { if (o instanceof Box(B x)) x.m(); }
        }
    """
    assert graph_of({"U.java": source}).calls == {
        "U.java:U.rule -> U.java:B.m",
        "U.java:U.other -> U.java:A.m",
        "U.java:U.parts -> U.java:B.m",
    }


@pytest.mark.parametrize("body", ["let [f] = v; f();", "match v { f @ _ => f() }"])
def test_a_rust_pattern_hides_a_function(graph_of, body):
    assert graph_of({"src/lib.rs": f"fn f() {{}}\nfn g(v: V) {{ {body} }}"}).calls == set()
