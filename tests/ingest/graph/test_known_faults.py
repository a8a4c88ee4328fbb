"""Ways in which call graphs are confidently wrong, or stale while they claim to be fresh."""


def test_namesakes_in_one_file_are_distinct(graph_of):
    source = """
        class Disk:
            def save(self): ...
        class Net:
            def save(self): ...
        def backup(disk: Disk): disk.save()
        def upload(net: Net): net.save()
    """
    assert graph_of({"a.py": source}).calls == {
        "a.py:backup -> a.py:Disk.save",
        "a.py:upload -> a.py:Net.save",
    }


def test_java_overloads_are_distinct(graph_of):
    source = """
        class A {
            void put(int n) {}
            void put(String s) {}
            void put(int a, int b) {}
            void number() { put(1); }
            void text(String s) { put(s); }
            void pair() { put(size(), size()); }
            void unclear() { put(size()); }
        }
    """
    assert graph_of({"A.java": source}).calls == {
        "A.java:A.number -> A.java:A.put",
        "A.java:A.text -> A.java:A.put~2",
        "A.java:A.pair -> A.java:A.put~3",
        "A.java:A.unclear ~> A.java:A.put",
        "A.java:A.unclear ~> A.java:A.put~2",
    }


def test_go_names_that_differ_in_case_are_distinct(graph_of):
    source = "package p\nfunc Run() { run() }\nfunc run() {}\nfunc main() { Run() }\n"
    assert graph_of({"a.go": source}).calls == {"a.go:Run -> a.go:run", "a.go:main -> a.go:Run"}


def test_a_dependencys_method_is_not_bound_to_our_namesake(graph_of):
    train = """
        import torch
        def train(p):
            opt = torch.optim.SGD(p)
            opt.step()
    """
    graph = graph_of({"train.py": train, "sched.py": "class Sched:\n    def step(self): ...\n"})
    assert graph.calls == set()
    assert graph.unbound == {"step": 1}


def test_an_override_is_linked_to_the_method_that_its_callers_name(graph_of):
    source = """
        class Base:
            def run(self): ...
        class Fast(Base):
            def run(self): ...
        def start(job: Base): job.run()
    """
    graph = graph_of({"a.py": source})
    assert graph.calls == {"a.py:start -> a.py:Base.run"}
    assert graph.edges("OVERRIDES") == {"a.py:Fast.run -> a.py:Base.run"}


def test_a_name_is_never_bound_to_a_longer_one(graph_of):
    graph = graph_of(
        {
            "flags.py": "def get_flag(): ...\n",
            "test_flags.py": "from flags import *\ndef test_get_flag(): get_flag()\n",
        }
    )
    assert graph.calls == {"test_flags.py:test_get_flag -> flags.py:get_flag"}


def test_callers_survive_an_edit_to_the_callees_docstring(graph_of):
    graph = graph_of({"a.py": "from b import f\nf()\n", "b.py": "def f():\n    'Old.'\n"})
    graph.save({"b.py": "\n\ndef f():\n    'New.'\n"})
    assert graph.calls == {"a.py -> b.py:f"}


def test_an_edge_appears_when_the_other_file_starts_to_export(graph_of):
    caller = "import { greet } from './b'\ngreet()\n"
    graph = graph_of({"a.ts": caller, "b.ts": "function greet() {}\n"})
    assert graph.calls == set()
    assert graph.unbound == {"greet": 1}
    graph.save({"b.ts": "export function greet() {}\n"})
    assert graph.calls == {"a.ts -> b.ts:greet"}
    assert graph.unbound == {}


def test_an_untyped_receiver_is_likely_when_unique_and_unbound_otherwise(graph_of):
    source = """
        class A:
            def only(self): ...
            def both(self): ...
            def append(self): ...
        class B:
            def both(self): ...
        def f(x):
            x.only(); x.both(); x.append(1)
    """
    graph = graph_of({"a.py": source})
    assert graph.calls == {"a.py:f ~> a.py:A.only"}
    assert graph.unbound == {"both": 1, "append": 1}


def test_a_call_that_may_run_a_namesake_is_counted_beside_its_likely_edge(graph_of):
    source = """
        try:
            from fast import load
        except ImportError:
            from slow import load
        class Disk:
            def save(self): ...
        class Net:
            def save(self): ...
        def f(store: Disk | Net):
            store.save(); load()
    """
    loader = "def load(): ...\n"
    graph = graph_of({"a.py": source, "fast.py": loader, "slow.py": loader})
    assert graph.calls == {"a.py:f ~> a.py:Disk.save", "a.py:f ~> fast.py:load"}
    assert graph.unbound == {"save": 1, "load": 1}
    graph.save({"slow.py": ""})
    assert graph.unbound == {"save": 1}


def test_the_fallback_for_a_missing_dependency_has_callers(graph_of):
    source = """
        try:
            from speedups import escape, quote
        except ImportError:
            from native import quote
            def escape(): ...
        def f(): escape(); quote()
    """
    graph = graph_of({"a.py": source, "native.py": "def quote(): ...\n"})
    assert graph.calls == {"a.py:f ~> a.py:escape"}
    assert graph.unbound == {"quote": 1}


def test_a_call_through_too_many_modules_is_counted(graph_of):
    files = {f"m{n}.py": f"from m{n + 1} import f\n" for n in range(60)}
    graph = graph_of(files | {"m60.py": "def f(): ...\n", "a.py": "from m0 import f\nf()\n"})
    assert (graph.calls, graph.unbound) == (set(), {"f": 1})
