"""Scoring every node of an index against a query. docs/search.md explains each signal."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synapsed_query.code.snapshot import Node
from synapsed_query.code.table import NodeTable, Postings, Scores

_IDENTIFIER = re.compile(r"[^\W\d][\w$]*(?:(?:\.|::)[^\W\d]\w*)*")
_LOOKS_LIKE_CODE = re.compile(r"_|.[A-Z]|\w[.:]\w")
_ABOUT_TESTS = re.compile(r"(?:\b|_)(?:test|spec)s?(?:\b|_)", re.IGNORECASE)


@dataclass
class Weights:
    # Lexical.
    node: float = 0.5
    file: float = 0.35
    file_name: float = 0.15
    folder: float = 0.05
    definition: float = 0.5
    size: float = 0.0
    # Vector.
    file_vector: float = 0.3
    # Priors.
    side: float = 0.75
    test: float = 0.65
    prose: float = 0.7
    other: float = 0.6
    minor: float = 0.9
    whole: float = 0.95
    # The final order.
    vector: float = 1.0
    graph: float = 0.05
    saturation: float = 1.0
    length: float = 0.3


WEIGHTS = Weights()


def names_in(text: str) -> dict[str, float]:
    """The query's identifiers, each with how surely it names a definition."""
    names = [name.replace("::", ".") for name in _IDENTIFIER.findall(text)][:32]
    if len(names) == 1:
        return {names[0]: 1.0}
    return {name: 0.5 for name in names if _LOOKS_LIKE_CODE.search(name)}


def definition_scores(names: dict[str, float], symbols: Sequence[Node]) -> dict[int, float]:
    """By node id: how exactly the query names each of these symbols."""
    scores: dict[int, float] = {}
    for symbol in symbols:
        spelling = "." + symbol.qualified_name.partition("~")[0]
        for name, certainty in names.items():
            if symbol.kind != "section" and spelling.lower().endswith("." + name.lower()):
                exactness = 1.0 if spelling.endswith("." + name) else 0.5
                depth = 1.0 if spelling.count(".") == name.count(".") + 1 else 0.8
                scores[symbol.id] = max(scores.get(symbol.id, 0), certainty * exactness * depth)
    return scores


def lexical_scores(
    table: NodeTable,
    words: Sequence[str],
    postings: Sequence[Postings],
    definitions: dict[int, float],
) -> Scores:
    """A node's own words, plus what its file as a whole and the file's path say."""
    w = WEIGHTS
    node_count, file_count = int(np.count_nonzero(table.alive)), int(table.file_alive.sum())
    sizes = np.diff(table.file_start, append=len(table.ids))
    typical = node_count / max(file_count, 1)
    saturation = w.saturation * (1 - w.length + w.length * sizes / typical)
    nodes = np.zeros(len(table.ids), np.float32)
    files, named, placed = np.zeros((3, len(table.paths)))
    node_total = file_total = 1e-9
    for word, (slots, strength) in zip(words, postings, strict=True):
        rarity = _rarity(len(slots), node_count)
        nodes[slots] += rarity * strength
        node_total += rarity
        mentions = np.bincount(table.file[slots], strength, len(files))
        file_rarity = _rarity(np.count_nonzero(mentions), file_count)
        files += file_rarity * mentions / (mentions + saturation)
        file_total += file_rarity
        named[table.named_by.get(word, [])] += 1
        placed[table.placed_by.get(word, [])] += 1
    by_file = (
        w.file * files / file_total
        + w.file_name * named / np.sqrt(np.maximum(table.name_lengths, 1) * max(len(words), 1))
        + w.folder * placed / math.sqrt(max(len(words), 1))
        + w.size * np.minimum(np.log(sizes) / 5, 1)
    )
    matched = np.flatnonzero(nodes)
    nodes[matched] = w.node * nodes[matched] / node_total + by_file[table.file[matched]]
    nodes[table.slots_of(list(definitions))] += w.definition * np.array(list(definitions.values()))
    return nodes


def vector_scores(table: NodeTable, cosines: Scores) -> Scores:
    """A node's own cosine, drawn toward that of its file's card."""
    share = WEIGHTS.file_vector
    of_file = np.where(cosines[table.file_start] != 0, cosines[table.file_start], np.nan)
    mixed = (1 - share) * cosines + share * of_file[table.file].astype(np.float32)
    return np.where(np.isnan(mixed) | (cosines == 0), cosines, mixed)


def priors(table: NodeTable, text: str) -> Scores:
    """How likely each node is to be wanted, whatever its words: source before tests and docs."""
    w = WEIGHTS
    test = 1.0 if _ABOUT_TESTS.search(text) else w.test
    if (name := f"priors {test}") not in table.derived:
        by_role = np.array([1.0, w.side, test, w.prose, w.other], np.float32)
        by_class = np.array(
            [
                w.minor if kind in ("variable", "constant") else 1 if type_ == "symbol" else w.whole
                for type_, kind in table.classes
            ],
            np.float32,
        )
        table.derived[name] = by_role[table.file_role][table.file] * by_class[table.node_class]
    found: Scores = table.derived[name]
    return found


def _rarity(having: int | np.integer, total: int | np.integer) -> float:
    return math.log(1 + (total - having + 0.5) / (having + 0.5))
