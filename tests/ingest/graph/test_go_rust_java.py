def test_go_packages_receivers_and_embedding(graph_of):
    graph = graph_of(
        {
            "go.mod": "module example.com/app/v2\n",
            "db/db.go": """
                package db
                type base struct{}
                type DB struct { *base }
                type Closer interface { Close() error }
                func Open() (*DB, error) { return nil, nil }
                func Pair() (int, *DB) { return 0, nil }
            """,
            "db/more.go": """
                package db
                func (b *base) Ping() {}
                func (d *DB) Close() error { d.Ping(); return nil }
            """,
            "main.go": """
                package main
                import ( "os"; "example.com/app/v2/db" )
                func first() { d, _ := db.Open(); defer d.Close() }
                func second() { _, d := db.Pair(); d.Ping() }
                func each(all []db.Closer) { for _, c := range all { c.Close() } }
                func foreign() { f, _ := os.Open(""); f.Close() }
            """,
        }
    )
    assert graph.calls == {
        "db/more.go:DB.Close -> db/more.go:base.Ping",
        "main.go:first -> db/db.go:Open",
        "main.go:first -> db/more.go:DB.Close",
        "main.go:second -> db/db.go:Pair",
        "main.go:second -> db/more.go:base.Ping",
        "main.go:each -> db/db.go:Closer.Close",
    }
    assert graph.edges("IMPORTS") == {"main.go -> db/db.go", "main.go -> db/more.go"}
    assert graph.edges("EXTENDS") == {
        "db/db.go:DB -> db/db.go:base",
        "db/db.go:DB ~> db/db.go:Closer",
    }
    assert graph.edges("OVERRIDES") == {"db/more.go:DB.Close ~> db/db.go:Closer.Close"}


def test_rust_modules_impls_and_traits(graph_of):
    graph = graph_of(
        {
            "Cargo.toml": '[package]\nname = "my-store"\n',
            "src/lib.rs": """
                mod store; mod impls; mod open;
                pub use open::open;
                pub use self::store::{Save, Store as Db};
            """,
            "src/open.rs": "pub fn open() -> Result<super::Db, E> { Ok(crate::Db::new()) }",
            "src/store/mod.rs": """
                pub trait Save { fn save(&self); fn twice(&self) { self.save() } }
                pub struct Store { len: Len }
                struct Len(Option<Box<Store>>);
                impl Len { fn get(&self) { if let Some(inner) = &self.0 { inner.len() } } }
                impl Store {
                    pub fn new() -> Self { todo!() }
                    fn len(&self) { self.len.get() }
                }
                #[cfg(test)]
                mod tests { use super::*; fn check() { assert!(Store::new()); } }
            """,
            "src/impls.rs": "use crate::store::*;\nimpl Save for Store { fn save(&self) {} }",
            "tests/it.rs": """
                use my_store::open;
                fn it() { let db = open(); let db = db?; db.save(); db.twice(); }
            """,
        }
    )
    store = "src/store/mod.rs"
    assert graph.calls == {
        f"src/open.rs:open -> {store}:Store.new",
        f"{store}:Save.twice -> {store}:Save.save",
        f"{store}:Len.get -> {store}:Store.len",
        f"{store}:Store.len -> {store}:Len.get",
        f"{store}:tests.check -> {store}:Store.new",
        "tests/it.rs:it -> src/open.rs:open",
        "tests/it.rs:it -> src/impls.rs:Store.save",
        f"tests/it.rs:it -> {store}:Save.twice",
    }
    assert graph.edges("EXTENDS") == {f"{store}:Store -> {store}:Save"}
    assert graph.edges("OVERRIDES") == {f"src/impls.rs:Store.save -> {store}:Save.save"}


def test_java_packages_static_imports_and_inheritance(graph_of):
    graph = graph_of(
        {
            "db/Store.java": """
                package app.db;
                public class Store extends Base {
                    public static final int LIMIT = 3;
                    Base next;
                    public Store(int size) {}
                    public static Store open() { return new Store(LIMIT); }
                    Store next() { next.ping(); }
                    @Override void save() { super.save(); }
                    void save(int times) {}
                }
            """,
            "db/Base.java": "package app.db;\nclass Base { void ping() {} void save() {} }",
            "Main.java": """
                package app;
                import static app.db.Store.open;
                import app.db.*;
                class Main {
                    void chain() { var open = open(); open.next().ping(); }
                    void each(List<Store> all) { all.forEach(store -> store.save()); }
                    void foreign(java.io.File file) { file.save(); }
                }
            """,
        }
    )
    assert graph.calls == {
        "db/Store.java:Store.open -> db/Store.java:Store",
        "db/Store.java:Store.open -> db/Store.java:Store.Store",
        "db/Store.java:Store.next -> db/Base.java:Base.ping",
        "db/Store.java:Store.save -> db/Base.java:Base.save",
        "Main.java:Main.chain -> db/Store.java:Store.open",
        "Main.java:Main.chain -> db/Store.java:Store.next",
        "Main.java:Main.chain -> db/Base.java:Base.ping",
        "Main.java:Main.each -> db/Store.java:Store.save",
    }
    assert graph.edges("OVERRIDES") == {"db/Store.java:Store.save -> db/Base.java:Base.save"}
    assert "db/Store.java:Store.open -> db/Store.java:Store.LIMIT" in graph.edges("REFERENCES")


def test_a_rust_prelude_whose_modules_import_from_it(graph_of):
    modules = [f"m{number}" for number in range(40)]
    files = {
        "Cargo.toml": '[package]\nname = "frames"\n',
        "src/lib.rs": "".join(f"mod {name};" for name in ("prelude", "kind", *modules)),
        "src/prelude.rs": "".join(f"pub use crate::{name}::*;" for name in ("kind", *modules)),
        "src/kind.rs": "pub struct Kind; impl Kind { pub fn size(&self) {} }",
    }
    for name in modules:
        files[f"src/{name}.rs"] = f"""
            use rayon; use rayon::prelude::*; use crate::prelude::*; use crate::prelude::Kind;
            pub struct Other; impl Other {{ pub fn size(&self) {{}} }}
            pub fn in_{name}(kind: Kind) {{ kind.size() }}
        """
    assert graph_of(files).calls == {
        f"src/{name}.rs:in_{name} -> src/kind.rs:Kind.size" for name in modules
    }


def test_a_call_among_a_rust_macros_tokens_is_likely(graph_of):
    source = """
        struct A;
        impl A {
            fn new() -> A { A }
            fn size(&self) {}
            fn log(&self) { info!("{}", self.size()); }
        }
        fn one() {}
        fn any() {}
        fn list() { vec![one(), A::new()]; }
        fn chained() { info!("{}", other().size()); }
        #[cfg(any(unix))]
        fn none() { define!(fn one() {}); pair!(one, (1)); }
    """
    assert graph_of({"src/lib.rs": source}).calls == {
        "src/lib.rs:A.log ~> src/lib.rs:A.size",
        "src/lib.rs:list ~> src/lib.rs:one",
        "src/lib.rs:list ~> src/lib.rs:A.new",
        "src/lib.rs:chained ~> src/lib.rs:A.size",
    }


def test_the_shallowest_embedded_method_wins_in_go(graph_of):
    source = """
        package p
        type Deep struct{}
        func (Deep) Run() {}
        type Near struct{}
        func (Near) Run() {}
        type Middle struct{ Deep }
        type Outer struct{ Middle; Near }
        func use(o Outer) { o.Run() }
    """
    assert graph_of({"a.go": source}).calls == {"a.go:use -> a.go:Near.Run"}


def test_an_inner_class_may_inherit_what_its_outer_class_also_has(graph_of):
    source = """
        class Job {
            void start() {}
            void report() {}
            class Worker extends Thread { void go() { start(); report(); } }
        }
    """
    assert graph_of({"Job.java": source}).calls == {
        "Job.java:Job.Worker.go ~> Job.java:Job.start",
        "Job.java:Job.Worker.go -> Job.java:Job.report",
    }
