"""Splitting Markdown and reStructuredText at their headings."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from synapsed_shared.parsing.model import ParsedFile, Symbol
from synapsed_shared.parsing.prose import MAX_DOC, MAX_SIGNATURE, shorten

_FENCE = re.compile(r"\s*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})\s*$")
_NOT_A_TITLE = re.compile(r"\s{4}|\s*([-*+>|<#]|\d+[.)] |$)")
_ADORNMENT = re.compile(r"""([=\-~^"'`#*+:._])\1+\s*$""")
_RST_MARKUP = re.compile(r"^\.\. [\w:-]+::|^\.\. _[^\n]+:|:\w+:`|``\w|\w::$", re.MULTILINE)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_INLINE_MARKUP = re.compile(r":[\w:]{1,30}:(?=`)|`|\*\*|\{#[\w-]+\}|</?\w[^<>]*>")
_NOT_PROSE = ("..", ":", "```", "~~~", "<", "[!", "![", "|", "import ")


class _Heading(NamedTuple):
    # Rows count from 0. The text under the heading starts at `body`.
    row: int
    body: int
    level: int
    title: str


def parse_document(path: str, language: str, text: str) -> ParsedFile:
    maybe_rst = language == "text" and path.lower().endswith(".txt") and _RST_MARKUP.search(text)
    if language == "text" and not maybe_rst:
        return ParsedFile(language)
    lines = text.rstrip().split("\n")
    headings = list(_markdown_headings(lines) if language == "markdown" else _rst_headings(lines))
    sections = _sections(headings, lines)
    if maybe_rst and sections:
        language = "rst"
    return ParsedFile(language, next((s.doc for s in sections[:2] if s.doc), ""), sections)


def _markdown_headings(lines: list[str]) -> Iterator[_Heading]:
    fence = ""
    in_comment = False
    first = _front_matter_rows(lines)
    for row in range(first, len(lines)):
        line = lines[row]
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif in_comment or line.startswith("<!--"):
            in_comment = "-->" not in line
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif hashes := _HASHES.match(line):
            title = hashes[2].rstrip()
            bare = title.rstrip("#")
            yield _Heading(row, row + 1, len(hashes[1]), bare if bare.endswith(" ") else title)
        elif (
            row + 1 < len(lines)
            and (underline := _UNDERLINE.match(lines[row + 1]))
            and not _NOT_A_TITLE.match(line)
            and (row == first or not lines[row - 1].strip())
        ):
            yield _Heading(row, row + 2, 1 if underline[1][0] == "=" else 2, line)


def _front_matter_rows(lines: list[str]) -> int:
    marker = lines[0].rstrip()
    if marker not in ("---", "+++"):
        return 0
    return next((n for n, line in enumerate(lines[1:], 2) if line.rstrip() == marker), 0)


def _rst_headings(lines: list[str]) -> Iterator[_Heading]:
    # A style's level is the order in which it first appears.
    levels: dict[tuple[str, bool], int] = {}
    free = 0
    for row in range(1, len(lines)):
        underline, title = lines[row], lines[row - 1]
        if row <= free or not _ADORNMENT.match(underline):
            continue
        if not title.strip() or _ADORNMENT.match(title):
            continue
        above = lines[row - 2].rstrip() if row - 2 >= free else ""
        overlined = above == underline.rstrip()
        if not overlined and (above or title[0].isspace()):
            continue
        if len(underline.rstrip()) < min(len(title.strip()), 4):
            continue
        level = levels.setdefault((underline[0], overlined), len(levels) + 1)
        yield _Heading(row - 1 - overlined, row + 1, level, title)
        free = row + 1


def _sections(headings: list[_Heading], lines: list[str]) -> list[Symbol]:
    sections: list[Symbol] = []
    namesakes: Counter[str] = Counter()
    opened: list[int] = []
    for position, heading in enumerate(headings):
        last = heading.row
        while last > 0 and not lines[last - 1].strip():
            last -= 1
        while opened and headings[opened[-1]].level >= heading.level:
            sections[opened.pop()].end_line = last
        plain = _INLINE_MARKUP.sub("", _LINK.sub(r"\1", heading.title[: 4 * MAX_SIGNATURE]))
        name = shorten(" ".join(plain.split()), MAX_SIGNATURE) or "section"
        parent = opened[-1] if opened else -1
        qualified = stem = f"{sections[parent].qualified_name}.{name}" if opened else name
        while namesakes[qualified]:
            namesakes[stem] += 1
            qualified = f"{stem}~{namesakes[stem]}"
        namesakes[qualified] += 1
        end = headings[position + 1].row if position + 1 < len(headings) else len(lines)
        doc = _first_paragraph(lines[heading.body : end])
        sections.append(
            Symbol(name, qualified, "section", name, doc, heading.row + 1, len(lines), parent)
        )
        opened.append(position)
    return sections


def _first_paragraph(lines: list[str]) -> str:
    for paragraph in "\n".join(lines).split("\n\n"):
        paragraph = paragraph.strip("\n")
        if paragraph.startswith(("```", "~~~")):
            break
        if paragraph and not paragraph[0].isspace() and not paragraph.startswith(_NOT_PROSE):
            return shorten(" ".join(paragraph[: 2 * MAX_DOC].split()), MAX_DOC)
    return ""
