"""After any edits the edges equal a fresh build's, and only what was affected is redone."""

import random

import apsw
import msgspec
import pytest

from synapsed_ingest.graph import GraphUpdater
from synapsed_shared.parsing.facts import decode_facts

# Few names, so that files keep defining, hiding and inheriting each other's symbols.
CHOICES = {"T": "AB", "U": "AB", "f": "fg", "g": "fg", "m": "abc"}
LANGUAGES = {
    "python": {
        ("a.py", "b.py", "c.py", "b/__init__.py", "b/c.py", "tests/a.py"): [
            "from {m} import {T}",
            "from {m} import {f} as {g}",
            "from {m} import *",
            "import {m}\n{m}.{f}().{g}()",
            "from b import c\nc.{T}()",
            "class {T}({U}):\n def {f}(self): self.{g}()",
            "class {T}:\n def {f}(self) -> {U}: self.x = {U}()",
            "class {T}:\n @property\n def x(self) -> {U}: ...",
            "def {f}(): return {T}()",
            "def {f}(x: {T}): x.x.{g}()",
            "{f} = {g}()",
            "{f}().{g}().{f}()",
            "unknown().{f}()",
            "__all__ = ['{f}', '{T}']",
            "def {f}(x: {T} | {U}): x.{g}()",
        ]
    },
    "typescript": {
        ("a.ts", "b.ts", "b.js", "b/index.ts", "c.ts"): [
            "import {{ {T}, {f} }} from './{m}'",
            "import {g} from '@{m}'",
            "import * as n from '{m}'; n.{f}()",
            "export * from './{m}'",
            "export default {f}",
            "export default {{ {f} }}",
            "export class {T} extends {U} {{ {f}(): {U} {{ this.{g}() }} }}",
            "export interface {T} {{ {f}(): {U} }}",
            "export function {f}(use: (x: {T}) => void): {U} {{}}",
            "function {f}() {{}}",
            "{f}(x => x.{g}()).{f}(); {g}.{f}()",
        ],
        ("tsconfig.json",): ['{{"compilerOptions": {{"paths": {{"@*": ["./{m}"]}}}}}}'],
        ("package.json",): ['{{"name": "{m}", "main": "c.js"}}'],
    },
    "go": {
        ("a.go", "b.go", "a/a.go", "a/b.go"): [
            'import "b/{m}"\nfunc use() {{ {m}.{f}().{g}() }}',
            "type {T} struct {{ {U} }}",
            "type {T} interface {{ {f}() {U} }}",
            "type {T} interface {{ {U}; {g}() }}",
            "func (x {T}) {f}() {U} {{ x.{g}() }}",
            "func {f}() {T} {{ {g}().{f}() }}",
        ],
        ("go.mod",): ["module {m}"],
    },
    "rust": {
        ("src/lib.rs", "src/a.rs", "src/b.rs", "src/b/mod.rs"): [
            "mod {m};",
            "pub use crate::{m}::*;",
            "use super::{m}::{T};",
            "struct {T};",
            "trait {T} {{ fn {f}(&self) {{}} }}",
            "impl {T} {{ fn {f}(&self) -> {U} {{ self.{g}() }} }}",
            "impl {T} for {U} {{ fn {f}(&self) {{}} }}",
            "fn {f}(x: {T}) {{ x.{f}().{g}(); {m}::{g}() }}",
        ]
    },
    "java": {
        ("A.java", "B.java", "c/A.java"): [
            "package {m};",
            "import {m}.*;",
            "import {m}.{T};",
            "class {T} extends {U} {{ {U} {f}() {{ {g}(1).{f}(); new {U}(); }} }}",
            "class {T} {{ {T}() {{}} {U} {f}(int n) {{}} void {g}(String s) {{}} }}",
        ]
    },
}


def line_of(templates, rng):
    return rng.choice(templates).format(**{k: rng.choice(v) for k, v in CHOICES.items()})


def edit(files, language, rng):
    """Change `files` (path -> lines) at random, and return what to save."""
    paths, templates = rng.choice([item for item in language.items() for _ in item[0]])
    path, other, roll = rng.choice(paths), rng.choice(paths), rng.random()
    if path not in files:
        files[path] = [line_of(templates, rng) for _ in range(min(4, len(templates)))]
    elif roll < 0.06:
        del files[path]
    elif roll < 0.12:
        files[other] = files.pop(path)
    else:
        at = rng.randrange(len(files[path]))
        files[path][at : at + (roll < 0.85 or len(templates) == 1)] = [line_of(templates, rng)]
    return {each: "\n".join(files[each]) if each in files else None for each in (path, other)}


def state(graph):
    return graph.rows(), sorted(graph.db.execute("SELECT * FROM unbound"))


@pytest.mark.parametrize("language", LANGUAGES)
def test_random_edits_equal_a_fresh_build(graph_of, language):
    rng = random.Random(language)
    files, live, crossing = {}, graph_of({}), 0
    for _ in range(60):
        live.write(edit(files, LANGUAGES[language], rng))
        if rng.random() < 0.2:
            continue
        live.save({})
        fresh = graph_of({path: "\n".join(lines) for path, lines in files.items()})
        assert state(live) == state(fresh), files
        assert "DANGLING" not in str(live.rows())
        assert not live.db.execute("SELECT problem FROM files WHERE problem LIKE '%resolved%'").get
        crossing += any(row[1].split(":")[0] != row[2].split(":")[0] for row in live.rows())
        fresh.close()
    assert crossing


PROJECT = {
    "lib.py": "def f(): ...\ndef g(): ...\n",
    "uses_f.py": "from lib import f\nf()\n",
    "uses_g.py": "from lib import g\ng()\n",
}


@pytest.mark.parametrize(
    ("text", "resolved"),
    [
        ("\n\ndef f(): print(1)\ndef g(): ...\n", 1),
        ("def new(): ...\ndef f(): ...\ndef g(): ...\n", 1),
        ("def g(): ...\n", 2),
        (None, 2),
    ],
)
def test_only_affected_files_are_resolved_again(graph_of, text, resolved):
    graph = graph_of(PROJECT)
    graph.write({"lib.py": text})
    assert GraphUpdater(graph.db).update() == resolved
    assert GraphUpdater(graph.db).update() == 0


@pytest.mark.parametrize("commits", [0, 1])
def test_an_interrupted_update_is_finished_by_the_next(graph_of, commits):
    graph = graph_of(PROJECT)
    updater = GraphUpdater(graph.db)
    changed = {"lib.py": "def g(): ...\nclass f: ...\n", "uses_g.py": None, "new.py": "import lib"}
    graph.write(changed)
    refusals = iter([False] * commits + [True])
    graph.db.set_commit_hook(lambda: next(refusals, False))
    with pytest.raises(apsw.Error):
        updater.update()
    GraphUpdater(graph.db).update()
    assert state(graph) == state(graph_of(PROJECT | changed))


def test_a_file_that_cannot_be_resolved_costs_only_its_own_edges(graph_of):
    graph = graph_of({})
    graph.write(PROJECT)
    row = "file_id = (SELECT id FROM files WHERE path = 'uses_f.py')"
    damaged = decode_facts(graph.db.execute(f"SELECT facts FROM contents WHERE {row}").get)
    damaged.uses = b"damaged"
    graph.db.execute(
        f"UPDATE contents SET facts = ? WHERE {row}", [msgspec.msgpack.encode(damaged)]
    )
    graph.save({})
    problems = "SELECT path, problem FROM files WHERE problem IS NOT NULL"
    assert graph.calls == {"uses_g.py -> lib.py:g"}
    ((path, problem),) = graph.db.execute(problems)
    assert path == "uses_f.py"
    assert "not resolved" in problem
    graph.save({"uses_f.py": PROJECT["uses_f.py"]})
    assert state(graph) == state(graph_of(PROJECT))
    assert not list(graph.db.execute(problems))


def test_a_file_saved_in_the_middle_of_an_update_is_left_to_the_next(graph_of):
    graph = graph_of({})
    graph.write(PROJECT)
    updater = GraphUpdater(graph.db)
    updater.take_in_changes()
    changed = {"uses_f.py": "from lib import g\ndef new():\n    g()\n"}
    graph.write(changed)
    updater.resolve(updater.stale_paths())

    assert graph.calls == {"uses_g.py -> lib.py:g"}
    assert not graph.db.execute("SELECT problem FROM files WHERE problem IS NOT NULL").get
    updater.update()
    assert state(graph) == state(graph_of(PROJECT | changed))
