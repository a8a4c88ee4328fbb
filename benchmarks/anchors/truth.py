"""What a tree of source defines, as the language's own parser sees it."""

import ast
import hashlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import msgspec

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Definition(msgspec.Struct, frozen=True):
    path: str
    # With its owners.
    qualified: str
    name: str
    # "function", "class" or "value".
    kind: str
    # Of its syntax tree without its name; for a class, without methods other than constructors.
    digest: str
    # The line with its name, and the lines that it spans, from 1.
    line: int
    start_line: int
    end_line: int
    # Every identifier in it. In TypeScript, as its module calls it, and a constructor's bases too.
    uses: frozenset[str] = frozenset()
    is_nested: bool = False
    # The first and last line of each statement of its body, its docstring aside.
    statements: tuple[tuple[int, int], ...] = ()


def definitions(root: Path, tools: Path) -> list[Definition]:
    """``tools`` holds a node_modules with typescript in it."""
    if not any(root.rglob("*.py")):
        script = Path(__file__).with_name("truth.js")
        environment = os.environ | {"NODE_PATH": str(tools / "node_modules")}
        output = subprocess.check_output(["node", script, root], env=environment)
        return msgspec.json.decode(output, type=list[Definition])
    return [
        definition
        for file in sorted(root.rglob("*.py"))
        for definition in _within(_parsed(file), file.relative_to(root).as_posix(), "", False)
    ]


def _parsed(file: Path) -> ast.Module:
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            node.kind = None
        elif isinstance(node, ast.Expr) and isinstance(text := node.value, ast.Constant):
            text.value = " ".join(text.value.split()) if isinstance(text.value, str) else text.value
    return tree


def _within(parent: ast.AST, path: str, prefix: str, is_nested: bool) -> Iterator[Definition]:
    overloads: list[Function] = []
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, Function):
            if any("overload" in ast.unparse(each) for each in node.decorator_list):
                overloads.append(node)
                continue
            yield _function([*overloads, node], path, prefix, is_nested)
            yield from _within(node, path, f"{prefix}{node.name}.", True)
            overloads = []
        elif isinstance(node, ast.ClassDef):
            shell = [
                each
                for each in node.body
                if not isinstance(each, Function) or each.name in ("__init__", "__new__")
            ]
            digest = _digest([*node.decorator_list, *node.bases, *node.keywords, *shell])
            lines = node.lineno, node.lineno, node.end_lineno or 0
            yield Definition(
                path, prefix + node.name, node.name, "class", digest, *lines, is_nested=is_nested
            )
            yield from _within(node, path, f"{prefix}{node.name}.", is_nested)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not is_nested:
            lines = node.lineno, node.lineno, node.end_lineno or 0
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    name = target.id
                    yield Definition(path, prefix + name, name, "value", _digest([node]), *lines)
        else:
            yield from _within(node, path, prefix, is_nested)


def _function(nodes: list[Function], path: str, prefix: str, is_nested: bool) -> Definition:
    node = nodes[-1]
    inside = [child for each in nodes for child in ast.walk(each)]
    body = node.body[ast.get_docstring(node) is not None :]
    return Definition(
        *(path, prefix + node.name, node.name, "function"),
        _digest(list(nodes), own_name=node.name),
        node.lineno,
        min(each.lineno for each in (nodes[0], *nodes[0].decorator_list)),
        node.end_lineno or 0,
        uses=frozenset(
            each.id if isinstance(each, ast.Name) else each.attr
            for each in inside
            if isinstance(each, ast.Name | ast.Attribute)
        ),
        is_nested=is_nested,
        statements=tuple((each.lineno, each.end_lineno or 0) for each in body),
    )


def _digest(nodes: list[ast.AST], own_name: str = "") -> str:
    dumps = (ast.dump(node).replace(f"name='{own_name}'", "", 1) for node in nodes)
    return hashlib.sha256("".join(dumps).encode()).hexdigest()
