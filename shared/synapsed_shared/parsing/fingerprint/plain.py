"""What can be told without a grammar."""

import re
from collections import Counter

from synapsed_shared.parsing.fingerprint.excerpt import Excerpt
from synapsed_shared.parsing.languages import LANGUAGES, language_of

_FENCE = re.compile(r"^[ \t]*(?:```+|~~~+)", re.MULTILINE)
# Bullets, rules, emphasis and escapes, which Markdown can spell in several ways. Code stays.
_MARKUP = re.compile(
    r"(`[^`\n]+`)|^[ \t]*(?:[-*+]|#+)(?=\s)|[-=*_]{3,}|(?<!\S)[*_]+(?=\S)|(?<=\S)[*_]+(?!\w)"
    r"|\\(?=\W)",
    re.MULTILINE,
)
_WORD = re.compile(r"\w+|\S")
_BLOCK_COMMENT = re.compile(r"/\*|--\[|=begin|<!--")
_COMMENT_OR_STRING = re.compile(r"""[#/"'`\\]|--""")
_NAME = re.compile(r"\b(?<!\d\.)[^\W\d]\w*")


def has_other_names(before: Excerpt, after: Excerpt, docstrings: bool) -> bool:
    """Whether an edit has added or removed a name where no comment can be: no formatter does.

    That settles most edits without parsing. False says nothing.
    """
    both = before.text + after.text
    if (
        language_of(after.path) not in LANGUAGES
        or before.shares_lines
        or after.shares_lines
        or _BLOCK_COMMENT.search(both)
        or (not docstrings and ('"""' in both or "'''" in both))
    ):
        return False
    old, new = (Counter(each.text.split("\n")) for each in (before, after))
    removed, added = ("\n".join(lines.elements()) for lines in (old - new, new - old))
    if _COMMENT_OR_STRING.search(removed + added):
        return False
    own = _NAME.findall(" ".join((before.name, before.owner, after.name, after.owner)))
    were, are = (sorted(n for n in _NAME.findall(t) if n not in own) for t in (removed, added))
    return were != are


def plain_fingerprint(path: str, excerpt: Excerpt) -> list[str]:
    if language_of(path) != "markdown":
        return _lines(excerpt.text)
    tokens: list[str] = []
    for position, part in enumerate(_FENCE.split(excerpt.text)):
        tokens += _lines(part) if position % 2 else _WORD.findall(_MARKUP.sub(r"\1", part))
    return tokens


def _lines(text: str) -> list[str]:
    """With their indentation, which may well mean something."""
    return [line.rstrip() for line in text.split("\n") if line.strip()]
