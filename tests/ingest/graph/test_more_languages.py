"""Calls, imports and bases in the languages whose rules are general rather than exact."""

import pytest

C = {
    "include/net.h": "int net_send(int fd);\n#define NET_MAX(a) (a)\n",
    "src/net.c": '#include "net.h"\nstatic int check(void) { return 0; }\n'
    "int net_send(int fd) { return check(); }\n",
    "src/main.c": """
        #include <stdio.h>
        #include "net.h"
        static int check(void) { return 1; }
        int main(void) { printf("x"); return net_send(NET_MAX(check())); }
    """,
}


def test_c_calls_follow_prototypes_and_keep_statics_apart(graph_of):
    graph = graph_of(C)
    assert graph.calls == {
        "src/main.c:main -> src/net.c:net_send",
        "src/main.c:main -> src/main.c:check",
        "src/main.c:main -> include/net.h:NET_MAX",
        "src/net.c:net_send -> src/net.c:check",
    }
    assert graph.edges("IMPORTS") == {"src/main.c -> include/net.h", "src/net.c -> include/net.h"}


def test_c_call_without_a_prototype_is_likely_and_never_reaches_a_static(graph_of):
    graph = graph_of(
        {
            "a.c": "void open_all(void) {}\nstatic void hidden(void) {}\n",
            "b.c": "void run(void) { open_all(); hidden(); }\n",
        }
    )
    assert graph.calls == {"b.c:run ~> a.c:open_all"}


def test_c_function_wins_over_the_macro_that_stubs_it_out(graph_of):
    graph = graph_of(
        {
            "log.h": "#ifdef LOG\nvoid log_it(int);\n#else\n#define log_it(x)\n#endif\n",
            "log.c": '#include "log.h"\nvoid log_it(int x) {}\n',
            "use.c": '#include "log.h"\nvoid use(void) { log_it(1); }\n',
        }
    )
    assert graph.calls == {"use.c:use ~> log.c:log_it"}


def test_c_function_pointer_is_not_its_namesake(graph_of):
    graph = graph_of({"a.c": "void done(void) {}\nvoid run(void (*done)(void)) { done(); }\n"})
    assert graph.calls == set()


def test_system_header_is_not_the_projects_namesake(graph_of):
    assert not graph_of({"util/time.h": "", "util/a.c": "#include <time.h>\n"}).edges("IMPORTS")


CPP = {
    "store.h": """
        namespace db {
        class Store { public: virtual void Put(int key) = 0; };
        class Disk : public Store { public: void Put(int key) override; void Sync(); };
        Disk* Open();
        }
    """,
    "store.cc": """
        #include "store.h"
        namespace db {
        void Disk::Put(int key) { Sync(); }
        void Disk::Sync() {}
        Disk* Open() { return new Disk(); }
        }
    """,
    "main.cc": """
        #include "store.h"
        void save(std::unique_ptr<db::Store> store) { store->Put(1); db::Open()->Sync(); }
    """,
}


def test_cpp_finds_methods_written_outside_their_class(graph_of):
    graph = graph_of(CPP)
    assert graph.calls == {
        "main.cc:save -> store.h:db.Store.Put",
        "main.cc:save -> store.cc:db.Open",
        "main.cc:save -> store.cc:db.Disk.Sync",
        "store.cc:db.Disk.Put -> store.cc:db.Disk.Sync",
        "store.cc:db.Open -> store.h:db.Disk",
    }
    assert graph.edges("EXTENDS") == {"store.h:db.Disk -> store.h:db.Store"}
    assert graph.edges("OVERRIDES") == {"store.cc:db.Disk.Put -> store.h:db.Store.Put"}


def test_cpp_standard_library_is_not_ours(graph_of):
    source = "struct A { void move() {} };\nvoid f(std::string s) { std::move(s); s.move(); }"
    assert graph_of({"a.cpp": source}).calls == set()


CSHARP = {
    "Store.cs": """
        namespace App.Data;
        public interface IStore { void Save(int id); }
        public partial class Disk : IStore {
            public void Save(int id) { Flush(); }
            public void Save(int id, bool now) {}
        }
        public static class Text { public static int Words(this string s) => 1; }
    """,
    "Disk.Flush.cs": "namespace App.Data;\npartial class Disk { void Flush() {} }",
    "Job.cs": """
        using App.Data;
        namespace App.Jobs {
            class Job {
                IStore store;
                void Run(string name) { store?.Save(1); name.Words(); }
            }
        }
    """,
}


def test_csharp_follows_usings_partial_classes_and_extensions(graph_of):
    graph = graph_of(CSHARP)
    assert graph.calls == {
        "Job.cs:Job.Run -> Store.cs:IStore.Save",
        "Job.cs:Job.Run ~> Store.cs:Text.Words",
        "Store.cs:Disk.Save -> Disk.Flush.cs:Disk.Flush",
    }
    assert graph.edges("OVERRIDES") == {"Store.cs:Disk.Save -> Store.cs:IStore.Save"}


RUBY = {
    "lib/shop/cart.rb": """
        require "json"
        require_relative "pricing"
        module Shop
          class Cart
            include Pricing
            attr_accessor :owner
            def initialize
              @log = Log.new
            end
            def checkout(total)
              @log.note(total)
              self.owner = nil
              tax
            end
            def total; end
          end
        end
    """,
    "lib/shop/pricing.rb": "module Shop\n  module Pricing\n    def tax; end\n  end\nend\n",
    "lib/shop/json.rb": "class Shop::Log\n  def note(x)\n    File.tax\n  end\nend\n",
}


def test_ruby_follows_reopened_modules_mixins_and_bare_calls(graph_of):
    graph = graph_of(RUBY)
    assert graph.calls == {
        "lib/shop/cart.rb:Shop.Cart.initialize -> lib/shop/json.rb:Shop.Log",
        "lib/shop/cart.rb:Shop.Cart.checkout -> lib/shop/json.rb:Shop.Log.note",
        "lib/shop/cart.rb:Shop.Cart.checkout -> lib/shop/pricing.rb:Shop.Pricing.tax",
    }
    assert graph.edges("IMPORTS") == {"lib/shop/cart.rb -> lib/shop/pricing.rb"}


PHP = {
    "src/Db/Store.php": """<?php
        namespace App\\Db;
        class Store { function save() {} static function open(): self {} }
    """,
    "src/helpers.php": "<?php function now() {}",
    "src/Job.php": """<?php
        namespace App;
        use App\\Db\\{Store as Disk};
        require __DIR__ . '/helpers.php';
        class Job extends Db\\Store {
            function __construct(private Disk $disk) {}
            function run() { $this->disk->save(); now(); }
            function save() { parent::save(); \\App\\Db\\Store::open(); }
        }
    """,
}


def test_php_follows_namespaces_and_typed_properties(graph_of):
    graph = graph_of(PHP)
    assert graph.calls == {
        "src/Job.php:Job.run -> src/Db/Store.php:Store.save",
        "src/Job.php:Job.run -> src/helpers.php:now",
        "src/Job.php:Job.save -> src/Db/Store.php:Store.save",
        "src/Job.php:Job.save -> src/Db/Store.php:Store.open",
    }
    assert graph.edges("OVERRIDES") == {"src/Job.php:Job.save -> src/Db/Store.php:Store.save"}
    assert graph.edges("IMPORTS") == {
        "src/Job.php -> src/Db/Store.php",
        "src/Job.php -> src/helpers.php",
    }


KOTLIN = {
    "db/Store.java": "package db;\npublic class Store { public void save(int id) {} }",
    "db/Text.kt": """
        package db
        fun String.words() = 1
        fun retry(times: Int, block: () -> Unit) {}
        fun retry(block: () -> Unit) {}
    """,
    "app/Job.kt": """
        package app
        import db.Store as Disk
        import db.*
        class Job(private val disk: Disk) {
            fun run(name: String) {
                retry { disk.save(name.words()) }
            }
            companion object {
                fun make() = Job(Disk())
            }
        }
        fun main() {
            Job.make()
        }
    """,
}


def test_kotlin_calls_java_overloads_and_extensions(graph_of):
    assert graph_of(KOTLIN).calls == {
        "app/Job.kt:Job.run -> db/Text.kt:retry~2",
        "app/Job.kt:Job.run -> db/Store.java:Store.save",
        "app/Job.kt:Job.run ~> db/Text.kt:String.words",
        "app/Job.kt:Job.make -> app/Job.kt:Job",
        "app/Job.kt:Job.make -> db/Store.java:Store",
        "app/Job.kt:main -> app/Job.kt:Job.make",
    }


SWIFT = {
    "Sources/Db/Store.swift": """
        protocol Saving { func flush() }
        struct Store {
            func load(id: Int) -> Int { 1 }
            func load(name: String) -> Int { 2 }
        }
    """,
    "Sources/Db/Store+Saving.swift": """
        extension Store: Saving {
            func flush() { load(id: 1) }
        }
    """,
    "Sources/App/main.swift": """
        import Db
        func run(stores: [Store]) {
            stores[0].flush()
            for store in stores { print(1 + store.load(name: "a")) }
        }
    """,
}


def test_swift_follows_modules_extensions_and_labels(graph_of):
    graph = graph_of(SWIFT)
    assert graph.calls == {
        "Sources/App/main.swift:run -> Sources/Db/Store+Saving.swift:Store.flush",
        "Sources/App/main.swift:run -> Sources/Db/Store.swift:Store.load~2",
        "Sources/Db/Store+Saving.swift:Store.flush -> Sources/Db/Store.swift:Store.load",
    }
    assert graph.edges("EXTENDS") == {
        "Sources/Db/Store.swift:Store -> Sources/Db/Store.swift:Saving"
    }


SCALA = {
    "Store.scala": """
        package app
        package db
        class Store {
          def save(id: Int): Unit = {}
          def size: Int = 1
        }
        object Store {
          def open(): Store = new Store
        }
    """,
    "Job.scala": """
        package app
        import db.{Store => Disk}
        class Job(disk: Disk) {
          def run(): Unit = disk.save(disk.size)
          def fresh(): Disk = Disk.open()
        }
    """,
}


def test_scala_follows_relative_imports_and_companions(graph_of):
    assert graph_of(SCALA).calls == {
        "Job.scala:Job.run -> Store.scala:Store.save",
        "Job.scala:Job.run -> Store.scala:Store.size",
        "Job.scala:Job.fresh -> Store.scala:Store.open",
        "Store.scala:Store.open -> Store.scala:Store",
    }


BASH = {
    "lib/log.sh": "LEVEL=1\nlog() { echo $LEVEL; }\n",
    "other.sh": "tidy() { :; }\n",
    "run.sh": 'source "$(dirname "$0")/lib/log.sh"\nmain() { x=$(log hi); tidy; ls; }\nmain\n',
}


def test_bash_resolves_only_what_is_sourced(graph_of):
    graph = graph_of(BASH)
    assert graph.calls == {
        "run.sh -> run.sh:main",
        "run.sh:main -> lib/log.sh:log",
        "run.sh:main ~> other.sh:tidy",
    }
    assert graph.edges("REFERENCES") == {"lib/log.sh:log -> lib/log.sh:LEVEL"}


LUA = {
    "lua/app/text.lua": """
        local M = {}
        local function trim(s) end
        function M.concat(s) return trim(s) end
        function M:both() self.concat("") end
        M.strip = trim
        return M
    """,
    "main.lua": """
        local text = require("app.text")
        local concat = text.concat
        local function run() concat("a"); text.strip("b"); table.concat({}); trim("c") end
    """,
}


def test_lua_follows_require_to_the_returned_table(graph_of):
    assert graph_of(LUA).calls == {
        "lua/app/text.lua:M.concat -> lua/app/text.lua:trim",
        "lua/app/text.lua:M.both -> lua/app/text.lua:M.concat",
        "main.lua:run -> lua/app/text.lua:M.concat",
        "main.lua:run -> lua/app/text.lua:trim",
    }


@pytest.mark.parametrize("extension", ["vue", "svelte"])
def test_component_scripts_call_into_typescript(graph_of, extension):
    graph = graph_of(
        {
            "api.ts": "export function load() {}",
            f"Row.{extension}": "<p>load()</p>",
            f"List.{extension}": f"""
                <script lang="ts">
                import Row from "./Row.{extension}"
                import {{ load }} from "./api"
                function refresh() {{ load() }}
                </script>
            """,
        }
    )
    assert graph.calls == {f"List.{extension}:refresh -> api.ts:load"}
    assert f"List.{extension} -> Row.{extension}" in graph.edges("IMPORTS")


@pytest.mark.parametrize("files", [C, CPP, CSHARP, RUBY, PHP, KOTLIN, SWIFT, SCALA, BASH, LUA])
def test_emptying_and_restoring_each_file_equals_a_fresh_build(graph_of, files):
    live = graph_of(files)
    whole = live.rows()
    for path, text in files.items():
        live.save({path: ""})
        assert live.rows() == graph_of(files | {path: ""}).rows()
        live.save({path: text})
        assert live.rows() == whole


def test_removing_a_prototype_or_adding_static_weakens_the_edge(graph_of):
    graph = graph_of(C)
    graph.save({"include/net.h": "int other(int fd);\n#define NET_MAX(a) (a)\n"})
    assert "src/main.c:main ~> src/net.c:net_send" in graph.calls
    graph.save(C | {"src/net.c": "static int net_send(int fd) { return 0; }\n"})
    assert not any("net_send" in edge for edge in graph.calls)


def test_component_at_the_root_can_import_a_package(graph_of):
    source = '<script>import { ref } from "vue"\nfunction a() {}\na(ref())</script>'
    assert graph_of({"App.vue": source}).calls == {"App.vue -> App.vue:a"}
