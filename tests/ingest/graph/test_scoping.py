"""A name means what the language's own rules of scope make it mean."""

import pytest

TYPES = "class A:\n def m(self): ...\nclass B:\n def m(self): ...\ndef f() -> list[A]: ...\n"


@pytest.fixture
def python_calls(graph_of):
    def calls(source):
        graph = graph_of({"t.py": TYPES, "a.py": f"from t import A, B, f\n{source}\n"})
        return {edge.partition(" ")[2].replace("t.py:", "") for edge in graph.calls}

    return calls


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def g(f=f()): ...", {"-> f"}),
        ("def g(f: int = f()): ...", {"-> f"}),
        ("def g(): return [f.m() for f in f()]", {"-> f", "-> A.m"}),
        ("def g():\n f()\n return [f for f in ()]", {"-> f"}),
        ("def g(x: B): return lambda y=x.m(), x=1: y", {"-> B.m"}),
        ("def g(v): return [x for f in v for x in f()]", set()),
    ],
)
def test_defaults_and_a_first_iterable_are_read_outside(python_calls, source, expected):
    assert python_calls(source) == expected


def test_an_if_let_binding_is_unseen_in_its_else(graph_of):
    source = """
        struct A; impl A { fn m(&self) {} }
        struct B; impl B { fn m(&self) {} }
        fn g(x: A, o: Option<B>) {
            if let Some(x) = o { x.m() }
            else { x.m() }
        }
    """
    calls = [row[2:] for row in graph_of({"lib.rs": source}).rows() if row[0] == "CALLS"]
    assert calls == [("lib.rs:A.m", 6, 1), ("lib.rs:B.m", 5, 1)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def g():\n x = A()\n x += 1\n x.m()", {"-> A", "~> A.m"}),
        ("x = A()\nx += 1\ndef g(): x.m()", {"-> A", "~> A.m"}),
        ("def g(x: A):\n x += 1\n x.m()", {"-> A.m"}),
    ],
)
def test_an_augmented_assignment_may_change_a_type(python_calls, source, expected):
    assert python_calls(source) == expected


def test_a_generator_is_not_proven_to_be_what_it_returns(python_calls):
    assert "-> A.m" not in python_calls("def g():\n yield 1\n return A()\ng().m()")
    assert "-> A.m" in python_calls("def g() -> Iterator[A]:\n yield A()\nfor a in g(): a.m()")


def test_a_walrus_binds_outside_its_comprehension(python_calls):
    assert python_calls("def g(v):\n [(f := x) for x in v]\n f()") == set()
    assert python_calls("def g():\n any((y := x) for x in f())\n y.m()") == {"-> f", "-> A.m"}


def test_a_static_method_has_no_receiver(python_calls):
    source = "class C(A):\n @staticmethod\n def g(self{}): self.m()"
    assert "-> A.m" not in python_calls(source.format(""))
    assert python_calls(source.format(": B")) == {"-> B.m"}


@pytest.mark.parametrize(("argument", "arrow"), [("Object", "~>"), ("Point", "->")])
def test_an_equals_overload_competes_with_the_inherited_one(graph_of, argument, arrow):
    source = f"""
        class Point {{ boolean equals(Point p) {{ return true; }} }}
        class U {{ void g(Point p, {argument} o) {{ p.equals(o); }} }}
    """
    assert graph_of({"U.java": source}).calls == {f"U.java:U.g {arrow} U.java:Point.equals"}


@pytest.mark.parametrize(("glob", "arrow"), [("super", "->"), ("other", "~>")])
def test_an_inline_module_sees_its_parent_only_through_use(graph_of, glob, arrow):
    source = f"""
        macro_rules! say {{ () => {{}} }}
        fn f() {{}}
        mod inner {{ use {glob}::*; fn g() {{ f(); say!(); }} }}
    """
    assert graph_of({"lib.rs": source}).calls == {
        f"lib.rs:inner.g {arrow} lib.rs:f",
        "lib.rs:inner.g -> lib.rs:say",
    }


@pytest.mark.parametrize(
    ("body", "owner"),
    [
        ("if (o instanceof B x) x.m();", "B"),
        ("if (o instanceof B x) {} x.m();", "A"),
        ("if (o instanceof B x && ok) {} else { x.m(); }", "A"),
        ("if (!(o instanceof B x)) return; x.m();", "B"),
    ],
)
def test_an_instanceof_binding_lasts_where_the_test_holds(graph_of, body, owner):
    types = "class A { void m() {} } class B { void m() {} }"
    graph = graph_of({"U.java": f"{types} class U {{ A x; void g(Object o) {{ {body} }} }}"})
    assert graph.calls == {f"U.java:U.g -> U.java:{owner}.m"}


def test_a_later_wildcard_replaces_an_imported_name(graph_of):
    graph = graph_of(
        {
            "one.py": "def f(): ...\ndef g(): ...",
            "two.py": "from one import g\ndef f(): ...",
            "a.py": "from one import f, g\nfrom two import *\nf(); g()",
            "b.py": "from a import f\nf()",
        }
    )
    assert graph.calls == {"a.py ~> two.py:f", "a.py -> one.py:g", "b.py ~> two.py:f"}
    graph.save({"a.py": "from two import *\nfrom one import f, g\nf()"})
    assert graph.calls == {"a.py -> one.py:f", "b.py -> one.py:f"}
    graph.save({"a.py": "from one import f, g\nfrom two import *\nf()"})
    graph.save({"two.py": "def other(): ..."})
    assert graph.calls == {"a.py -> one.py:f", "b.py -> one.py:f"}


def test_cloning_a_shared_pointer_is_not_proven_to_clone_its_value(graph_of):
    source = """
        struct A; impl A { fn m(&self) {} }
        impl Clone for A { fn clone(&self) -> A { A } }
        struct Holder { a: Arc<A> }
        fn shared(h: Holder) { h.a.clone(); h.a.m() }
        fn plain(a: &A) { a.clone(); }
    """
    assert graph_of({"lib.rs": source}).calls == {
        "lib.rs:shared ~> lib.rs:A.clone",
        "lib.rs:shared -> lib.rs:A.m",
        "lib.rs:plain -> lib.rs:A.clone",
    }
