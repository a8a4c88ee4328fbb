"""One version of a file, and the pieces that can be cut from it."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from synapsed_query.anchors.fields import fields_in
from synapsed_query.anchors.record import Extent, Piece
from synapsed_shared.parsing.facts import FUNCTION_KINDS

_ORDINAL = re.compile(r"~\d+(?=\.|$)")
_CONSTRUCTORS = frozenset(
    {"__init__", "__new__", "__post_init__", "constructor", "initialize", "__construct", "init"}
)


class Definition(NamedTuple):
    name: str
    symbol: str
    kind: str
    start_line: int
    end_line: int


def unnumbered(symbol: str) -> str:
    """Namesakes are numbered in order, so a number may pass from one to another."""
    return _ORDINAL.sub("", symbol) if "~" in symbol else symbol


def holder_of(symbol: str, name: str) -> str:
    """The qualified name of what holds a symbol; "" at the top of a file."""
    return unnumbered(symbol).removesuffix(name).removesuffix(".")


class Source:
    def __init__(
        self, path: str, text: str, definitions: Sequence[Definition], digest: int | None = None
    ) -> None:
        self.path = path
        self.text = text
        # Of the bytes on disk, when it comes from the index.
        self.digest = digest
        self.definitions = {definition.symbol: definition for definition in definitions}
        self._fields_by_class: dict[str, dict[str, list[str]]] = {}

    def has(self, symbol: str) -> bool:
        return not symbol or symbol in self.definitions

    def piece(self, symbol: str, extent: Extent = "whole") -> Piece:
        """A symbol that it has, or with "" the whole file."""
        if not symbol:
            return Piece(self.path, "file", self.text)
        own = self.definitions[symbol]
        return Piece(
            *(self.path, own.kind, self.text_of(symbol, extent), own.name),
            owner=holder_of(symbol, own.name).rpartition(".")[2],
            shares_lines=self._shares_lines(own),
            symbol=symbol,
            extent=extent,
        )

    def text_of(self, symbol: str, extent: Extent) -> str:
        own = self.definitions[symbol]
        if extent == "whole":
            return "\n".join(self.lines[own.start_line - 1 : own.end_line])
        if extent.startswith("."):
            return "\n".join(self._fields(own).get(extent[1:], ()))
        return "\n".join(self._without_methods(own, keep_constructors=extent == "constructed"))

    def namesakes(self, symbol: str) -> list[str]:
        """The symbols with this qualified name, whatever their numbers; the file for ""."""
        if not symbol:
            return [""]
        base = unnumbered(symbol)
        return [base] * (base in self.definitions) + self._numbered.get(base, [])

    def members(self, holder: str) -> list[Definition]:
        return self._members.get(holder, [])

    def inside(self, symbol: str) -> list[str]:
        """A symbol and all that is defined within its lines."""
        own, prefix = self.definitions[symbol], unnumbered(symbol) + "."
        return [symbol] + [
            other.symbol
            for other in self.definitions.values()
            if own.start_line <= other.start_line <= own.end_line
            and unnumbered(other.symbol).startswith(prefix)
        ]

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")

    @cached_property
    def _numbered(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for symbol in self.definitions:
            if "~" in symbol and (base := unnumbered(symbol)) != symbol:
                groups[base].append(symbol)
        return groups

    @cached_property
    def _members(self) -> dict[str, list[Definition]]:
        groups = defaultdict(list)
        for each in self.definitions.values():
            groups[holder_of(each.symbol, each.name)].append(each)
        return groups

    @cached_property
    def _starts(self) -> Counter[int]:
        return Counter(each.start_line for each in self.definitions.values())

    def _shares_lines(self, own: Definition) -> bool:
        if own.kind == "section":
            return False
        # Within a longer statement, such as a callback in an argument, nothing marks its ends.
        first = self.lines[own.start_line - 1] if own.start_line <= len(self.lines) else ""
        is_embedded = "{" in first.partition(own.name)[0] and own.name in first
        if is_embedded or self._starts[own.start_line] == 1:
            return is_embedded
        inside = self.inside(own.symbol)
        return any(
            other.start_line == own.start_line and other.symbol not in inside
            for other in self.definitions.values()
        )

    def _fields(self, own: Definition) -> dict[str, list[str]]:
        if own.symbol not in self._fields_by_class:
            shell = self._without_methods(own, keep_constructors=False)
            self._fields_by_class[own.symbol] = fields_in(shell)
        return self._fields_by_class[own.symbol]

    def _without_methods(self, own: Definition, keep_constructors: bool) -> list[str]:
        left_out: set[int] = set()
        for member in self.members(unnumbered(own.symbol)):
            is_constructor = member.name in _CONSTRUCTORS or member.name == own.name
            if member.kind in FUNCTION_KINDS and not (keep_constructors and is_constructor):
                left_out.update(range(member.start_line, member.end_line + 1))
        left_out.discard(own.start_line)
        numbered = enumerate(self.lines[own.start_line - 1 : own.end_line], own.start_line)
        return [line for number, line in numbered if number not in left_out and line.strip()]
