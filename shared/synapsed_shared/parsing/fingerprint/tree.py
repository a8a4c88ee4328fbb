"""Parsing an excerpt apart from its file."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple, cast

from tree_sitter import Node, Parser
from tree_sitter_language_pack import SupportedLanguage, get_language

from synapsed_shared.parsing.fingerprint.dialects import DATA_GRAMMARS, DIALECTS
from synapsed_shared.parsing.fingerprint.excerpt import Excerpt
from synapsed_shared.parsing.fingerprint.writer import BARE, STRUCTURE, Dialect, Frame, Writer
from synapsed_shared.parsing.languages import LANGUAGES, language_of

__all__ = ["STRUCTURE", "tree_fingerprints"]

_HOLDERS = ("body", "block", "declaration_list", "object", "object_type")
_PREFIXES = ("decorator", "attribute_item")


class _Parsed(NamedTuple):
    # With its frame.
    source: bytes
    root: Node
    # Where the excerpt lies in it.
    start: int
    end: int

    @property
    def is_misread(self) -> bool:
        # Out of its object, `key: value` passes for a label.
        return self.root.has_error or any(n.type == "labeled_statement" for n in self.root.children)


def tree_fingerprints(before: Excerpt, after: Excerpt, docstrings: bool) -> list[list[str]] | None:
    """Of both, read alike. None when no grammar reads them."""
    grammar = _grammar(after.path, after.kind)
    if grammar is None:
        return None
    dialect = DIALECTS.get(grammar, Dialect())
    narrow = before.shares_lines or after.shares_lines
    trees = _parse(grammar, dialect, before, after)
    old, new = (list(_within(parsed.root, parsed.start, parsed.end)) for parsed in trees)
    if narrow:
        old = _defining(old, before.name.encode()) or old
        new = _defining(new, after.name.encode()) or new
    elif after.kind == "file" and len(old) == len(new):
        # Most of an edited file is as it was, and flattening is slow.
        differ = [a.type != b.type or a.text != b.text for a, b in zip(old, new, strict=True)]
        old, new = list(compress(old, differ)), list(compress(new, differ))
    prints = []
    for excerpt, parsed, nodes in zip((before, after), trees, (old, new), strict=True):
        writer = Writer(parsed.source, dialect, docstrings)
        writer.each(node for node in nodes if node.type not in (",", ";", "empty_statement"))
        if parsed.root.has_error and dialect.is_indented:
            writer.tokens += _indentation(excerpt.text)
        prints.append(writer.tokens)
    return prints


def _indentation(text: str) -> list[str]:
    depths = [len(line) - len(line.lstrip()) for line in text.split("\n") if line.strip()]
    levels = {depth: level for level, depth in enumerate(sorted(set(depths)))}
    return [f"{STRUCTURE}{levels[depth]}" for depth in depths]


def _grammar(path: str, kind: str) -> str | None:
    language = language_of(path) or ""
    if language not in LANGUAGES:
        return DATA_GRAMMARS.get(path.rpartition(".")[2].lower())
    # Their grammar reads only the script, and the rest of the file matters too.
    if kind == "file" and language in ("vue", "svelte"):
        return None
    return LANGUAGES[language].grammar


def _parse(grammar: str, dialect: Dialect, *excerpts: Excerpt) -> Sequence[_Parsed]:
    """In the first frame that suits them all, or else each in the first that suits it."""
    frames = {"file": (BARE,), "method": dialect.method_frames}.get(
        excerpts[0].kind, dialect.frames
    )
    parser = Parser(get_language(cast(SupportedLanguage, grammar)))
    attempts = []
    for frame in frames:
        attempts.append([_framed(parser, frame, excerpt.text) for excerpt in excerpts])
        if not any(parsed.is_misread for parsed in attempts[-1]):
            return attempts[-1]
    return [min(tries, key=lambda p: p.is_misread) for tries in zip(*attempts, strict=True)]


def _framed(parser: Parser, frame: Frame, text: str) -> _Parsed:
    # Only indented text can go inside a block that is opened by a colon.
    before, after = BARE if frame[0].endswith(":\n") and not text[:1].isspace() else frame
    source = f"{before}{text}{after}".encode(errors="replace")
    return _Parsed(source, parser.parse(source).root_node, len(before), len(source) - len(after))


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
