"""Signatures and docs: the text around a definition, cleaned for reading."""

from __future__ import annotations

import inspect
import re
from bisect import bisect_left
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SIGNATURE = 200
MAX_DOC = 1000

_LICENCE = re.compile(
    r"copyright\b.{0,40}\d{4}|copyright \(c\)|©|spdx-license|all rights reserved|@license"
    r"|licen[sc]ed (under|to)|\b(mit|bsd|apache|public)\b.{0,20}licen[sc]e|licen[sc]e file",
    re.IGNORECASE,
)
_DIRECTIVE = re.compile(
    r"^(#!.*|.*-\*-.*-\*-.*|\W*(go:\w|\+build|eslint|@ts-|prettier-|noqa|ruff:|mypy:|pylint:"
    r"|type: |fmt: |frozen_string_literal|shellcheck |<reference ).*)\n?",
    re.MULTILINE,
)
_BLOCK_MARKERS = re.compile(r"\A(/\*+!?|--\[=*\[|=begin)|(\*/|\]=*\]|=end)\s*\Z")
_BLOCK_MARGIN = re.compile(r"^[ \t]*\*+(?= |$)", re.MULTILINE)
_LINE_MARKER = re.compile(r"\A(//+!?|#+:?|--+)")
_XML_MARKUP = re.compile(r"</?(?:summary|remarks)>")
_QUOTES = re.compile(r"""\A[A-Za-z]{0,2}("{3}|'{3}|"|')(.*)\1\Z""", re.DOTALL)
_KEYWORDS_BEFORE = re.compile(rb"(?:^|\n)[ \t]*((?:[a-z]+ +)*)\Z")
_NEXT_NAME = re.compile(rb"(?:[a-z]+ +)*([\w$\x80-\xff]+)\??\s*[(<\[]")
_SPACE = re.compile(rb"\s*")
_TIGHTEN = re.compile(r"(?<=[(\[]) |,? (?=[)\]])")


class Lead(msgspec.Struct, gc=False):
    """Where a definition starts once its decorators and comments are counted in."""

    byte: int
    row: int
    comments: list[Node]
    # The suffixes of `@prefix.*` captures, such as "property".
    flags: list[str]


class Prose:
    """Finds the comments, decorators and signature of each definition in one file."""

    def __init__(self, source: bytes, comments: list[Node], prefixes: list[tuple[Node, str]]):
        self._source = source
        self._comments = sorted(comments, key=lambda node: node.start_byte)
        self._comment_starts = [node.start_byte for node in self._comments]
        self._flags = {node.start_byte: flag for node, flag in prefixes if flag}
        self._prefix_ends = {node.start_byte: node.end_byte for node, _ in prefixes}
        self._taken: set[int] = set()
        # Keyed by the first byte of whatever follows, so that a definition finds them at once.
        self._before = {self._skip_space(node.end_byte): node for node in comments}
        self._before |= {self._skip_space(node.end_byte): node for node, _ in prefixes}

    def lead(self, node: Node) -> Lead:
        start, row = self._with_keywords(node.start_byte), node.start_point[0]
        comments: list[Node] = []
        flags: list[str] = []
        while (before := self._before.get(start)) and before.start_byte < start:
            if before.start_byte in self._prefix_ends:
                flags.append(self._flags.get(before.start_byte, ""))
            elif self._documents(before, start):
                comments.append(before)
                self._taken.add(before.start_byte)
            else:
                break
            start, row = before.start_byte, before.start_point[0]
        return Lead(start, row, comments[::-1], flags)

    def signature(self, node: Node, body: Node | None) -> str:
        """The definition up to its body, or else its start, on one line."""
        start = node.start_byte
        while (end := self._prefix_ends.get(start, 0)) > start:
            start = self._skip_space(end)
        start = self._with_keywords(start)
        end = min(body.start_byte if body else node.end_byte, start + 8 * MAX_SIGNATURE)
        pieces = []
        while (comment := self._first_comment(start, end)) is not None:
            pieces.append(self._source[start : comment.start_byte])
            start = comment.end_byte
        text = b" ".join([*pieces, self._source[start:end]]).decode(errors="ignore")
        if "\n" in text or "  " in text:
            text = _TIGHTEN.sub("", " ".join(text.split()))
        return shorten(text.strip().rstrip("{:;= "), MAX_SIGNATURE)

    def is_repeated(self, node: Node, name: str) -> bool:
        """Whether the definition after `node` has the same name."""
        position = self._skip_space(node.end_byte + self._source.startswith(b";", node.end_byte))
        while True:
            comment = self._first_comment(position, position + 1)
            end = comment.end_byte if comment else self._prefix_ends.get(position, 0)
            if end <= position:
                break
            position = self._skip_space(end)
        following = _NEXT_NAME.match(self._source, position)
        return following is not None and following[1] == name.encode()

    def doc(self, comments: list[Node]) -> str:
        lines = []
        for comment in comments:
            text = _DIRECTIVE.sub("", self._text(comment)).rstrip()
            bare, markers = _BLOCK_MARKERS.subn("", text)
            if markers and text.startswith(("/*", "--[", "=begin")):
                lines.append(inspect.cleandoc(_BLOCK_MARGIN.sub("", bare.rstrip("*"))))
            elif text:
                # C# has one node for a run of `///` lines.
                lines += (
                    _LINE_MARKER.sub("", line.lstrip()).removeprefix(" ")
                    for line in text.split("\n")
                )
        doc = _XML_MARKUP.sub("", "\n".join(lines)).strip()
        return "" if _LICENCE.search(doc[:MAX_DOC]) else shorten(doc, MAX_DOC)

    def docstring(self, node: Node) -> str:
        text = self._text(node)
        quoted = _QUOTES.match(text)
        return shorten(inspect.cleandoc(quoted[2] if quoted else text).strip(), MAX_DOC)

    def file_doc(self) -> str:
        """The first paragraph of comments before any code that is no licence or symbol's doc."""
        groups: list[list[Node]] = [[]]
        position = self._skip_space(0)
        for comment in self._comments:
            if comment.start_byte > position or comment.start_byte in self._taken:
                break
            groups[-1].append(comment)
            position = self._skip_space(comment.end_byte)
            if self._source.count(b"\n", comment.end_byte - 1, position) > 1:
                groups.append([])
        return next(filter(None, map(self.doc, groups)), "")

    def _documents(self, comment: Node, start: int) -> bool:
        """Whether `comment` has lines of its own, directly above `start`."""
        source, first = self._source, comment.start_byte
        if source.count(b"\n", comment.end_byte - 1, start) > 1:
            return False
        if source.startswith((b"//!", b"/*!", b"#!"), first):
            return False
        return not source[first - comment.start_point[1] : first].strip()

    def _first_comment(self, start: int, end: int) -> Node | None:
        at = bisect_left(self._comment_starts, start)
        if at < len(self._comments) and self._comment_starts[at] < end:
            return self._comments[at]
        return None

    def _with_keywords(self, start: int) -> int:
        """`start`, moved back over words such as `export const` that begin its line."""
        if not self._source[start - 2 : start - 1].isalpha():
            return start
        line = self._source.rfind(b"\n", max(0, start - 200), start)
        keywords = _KEYWORDS_BEFORE.match(self._source, max(line, 0, start - 200), start)
        return keywords.start(1) if keywords else start

    def _skip_space(self, position: int) -> int:
        space = _SPACE.match(self._source, position)
        return space.end() if space else position

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"
