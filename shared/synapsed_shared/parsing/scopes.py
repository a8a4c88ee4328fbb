"""Lexical scopes and the names bound in them."""

from __future__ import annotations

from bisect import bisect_right
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

import msgspec

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tree_sitter import Node

T = TypeVar("T")

# A "function" has a receiver of its own and a "closure" has not. A "value" is an initialiser.
ScopeKind = Literal[
    "module", "class", "extension", "function", "closure", "block", "object", "value"
]


class Binding(msgspec.Struct, eq=False):
    """One place where a name gets a value. Its chain is worked out on first use."""

    scope: Scope
    # Uses from this byte on can see it.
    start: int
    chain: str | None = None
    type: Node | None = None
    value: Node | None = None
    # Steps from `value` to the name, as in a loop or a destructuring.
    steps: tuple[str, ...] = ()
    # An import written as a path from another name.
    path: list[str] | None = None
    # A definition or an import, rather than a variable.
    declared: bool = False
    # In a class, yet no member and seen by its methods: a type parameter.
    lexical: bool = False


class Scope(msgspec.Struct, eq=False):
    kind: ScopeKind
    end: int
    parent: Scope | None
    # The position of the innermost symbol around it, or -1.
    symbol: int = -1
    # The key of its names in `Declarations.members`, where they are visible from outside.
    key: str | None = None
    # For extensions and methods written outside their type: the node that names the type.
    owner: Node | None = None
    # A method with no receiver, whatever its parameters are called.
    is_static: bool = False
    names: dict[str, list[Binding]] = {}

    def bind(self, name: str, binding: Binding) -> None:
        self.names.setdefault(name, []).append(binding)


def outwards(scope: Scope | None) -> Iterator[Scope]:
    while scope is not None:
        yield scope
        scope = scope.parent


class Spans(Generic[T]):
    """Nested byte ranges, opened in order, that say which is innermost at any byte."""

    def __init__(self, outermost: T) -> None:
        self._starts = [0]
        self._items = [outermost]
        self._open: list[tuple[float, T]] = [(float("inf"), outermost)]

    def advance(self, position: float) -> T:
        """Close the ranges that end by `position`, and return the innermost one left."""
        opened = self._open
        while opened[-1][0] <= position:
            self._starts.append(int(opened.pop()[0]))
            self._items.append(opened[-1][1])
        return opened[-1][1]

    def open(self, start: int, end: int, item: T) -> None:
        self.advance(start)
        self._open.append((min(end, self._open[-1][0]), item))
        self._starts.append(max(start, self._starts[-1]))
        self._items.append(item)

    def at(self, position: int) -> T:
        return self._items[bisect_right(self._starts, position) - 1]
