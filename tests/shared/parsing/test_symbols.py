from textwrap import dedent

import pytest

from synapsed_shared.parsing import language_of, parse_file


def parse(path, text):
    return parse_file(path, dedent(text).lstrip("\n"))


def outline(path, text):
    return [(s.qualified_name, s.kind, s.start_line, s.end_line) for s in parse(path, text).symbols]


@pytest.mark.parametrize(
    ("path", "language"),
    [("a/b.PY", "python"), ("x.d.ts", "typescript"), ("a.py/README", None), ("py", None)],
)
def test_language_goes_by_the_file_name(path, language):
    assert language_of(path) == language


def test_unknown_files_and_skipped_syntax_have_no_symbols():
    assert parse_file("notes.xyz", "def f(): ...").language == "text"
    skipped = parse_file("a.py", "def f(): ...", symbols=False)
    assert (skipped.language, skipped.symbols, skipped.facts) == ("python", [], b"")


def test_python():
    source = """
        LIMIT = 3
        cache = {}
        cache = None
        class A(Base):
            field = 1
            @property
            def x(self): local = 1
            @x.setter
            def x(self, value):
                def inner(): ...
        @overload
        def f(a: int): ...
        def f(a): ...
    """
    assert outline("a.py", source) == [
        ("LIMIT", "constant", 1, 1),
        ("cache", "variable", 2, 2),
        ("A", "class", 4, 10),
        ("A.x", "method", 6, 7),
        ("A.x~2", "method", 8, 10),
        ("A.x~2.inner", "function", 10, 10),
        ("f", "function", 11, 13),
    ]
    assert [symbol.parent for symbol in parse("a.py", source).symbols] == [-1, -1, -1, 2, 2, 4, -1]


def test_javascript():
    source = """
        const fs = require('fs')
        export const f = async (a) => { const local = 1 }
        function Queue() {}
        Queue.prototype.push = function () {}
        exports.g = function () {}
        export default class { handle = () => {} }
    """
    assert [(name, kind) for name, kind, *_ in outline("a.js", source)] == [
        ("f", "function"),
        ("Queue", "function"),
        ("Queue.push", "method"),
        ("g", "function"),
        ("default", "class"),
        ("default.handle", "method"),
    ]


@pytest.mark.parametrize("path", ["a.ts", "a.tsx"])
def test_typescript(path):
    source = """
        export interface Job { run(): void }
        export type Id = string
        enum Color { Red }
        export function f(a: string): void;
        export function f(a: any) {}
        namespace N { export const LIMIT = 1 }
        @Component({})
        export abstract class A {
            @Input()
            go() {}
        }
    """
    assert outline(path, source) == [
        ("Job", "interface", 1, 1),
        ("Job.run", "method", 1, 1),
        ("Id", "type", 2, 2),
        ("Color", "enum", 3, 3),
        ("f", "function", 4, 5),
        ("N", "module", 6, 6),
        ("N.LIMIT", "constant", 6, 6),
        ("A", "class", 7, 11),
        ("A.go", "method", 9, 10),
    ]


def test_go():
    source = """
        package p
        const A, B = 1, 2
        type List[T any] struct{ size int }
        func (l *List[T]) Len() int { var local int }
    """
    assert outline("a.go", source) == [
        ("A", "constant", 2, 2),
        ("B", "constant", 2, 2),
        ("List", "struct", 3, 3),
        ("List.Len", "method", 4, 4),
    ]


def test_rust():
    source = """
        /// A list.
        #[derive(Debug)]
        pub struct List<T>(T);
        impl<T> fmt::Debug for List<T> { fn fmt(&self) {} }
        cfg_rt! {
            pub trait Run { fn run(); }
        }
        macro_rules! list { () => {} }
    """
    assert outline("a.rs", source) == [
        ("List", "struct", 1, 3),
        ("List.fmt", "method", 4, 4),
        ("Run", "trait", 6, 6),
        ("Run.run", "method", 6, 6),
        ("list", "macro", 8, 8),
    ]


@pytest.mark.parametrize(
    ("path", "source", "signature"),
    [
        (
            "a.py",
            '@d\ndef f(\n  a,  # why\n  b,\n) -> int:\n  """One.\n\n  Two.\n  """',
            "def f(a, b) -> int",
        ),
        (
            "a.ts",
            "/**\n * One.\n *\n * Two.\n */\nexport const f = (a: A) => {}",
            "export const f = (a: A) =>",
        ),
        ("a.go", "package p\n\n// One.\n//\n// Two.\n//go:noinline\nfunc f() {}", "func f()"),
        ("a.rs", "/// One.\n///\n/// Two.\n#[inline]\npub fn f() {}", "pub fn f()"),
        ("A.java", "/** One.\n\nTwo. */\n@Deprecated\npublic class A {}", "public class A"),
    ],
)
def test_signatures_are_one_line_and_docs_lose_their_markers(path, source, signature):
    (symbol,) = parse_file(path, source).symbols
    assert (symbol.signature, symbol.doc) == (signature, "One.\n\nTwo.")


def test_signatures_and_docs_are_bounded():
    (symbol,) = parse_file("a.py", f"def f({'é, ' * 5000}):\n '{'word ' * 5000}'").symbols
    assert 150 < len(symbol.signature) <= 200
    assert 900 < len(symbol.doc) <= 1000


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", '#!/usr/bin/env python\n# Copyright 2020 Acme\n"""Sends mail."""\n'),
        ("a.js", "/* Copyright (c) Acme */\n\n// Sends mail.\n\n/** Not this. */\nfunction f() {}"),
        ("a.go", "// SPDX-License-Identifier: MIT\n\n// Sends mail.\npackage p\n"),
        ("a.rs", "//! Sends mail.\nfn f() {}\n"),
    ],
)
def test_the_files_doc_is_not_its_licence(path, source):
    assert parse_file(path, source).doc == "Sends mail."


def test_lines_are_counted_by_newlines_alone():
    assert outline("a.py", "x = '\u2028\x0c\x85'\ndef f(): ...")[1] == ("f", "function", 2, 2)


def test_a_syntax_error_keeps_the_rest():
    parsed = parse_file("a.py", "def before(): ...\nx = = 1\ndef after(): ...\n")
    assert {"before", "after"} <= {symbol.name for symbol in parsed.symbols}
    assert "line 2" in parsed.problem


@pytest.mark.parametrize(
    ("path", "template"),
    [
        ("a.py", "x = {}\ndef last(): x.go()"),
        ("a.ts", "const x = {}\nfunction last() {{ x.go() }}"),
        ("a.go", "package p\nvar x = {}\nfunc last() {{ x.go() }}"),
        ("a.rs", "fn first() {{ let x = {}; x.go() }}\nfn last() {{}}"),
        ("A.java", "class A {{ void first() {{ var x = {}; x.go(); }} void last() {{}} }}"),
    ],
)
@pytest.mark.parametrize(
    "deep",
    ["(" * 3000 + "1" + ")" * 3000, "f(" * 3000 + ")" * 3000, "a" + ".b()" * 3000],
    ids=["brackets", "calls", "chain"],
)
def test_deep_nesting_keeps_the_rest(path, template, deep):
    assert parse_file(path, template.format(deep)).symbols[-1].name == "last"


def test_typescript_that_the_grammar_rejects_is_read_as_written():
    declaration = 'declare const Item: import("svelte").Component<Props, {}, "ref">'
    parsed = parse_file("a.d.ts", f'export type * from "./types.js";\n{declaration};\n')
    assert not parsed.problem
    assert [symbol.name for symbol in parsed.symbols] == ["Item"]
    assert 'import("svelte").Component<Props, {}, "ref">' in parsed.symbols[0].signature
