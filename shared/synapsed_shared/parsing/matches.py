"""Sorting a query's matches by the part that each plays."""

from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter

import msgspec
from tree_sitter import Node

from synapsed_shared.parsing.syntax import Captures

# The captures that say what a match is. Every other capture is a detail of one of these.
_ROLES = (
    "definition", "scope", "local", "assign", "field", "member", "export", "import", "call",
    "reference", "comment", "prefix", "doc", "base", "return", "package", "exported", "private",
)  # fmt: skip


class Event(msgspec.Struct, gc=False):
    """A match that opens a scope or binds a name."""

    start: int
    negated_end: int
    pattern: int
    role: str
    # What follows the dot in the capture's name: "class" in `@definition.class`.
    variant: str
    node: Node
    captures: Captures


@dataclass(slots=True)
class Matches:
    events: list[Event] = field(default_factory=list)
    calls: list[Captures] = field(default_factory=list)
    references: list[Node] = field(default_factory=list)
    comments: list[Node] = field(default_factory=list)
    prefixes: list[tuple[Node, str]] = field(default_factory=list)


def sort_matches(found: list[tuple[int, Captures]]) -> Matches:
    matches = Matches()
    # Name's position -> its match. Of two patterns that bind one name, the earlier wins.
    binders: dict[int, Event] = {}
    for pattern, captures in found:
        if "call" in captures:
            matches.calls.append(captures)
        elif "reference" in captures:
            matches.references += captures["reference"]
        elif "comment" in captures:
            matches.comments += captures["comment"]
        elif captures:
            capture, role, variant = _role_of(tuple(captures))
            node = captures[capture][0]
            if role == "prefix":
                matches.prefixes.append((node, variant))
                continue
            start = node.start_byte
            event = Event(start, -node.end_byte, pattern, role, variant, node, captures)
            if role not in ("definition", "local", "assign", "field", "member"):
                matches.events.append(event)
                continue
            if "name" in captures:
                start = captures["name"][0].start_byte
            if start not in binders or pattern < binders[start].pattern:
                binders[start] = event
    matches.events += binders.values()
    # In source order, outer first.
    matches.events.sort(key=attrgetter("start", "negated_end", "pattern"))
    return matches


def one(captures: Captures, name: str) -> Node | None:
    nodes = captures.get(name)
    return nodes[0] if nodes else None


@cache
def _role_of(names: tuple[str, ...]) -> tuple[str, str, str]:
    for role in _ROLES:
        for name in names:
            head, _, variant = name.partition(".")
            if head == role:
                return name, role, variant
    raise ValueError(f"A query pattern captures {names}, and none of them is one of {_ROLES}.")
