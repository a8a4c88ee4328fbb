"""Words that Synapsed has analysed, in the forms of PostgreSQL's full-text search.

They go in as literals, past PostgreSQL's own parser, which does not split identifiers or Chinese.
"""

import collections
from collections.abc import Iterable

# PostgreSQL keeps no more positions of one word.
_MOST_USES = 255
# At most this many distinct words always fit in one tsvector.
_PART = 1000
_POSITIONS = [",".join(map(str, range(1, uses + 1))) for uses in range(_MOST_USES + 1)]


def counted_vectors(words: str) -> list[str]:
    """Tsvectors that hold each word once between them, with a position for each use."""
    lexemes = [
        f"{_quoted(word)}:{_POSITIONS[min(uses, _MOST_USES)]}"
        for word, uses in collections.Counter(words.split()).items()
    ]
    return [" ".join(lexemes[start : start + _PART]) for start in range(0, len(lexemes), _PART)]


def plain_vector(words: str) -> str:
    return " ".join(map(_quoted, set(words.split())))


def all_of(words: Iterable[str]) -> str:
    return " & ".join(map(_quoted, words))


def any_of(words: Iterable[str]) -> str:
    return " | ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    return "'" + word.replace("\\", "\\\\").replace("'", "''") + "'"
