"""Editing JSON, with comments and trailing commas, so that every other byte stays as it is."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tree_sitter import Node
from tree_sitter_language_pack import get_parser

Keys = Sequence[str | int]

_CONTAINERS = ("object", "array")
_SPACE = b" \t\r\n"
# Finding a node's sibling takes time in proportion to its depth.
_MAX_DEPTH = 200


def load(text: str) -> Any:
    """Raises ValueError with the place of the first fault."""
    with contextlib.suppress(ValueError):
        return json.loads(text)
    source = _Source(text)
    plain = bytearray(source.data)
    for node in source.extras():
        span = slice(node.start_byte, node.end_byte)
        plain[span] = re.sub(rb"[^\n]", b" ", plain[span])
    strict = plain[1:-2].decode()
    return json.loads(strict) if strict.strip() else {}


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a member of a container that exists. An index past an array's end appends."""
    source = _Source(text)
    if source.top is None:
        newline = source.newline.decode()
        separator = newline if text and not text.endswith("\n") else ""
        return put(f"{text}{separator}{{}}{newline}", keys, value)
    container = source.container(keys[:-1])
    last = container.children[-1]
    # A container written on one line stays on one line.
    is_flat = container.start_point.row == last.start_point.row and bool(_members(container))
    if member := _member(container, keys[-1]):
        old = _value_of(member)
        indent = None if is_flat else source.indent_at(member)
        return source.spliced((old.start_byte, old.end_byte, source.render(value, indent)))

    members, tail = _members(container), container.children[-2]
    outer = source.indent_at(container)
    indent = outer + source.indent_unit
    if members and members[0].start_point.row > container.start_point.row:
        indent = source.indent_at(members[0])
    name = f"{json.dumps(keys[-1])}: ".encode() if container.type == "object" else b""
    added = name + source.render(value, None if is_flat else indent)
    added = (b" " if is_flat else source.newline + indent) + added
    edits = []
    if members and _comma_after(members[-1]):
        added += b","
    elif members:
        edits.append((members[-1].end_byte, members[-1].end_byte, b","))
    gap = source.data[tail.end_byte : last.start_byte]
    if not members and b"\n" not in gap:
        added += source.newline + outer
    # After whatever else is on the line, spaces included.
    line = source.data[tail.start_byte : last.start_byte]
    offset = line.find(b"\n", tail.end_byte - tail.start_byte)
    end = tail.end_byte if offset < 0 else tail.start_byte + len(line[:offset].removesuffix(b"\r"))
    return source.spliced(*edits, (end, end, added))


def remove(text: str, keys: Keys) -> str:
    """Take a member out, as if ``put`` had never added it. Comments around it stay."""
    source = _Source(text)
    container = source.container(keys[:-1])
    member, members = _member(container, keys[-1]), _members(container)
    assert member
    start, end = member.start_byte, member.end_byte
    edits = []
    if comma := _comma_after(member):
        edits.append((comma.start_byte, comma.end_byte, b""))
    elif len(members) > 1 and (before := _comma_after(members[-2])):
        edits.append((before.start_byte, before.end_byte, b""))
    if all(node in (member, comma) for node in container.children[1:-1]):
        return source.spliced((container.start_byte + 1, container.end_byte - 1, b""))
    start = len(source.data[:start].rstrip(b" \t"))
    rest_of_line = source.data[comma.end_byte if comma else end :].partition(b"\n")[0]
    if source.data.endswith(b"\n", 0, start):
        # A bracket may move up a line, but not into a comment.
        previous = member.prev_sibling
        may_join = container.children[-2] in (member, comma) and previous and not previous.is_extra
        if rest_of_line.strip(_SPACE) and not may_join:
            start = member.start_byte
        else:
            start -= 2 if source.data.endswith(b"\r\n", 0, start) else 1
    return source.spliced(*edits, (start, end, b""))


def has_comments(text: str, keys: Keys) -> bool:
    source = _Source(text)
    nodes = source.container(keys).children if keys else source.extras()
    return any(node.type == "comment" for node in nodes)


class _Source:
    """Read as a JavaScript expression, since the JSON grammar knows no trailing commas."""

    def __init__(self, text: str) -> None:
        self.data = b"(" + text.encode() + b"\n)"
        self.newline = b"\r\n" if "\r\n" in text else b"\n"
        self._root = get_parser("javascript").parse(self.data).root_node
        self.top = next((node for node in self._nodes() if node.type in _CONTAINERS), None)
        members = _members(self.top) if self.top else []
        self.indent_unit = (self.indent_at(members[0]) if members else b"") or b"  "

    def extras(self) -> Iterator[Node]:
        """What strict JSON does not allow: comments, and a comma after the last member."""
        for node in self._nodes():
            if node.type == "comment":
                yield node
            elif node.type in _CONTAINERS and (members := _members(node)):
                yield from filter(None, [_comma_after(members[-1])])

    def container(self, keys: Keys) -> Node:
        node = self.top
        for key in keys:
            member = node and _member(node, key)
            node = member and _value_of(member)
        if node is None or node.type not in _CONTAINERS:
            raise ValueError("its structure is not as it seemed")
        return node

    def indent_at(self, node: Node) -> bytes:
        line = self.data[self.data.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
        return line[: len(line) - len(line.lstrip(b" \t"))]

    def render(self, value: Any, indent: bytes | None) -> bytes:
        if indent is None:
            return json.dumps(value, ensure_ascii=False).encode()
        text = json.dumps(value, ensure_ascii=False, indent=self.indent_unit.decode())
        return text.encode().replace(b"\n", self.newline + indent)

    def spliced(self, *edits: tuple[int, int, bytes]) -> str:
        data = self.data
        for start, end, new in reversed(sorted(edits, key=lambda edit: edit[0])):  # noqa: C413
            data = data[:start] + new + data[end:]
        return data[1:-2].decode()

    def _nodes(self) -> Iterator[Node]:
        stack = [(self._root, 0)]
        while stack:
            node, depth = stack.pop()
            if depth > _MAX_DEPTH:
                raise RecursionError
            yield node
            if node.type != "string":
                stack += ((child, depth + 1) for child in reversed(node.named_children))


def _members(container: Node) -> list[Node]:
    return [node for node in container.named_children if node.type != "comment"]


def _member(container: Node, key: str | int) -> Node | None:
    members = _members(container)
    if isinstance(key, int):
        return members[key] if key < len(members) else None
    found = [pair for pair in members if json.loads(pair.children[0].text or b"") == key]
    if len(found) > 1:
        raise ValueError(f"it has {key!r} twice, on line {found[1].start_point.row + 1} too")
    return found[0] if found else None


def _value_of(member: Node) -> Node:
    return member.child_by_field_name("value") or member


def _comma_after(member: Node) -> Node | None:
    node = member.next_sibling
    while node and node.type == "comment":
        node = node.next_sibling
    return node if node and node.type == "," else None
