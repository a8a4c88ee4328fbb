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
from synapsed_query.code.lexicon import Word
from synapsed_query.code.snapshot import Snapshot
from synapsed_query.code.table import NodeTable, Scores, Slots
from synapsed_query.search.code_neighbours import Nearness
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
    looked_up = await table.lexicon.look_up(snapshot, [*words, *_joined_pairs(text)])
    found = [each for each in looked_up[: len(words)] if each.count]
    rarities = [_rarity(each.count, table.node_count) for each in found]
    # Words that the index lacks cannot be matched, but a query made mostly of them is not for it.
    total = (sum(rarities) or 1) * math.sqrt(max(len(words) / (len(found) + 1), 1))
    shares = [(each, rarity / total) for each, rarity in zip(found, rarities, strict=True)]
    parts = [
        (each.postings.slots, share * w.bm25 * each.postings.strength + share * w.coverage)
        for each, share in shares
    ]
    for each in looked_up[len(words) :]:
        if each.count:
            share = _rarity(each.count, table.node_count) / total
            parts.append((each.postings.slots, share * w.joined_words * each.postings.strength))
    scores = np.zeros(len(table.ids), np.float32)
    if parts:
        slots, values = _side_by_side(parts)
        scores[slots] = _file_scores(table, words, shares).take(table.file.take(slots))
        np.add.at(scores, slots, values)
        scores *= priors
    # Whoever names a symbol or quotes a line wants that one, in whatever kind of file.
    if fits := await _definitions(snapshot, text):
        named = table.slots_of(list(fits))
        scores[named] += w.definition * np.array(list(fits.values())) * (priors[named] > 0)
    if len(found) == len(words):
        opening = index_words(text).split()[:_MAX_QUOTED_WORDS]
        if len(quoted := await table.lexicon.in_a_row(snapshot, opening, _MAX_QUOTING)):
            certainty = min(len(text.split()) / _SURE_QUOTATION, 1) ** 2 / math.sqrt(len(quoted))
            scores[quoted] += w.quotation * certainty * (priors[quoted] > 0)
    return scores


def vector_scores(table: NodeTable, vector: Vectors, slots: Slots) -> Scores:
    """Each node's likeness to the query, or its owner's if it has no card. Without priors."""
    asked = np.concatenate([slots, table.owner[slots]])
    own, of_owner = table.vectors.cosines(vector, asked).reshape(2, -1)
    own = np.where(own != 0, own, of_owner)
    scores: Scores = np.maximum(own, 1e-3 * (own != 0), dtype=np.float32)
    return scores


def graph_scores(near: Nearness) -> Scores:
    """In the order of ``near.reached_by``. Without priors."""
    w, neighbours, members = WEIGHTS, near.neighbours, near.members
    scores = [
        w.neighbour * neighbours.get(slot, 0) + w.member * members.get(slot, 0)
        for slot in near.reached_by
    ]
    return np.array(scores, np.float32) / np.float32(w.neighbour + w.member or 1)


def priors(table: NodeTable, text: str, types: frozenset[str], keep: bool) -> Scores:
    """How likely each node is to be wanted, whatever its words. What is asked for loses nothing.

    Other types get 0. With ``keep``, later searches are given the same array.
    """
    w = WEIGHTS
    tests = 1.0 if _ABOUT_TESTS.search(text) else w.tests_and_examples
    prose = 1.0 if _ABOUT_PROSE.search(text) else w.prose_and_data
    superseded = 1.0 if table.file_names.asks_for_superseded(text) else w.superseded
    name = ("priors", tests, prose, superseded, types, w)
    found: Scores | None = table.derived.get(name)
    if found is None:
        by_file, by_node = _standing(table)
        by_file = by_file * np.array([1, tests, tests, prose, w.prose_and_data])[table.file_role]
        by_file[table.file_names.superseded(table.file_alive)] *= superseded
        wanted = np.array([not types.isdisjoint(pair) for pair in table.classes], np.bool_)
        found = (by_file * table.file_alive).astype(np.float32).repeat(table.file_sizes) * by_node
        found *= wanted.take(table.node_class).take(table.owner)
        found.flags.writeable = False
        if keep:
            table.derived[name] = found
    return found


def _standing(table: NodeTable) -> tuple[Scores, Scores]:
    """The part of the priors that no query changes, by file and by node."""
    w = WEIGHTS
    if (name := ("standing", w)) not in table.derived:
        users = np.log1p(table.file_users) / math.log(2 + table.file_users.max(initial=0))
        by_file = np.exp(
            math.log(w.file_users) * users
            + math.log(w.file_depth) * _depths(table)
            + math.log(w.long_file_name) * np.log(table.file_names.lengths)
        )
        by_class = [
            1 if kind in ("function", "method", "section") else w.not_a_function
            for _, kind in table.classes
        ]
        by_node = np.exp(math.log(w.length) * _longness(table))
        by_node *= np.array(by_class, np.float32).take(table.node_class)
        by_node[table.is_private] *= w.private
        table.derived[name] = by_file, by_node
    found: tuple[Scores, Scores] = table.derived[name]
    return found


def _longness(table: NodeTable) -> Scores:
    """About 0 for a symbol of the project's usual length. It spans 1 from one line to 150."""
    longness: Scores = np.minimum(np.log(np.maximum(table.lines, 1), dtype=np.float32) / 5, 1)
    is_symbol = table.alive & (table.parent >= 0)
    longness -= (longness * is_symbol).sum() / max(np.count_nonzero(is_symbol), 1)
    return longness


def _depths(table: NodeTable) -> Slots:
    """Folders below the depth at which the project's source starts, up to a few."""
    depths = np.array(table.file_names.depths)
    source = depths[(table.file_role == 0) & table.file_alive & (table.file_sizes > 1)]
    start = int(np.percentile(source, 20)) if len(source) else 0
    below: Slots = np.clip(depths - start, 0, 4)
    return below


def _file_scores(
    table: NodeTable, words: Sequence[str], shares: Sequence[tuple[Word, float]]
) -> Scores:
    w, names = WEIGHTS, table.file_names
    if "name lengths" not in table.derived:
        table.derived["name lengths"] = np.sqrt(names.lengths, dtype=np.float32)
    scores = np.zeros(len(table.paths), np.float32)
    per_word = 1 / math.sqrt(len(words))
    for word in words:
        for files, worth in ((names.named(word), 1), (names.nearly_named(word), 0.8)):
            if files:
                scores[files] += worth * w.file_name * per_word
    scores /= table.derived["name lengths"]
    for files in filter(None, map(names.placed, words)):
        scores[files] += w.folder * per_word
    if parts := [
        (each.postings.files, share * w.file_words * each.postings.file_strength)
        for each, share in shares
    ]:
        np.add.at(scores, *_side_by_side(parts))
    return scores


def _side_by_side(parts: Sequence[tuple[NDArray[np.int32], Scores]]) -> tuple[Slots, Scores]:
    places, values = zip(*parts, strict=True)
    return np.concatenate(places, dtype=np.intp), np.concatenate(values)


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


def _joined_pairs(text: str) -> list[str]:
    """Neighbouring words as one identifier: "form data" finds FormData and formdata.py."""
    pairs = itertools.pairwise(query_tokens(text))
    joined = (index_words((a + b).lower()).rpartition(" ")[2] for a, b in pairs)
    return list(dict.fromkeys(filter(None, joined)))[:_MAX_PAIRS]


def _rarity(having: int, total: int) -> float:
    """The root of BM25's: in code, a very rare word is more often stray English than a name."""
    return math.sqrt(math.log(1 + (total - having + 0.5) / (having + 0.5)))
