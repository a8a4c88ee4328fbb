"""The truth: the language's own parser finds calls, and a SCIP indexer says what each one names."""

import ast
import json
import re
from collections import defaultdict
from pathlib import Path

import msgspec

from benchmarks.call_graph.repositories import Repository
from benchmarks.call_graph.score import Call, Definition
from benchmarks.call_graph.tools import copy_of, run_tool

# (path, line, column)
Place = tuple[str, int, int]

_SCRIPT = Path(__file__).with_name("typescript.js")
_OPTIONS = {"target": "esnext", "module": "esnext", "moduleResolution": "bundler", "strict": True}


class Syntax(msgspec.Struct):
    # The called name's place, the name, and the call's first line.
    sites: list[tuple[Place, str, int]] = []
    # The names of functions, methods and classes.
    definitions: list[tuple[Place, str]] = []


def truth(repository: Repository, root: Path, work: Path) -> list[Call]:
    """Every call of a plain or dotted name. It is kept in `work`, as the indexers are slow."""
    cache = work / "truth" / f"{repository.name}.json"
    if not cache.exists():
        with copy_of(root) as copy:
            calls = _calls(*_index(repository, copy, work))
        cache.parent.mkdir(exist_ok=True)
        cache.write_bytes(msgspec.json.encode(calls))
    return msgspec.json.decode(cache.read_bytes(), type=list[Call])


def _index(
    repository: Repository, root: Path, work: Path
) -> tuple[Syntax, list[tuple[Place, str, bool]]]:
    node = ["node", str(_SCRIPT), str(work / "tools" / "node_modules")]
    if repository.language == "Python":
        # An empty environment: what is installed on this machine must not matter.
        (root / "environment.json").write_text("[]")
        (root / "pyrightconfig.json").write_text(json.dumps({"extraPaths": ["src"]}))
        project = ["--project-name", repository.name, "--project-version", repository.version]
        options = [*project, "--environment", "environment.json"]
        run_tool(["scip-python", "index", ".", *options], root, work)
        syntax = _python_syntax(root)
    else:
        # A package's tests import it by name, which would lead to its built files.
        own_name = {repository.package: ["./src"], f"{repository.package}/*": ["./src/*"]}
        config = {"compilerOptions": _OPTIONS | {"paths": own_name}, "include": ["src"]}
        (root / "tsconfig.json").write_text(json.dumps(config))
        run_tool(["scip-typescript", "index"], root, work)
        paths = [path.relative_to(root).as_posix() for path in root.glob("src/**/*.ts*")]
        sources = [path for path in paths if path.endswith((".ts", ".tsx"))]
        syntax = msgspec.json.decode(run_tool([*node, "syntax", *sources], root, work), type=Syntax)
    printed = run_tool([*node, "scip", "index.scip"], root, work)
    return syntax, msgspec.json.decode(printed, type=list[tuple[Place, str, bool]])


def _calls(syntax: Syntax, occurrences: list[tuple[Place, str, bool]]) -> list[Call]:
    functions = dict(syntax.definitions)
    named_at: dict[Place, set[str]] = defaultdict(set)
    defined_at: dict[str, list[Place]] = defaultdict(list)
    for place, symbol, is_definition in occurrences:
        if symbol.startswith("local "):
            symbol += f" of {place[0]}"
        if is_definition:
            defined_at[symbol].append(place)
        else:
            named_at[place].add(symbol)
    calls = []
    for place, name, first_line in syntax.sites:
        symbols = named_at[place]
        places = [each for symbol in sorted(symbols) for each in defined_at[symbol]]
        targets = [Definition(p[0], p[1], functions[p]) for p in places if p in functions]
        foreign = not places and any(not symbol.startswith("local ") for symbol in symbols)
        calls.append(Call(place[0], first_line, place[1], name, targets, foreign))
    return calls


def _python_syntax(root: Path) -> Syntax:
    syntax = Syntax()
    for file in sorted(root.rglob("*.py")):
        path = file.relative_to(root).as_posix()
        lines = file.read_bytes().splitlines()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                keywords = re.match(rb"\s*(async\s+)?\w+\s+", lines[node.lineno - 1])
                place = (path, node.lineno, keywords.end() if keywords else 0)
                syntax.definitions.append((place, node.name))
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
                name = node.func.id if isinstance(node.func, ast.Name) else node.func.attr
                line = node.func.end_lineno or node.lineno
                before = lines[line - 1][: node.func.end_col_offset].decode().removesuffix(name)
                # SCIP counts columns in UTF-16 units.
                column = len(before.encode("utf-16-le")) // 2
                syntax.sites.append(((path, line, column), name, node.lineno))
    return syntax
