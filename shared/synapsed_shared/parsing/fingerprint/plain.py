"""Fingerprints of text that no grammar reads."""

import re

from synapsed_shared.parsing.fingerprint.excerpt import Excerpt
from synapsed_shared.parsing.languages import language_of

_FENCE = re.compile(r"^[ \t]*(?:```+|~~~+)", re.MULTILINE)
# Bullets, rules, emphasis and escapes, which Markdown can spell in several ways.
_MARKUP = re.compile(
    r"^[ \t]*(?:[-*+]|#+)(?=\s)|[-=*_]{3,}|(?<!\S)[*_]+(?=\S)|(?<=\S)[*_]+(?!\w)|\\(?=\W)",
    re.MULTILINE,
)
_WORD = re.compile(r"\w+|\S")


def plain_fingerprint(path: str, excerpt: Excerpt) -> list[str]:
    if language_of(path) != "markdown":
        return _lines(excerpt.text)
    tokens: list[str] = []
    for position, part in enumerate(_FENCE.split(excerpt.text)):
        tokens += _lines(part) if position % 2 else _WORD.findall(_MARKUP.sub("", part))
    return tokens


def _lines(text: str) -> list[str]:
    """With their indentation, which may well mean something."""
    return [line.rstrip() for line in text.split("\n") if line.strip()]
