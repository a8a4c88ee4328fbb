"""Text analysis: the words that text is indexed under, and that a query looks for.

``getUserById``, ``get_user_by_id`` and "get users by id" all give the same stems. Chinese,
Japanese and Korean have no reliable word boundaries, so they are indexed as overlapping pairs.
The output is meant for FTS5's ``ascii`` tokenizer, which then only splits at spaces.
"""

import re
import threading
import unicodedata

import Stemmer

_UNSPACED = (
    "\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0002ffff"
)
# \w leaves out combining marks, which Indic scripts and Thai write their vowels with.
_TOKEN = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e]+")
_ASCII_SEPARATORS = re.sub(rb"\W", b" ", bytes(range(256)))
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^A-Z0-9_])|[A-Z]?[^A-Z0-9_]+|[0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Longer runs are hashes and encoded data, which nobody searches by their parts.
_LONGEST_TOKEN = 80
_CACHED_TOKENS = 100_000

_STOP_WORDS = frozenset(
    "a about an and any are as at be been but by can did do does for from had has have he her his "  # noqa: SIM905
    "how i if in into is it its me my of on or our s she so t than that the their them then there "
    "these they this to was we were what when where which who why will with would you your".split()
)


def index_words(text: str) -> str:
    """The words to index ``text`` under, separated by spaces."""
    return " ".join(map(_ANALYSED.__getitem__, _tokens(text)))


def query_words(text: str) -> list[str]:
    """The distinct words to look for. Filler such as "the" counts only when it is all there is."""
    return list(dict.fromkeys(" ".join(map(_ANALYSED.__getitem__, query_tokens(text))).split()))


def query_tokens(text: str) -> list[str]:
    """A query's words and identifiers as they were written, without filler."""
    tokens = _tokens(text)
    return [token for token in tokens if token.lower() not in _STOP_WORDS] or tokens


def plain_words(text: str) -> str:
    """Identifiers and paths as ordinary lower-case words, the way a sentence model reads best."""
    return " ".join(_PART.findall("_".join(_tokens(text)))).lower()


def _tokens(text: str) -> list[str]:
    if text.isascii():
        # Bytes are translated several times as fast as text.
        return text.encode().translate(_ASCII_SEPARATORS).decode().split()
    return _TOKEN.findall(unicodedata.normalize("NFKC", text))


class _Analysed(dict[str, str]):
    """Token to words. Source repeats its identifiers, so most look-ups are hits."""

    def __init__(self) -> None:
        self._stemmer = Stemmer.Stemmer("english", 0)
        self._stemmer_lock = threading.Lock()

    def __missing__(self, token: str) -> str:
        if len(self) >= _CACHED_TOKENS:
            self.clear()
        if token.isascii():
            words = self._of_identifier(token)
        else:
            words = []
            for position, run in enumerate(_UNSPACED_RUN.split(token)):
                words += _characters_and_pairs(run) if position % 2 else self._of_identifier(run)
        self[token] = analysed = " ".join(words)
        return analysed

    def _of_identifier(self, token: str) -> list[str]:
        if len(token) > _LONGEST_TOKEN:
            return [token[:_LONGEST_TOKEN].replace("_", "").casefold()]
        if not token.isascii():
            token = _ACCENTS.sub("", unicodedata.normalize("NFD", token))
        parts = list(map(str.casefold, _PART.findall(token)))
        if len(parts) > 1:
            parts.append("".join(parts))
        with self._stemmer_lock:
            stems: list[str] = self._stemmer.stemWords(parts)
        return stems


def _characters_and_pairs(run: str) -> list[str]:
    return [*run, *(run[start : start + 2] for start in range(len(run) - 1))]


_ANALYSED = _Analysed()
