import pytest

LIBRARY = """
    export class Store { save() {} self(): this { return this } }
    export class Other { save() {} }
    export async function connect(): Promise<Store> {}
    export function withStore(use: (store: Store) => void) {}
    export type Alias = Store
    export interface Props { store: Store }
"""


@pytest.mark.parametrize(
    "function",
    [
        "function f(x: Store | undefined) { x?.save() }",
        "function f(x: Alias) { x!.self().save() }",
        "function f<T extends Store>(x: T) { x.save() }",
        "function f({ store }: Props) { store.save() }",
        "function f(xs: Store[]) { xs.filter(Boolean).forEach((x) => x.save()) }",
        "function f(xs: Map<string, Store>) { for (const x of xs.values()) x.save() }",
        "function f(x: any) { (x as Store).save() }",
        "const f = () => { let x; x = new Store(); x.save() }",
        "const f = async () => (await connect()).save()",
        "function f() { withStore(x => x.save()) }",
    ],
)
def test_evident_receivers_are_resolved(graph_of, function):
    imports = "import { Store, connect, withStore, type Alias, Props } from './lib.js'\n"
    graph = graph_of({"lib.ts": LIBRARY, "a.ts": imports + function})
    assert {call for call in graph.calls if call.endswith("save")} == {
        "a.ts:f -> lib.ts:Store.save"
    }


@pytest.mark.parametrize(
    ("exporter", "use"),
    [
        ("export function f() {}", "import * as m from './lib'; m.f()"),
        ("export default function f() {}", "import g from './lib/b'; g()"),
        ("function f() {}\nexport { f as g }", "import { g as h } from './lib'; h()"),
        ("export const f = () => {}", "import { all } from './lib'; all.f()"),
        ("export const f = () => {}", "const { f } = await import('./lib/b.js'); f()"),
        ("function f() {}\nexport default { f }", "import m from './lib/b'; m.f()"),
        ("exports.f = function () {}", "const m = require('./lib/b'); m.f()"),
        ("function f() {}\nmodule.exports = { f }", "const { f: g } = require('./lib/b'); g()"),
        ("module.exports = function f() {}", "const g = require('./lib/b'); g()"),
        ("function f() {}\nmodule.exports = f", "import g from './lib/b'; g()"),
    ],
)
def test_every_kind_of_export_is_followed(graph_of, exporter, use):
    index = "export * from './b'\nexport * as all from './b'"
    graph = graph_of({"lib/b.js": exporter, "lib/index.js": index, "a.js": use})
    assert graph.calls == {"a.js -> lib/b.js:f"}


@pytest.mark.parametrize("specifier", ["#lib/b", "core/src/b", "@acme/core", "@acme/core/b"])
def test_path_mappings_and_workspace_packages(graph_of, specifier):
    graph = graph_of(
        {
            "tsconfig.base.json": """{
                // Comments and trailing commas are usual here.
                "compilerOptions": {"baseUrl": "packages", "paths": {"#lib/*": ["core/src/*"],},},
            }""",
            "packages/app/tsconfig.json": '{"extends": "../../tsconfig.base"}',
            "packages/app/a.ts": f"import {{ f }} from '{specifier}'\nf()",
            "packages/core/package.json": """{"name": "@acme/core",
                "exports": {".": {"import": "./dist/index.js"}, "./*": "./dist/*.js"}}""",
            "packages/core/src/index.ts": "export { f } from './b'",
            "packages/core/src/b.ts": "export function f() {}",
        }
    )
    assert graph.calls == {"packages/app/a.ts -> packages/core/src/b.ts:f"}


@pytest.mark.parametrize(
    "manifest", ["", "{", "[1]", '{"name": 3, "extends": "./tsconfig"}', "[" * 4000]
)
def test_a_broken_manifest_is_ignored(graph_of, manifest):
    files = {"a.ts": "import 'x'\nimport { f } from './b'\nf()", "b.ts": "export function f() {}"}
    graph = graph_of(files | {"tsconfig.json": manifest, "package.json": manifest})
    assert graph.calls == {"a.ts -> b.ts:f"}


def test_this_super_and_interfaces(graph_of):
    source = """
        import { Store } from './lib'
        interface Job { run(): void }
        class Base { stop() {} }
        class Task extends Base implements Job {
            constructor(private store: Store) { super() }
            run() { later(() => this.store.save()) }
            stop() { super.stop() }
            lost() { later(function () { this.run() }) }
        }
    """
    graph = graph_of({"lib.ts": LIBRARY, "a.ts": source})
    assert {call for call in graph.calls if "->" in call} == {
        "a.ts:Task.constructor -> a.ts:Base",
        "a.ts:Task.run -> lib.ts:Store.save",
        "a.ts:Task.stop -> a.ts:Base.stop",
    }
    assert graph.edges("EXTENDS") == {"a.ts:Task -> a.ts:Base", "a.ts:Task -> a.ts:Job"}
    assert graph.edges("OVERRIDES") == {
        "a.ts:Task.run -> a.ts:Job.run",
        "a.ts:Task.stop -> a.ts:Base.stop",
    }


def test_prototypes_and_object_literals(graph_of):
    source = """
        function Queue() {}
        Queue.prototype.push = function () { this.grow() }
        Queue.prototype.grow = function () {}
        const api = { get() { this.send() }, send: () => new Queue().push() }
        api.get()
    """
    assert graph_of({"a.js": source}).calls == {
        "a.js -> a.js:api.get",
        "a.js:api.get -> a.js:api.send",
        "a.js:api.send -> a.js:Queue",
        "a.js:api.send -> a.js:Queue.push",
        "a.js:Queue.push -> a.js:Queue.grow",
    }


def test_rendering_a_component_calls_it(graph_of):
    graph = graph_of(
        {
            "Button.tsx": "export default memo(() => <b />)\nexport const Icon = () => <i />",
            "App.tsx": "import { Icon } from './Button'\nlet p\nconst App = () => <p><Icon /></p>",
        }
    )
    assert graph.calls == {"App.tsx:App -> Button.tsx:Icon"}


def test_builtins_and_dependencies_are_not_ours(graph_of):
    source = """
        import { parse } from 'yaml'
        class Own { static create() {} }
        parse(); Object.create(null)
    """
    assert graph_of({"a.js": source, "b.js": "function parse() {}"}).calls == set()
