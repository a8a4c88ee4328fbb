"""Parsing source code: one query's matches become symbols, scopes and call-graph facts."""

from synapsed_shared.parsing.languages.row import Language
from synapsed_shared.parsing.matches import sort_matches
from synapsed_shared.parsing.model import ParsedFile
from synapsed_shared.parsing.outline import Outline
from synapsed_shared.parsing.prose import Prose
from synapsed_shared.parsing.summary import summarize
from synapsed_shared.parsing.syntax import first_error_line, read_syntax


def parse_code(language: Language, text: str) -> ParsedFile:
    source = text.encode(errors="replace")
    if language.prepare:
        source = language.prepare(source)
    syntax = read_syntax(language, language.repair(source) if language.repair else source)
    matches = sort_matches(syntax.matches)
    prose = Prose(source, matches.comments, matches.prefixes)
    outline = Outline(language, prose, matches, len(source))
    broken = syntax.root.has_error
    return ParsedFile(
        language=language.name,
        doc=outline.doc or prose.file_doc(),
        symbols=outline.symbols,
        facts=summarize(outline, matches, source),
        problem=f"syntax error near line {first_error_line(syntax.root)}" if broken else "",
    )
