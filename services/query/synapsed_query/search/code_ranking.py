"""Scoring the nodes of an index against a query. docs/search.md explains each signal."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code import ranking_rows
from synapsed_query.code.postings import Postings
from synapsed_query.code.snapshot import Snapshot
from synapsed_query.code.table import NodeTable, Scores, Slots
from synapsed_shared.vectors import Vectors
from synapsed_shared.words import index_words, query_tokens

_SEPARATOR = re.compile(r"\.|::|\\|->|#")
_IDENTIFIER = re.compile(rf"[^\W\d][\w$]*(?:(?:{_SEPARATOR.pattern})[^\W\d]\w*)*")
_LOOKS_LIKE_CODE = re.compile(r"_|.[A-Z]|\w\.\w")
_ABOUT_TESTS = re.compile(
    r"(?:\b|_)(?:test|spec|example|benchmark|vendor(?:ed)?)s?(?:\b|_)", re.IGNORECASE
)
_ABOUT_PROSE = re.compile(r"\b(?:docs|readme|changelog|guide|tutorial|release notes)\b", re.I)
_MAX_NAMES = 32
_MAX_NAME_WORDS = 6
_MAX_PAIRS = 16
_MAX_QUOTING = 200
# Matching a phrase cannot be interrupted, and takes longer with each word.
_MAX_QUOTED_WORDS = 24
# Fewer words than this can stand in a row by chance.
_SURE_QUOTATION = 5
# Brings a good hit to about 1, as other sources have it.
_SCALE = 0.7


def _weight(value: float) -> Any:
    return field(default=value, metadata={"off": 0.0})


def _factor(value: float) -> Any:
    return field(default=value, metadata={"off": 1.0})


@dataclass(frozen=True)
class Weights:
    """As ``python -m benchmarks fit`` prints them."""

    bm25: float = _weight(0.86)
    coverage: float = _weight(0.2)
    joined_words: float = _weight(0.62)
    definition: float = _weight(1.16)
    quotation: float = _weight(1.24)
    file_words: float = _weight(0.28)
    file_name: float = _weight(0.36)
    folder: float = _weight(0.23)
    cosine: float = _weight(0.42)
    neighbour: float = _weight(0.24)
    member: float = _weight(0.37)
    tests_and_examples: float = _factor(0.83)
    prose_and_data: float = _factor(0.61)
    superseded: float = _factor(0.57)
    not_a_function: float = _factor(0.88)
    length: float = _factor(1.78)
    private: float = _factor(1.21)
    file_users: float = _factor(1.13)
    file_depth: float = _factor(0.95)
    long_file_name: float = _factor(0.93)
    same_file: float = _factor(0.7)


WEIGHTS = Weights()


def blend() -> tuple[float, float, float]:
    return _SCALE, _SCALE * WEIGHTS.cosine, _SCALE * (WEIGHTS.neighbour + WEIGHTS.member)


async def lexical_scores(
    snapshot: Snapshot, table: NodeTable, text: str, words: Sequence[str], priors: Scores
) -> Scores:
    """What a node's own words, its file's words and its path say. ``priors`` are 0 to exclude."""
    w = WEIGHTS
    postings = await table.postings(snapshot, [*words, *_joined_pairs(text)])
    found = [each for each in postings[: len(words)] if len(each.slots)]
    rarities = [_rarity(len(each.slots), table.node_count) for each in found]
    # Words that the index lacks cannot be matched, but a query made mostly of them is not for it.
    total = (sum(rarities) or 1) * math.sqrt(max(len(words) / (len(found) + 1), 1))
    shares = [(each, rarity / total) for each, rarity in zip(found, rarities, strict=True)]
    scores = np.zeros(len(table.ids), np.float32)
    for (slots, strength, *_), share in shares:
        scores[slots] += share * (w.bm25 * strength + w.coverage)
    for slots, strength, *_ in postings[len(words) :]:
        if len(slots):
            share = _rarity(len(slots), table.node_count) / total
            scores[slots] += share * w.joined_words * strength
    matched = np.flatnonzero(scores > 0)
    scores[matched] += _file_scores(table, words, shares)[table.file[matched]]
    scores *= priors
    # Whoever names a symbol or quotes a line wants that one, in whatever kind of file.
    fits = await _definitions(snapshot, text)
    named = table.slots_of(list(fits))
    scores[named] += w.definition * np.array(list(fits.values())) * (priors[named] > 0)
    if len(found) == len(words) and len(_having_all(found)):
        opening = " ".join(index_words(text).split()[:_MAX_QUOTED_WORDS])
        quoted = table.slots_of(await ranking_rows.quoting(snapshot, opening, _MAX_QUOTING))
        certainty = min(len(text.split()) / _SURE_QUOTATION, 1) ** 2 / math.sqrt(len(quoted) or 1)
        scores[quoted] += w.quotation * certainty * (priors[quoted] > 0)
    return scores


def vector_scores(table: NodeTable, vector: Vectors, slots: Slots) -> Scores:
    """Each node's likeness to the query, or its owner's if it has no card. Without priors."""
    asked = np.concatenate([slots, table.owner[slots]])
    own, of_owner = table.vectors.cosines(vector, asked).reshape(2, -1)
    own = np.where(own != 0, own, of_owner)
    scores: Scores = np.maximum(own, 1e-3 * (own != 0), dtype=np.float32)
    return scores


def priors(table: NodeTable, text: str) -> Scores:
    """How likely each node is to be wanted, whatever its words. What is asked for loses nothing."""
    w = WEIGHTS
    tests = 1.0 if _ABOUT_TESTS.search(text) else w.tests_and_examples
    prose = 1.0 if _ABOUT_PROSE.search(text) else w.prose_and_data
    superseded = 1.0 if table.file_names.asks_for_superseded(text) else w.superseded
    if (name := ("priors", tests, prose, superseded, w)) not in table.derived:
        by_role = np.array([1, tests, tests, prose, w.prose_and_data])
        users = np.array([table.users.get(path, 0) for path in table.paths])
        by_file = (
            by_role[table.file_role]
            * w.file_users ** (np.log1p(users) / math.log(2 + users.max(initial=0)))
            * w.file_depth ** _depths(table)
            * w.long_file_name ** np.log(table.file_names.lengths)
        )
        by_file[table.file_names.superseded(table.file_alive)] *= superseded
        by_class = [
            1 if kind in ("function", "method", "section") else w.not_a_function
            for _, kind in table.classes
        ]
        by_node = np.array(by_class)[table.node_class] * w.length ** _longness(table)
        by_node[table.is_private] *= w.private
        table.derived[name] = (by_file[table.file] * by_node).astype(np.float32)
    found: Scores = table.derived[name]
    return found


def _longness(table: NodeTable) -> Scores:
    """About 0 for a symbol of the project's usual length. It spans 1 from one line to 150."""
    longness: Scores = np.minimum(np.log(np.maximum(table.lines, 1), dtype=np.float32) / 5, 1)
    of_symbols = longness[table.alive & (table.parent >= 0)]
    longness -= of_symbols.mean() if len(of_symbols) else 0
    return longness


def _depths(table: NodeTable) -> Slots:
    """Folders below the depth at which the project's source starts, up to a few."""
    depths = np.array([path.count("/") for path in table.paths], np.intp)
    source = depths[(table.file_role == 0) & table.file_alive & (table.file_sizes > 1)]
    start = int(np.percentile(source, 20)) if len(source) else 0
    below: Slots = np.clip(depths - start, 0, 4)
    return below


def _file_scores(
    table: NodeTable, words: Sequence[str], shares: Sequence[tuple[Postings, float]]
) -> Scores:
    w, names = WEIGHTS, table.file_names
    if "saturation" not in table.derived:
        # As in BM25: a long file needs more mentions to count as being about a word.
        saturation = 0.7 + 0.3 * table.file_sizes * table.file_count / max(table.node_count, 1)
        table.derived["saturation"] = saturation, np.sqrt(names.lengths, dtype=np.float32)
    saturation, name_lengths = table.derived["saturation"]
    about, in_name, in_folder = np.zeros((3, len(table.paths)), np.float32)
    for (slots, strength, *_), share in shares:
        mentions = np.bincount(table.file[slots], strength, len(about))
        about += share * mentions / (mentions + saturation)
    for word in words:
        in_name[names.named(word)] += 1
        in_name[names.nearly_named(word)] += 0.8
        in_folder[names.placed(word)] += 1
    in_path = w.file_name * in_name / name_lengths + w.folder * in_folder
    scores: Scores = w.file_words * about + in_path / math.sqrt(len(words))
    return scores


async def _definitions(snapshot: Snapshot, text: str) -> dict[int, float]:
    """By node id, up to 1: how much of the query is a symbol's name, and how exactly."""
    names = [_SEPARATOR.sub(".", name) for name in _IDENTIFIER.findall(text)[:_MAX_NAMES]]
    worths = dict.fromkeys(names, 1.0)
    if len(names) > 1:
        # "combine reducers" is most likely about combineReducers or combine_reducers.
        snake = "_".join(names)
        spellings = ["".join(names), snake, "_" + snake] if len(names) <= _MAX_NAME_WORDS else []
        mentioned = filter(_LOOKS_LIKE_CODE.search, names)
        share = 1 / len(query_tokens(text))
        worths = dict.fromkeys(spellings, 0.7) | dict.fromkeys(mentioned, share)
    last_parts = {name: name.rpartition(".")[2] for name in worths}
    rows = await ranking_rows.definitions(snapshot, list(last_parts.values())) if worths else []
    scores: dict[int, float] = {}
    for node_id, qualified in rows:
        spelling = "." + qualified.partition("~")[0]
        for name, last_part in last_parts.items():
            if spelling.lower().endswith("." + last_part.lower()):
                fit = worths[name] * _exactness(spelling, name)
                scores[node_id] = max(scores.get(node_id, 0), fit)
    return scores


def _exactness(spelling: str, name: str) -> float:
    if not spelling.lower().endswith("." + name.lower()):
        # What precedes the name may be a package or namespace, which symbols do not carry.
        return 0.5 if spelling.count(".") == 1 else 0.0
    case = 1.0 if spelling.endswith("." + name) else 0.6
    return case * (1.0 if spelling.count(".") == name.count(".") + 1 else 0.8)


def _having_all(postings: Sequence[Postings]) -> NDArray[np.int32]:
    slots, *others = sorted((each.slots for each in postings), key=len)
    for other in others:
        slots = slots[other.take(other.searchsorted(slots), mode="clip") == slots]
    return slots


def _joined_pairs(text: str) -> list[str]:
    """Neighbouring words as one identifier: "form data" finds FormData and formdata.py."""
    pairs = itertools.pairwise(query_tokens(text))
    joined = (index_words((a + b).lower()).rpartition(" ")[2] for a, b in pairs)
    return list(dict.fromkeys(filter(None, joined)))[:_MAX_PAIRS]


def _rarity(having: int, total: int) -> float:
    """The root of BM25's: in code, a very rare word is more often stray English than a name."""
    return math.sqrt(math.log(1 + (total - having + 0.5) / (having + 0.5)))
