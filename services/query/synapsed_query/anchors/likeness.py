"""How alike two pieces of code are, from their words alone."""

import re
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel

from synapsed_query.anchors.record import Piece
from synapsed_shared.credentials import masked
from synapsed_shared.words import index_words

# Quotes, commas and parentheses are left out, since formatters move them.
_TOKEN = re.compile(r"\w+|[-+*/%<>=!&|^~?.\[]")
# Comparing takes time with the square of the length, and a beginning this long says enough.
_COMPARED_CHARACTERS = 20_000
# Tiny bodies repeat across a repository, so a match proves no rename.
_FEWEST_TOKENS = 12
_FEWEST_WORDS = 3
_PROBE_WORDS = 8
_KEYWORDS = frozenset(
    "and any as async await bool boolean break case catch class cls const continue def default "  # noqa: SIM905
    "do elif else end err except export extends false False final finally fn for from func "
    "function if import in int interface is let mut new nil None not null number of or override "
    "pass private protected pub public raise readonly return self Self static str string super "
    "the this throw to true True try type undefined val var void while with yield a".split()
)


class _Words(NamedTuple):
    tokens: list[str]
    # The distinct ones that say something about this code in particular.
    telling: frozenset[str]


def similarity(one: Piece, other: Piece) -> float:
    """From 0 to 1, their own names aside: half for the order of tokens, half for vocabulary."""
    first, second = _without(_words_of(one), other.name), _without(_words_of(other), one.name)
    in_order: float = Indel.normalized_similarity(first.tokens, second.tokens)
    vocabulary = len(first.telling) + len(second.telling)
    shared = 2 * len(first.telling & second.telling) / vocabulary if vocabulary else in_order
    return round((in_order + shared) / 2, 3)


def closeness(one: str, other: str) -> float:
    """Of two paths, from 0 to 1."""
    ratio: float = Indel.normalized_similarity(one, other)
    return ratio


def is_trivial(piece: Piece) -> bool:
    words = _words_of(piece)
    return len(words.tokens) < _FEWEST_TOKENS or len(words.telling) < _FEWEST_WORDS


def probe(piece: Piece) -> list[str]:
    """The words to look for it by: its longest, which tend to be its rarest."""
    return sorted(_words_of(piece).telling, key=lambda word: (-len(word), word))[:_PROBE_WORDS]


def as_indexed(words: list[str]) -> list[str]:
    # An identifier is indexed under its parts and, last, under the whole.
    return list(dict.fromkeys(last for word in words for last in index_words(word).split()[-1:]))


def tokens_in(text: str) -> set[str]:
    return set(_TOKEN.findall(text))


def _without(words: _Words, name: str) -> _Words:
    if name not in words.telling:
        return words
    return _Words(
        ["" if token == name else token for token in words.tokens], words.telling - {name}
    )


def _words_of(piece: Piece) -> _Words:
    return _words(piece.text[:_COMPARED_CHARACTERS], piece.name)


@lru_cache(maxsize=1024)
def _words(text: str, name: str) -> _Words:
    tokens = ["" if token == name else token for token in _TOKEN.findall(masked(text))]
    telling = frozenset(token for token in set(tokens) if token[-1:].isalnum() or "_" in token)
    return _Words(tokens, telling - _KEYWORDS)
