"""Symbols and docs in C, C++, C#, Ruby, PHP, Kotlin, Swift, Scala, Bash, Lua, Vue and Svelte."""

import random
from textwrap import dedent

import pytest

from synapsed_shared.parsing import parse_file

# Path -> (source, its symbols as "kind name"). One symbol in each is documented as "The doc."
EXAMPLES = {
    "a.c": (
        """
        #ifndef GUARD
        #define GUARD
        #define LIMIT 4
        #define MIN(a, b) ((a) < (b) ? (a) : (b))
        typedef struct { int x; } point;
        typedef struct node { struct node *next; } node_t;
        typedef int (*visit)(node_t *);
        enum colour { RED };
        static const char *const names[] = {"a"};
        extern int elsewhere;
        int prototype(void);
        /* The doc. */
        static char **split(char *text) { int local = 1; return 0; }
        #endif
        """,
        "constant LIMIT, macro MIN, struct point, struct node, type node_t, type visit, "
        "enum colour, variable names, function split",
    ),
    "a.hpp": (
        """
        namespace a::b {
        /// The doc.
        template <typename T>
        class Box : public Base<T> {
         public:
          Box() : size_(0) {}
          ~Box() {}
          virtual int area() const = 0;
          T& operator[](int i) { return items_[i]; }
          void grow();
        };
        template <typename T> void Box<T>::grow() {}
        }
        namespace a::b { using Ints = Box<int>; }
        TEST_F(BoxTest, Grows) {}
        """,
        "module a.b, class a.b.Box, method a.b.Box.Box, method a.b.Box.~Box, method a.b.Box.area, "
        "method a.b.Box.operator[], method a.b.Box.grow, module a.b~2, type a.b.Ints, "
        "method BoxTest.Grows",
    ),
    "a.cs": (
        """
        namespace App;
        public class Cart : ICart {
            const int Limit = 4;
            public int Size { get; set; }
            public Cart() {}
        #if NET
            public void Add(Span<int> items) {
        #else
            public void Add(int[] items) {
        #endif
            }
        }
        /// <summary>The doc.
        /// </summary>
        [Obsolete]
        record Line(int Id);
        interface ICart { void Add(); }
        """,
        "class Cart, constant Cart.Limit, method Cart.Size, method Cart.Cart, method Cart.Add, "
        "class Line, interface ICart, method ICart.Add",
    ),
    "a.rb": (
        """
        module Shop
          LIMIT = 4
          class Cart < Base
            attr_reader :items, :owner
            # The doc.
            def self.open; end
            def empty?; end
            private def size=(size); end
          end
        end
        def main; end
        """,
        "module Shop, constant Shop.LIMIT, class Shop.Cart, method Shop.Cart.items, "
        "method Shop.Cart.owner, method Shop.Cart.open, method Shop.Cart.empty?, "
        "method Shop.Cart.size=, function main",
    ),
    "a.php": (
        """
        <h1>Shop</h1>
        <?php
        define('DEBUG', true);
        interface Sized { function size(); }
        trait Logs { function log() {} }
        enum Suit { case Hearts; }
        class Cart {
            public const LIMIT = 4;
            /** The doc. */
            #[Route]
            public function add() {}
        }
        function main() {}
        """,
        "constant DEBUG, interface Sized, method Sized.size, trait Logs, method Logs.log, "
        "enum Suit, class Cart, constant Cart.LIMIT, method Cart.add, function main",
    ),
    "a.kt": (
        """
        import shop.Base
        /** The doc. */
        @Keep
        data class Cart(val id: Int) : Base() {
            val size: Int get() = 1
            fun add() {}
            companion object {
                const val LIMIT = 4
            }
        }
        interface Sized
        enum class Suit { HEARTS }
        object Registry
        fun Cart.clear() {}
        """,
        "class Cart, method Cart.size, method Cart.add, constant Cart.LIMIT, interface Sized, "
        "enum Suit, class Registry, method Cart.clear",
    ),
    "a.swift": (
        """
        protocol Sized { func size() -> Int }
        final class Cart {
            init() {}
            var total: Int { 1 }
        #if DEBUG
            /// The doc.
            @discardableResult
            func add(_ item: Int) -> Bool { true }
        #endif
        }
        extension Cart { func clear() {} }
        struct Line {}
        enum Suit { case hearts }
        """,
        "interface Sized, method Sized.size, class Cart, method Cart.init, method Cart.total, "
        "method Cart.add, method Cart.clear, struct Line, enum Suit",
    ),
    "a.scala": (
        """
        trait Sized { def size: Int }
        case class Cart(id: Int) extends Sized {
          /** The doc. */
          def add(item: Int)(implicit log: Log): Cart = this
        }
        object Cart:
          def open() = Cart(1)
        enum Suit { case Hearts }
        """,
        "trait Sized, method Sized.size, class Cart, method Cart.add, class Cart~2, "
        "method Cart.open, enum Suit",
    ),
    "a.sh": (
        """
        readonly LIMIT=4
        count=0
        # The doc.
        build() { local OUT=1; }
        function log::info { :; }
        """,
        "constant LIMIT, function build, function log::info",
    ),
    "a.lua": (
        """
        local json = require("json")
        local M = {}
        local function trim(s) end
        --- The doc.
        function M.open() end
        function M:close() end
        M.size = function() end
        return M
        """,
        "variable M, function trim, method M.open, method M.close, method M.size",
    ),
    "a.vue": (
        """
        <template><p>function shown() {} é</p></template>
        <!-- <script>function old() {}</script> -->
        <script setup lang="ts" generic="T extends Item<U>">
        // The doc.
        function load(): void {}
        </script>
        <style>p { color: red }</style>
        """,
        "function load",
    ),
    "a.svelte": (
        """
        <script module>export const LIMIT = 4</script>
        <svelte:head><script src="a.js" /></svelte:head>
        <script>
          /** The doc. */
          function load() {}
        </script>
        {#if ready}<p>{load()}</p>{/if}
        """,
        "constant LIMIT, function load",
    ),
}


def outline(path, source):
    parsed = parse_file(path, dedent(source))
    return ", ".join(f"{symbol.kind} {symbol.qualified_name}" for symbol in parsed.symbols)


@pytest.mark.parametrize("path", EXAMPLES)
def test_example_yields_its_symbols_and_doc(path):
    source, expected = EXAMPLES[path]
    assert outline(path, source) == expected
    parsed = parse_file(path, dedent(source))
    assert not parsed.problem
    (documented,) = [symbol for symbol in parsed.symbols if symbol.doc]
    assert documented.doc == "The doc."
    assert "The doc." in dedent(source).split("\n")[documented.start_line - 1]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("LIB_BEGIN_NAMESPACE\nclass LIB_API A { };\nLIB_END_NAMESPACE\n", "class A"),
        ("struct A { LIB_CONSTEXPR A() : b(0), c(1) {} };", "struct A, method A.A"),
        ("LIB_API LIB_INLINE auto f() -> int { return 1; }", "function f"),
        ("template <class T, ENABLE_IF(is<T>::value && n < 2)>\nvoid f(T) {}", "function f"),
        ("static int WINAPI f(void) { return 1; }", "function f"),
        ("BOOL\nf(void) { return 1; }\nstatic DWORD g(void) { }", "function f, function g"),
        ("struct A { void f() const LOCKS(mu) { } };", "struct A, method A.f"),
        ("void f() { LIB_TRY { g(); } LIB_CATCH(...) { } }\nvoid h() {}", "function f, function h"),
        ("void f() { list_for_each(a, b) { g(); } }", "function f"),
        (
            "#if A\nint f(int a) {\n#else\nint f() {\n#endif\n}\nint g() {}",
            "function f, function g",
        ),
        ("#if A\nint f() {}\n#else\nint g() {}\n#endif\n", "function f, function g"),
        ("#if 0\nit's { old\n#else\nint f() {}\n#endif\n", "function f"),
        (
            '#ifdef __cplusplus\nextern "C" {\n#endif\nint f() {}\n#ifdef X\n}\n#endif\n',
            "function f",
        ),
    ],
)
def test_macros_and_conditionals_hide_no_definition(source, expected):
    assert outline("a.h", source) == expected
    assert not parse_file("a.h", source).problem


def test_doc_reaches_past_a_macro_on_its_own_line():
    (symbol,) = parse_file("a.h", "// The doc.\nLIB_EXPORT\ntemplate <class T> void f() {}").symbols
    assert (symbol.doc, symbol.start_line) == ("The doc.", 1)


@pytest.mark.parametrize("path", EXAMPLES)
def test_damaged_source_yields_symbols_within_its_lines(path):
    source, dice = dedent(EXAMPLES[path][0]), random.Random(4)
    for _ in range(40):
        start, end = sorted(dice.sample(range(len(source)), 2))
        noise = "".join(dice.choices("{}()<>\"'`#\\\n\t\0é:.", k=dice.randrange(4)))
        text = source[:start] + noise + dice.choice(("", source[end:]))
        symbols = parse_file(path, text).symbols
        assert all(1 <= s.start_line <= s.end_line <= text.count("\n") + 1 for s in symbols)
        assert len({s.qualified_name for s in symbols}) == len(symbols)


@pytest.mark.parametrize("path", ["a.c", "a.cs", "a.rb", "a.php", "a.kt", "a.swift", "a.lua"])
def test_deep_nesting_keeps_the_symbols_before_it(path):
    source, expected = EXAMPLES[path]
    deep = dedent(source).replace("return M", "") + "x = " + "f(" * 1000 + ")" * 1000 + ";\n"
    assert outline(path, deep).startswith(expected)
