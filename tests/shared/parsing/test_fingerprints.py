# ruff: noqa: E501
import pytest

from synapsed_shared.parsing.fingerprint import Excerpt, has_other_names, is_same_code

SAME = [
    ("py", "x = 'a' 'b' + u'\\x41'", 'x = "ab" + "A"  # joined'),
    ("py", "f(a, (b), [c,],)", "f(\n    a,\n    b,\n    [c],\n)"),
    ("py", "x = 1.; y = 0XAB + 1E+05", "x = 1.0\ny = 0xab + 1e5"),
    ("py", "for (a, b) in (c, d): del (a, b)", "for a, b in c, d:\n\tdel a, b"),
    ("py", "with a as b, \\\n  c as d: pass", "with (\n    a as b,\n    c as d,\n):\n    pass"),
    ("py", "class A():\n  '''Two\n  lines. '''", 'class A:\n    """Two\n    lines."""'),
    ("py", "x: list[a | b | c] = f'{y+1}'", 'x: (\n    list[a | b | c]\n) = f"{y + 1}"'),
    ("py", "from a import b, c", "from a import (\n    b,\n    c,\n)"),
    ("py", "def f():\n  return 1", "    def f():\n        return (1)"),
    ("c", "int f() {\n/*\nold\n*/\n}", "int f() {\n/*\nnew words\n*/\n}"),
    ("py", "x = 1.E5", "x = 1.0e5"),
    ("js", "x = {'a': 'it\\'s', b: .50,};", 'x = { a: "it\'s", b: 0.5 } // c'),
    ("js", "f(x => new A, a && (b && c))", "f(\n  (x) => new A(),\n  a && b && c,\n);"),
    ("ts", "type A = 'a' | (B)", 'type A =\n  | "a"\n  | B;'),
    ("ts", "interface A { a: 1, b(): 2 }", "interface A {\n  a: 1;\n  b(): 2;\n}"),
    ("tsx", "x = <a b='c'>hi <b/> you</a>", 'x = (\n<a b="c">\n hi{" "}\n <b />{" "}\n you\n</a>\n);'),
    ("rs", "fn f() { match a { A => b, _ => return } }", "fn f() { match a {\nA => { b }\n_ => { return; } } }"),
    ("rs", "fn f() { m!(a, b); g(|x| x) }", "fn f() {\n m!(a, b,);\n g(|x| { x },) }"),
    ("go", "func f() (int) { if (a) { return T{1} }; }", "func f() int {\n\tif a {\n\t\treturn T{\n1,\n}\n\t}\n}"),
    ("java", "int f() { return (1); }", "/** Doc. */\nint f()\n{\n  return 1;\n}"),
    ("c", "#define A(x) (x)+1", "#define A(x) \\\n  (x) + 1"),
    ("rb", "def f; g('a', 1) end", 'def f\n  g "a", 1\nend'),
    ("php", "function f() { return ['a',]; }", 'function f()\n{\n    return ["a"];\n}'),
    ("yaml", "a:\n    - 'b' # c", 'a:\n  - "b"'),
    ("json", '{"a":[1,2]}', '{\n  "a": [1, 2]\n}'),
    ("md", "* one *two*\n  three", "- one _two_ three"),
]  # fmt: skip

DIFFERENT = [
    ("py", "if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
    ("py", "if a:\n    b(\n    c()\n    d", "if a:\n    b(\n    c()\nd"),
    ("py", "x = (a + b) * c", "x = a + b * c"),
    ("py", "x = (a,)", "x = (a)"),
    ("py", "x[a,]", "x[a]"),
    ("py", "f((a, b))", "f(a, b)"),
    ("py", "f((x for x in y))", "f(x)(y)"),
    ("py", "assert (a, b)", "assert a, b"),
    ("py", "x = 'a b'", "x = 'a  b'"),
    ("py", "x = '# a'", "x = '# b'"),
    ("py", "x = 'a'", "x = b'a'"),
    ("py", "x = '{a}'", "x = f'{a}'"),
    ("py", "x = '\\n'", "x = r'\\n'"),
    ("py", "x = f'{a:>3}'", "x = f'{a:<3}'"),
    ("py", "x = ['a', 'b']", "x = ['a' 'b']"),
    ("py", "x = 1", "x = 1.0"),
    ("py", "x = '''\n a'''", "x = '''\n  a'''"),
    ("py", "def f():\n 'Safe.'", "def f():\n 'Unsafe.'"),
    ("py", "from a import b", "from .a import b"),
    ("py", "x[a:]", "x[:a]"),
    ("js", "function f() { return a }", "function f() { return\na }"),
    ("js", "x = [a,,]", "x = [a,]"),
    ("js", "for (; a; ) {}", "for (a; ; ) {}"),
    ("js", "if (a); b()", "if (a) b()"),
    ("js", "(a?.b).c", "a?.b.c"),
    ("js", "x = a && (b || c)", "x = a && b || c"),
    ("js", "x = `a ${b}`", "x = `a  ${b}`"),
    ("js", "x = {a: 'b'}", "x = {a: b}"),
    ("js", "new (a())", "new a()"),
    ("js", "x = '\\\\n'", "x = '\\n'"),
    ("tsx", "x = <a>hi <b/></a>", "x = <a>hi\n<b/></a>"),
    ("rs", "fn f() { g() }", "fn f() { g(); }"),
    ("rs", "fn f() { (a,) }", "fn f() { (a) }"),
    ("rs", 'fn f() { r"a b" }', 'fn f() { r"a  b" }'),
    ("go", "func f() { for ; a; {} }", "func f() { for ; ; a {} }"),
    ("c", "int f() { while (a); b(); }", "int f() { while (a) b(); }"),
    ("kt", 'fun f() = "a $b"', 'fun f() = "a  $b"'),
    ("swift", 'func f() { g("a \\(b)") }', 'func f() { g("a  \\(b)") }'),
    ("scala", 'def f = s"a $b"', 'def f = s"a  $b"'),
    ("cs", 'string F() => $"a {b}";', 'string F() => $"a  {b}";'),
    ("rb", "def f; '#{a}' end", 'def f; "#{a}" end'),
    ("rb", "def f\n <<A\n x\nA\nend", "def f\n <<A\n  x\nA\nend"),
    ("sh", 'f() { echo "$a $b"; }', 'f() { echo "$a$b"; }'),
    ("sh", "f() { a; b; }", "f() { a b; }"),
    ("lua", "function f() return (g()) end", "function f() return g() end"),
    ("yaml", "a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
    ("rs", "fn f(a: (i32,)) {}", "fn f(a: (i32)) {}"),
    ("rs", "fn f() { (a.b)(1) }", "fn f() { a.b(1) }"),
    ("c", "#define A a++ + b", "#define A a + ++b"),
    ("rb", "def f; a.each { |x,| x } end", "def f; a.each { |x| x } end"),
    ("md", "Ignore `*.py`", "Ignore `.py`"),
    ("css", "a b {}", "a, b {}"),
    ("txt", "a\n\tb", "a\nb"),
    ("py", "x = " + "[" * 2000 + "1" + "]" * 2000, "x = " + "[" * 2000 + "2" + "]" * 2000),
]


def same(extension, before, after, names=("f", "f"), **fields):
    one, other = (
        Excerpt(f"a.{extension}", "function", text, name, **fields)
        for text, name in zip((before, after), names, strict=True)
    )
    return not has_other_names(one, other, True) and is_same_code(one, other)


@pytest.mark.parametrize(("extension", "before", "after"), SAME)
def test_what_formatters_change_does_not_count(extension, before, after):
    assert same(extension, before, after)


@pytest.mark.parametrize("case", DIFFERENT, ids=lambda case: case[1][:30])
def test_a_change_that_looks_like_formatting_counts(case):
    assert not same(*case)


def test_a_new_name_is_seen_without_parsing():
    before, after = (Excerpt("a.py", "function", f"def f():\n  {n}()  \n  # c", "f") for n in "gh")
    assert has_other_names(before, after, True)


def test_only_its_own_name_may_change():
    names = ("get", "fetch")
    assert same("py", "def get(n): return get(n - 1)", "def fetch(n): return fetch(n - 1)", names)
    assert same("py", "def get(): return db.get()", "def fetch(): return db.get()", names)
    assert not same("py", "def get(): return db.get()", "def fetch(): return db.fetch()", names)


@pytest.mark.parametrize(
    ("path", "kind", "text", "is_a_rename"),
    [
        ("a.py", "method", "  def min(self):\n    return min(self.values)", False),
        ("a.ts", "method", "  min() { return min(this.values) }", False),
        ("a.py", "function", "def min(a):\n  return clamp(a, min=1)", False),
        ("a.js", "function", "function min(a) { return { min: a } }", False),
        ("a.py", "method", "  @min.setter\n  def min(self, a):\n    self.min(a)", True),
        ("a.ts", "method", "  min(a: A): A;\n  public min(a) { return a }", True),
        ("a.java", "method", "  int min(int a) { return min(a - 1); }", True),
    ],
)
def test_renaming_a_namesake_along_with_it_is_an_edit(path, kind, text, is_a_rename):
    before, after = (Excerpt(path, kind, text.replace("min", n), n) for n in ("min", "max"))
    assert is_same_code(before, after) == is_a_rename


def test_neighbours_on_its_line_do_not_count():
    crowded = "class A { f() { return 1 } g() { return 2 } }"

    def method_is(text):
        before = Excerpt("a.ts", "method", crowded, "f", shares_lines=True)
        return is_same_code(before, Excerpt("a.ts", "method", text, "f"))

    assert method_is("  f() {\n    return 1;\n  }")
    assert not method_is("  f() {\n    return 2;\n  }")
    argument = Excerpt("a.ts", "function", "use({ a, f: () => 'x' })", "f", shares_lines=True)
    assert is_same_code(argument, Excerpt("a.ts", "function", '  f: () => "x"', "f"))
