"""Queries for a symbol by its name, which only its definition answers."""

import ast
import itertools
import random
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.labels import Lookup, Span
from synapsed_shared.words import plain_words

_FORMS = ("{name}", "{words}", "where is {name} defined")


def definitions(root: Path, code: str, count: int = 30) -> list[Lookup]:
    """Functions, classes and constants, chosen at random from those with a name of their own."""
    places: dict[str, list[tuple[str, Span]]] = defaultdict(list)
    for file in sorted((root / code).rglob("*.py")):
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(file.read_bytes())
        for name, line in _defined(module):
            span = Span(file.relative_to(root).as_posix(), line, line)
            places[plain_words(name)].append((name, span))
    unique = [(words, *found[0]) for words, found in places.items() if len(found) == 1]
    chosen = random.Random(0).sample(unique, count)
    return [
        Lookup(form.format(name=name, words=words), span)
        for (words, name, span), form in zip(chosen, itertools.cycle(_FORMS))
    ]


def _defined(owner: ast.Module | ast.ClassDef) -> Iterator[tuple[str, int]]:
    for node in owner.body:
        match node:
            case ast.ClassDef():
                yield node.name, node.lineno
                yield from _defined(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield node.name, node.lineno
            case ast.Assign(targets=[ast.Name(id=name)]) if isinstance(owner, ast.Module):
                yield name, node.lineno
