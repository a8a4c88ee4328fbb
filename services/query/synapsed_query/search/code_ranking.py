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

_IDENTIFIER = re.compile(r"[^\W\d][\w$]*(?:(?:\.|::)[^\W\d]\w*)*")
_LOOKS_LIKE_CODE = re.compile(r"_|.[A-Z]|\w[.:]\w")
_ABOUT_TESTS = re.compile(r"(?:\b|_)(?:test|spec)s?(?:\b|_)", re.IGNORECASE)
_ABOUT_PROSE = re.compile(r"\b(?:docs|readme|changelog|guide|tutorial|release notes)\b", re.I)
_MAX_PAIRS = 16
_MAX_QUOTING = 200
# What unrelated texts commonly reach.
_COSINE_FLOOR = 0.1
# Brings a good hit to about 1, as other sources have it.
_SCALE = 0.65


def _weight(value: float) -> Any:
    return field(default=value, metadata={"off": 0.0})


def _factor(value: float) -> Any:
    return field(default=value, metadata={"off": 1.0})


@dataclass(frozen=True)
class Weights:
    bm25: float = _weight(0.9)
    coverage: float = _weight(0.2)
    joined_words: float = _weight(0.45)
    definition: float = _weight(0.8)
    mention: float = _weight(0.2)
    quotation: float = _weight(1.2)
    file_words: float = _weight(0.4)
    file_name: float = _weight(0.15)
    whole_file_name: float = _weight(0.05)
    folder: float = _weight(0.15)
    cosine: float = _weight(0.6)
    file_cosine: float = _weight(0.12)
    neighbour: float = _weight(0.05)
    neighbour_file: float = _weight(0.08)
    tests: float = _factor(0.65)
    prose_and_data: float = _factor(0.55)
    examples_and_vendored: float = _factor(0.75)
    not_a_function: float = _factor(0.88)
    length: float = _factor(1.3)
    file_users: float = _factor(1.1)
    file_depth: float = _factor(0.955)
    same_file: float = _factor(0.7)


WEIGHTS = Weights()


def blend() -> tuple[float, float, float]:
    return _SCALE, _SCALE * WEIGHTS.cosine, _SCALE * (WEIGHTS.neighbour + WEIGHTS.neighbour_file)


async def lexical_scores(
    snapshot: Snapshot, table: NodeTable, text: str, words: Sequence[str], priors: Scores
) -> Scores:
    """What a node's own words, its file's words and its path say. ``priors`` are 0 to exclude."""
    w = WEIGHTS
    tokens = query_tokens(text)
    pairs = _joined_pairs(tokens)
    postings = await table.postings(snapshot, [*words, *pairs])
    found = [each for each in postings[: len(words)] if len(each.slots)]
    rarities = [_rarity(len(each.slots), table.node_count) for each in found]
    # Words that the index lacks cannot be matched, but a query made mostly of them is not for it.
    total = (sum(rarities) or 1) * math.sqrt(len(words) / max(len(found), 1))
    scores = np.zeros(len(table.ids), np.float32)
    for (slots, strength, *_), rarity in zip(found, rarities, strict=True):
        scores[slots] += rarity / total * (w.bm25 * strength + (w.coverage or 1e-6))
    for slots, strength, *_ in postings[len(words) :]:
        if len(slots):
            scores[slots] += (
                w.joined_words * _rarity(len(slots), table.node_count) / total * strength
            )
    matched = np.flatnonzero(scores > 0)
    scores[matched] += _file_scores(table, words, found)[table.file[matched]]
    for node_id, score in (await _definitions(snapshot, text, tokens)).items():
        scores[table.slots_of([node_id])] += score
    scores *= priors
    # Whoever quotes a line wants that line, in whatever kind of file.
    if len(found) == len(words) and len(_having_all(found)):
        quoted = table.slots_of(
            await ranking_rows.quoting(snapshot, index_words(text), _MAX_QUOTING)
        )
        certainty = min(len(tokens) / 4, 1) / math.sqrt(len(quoted) or 1)
        scores[quoted] += w.quotation * certainty * (priors[quoted] > 0)
    return scores


def vector_scores(table: NodeTable, vector: Vectors, slots: Slots) -> Scores:
    """A node's own likeness to the query and, more faintly, its file's. Without priors."""
    asked = np.concatenate([slots, table.owner[slots], table.file_start[table.file[slots]]])
    own, of_owner, of_file = table.vectors.cosines(vector, asked).reshape(3, -1)
    own, of_file = np.where(own != 0, own, of_owner), np.maximum(of_file, 0)
    share = WEIGHTS.file_cosine / (WEIGHTS.cosine or 1)
    scores: Scores = np.maximum(own - _COSINE_FLOOR, 1e-3 * (own != 0)) + share * of_file
    return scores


def priors(table: NodeTable, text: str) -> Scores:
    """How likely each node is to be wanted, whatever its words."""
    w = WEIGHTS
    tests = 0.9 if _ABOUT_TESTS.search(text) else w.tests
    prose = 1.0 if _ABOUT_PROSE.search(text) else w.prose_and_data
    if (name := ("priors", tests, prose, w)) not in table.derived:
        by_role = np.array([1, w.examples_and_vendored, tests, prose, w.prose_and_data])
        users = np.array([table.users.get(path, 0) for path in table.paths])
        by_file = (
            by_role[table.file_role]
            * w.file_users ** (np.log1p(users) / math.log(2 + users.max(initial=0)))
            * w.file_depth ** _depths(table)
        )
        by_class = [
            1 if kind in ("function", "method", "section") else w.not_a_function
            for _, kind in table.classes
        ]
        by_node = np.array(by_class)[table.node_class] * w.length ** _longness(table)
        table.derived[name] = (by_file[table.file] * by_node).astype(np.float32)
    found: Scores = table.derived[name]
    return found


def _longness(table: NodeTable) -> Scores:
    longness: Scores = np.minimum(np.log(np.maximum(table.lines, 1), dtype=np.float32) / 5, 1)
    return longness


def _depths(table: NodeTable) -> Slots:
    """Folders below the depth at which the project's source starts, up to a few."""
    depths = np.array([path.count("/") for path in table.paths], np.intp)
    source = depths[(table.file_role == 0) & table.file_alive & (table.file_sizes > 1)]
    start = int(np.percentile(source, 20)) if len(source) else 0
    below: Slots = np.clip(depths - start, 0, 4)
    return below


def _file_scores(table: NodeTable, words: Sequence[str], postings: Sequence[Postings]) -> Scores:
    w, names = WEIGHTS, table.file_names
    if "saturation" not in table.derived:
        # As in BM25: a long file needs more mentions to count as being about a word.
        saturation = 0.7 + 0.3 * table.file_sizes * table.file_count / max(table.node_count, 1)
        table.derived["saturation"] = saturation, np.array(names.lengths, np.float32)
    saturation, name_lengths = table.derived["saturation"]
    about, in_name, in_folder = np.zeros((3, len(table.paths)), np.float32)
    total = 1e-9
    for slots, strength, *_ in postings:
        mentions = np.bincount(table.file[slots], strength, len(about))
        rarity = _rarity(int(np.count_nonzero(mentions)), table.file_count)
        about += rarity * mentions / (mentions + saturation)
        total += rarity
    for word in words:
        in_name[names.named(word)] += 1
        in_name[names.nearly_named(word)] += 0.8
        in_folder[names.placed(word)] += 1
    scores: Scores = (
        w.file_words / total * about
        + w.file_name * in_name / np.sqrt(name_lengths * len(words))
        + w.whole_file_name * np.minimum(in_name / name_lengths, 1)
        + w.folder / math.sqrt(len(words)) * in_folder
    )
    return scores


async def _definitions(snapshot: Snapshot, text: str, tokens: list[str]) -> dict[int, float]:
    """By node id: what a symbol gains from being named in the query."""
    names = [name.replace("::", ".") for name in _IDENTIFIER.findall(text)][:32]
    worth = WEIGHTS.definition if len(names) == 1 else WEIGHTS.mention / 2
    names = [name for name in names if len(names) == 1 or _LOOKS_LIKE_CODE.search(name)]
    if 2 <= len(tokens) <= 4 and not names:
        # "combine reducers" is most likely about combineReducers or combine_reducers.
        names, worth = ["".join(tokens), "_".join(tokens)], WEIGHTS.mention * 2
    last_parts = [name.rpartition(".")[2] for name in names]
    scores: dict[int, float] = {}
    for node_id, qualified in await ranking_rows.definitions(snapshot, last_parts) if names else ():
        spelling = "." + qualified.partition("~")[0]
        for name in names:
            if spelling.lower().endswith("." + name.lower()):
                exactness = 1.0 if spelling.endswith("." + name) else 0.5
                depth = 1.0 if spelling.count(".") == name.count(".") + 1 else 0.8
                scores[node_id] = max(scores.get(node_id, 0), worth * exactness * depth)
    return scores


def _having_all(postings: Sequence[Postings]) -> NDArray[np.int32]:
    slots, *others = sorted((each.slots for each in postings), key=len)
    for other in others:
        slots = slots[other.take(other.searchsorted(slots), mode="clip") == slots]
    return slots


def _joined_pairs(tokens: list[str]) -> list[str]:
    """Neighbouring words as one identifier: "form data" finds FormData and formdata.py."""
    joined = (
        index_words((a + b).lower()).rpartition(" ")[2] for a, b in itertools.pairwise(tokens)
    )
    return list(dict.fromkeys(filter(None, joined)))[:_MAX_PAIRS]


def _rarity(having: int, total: int) -> float:
    return math.log(1 + (total - having + 0.5) / (having + 0.5))
