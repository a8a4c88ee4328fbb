"""Parsing one file into symbols and the facts that the call graph is built from."""

from synapsed_shared.parsing.documents import parse_document
from synapsed_shared.parsing.languages import LANGUAGES, language_of
from synapsed_shared.parsing.model import ParsedFile, Symbol

__all__ = ["LANGUAGES", "ParsedFile", "Symbol", "language_of", "parse_file"]


def parse_file(path: str, text: str, *, symbols: bool = True) -> ParsedFile:
    """Parse `text`, whose lines end in "\\n". Broken input gives a partial result.

    With `symbols=False` only the language is worked out.
    """
    name = language_of(path) or "text"
    if not symbols:
        return ParsedFile(name)
    if name not in LANGUAGES:
        return parse_document(path, name, text)
    # Loaded here so that callers of language_of never pay for tree-sitter.
    from synapsed_shared.parsing.code import parse_code

    return parse_code(LANGUAGES[name], text)
