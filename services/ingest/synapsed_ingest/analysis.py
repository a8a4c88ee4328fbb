"""From one file's bytes to the rows that the index holds for it. Runs in a parser process."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, compress, count

import msgspec

from synapsed_ingest import skipping
from synapsed_ingest.manifests import package_name
from synapsed_ingest.rows import Analysis, NodeRow, SourceFile
from synapsed_shared.index_format import folder_of, hash64, node_key, pack_text, scope_key
from synapsed_shared.parsing import language_of, parse_file
from synapsed_shared.parsing.model import ParsedFile, Symbol
from synapsed_shared.roles import Role, role_of
from synapsed_shared.scopes import Scope
from synapsed_shared.source_text import decoded, without_private_keys
from synapsed_shared.words import index_words, plain_words

_PIECE_CHARACTERS = 2_000
# A function is best found whole, so only a very long one is cut up.
_SYMBOL_CHARACTERS = 8_000
_DOC_CHARACTERS = 300
# A card this short ranks as well as the body's text, and embeds three times as fast.
_CARD_WORDS = 24
_CARD_CHARACTERS = 200


def analyse(file: SourceFile) -> Analysis:
    original = decoded(file.content)
    if original is None:
        return Analysis(skipped=skipping.BINARY)
    language = language_of(file.path)
    role = role_of(file.path, language)
    text = without_private_keys(original)
    if text != original and language is None:
        return Analysis(skipped="it holds a private key")
    if reason := skipping.holds_key(file.path, text):
        return Analysis(skipped=reason)
    if not file.rescued and (reason := skipping.looks_generated(text, language, role)):
        return Analysis(skipped=reason)
    parsed = parse_file(file.path, text, symbols=file.parse_ast)
    return Analysis(
        language=parsed.language,
        role=role,
        problem=parsed.problem or None,
        text=pack_text(text),
        facts=parsed.facts,
        nodes=list(_Nodes(file.path, text, parsed, role).all()),
    )


class _Nodes:
    def __init__(self, path: str, text: str, parsed: ParsedFile, role: Role) -> None:
        self._path = path
        self._text = text
        self._lines = text.removesuffix("\n").split("\n")
        self._parsed = parsed
        self._role = role
        self._key = node_key(path)
        self._name = path.rpartition("/")[2]
        self._stem = self._name.rpartition(".")[0] or self._name
        place = "/".join([*path.split("/")[-3:-1], self._stem])
        self._place = plain_words(place)
        self._place_words = index_words(place)

    def all(self) -> Iterator[NodeRow]:
        symbols = self._parsed.symbols
        *own_lines, outside = self._own_lines()
        file = self._file()
        yield file
        keys = [node_key(self._path, symbol.qualified_name) for symbol in symbols]
        for symbol, key, numbers in zip(symbols, keys, own_lines, strict=True):
            parent = keys[symbol.parent] if symbol.parent >= 0 else self._key
            yield from self._symbol(symbol, key, parent, numbers)
        # Between symbols there are mostly imports, whose meaning the file's own card covers.
        subject = None if symbols and self._role != Role.PROSE else self._place
        for numbers in self._cut(outside, _PIECE_CHARACTERS):
            yield self._piece(self._key, numbers, subject)
        if name := package_name(self._name, self._text, self._path):
            yield msgspec.structs.replace(
                file,
                key=scope_key(Scope("", package=name)),
                parent=node_key(""),
                type="package",
                kind="package",
                name=name,
                name_words=index_words(name),
                card=None,
            )

    def _own_lines(self) -> list[list[int]]:
        """The non-blank lines of each symbol but for those of its members, then all the rest."""
        owners = [-1] * len(self._lines)
        for position, symbol in enumerate(self._parsed.symbols):
            span = range(symbol.start_line - 1, min(symbol.end_line, len(owners)))
            owners[span.start : span.stop] = [position] * len(span)
        own: list[list[int]] = [[] for _ in range(len(self._parsed.symbols) + 1)]
        for number in compress(count(), map(str.strip, self._lines)):
            own[owners[number]].append(number)
        return own

    def _cut(self, numbers: list[int], limit: int) -> Iterator[list[int]]:
        """Runs of the lines, each of `limit` characters at most, or else a single line."""
        before = [0, *accumulate(map(len, map(self._lines.__getitem__, numbers)))]
        start = 0
        while start < len(numbers):
            end = max(bisect_right(before, before[start] + limit) - 1, start + 1)
            yield numbers[start:end]
            start = end

    def _body(self, numbers: list[int]) -> str:
        return "\n".join(map(self._lines.__getitem__, numbers))

    def _file(self) -> NodeRow:
        symbols = self._parsed.symbols
        contents = " ".join([symbol.name for symbol in symbols if symbol.parent < 0][:_CARD_WORDS])
        card = _card(self._place, self._parsed.doc or plain_words(contents))
        return NodeRow(
            key=self._key,
            parent=node_key(folder_of(self._path)),
            type="file",
            kind=self._parsed.language,
            name=self._name,
            doc=self._parsed.doc[:_DOC_CHARACTERS],
            start_line=1,
            end_line=len(self._lines),
            card=_hash(card) if self._text else None,
            card_text=card,
            name_words=index_words(self._name),
            context_words=index_words(folder_of(self._path)),
            body_words=index_words(self._parsed.doc),
        )

    def _symbol(
        self, symbol: Symbol, key: int, parent: int, numbers: list[int]
    ) -> Iterator[NodeRow]:
        is_section = symbol.kind == "section"
        first, *rest = list(
            self._cut(numbers, _PIECE_CHARACTERS if is_section else _SYMBOL_CHARACTERS)
        ) or [[]]
        body = self._body(first)
        if is_section:
            owner = self._parsed.symbols[symbol.parent].name if symbol.parent >= 0 else ""
        else:
            owner = symbol.qualified_name.partition("~")[0].rpartition(".")[0]
        subject = f"{self._place} {plain_words(f'{owner} {symbol.name}')}"
        card = _card(subject, symbol.doc or (self._body(first[1:9]) if is_section else ""))
        yield NodeRow(
            key=key,
            parent=parent,
            type="symbol",
            kind=symbol.kind,
            name=symbol.name,
            qualified_name=symbol.qualified_name,
            signature=symbol.signature,
            doc=symbol.doc[:_DOC_CHARACTERS],
            start_line=symbol.start_line,
            end_line=symbol.end_line,
            card=_hash(card),
            card_text=card,
            name_words=index_words(symbol.name),
            context_words=f"{self._place_words} {index_words(owner)}",
            body_words=index_words(body),
        )
        for more in rest:
            yield self._piece(key, more, subject if is_section else None)

    def _piece(self, key: int, numbers: list[int], subject: str | None) -> NodeRow:
        body = self._body(numbers)
        card = "" if subject is None else _card(subject, body)
        return NodeRow(
            key=key,
            type="piece",
            start_line=numbers[0] + 1,
            end_line=numbers[-1] + 1,
            card=_hash(card) if card else None,
            card_text=card,
            context_words=self._place_words,
            body_words=index_words(body),
        )


def _card(subject: str, about: str) -> str:
    """The text embedded for a node: where it is and what it is called, then how it starts."""
    if not about:
        return subject
    room = max(_CARD_WORDS - len(subject.split()), _CARD_WORDS // 3)
    words = [word for word in about[:_CARD_CHARACTERS].split() if word.strip("=-~*#`/")]
    return f"{subject[-_CARD_CHARACTERS:]}: {' '.join(words[:room])}" if words else subject


def _hash(card: str) -> int:
    return hash64(card.encode())
