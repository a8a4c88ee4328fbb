"""Fitting the weights of code ranking, and scoring them on repositories left out of the fit."""

import contextlib
import dataclasses
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks import figures
from benchmarks.quality import SHARES, Exam, Judge, span_of, synapsed_scores
from synapsed import Synapse
from synapsed_query.search import code_ranking, engine
from synapsed_query.search.code_ranking import Weights
from synapsed_query.search.fusion import fuse
from synapsed_query.search.source import CHANNEL_DEPTH, Candidates, Hit, Query, Source

Floats = NDArray[np.float64]

# same_file acts on the order and not on the scores, so it has no slope to fit by. coverage matters
# most in a small project, and against memories, neither of which these sets have.
_HELD = ("same_file", "coverage")
_SIGNALS = [field for field in dataclasses.fields(Weights) if field.name not in _HELD]
# A factor is fitted as its logarithm, so that 0 turns off either kind of signal.
_IS_FACTOR = np.array([field.metadata["off"] == 1 for field in _SIGNALS])
_NUDGE = 0.01
# Scores become odds at this rate. It sets the scale of the weights, and so how code fares
# against memories: see docs/benchmarks/memory.md.
_SHARPNESS = 16.5
# Keeps a hopeless query from pulling at the weights.
_LEAST_CHANCE = 0.03
_PULL_TO_ZERO = 0.01
_ROUNDS = 20


class Answer(NamedTuple):
    """One answer to one query, among that query's candidates."""

    repository: str
    share: float
    scores: Floats
    # By candidate and signal: how much its score moves with the weight.
    slopes: Floats
    is_right: NDArray[np.bool_]


async def fit(synapse: Synapse, sets: dict[str, list[Exam]]) -> tuple[Weights, dict[str, Weights]]:
    """The weights that suit all repositories, and for each those that suit all the others."""
    answers: list[Answer] = []
    for title, exams in sets.items():
        for exam in exams:
            figures.progress(f"Measuring the signals on {exam.name}")
            share = SHARES[title] / len(exams) / len(exam.questions)
            for query, judge in exam.questions:
                answers += await _answers(synapse, exam, query, judge, share)
    return _fitted(answers), {
        name: _fitted([answer for answer in answers if answer.repository != name])
        for name in {exam.name for exams in sets.values() for exam in exams}
    }


async def left_out_scores(
    synapse: Synapse, exams: list[Exam], without: dict[str, Weights], **arguments: float
) -> list[float]:
    scores = []
    for exam in exams:
        with ranked_by(without[exam.name]):
            scores += await synapsed_scores(synapse, [exam], **arguments)
    return scores


@contextlib.contextmanager
def ranked_by(weights: Weights) -> Iterator[None]:
    shipped, code_ranking.WEIGHTS = code_ranking.WEIGHTS, weights
    try:
        yield
    finally:
        code_ranking.WEIGHTS = shipped


class _Repeater:
    """A source that gathers again with each weight nudged, and so measures the real ranking."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.described: list[Hit | None] = []
        self.scores = np.zeros(0)
        self.slopes = np.zeros((0, len(_SIGNALS)))

    async def gather(self, query: Query) -> Candidates:
        shipped = await self._scores(query)
        self.described = await self._source.hits(query, list(shipped))
        self.scores = np.array(list(shipped.values()))
        columns = []
        for nudged in _parameters(code_ranking.WEIGHTS) + _NUDGE * np.eye(len(_SIGNALS)):
            with ranked_by(_weights(nudged)):
                scores = await self._scores(query)
            columns.append([scores.get(entry, score) - score for entry, score in shipped.items()])
        self.slopes = np.array(columns).T / _NUDGE
        # A greater leap is a candidate entering or leaving a channel, which says nothing of slope.
        self.slopes[np.abs(self.slopes) > 5 * self.scores[:, None]] = 0
        return Candidates()

    async def _scores(self, query: Query) -> dict[int, float]:
        offer = dataclasses.replace(await self._source.gather(query), groups=None)
        return {item.entry: item.score for item in fuse([offer], (1, 1, 1))}

    async def hits(self, query: Query, entries: Sequence[int]) -> list[Hit | None]:
        return await self._source.hits(query, entries)


async def _answers(
    synapse: Synapse, exam: Exam, query: str, judge: Judge, share: float
) -> list[Answer]:
    request = engine.SearchRequest(query=query, scopes=[str(exam.root)])
    selection = await engine.select(synapse.context, request)
    repeater = _Repeater((await engine.all_sources(synapse.context, selection))[0])
    await engine.search(synapse.context, request, [repeater])
    # By candidate: the answer that it would be, if any. Where files answer, each runs only once.
    rivals: dict[Hashable, tuple[int, str | None]] = {}
    for position, hit in enumerate(repeater.described):
        if hit:
            answer = (hit.path if exam.wants_files else "") if judge([span_of(hit)]) else None
            rivals.setdefault(
                (hit.path, answer) if exam.wants_files else position, (position, answer)
            )
    kept = [position for position, _ in rivals.values()]
    given = [answer for _, answer in rivals.values()]
    wanted = [answer for answer in dict.fromkeys(given) if answer is not None]
    scores, slopes = repeater.scores[kept], repeater.slopes[kept]
    return [
        Answer(exam.name, share / len(wanted), scores, slopes, np.array(given) == answer)
        for answer in wanted
    ]


def _fitted(answers: Sequence[Answer]) -> Weights:
    """Make the answers likeliest under a softmax of the scores, by Gauss-Newton steps."""
    shape = len(answers), CHANNEL_DEPTH
    measured, is_right = np.zeros(shape), np.zeros(shape)
    slopes = np.zeros((*shape, len(_SIGNALS)))
    for row, (_, _, own_scores, own_slopes, own_is_right) in enumerate(answers):
        part = np.s_[row, : len(own_scores)]
        measured[part], slopes[part], is_right[part] = own_scores, own_slopes, own_is_right
    shares = np.array([answer.share for answer in answers])[:, None]
    terms = slopes * ~_IS_FACTOR
    exponents = slopes * _IS_FACTOR / np.maximum(measured, 1e-9)[..., None]
    start = _parameters(code_ranking.WEIGHTS)
    now = start.copy()
    for _ in range(_ROUNDS):
        factors = np.exp(exponents @ (now - start))
        scores = (measured + terms @ (now - start)) * factors
        chances = np.exp(_SHARPNESS * (scores - scores.max(1, keepdims=True))) * (measured > 0)
        chances /= chances.sum(1, keepdims=True)
        right = (chances * is_right).sum(1, keepdims=True)
        pulls = shares * chances / (right + _LEAST_CHANCE)
        moves = _SHARPNESS * (terms * factors[..., None] + exponents * scores[..., None])
        moves = (moves - chances[:, None] @ moves).reshape(-1, len(now))
        gradient = _PULL_TO_ZERO * now - (pulls * is_right).ravel() @ moves
        curvature = (moves * (pulls * right).reshape(-1, 1)).T @ moves
        now -= np.linalg.solve(curvature + _PULL_TO_ZERO * np.eye(len(now)), gradient)
    return _weights(np.where(_IS_FACTOR, now, np.maximum(now, 0)))


def _parameters(weights: Weights) -> Floats:
    values = np.array([getattr(weights, field.name) for field in _SIGNALS])
    values[_IS_FACTOR] = np.log(values[_IS_FACTOR])
    return values


def _weights(parameters: Floats) -> Weights:
    values = np.where(_IS_FACTOR, np.exp(parameters), parameters).tolist()
    named = {field.name: value for field, value in zip(_SIGNALS, values, strict=True)}
    return dataclasses.replace(code_ranking.WEIGHTS, **named)
