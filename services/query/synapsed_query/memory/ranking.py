"""From how each memory matches a query to what search is offered. docs/memory.md explains it."""

import math

import numpy as np
from numpy.typing import NDArray

from synapsed_query.memory.store import Matches
from synapsed_query.search.source import CHANNEL_DEPTH, Candidates

Scores = NDArray[np.float32]

# BM25. Notes are short, and a longer one usually says more rather than the same at length.
_SATURATION = 0.9
_LENGTH_EFFECT = 0.3
# Among a handful of memories every word would look common. Count as if there were this many more.
_UNSEEN_MEMORIES = 20
# A note with more in it more often holds the answer.
_LENGTH_EXPONENT = 0.15
# How much of a hit's score reaches the note written this many places after it.
_REACH = {1: 1.0, -1: 0.7, 2: 0.8, -2: 0.8}
_NEIGHBOUR_WORTH = 0.5
_SITTING_MILLISECONDS = 30 * 60 * 1000
# The correlation between neighbours' scores, beyond chance, at which they count in full.
_COHERENT = 0.05
# From where a channel's score begins to show that a note is on the subject, to where it is sure.
_ON_SUBJECT_COSINE = (0.2, 0.4)
_ON_SUBJECT_LEXICAL = (0.4, 0.75)
# What scores are multiplied by, off the subject and on it.
_WORTH = (0.5, 1.35)
# The least that a paraphrase's words count for, as a share of its meaning's score.
_PARAPHRASE_WORDS = 0.6
# An archived memory is mentioned when a channel gives it this much.
_WORTH_MENTIONING = 0.45


def bm25(
    word_count: int,
    words: NDArray[np.int64],
    holders: NDArray[np.int32],
    times: NDArray[np.int64],
    lengths: Scores,
) -> Scores:
    """From each pair of a word and a place in ``lengths``, with how many times it is there.

    A database's own ranking would judge a word's rarity over all projects, or not at all.
    """
    relative = lengths[holders] * (len(lengths) / float(lengths.sum()))
    damping = _SATURATION * (1 - _LENGTH_EFFECT) + _SATURATION * _LENGTH_EFFECT * relative
    having = np.bincount(words, minlength=word_count)
    rarity = np.log((len(lengths) + _UNSEEN_MEMORIES + 1) / (having + 0.5))
    rarity *= (_SATURATION + 1) / rarity.sum()
    scores = np.bincount(holders, rarity[words] * times / (times + damping), len(lengths))
    return scores.astype(np.float32)


def offer(matches: Matches, shown: NDArray[np.bool_], with_neighbours: bool) -> Candidates:
    """The best of the ``shown`` memories in each channel, each with its score in all three."""
    candidates = Candidates(blend=(1.0, 1.0, _NEIGHBOUR_WORTH))
    if not shown.any():
        return candidates
    scores = np.zeros((3, len(shown)), np.float32)
    lexical, cosine, nearness = scores
    lexical[:], cosine[:] = matches.lexical, np.fmax(matches.cosine, 0)
    scores *= shown
    if with_neighbours:
        nearness[:] = _nearness(matches, lexical + cosine) * shown
    scores *= _worth(lexical, cosine)
    lengths = matches.word_counts
    relative = lengths * (len(lengths) / float(lengths.sum()))
    scores[:2] *= np.minimum(np.maximum(relative, 0.25), 2) ** _LENGTH_EXPONENT
    is_best = np.zeros(len(shown), np.bool_)
    for channel in scores:
        is_best[_best(channel)] = True
    # The newest first.
    best = is_best.nonzero()[0][::-1]
    candidates.entries, candidates.scores = matches.entries[best], scores[:, best]
    return candidates


def favour_paraphrase(candidates: Candidates, matches: Matches) -> None:
    """Code near a query nearly always shares its words too, and a note in other words cannot.

    So the closest note, if surely on the subject, is scored as though it shared some.
    """
    if not len(candidates.entries):
        return
    lexical, vector, _ = candidates.scores
    best = vector.argmax()
    cosine = matches.cosine[matches.entries.searchsorted(candidates.entries[best])]
    if cosine >= _ON_SUBJECT_COSINE[1]:
        vector[best] += max(0.0, _PARAPHRASE_WORDS * vector[best] - lexical[best])


def good_matches(matches: Matches, among: NDArray[np.bool_]) -> list[int]:
    """Entries, best first."""
    places = np.flatnonzero(among)
    scores = np.fmax(matches.lexical[places], matches.cosine[places])
    order = np.argsort(-scores)[: np.count_nonzero(scores >= _WORTH_MENTIONING)]
    entries: list[int] = matches.entries[places[order]].tolist()
    return entries


def _worth(lexical: Scores, cosine: Scores) -> Scores:
    """Beside thousands of symbols, a note on the subject needs help and any other must give way."""
    by_words, by_meaning = (
        (scores - low) / (high - low)
        for scores, (low, high) in ((lexical, _ON_SUBJECT_LEXICAL), (cosine, _ON_SUBJECT_COSINE))
    )
    least, most = _WORTH
    sureness: Scores = np.maximum(by_words, by_meaning).clip(0, 1)
    return np.float32(least) + np.float32(most - least) * sureness


def _nearness(matches: Matches, scores: Scores) -> Scores:
    """Notes written in one sitting often continue each other, so a hit lifts its neighbours.

    It does so only as far as neighbours do score alike, which unrelated notes do not.
    """
    nearness = np.zeros_like(scores)
    centred = scores - float(scores.sum()) / len(scores)
    spread = float(centred @ centred)
    if spread < 1e-9:
        return nearness
    correlation = float(centred[1:] @ centred[:-1] + centred[2:] @ centred[:-2]) / (2 * spread)
    trust = min((correlation - 1 / math.sqrt(len(scores))) / _COHERENT, 1.0)
    if trust <= 0:
        return nearness
    hits = _best(centred)
    for distance, share in _REACH.items():
        near = np.clip(hits + distance, 0, len(scores) - 1)
        is_near = (
            (near == hits + distance)
            & (matches.project_ids[near] == matches.project_ids[hits])
            & (abs(matches.created_at[near] - matches.created_at[hits]) < _SITTING_MILLISECONDS)
        )
        np.maximum.at(nearness, near[is_near], trust * share * centred[hits[is_near]])
    return np.minimum(nearness, 1)


def _best(scores: Scores) -> NDArray[np.intp]:
    [places] = (scores > 0).nonzero()
    if len(places) <= CHANNEL_DEPTH:
        return places
    return places[scores[places].argpartition(-CHANNEL_DEPTH)[-CHANNEL_DEPTH:]]
