"""Parsing an excerpt apart from its file."""

from collections.abc import Iterator
from typing import cast

from tree_sitter import Node, Parser
from tree_sitter_language_pack import SupportedLanguage, get_language

from synapsed_shared.parsing.fingerprint.dialects import DATA_GRAMMARS, DIALECTS
from synapsed_shared.parsing.fingerprint.excerpt import Excerpt
from synapsed_shared.parsing.fingerprint.writer import BARE, STRUCTURE, Dialect, Writer
from synapsed_shared.parsing.languages import LANGUAGES, language_of

__all__ = ["STRUCTURE", "tree_fingerprint"]

_HOLDERS = ("body", "block", "declaration_list", "object")
_PREFIXES = ("decorator", "attribute_item")


def tree_fingerprint(
    path: str, excerpt: Excerpt, narrow: bool, docstrings: bool
) -> list[str] | None:
    """None when no grammar reads it. ``narrow`` leaves out what else is on its lines."""
    grammar = _grammar(path, excerpt.kind)
    if grammar is None:
        return None
    dialect = DIALECTS.get(grammar, Dialect())
    text = excerpt.text.encode(errors="replace")
    source, root, start = _parse(grammar, dialect, excerpt.kind, text)
    nodes = list(_within(root, start, start + len(text)))
    if narrow:
        nodes = _defining(nodes, excerpt.name.encode()) or nodes
    writer = Writer(source, dialect, docstrings)
    writer.each(node for node in nodes if node.type not in (",", ";", "empty_statement"))
    if root.has_error and dialect.is_indented:
        depths = [len(line) - len(line.lstrip()) for line in text.splitlines() if line.strip()]
        levels = {depth: level for level, depth in enumerate(sorted(set(depths)))}
        writer.tokens += (f"{STRUCTURE}{levels[depth]}" for depth in depths)
    return writer.tokens


def _grammar(path: str, kind: str) -> str | None:
    language = language_of(path) or ""
    if language not in LANGUAGES:
        return DATA_GRAMMARS.get(path.rpartition(".")[2].lower())
    # Their grammar reads only the script, and the rest of the file matters too.
    if kind == "file" and language in ("vue", "svelte"):
        return None
    return LANGUAGES[language].grammar


def _parse(grammar: str, dialect: Dialect, kind: str, text: bytes) -> tuple[bytes, Node, int]:
    """The source as parsed, its tree, and where ``text`` starts in it."""
    frames = {"file": (BARE,), "method": dialect.method_frames}.get(kind, dialect.frames)
    parser = Parser(get_language(cast(SupportedLanguage, grammar)))
    attempts = []
    for before, after in frames:
        if before.endswith(":\n") and not text[:1].isspace():
            continue
        source = before.encode() + text + after.encode()
        attempts.append((source, parser.parse(source).root_node, len(before)))
        if not attempts[-1][1].has_error:
            return attempts[-1]
    return attempts[0]


def _within(node: Node, start: int, end: int) -> Iterator[Node]:
    """The largest nodes that hold nothing of the frame."""
    for child in node.children:
        if child.end_byte <= start or child.start_byte >= end:
            continue
        # A node may take in the line end that follows the text.
        is_inside = child.start_byte >= start and child.end_byte <= end + 1
        if (is_inside and child.type != "block") or not child.child_count:
            yield child
        else:
            yield from _within(child, start, end)


def _defining(nodes: list[Node], name: bytes) -> list[Node]:
    """The statements and members that have ``name`` outside any body of theirs."""
    found: list[Node] = []
    for position, node in enumerate(nodes):
        declarators = [child for child in node.children if child.type == "variable_declarator"]
        if len(declarators) > 1:
            found += _defining(declarators, name)
        elif not node.type.endswith(_HOLDERS) and _heads(node, name):
            first = position
            while first and nodes[first - 1].type in _PREFIXES:
                first -= 1
            found += nodes[first : position + 1]
        else:
            found += _defining(node.children, name)
    return found


def _heads(node: Node, name: bytes) -> bool:
    if not node.child_count:
        return node.text == name
    is_split = sum(child.type == "variable_declarator" for child in node.children) > 1
    return not is_split and any(
        _heads(child, name) for child in node.children if not child.type.endswith(_HOLDERS)
    )
