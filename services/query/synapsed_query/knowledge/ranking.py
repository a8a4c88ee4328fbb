"""Finding entities by substring, by words and by meaning."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synapsed_query.knowledge.storage import (
    FIRST_OBSERVATION,
    NAME,
    POSITION_BITS,
    GraphReads,
    Integers,
    StoredEntity,
    entities_at,
    positions_at,
)
from synapsed_shared.vectors import Vectors

# This many substring matches are read and compared closely; the rest are ordered by field.
_CLOSELY_RANKED = 64
# A word in more places than this says little, and reading them all would take most of the time.
_COMMON_WORD_PLACES = 1_000
_MOST_WORDS = 32
# An entity with hundreds of observations holds every word somewhere, so one text counts most.
_SHARE_OF_BEST_TEXT = 0.7
# With the default model, unrelated short texts seldom reach this cosine.
RELATED_COSINE = 0.35


class Match(NamedTuple):
    score: float
    # Of the entity's text that matches best.
    position: int


async def by_substring(graph: GraphReads, query: str) -> Integers:
    """Every entity whose name, type or an observation holds the query, the best first."""
    if not query:
        return await graph.entity_ids()
    places = np.unique(await graph.containing(query))
    ids, firsts, counts = np.unique(entities_at(places), return_index=True, return_counts=True)
    fields = np.minimum(positions_at(places[firsts]), FIRST_OBSERVATION)
    if np.count_nonzero(fields == NAME) > _CLOSELY_RANKED:
        whole = await graph.equal_to(query)
        fields[np.isin(ids, entities_at(whole[positions_at(whole) == NAME]))] = NAME - 1
    order = ids[np.lexsort((-counts, fields))]
    if len(order) > 1:
        best = await graph.entities(order[:_CLOSELY_RANKED].tolist())
        word = re.compile(rf"(?<![^\W_]){re.escape(query.lower())}(?![^\W_])")
        best.sort(key=lambda entity: _closeness(entity, query, word), reverse=True)
        order[: len(best)] = [entity.id for entity in best]
    return order


async def by_words(graph: GraphReads, words: Sequence[str], limit: int) -> dict[int, Match]:
    """The best entities, scored 1 for having every word, with rare words counting most."""
    words = words[:_MOST_WORDS]
    found = dict(zip(words, await graph.with_each_word(words, _COMMON_WORD_PLACES), strict=True))
    common = [word for word, places in found.items() if len(places) == _COMMON_WORD_PLACES]
    terms = [places for word, places in found.items() if word not in common]
    if common and not any(map(len, terms)):
        terms.append(await graph.with_words(common, limit))
    if not any(map(len, terms)):
        return {}
    places = np.unique(np.concatenate(terms))
    ids, owners = np.unique(entities_at(places), return_inverse=True)
    of_text, of_entity = np.zeros(len(places)), np.zeros(len(ids))
    total = 0.0
    for term in terms:
        rows = np.searchsorted(places, term)
        holders = np.zeros(len(ids), bool)
        holders[owners[rows]] = True
        # An entity's name and type belong to each of its observations.
        headed = np.zeros(len(ids), bool)
        headed[owners[rows[positions_at(term) < FIRST_OBSERVATION]]] = True
        held = headed[owners]
        held[rows] = True
        weight = math.log(2 + len(ids) / max(1, int(holders.sum())))
        of_text += weight * held
        of_entity += weight * holders
        total += weight
    scores = (_SHARE_OF_BEST_TEXT * of_text + (1 - _SHARE_OF_BEST_TEXT) * of_entity[owners]) / total
    order = np.lexsort((np.minimum(positions_at(places), FIRST_OBSERVATION), -scores))
    best = order[np.sort(np.unique(owners[order], return_index=True)[1])[:limit]]
    return _by_entity(dict(zip(places[best].tolist(), scores[best].tolist(), strict=True)))


async def by_meaning(
    graph: GraphReads, vector: Vectors, model: str, limit: int
) -> dict[int, Match]:
    """The entities of the ``limit`` nearest texts, scored by cosine."""
    return _by_entity(await graph.nearest(vector, model, limit))


def approximate(words: dict[int, Match], meaning: dict[int, Match]) -> list[int]:
    """One list from both, the best first, without the matches far behind the best."""
    scores = {entity_id: match.score / 2 for entity_id, match in words.items()}
    for entity_id, match in meaning.items():
        if entity_id in words or match.score >= RELATED_COSINE:
            scores[entity_id] = scores.get(entity_id, 0) + match.score
    ranked = sorted(scores, key=lambda entity_id: -scores[entity_id])
    return [entity_id for entity_id in ranked if scores[entity_id] >= scores[ranked[0]] / 3]


def _by_entity(best_first: dict[int, float]) -> dict[int, Match]:
    matches: dict[int, Match] = {}
    for place, score in best_first.items():
        entity_id, position = divmod(place, 1 << POSITION_BITS)
        matches.setdefault(entity_id, Match(score, position))
    return matches


def _closeness(entity: StoredEntity, query: str, word: re.Pattern[str]) -> tuple[float, ...]:
    """A whole word beats part of one; then the name beats the type, which beats an observation."""
    lowered, name = query.lower(), entity.name.lower()
    texts = [text for text in map(str.lower, entity.observations.values()) if lowered in text]
    return (
        entity.name == query,
        name == lowered,
        bool(word.search(name)),
        bool(word.search(entity.type.lower())),
        any(map(word.search, texts)),
        len(lowered) / len(name) if lowered in name else 0,
        len(texts),
    )
