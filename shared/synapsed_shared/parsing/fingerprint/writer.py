"""Flattening a syntax tree, by rules that hold in every language and those of one dialect."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

# Starts each token that stands for the tree's shape rather than for source.
STRUCTURE = "\0"
# The text before and after an excerpt that makes it a whole program.
Frame = tuple[str, str]
BARE: Frame = ("", "\n")
IN_CLASS: Frame = ("class _ {\n", "\n};")

Rule = Callable[["Writer", Node], None]

_CLOSERS = frozenset({")", "]", "}", ">", "|"})
# Between the children of these, white space is content.
_LITERAL = re.compile(r"string|heredoc|nowdoc|scalar|char|regex|format_specifier")


@dataclass(frozen=True)
class Dialect:
    rules: Mapping[str, Rule] = field(default_factory=dict)
    # Tried in order, until one parses.
    frames: tuple[Frame, ...] = (BARE, IN_CLASS)
    method_frames: tuple[Frame, ...] = (IN_CLASS, BARE)
    # Indentation gives the structure, so it counts wherever the grammar lost track of that.
    is_indented: bool = False


class Writer:
    def __init__(self, source: bytes, dialect: Dialect, docstrings: bool) -> None:
        self.tokens: list[str] = []
        self.docstrings = docstrings
        self._source = source
        self._rules = _EVERYWHERE | dict(dialect.rules)

    def write(self, node: Node) -> None:
        if rule := self._rules.get(node.type) if node.is_named else None:
            rule(self, node)
        elif not is_comment(node) and not node.is_missing:
            self.as_it_is(node)

    def as_it_is(self, node: Node, children: Iterable[Node] | None = None) -> None:
        if not node.child_count:
            self.tokens += filter(None, [self.text(node)])
            return
        self.group(node.type, parts(node) if children is None else children, self._loose(node))

    def group(self, label: str, children: Iterable[Node], loose: Iterable[str] = ()) -> None:
        self.tokens += (STRUCTURE + label, *loose)
        self.each(children)
        self.tokens.append(STRUCTURE)

    def each(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            self.write(node)

    def text(self, node: Node) -> str:
        return self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")

    def _loose(self, node: Node) -> list[str]:
        """The text that a grammar gives no node to, and that would otherwise go unseen."""
        children = node.children
        starts = [node.start_byte, *(child.end_byte for child in children)]
        ends = [*(child.start_byte for child in children), node.end_byte]
        gaps = [self.between(start, end) for start, end in zip(starts, ends, strict=True)]
        if _LITERAL.search(node.type) and not node.type.startswith("concatenated"):
            return gaps if any(gaps) else []
        return [word for gap in gaps for word in gap.split() if word not in (";", "\\")]


def is_comment(node: Node) -> bool:
    return node.is_named and (node.type.endswith("comment") or node.type == "line_continuation")


def children_of(node: Node) -> list[Node]:
    return [child for child in node.children if not is_comment(child)]


def named(node: Node) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)]


def parts(node: Node) -> list[Node]:
    """Its children but for semicolons and a trailing comma, which the tree's shape implies."""
    kept = [child for child in children_of(node) if child.type not in (";", "empty_statement")]
    last = len(kept) - 1 - (bool(kept) and kept[-1].type in _CLOSERS)
    if last > 0 and kept[last].type == "," and kept[last - 1].type not in (",", "["):
        del kept[last]
    return kept


def transparent(writer: Writer, node: Node) -> None:
    """Redundant parentheses: those that are needed show in the shape of the tree."""
    writer.each(child for child in children_of(node) if child.type not in ("(", ")"))


def verbatim(writer: Writer, node: Node) -> None:
    """Every comma and semicolon counts."""
    writer.as_it_is(node, children_of(node))


def listed(label: str) -> Rule:
    """Only the items count, not what encloses or separates them."""
    return lambda writer, node: writer.group(label, named(node))


def lower_case(writer: Writer, node: Node) -> None:
    writer.tokens.append(writer.text(node).lower())


def number(writer: Writer, node: Node) -> None:
    """`.5`, `0.50` and `0.5` are one number; `5.` is `5.0`, and not `5`."""
    text = writer.text(node).lower()
    if match := re.fullmatch(r"([+-]?)([\d_]*)\.([\d_]*)(.*)", text):
        text = f"{match[1]}{match[2] or 0}.{match[3].rstrip('0')}{match[4]}"
    writer.tokens.append(
        text if text.startswith("0x") else re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", text)
    )


def either_quote(writer: Writer, node: Node) -> None:
    """For languages whose two quotes differ only in what they escape and interpolate."""
    if match := re.fullmatch(r"""(["'])([^\\"'$#]*)\1""", writer.text(node)):
        writer.tokens.append('"' + match[2])
    else:
        writer.as_it_is(node)


_EVERYWHERE: dict[str, Rule] = {
    "parenthesized_expression": transparent,
    "parenthesized_type": transparent,
    "ERROR": verbatim,
    "for_statement": verbatim,
    "for_clause": verbatim,
}
