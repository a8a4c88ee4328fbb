"""Running a language's grammar and query over source."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple, cast

from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser, Query, QueryCursor
from tree_sitter_language_pack import SupportedLanguage, get_language

from synapsed_shared.parsing.languages.row import Language

Captures = dict[str, list[Node]]

# Code nested deeper than this is data, and a query's cost grows with the square of the depth.
MAX_DEPTH = 400


class Syntax(NamedTuple):
    root: Node
    # Each with the position of its pattern in the query.
    matches: list[tuple[int, Captures]]


def read_syntax(language: Language, source: bytes) -> Syntax:
    grammar, query = _load(language.grammar, language.queries)
    # A parser of its own, because parsing releases the GIL and callers may be threads.
    parser = Parser(grammar)
    root = parser.parse(source).root_node
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(MAX_DEPTH)
    return Syntax(root, cursor.matches(root))


def first_error_line(root: Node) -> int:
    node = root
    while not node.is_error and (inner := next((c for c in node.children if c.has_error), None)):
        node = inner
    return node.start_point[0] + 1


@cache
def _load(grammar: str, queries: tuple[str, ...]) -> tuple[Grammar, Query]:
    language = get_language(cast(SupportedLanguage, grammar))
    folder = files(__package__) / "queries"
    text = "\n".join((folder / f"{name}.scm").read_text("utf-8") for name in queries)
    return language, Query(language, text)
