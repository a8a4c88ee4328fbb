"""Search quality, through each tool's public search with its default settings."""

import statistics
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.changelogs import SERIES, fixes
from benchmarks.labels import Span, read_labels
from benchmarks.peers import Tool, spans
from benchmarks.quotations import quotations
from synapsed import Synapse

Search = Callable[[str], Awaitable[list[Span]]]


@dataclass(frozen=True)
class Exam:
    """One repository's queries, each with the function that scores its hits."""

    name: str
    root: Path
    questions: list[tuple[str, Callable[[Sequence[Span]], float]]]

    async def score(self, search: Search) -> float:
        return statistics.fmean([judge(await search(query)) for query, judge in self.questions])


def labelled_exams(labels: Path, corpora: Path) -> list[Exam]:
    return [
        Exam(name, (corpora / name).resolve(), [(each.query, each.ndcg) for each in queries])
        for name, queries in read_labels(labels).items()
    ]


def changelog_exams(releases: Path) -> list[Exam]:
    return [
        Exam(series.package, root, [(fix.query, fix.reciprocal_rank) for fix in queries])
        for series in SERIES
        for root, queries in [fixes(releases, series)]
    ]


def quotation_exams(releases: Path) -> list[Exam]:
    return [
        Exam(exam.name, exam.root, [(q.query, q.reciprocal_rank) for q in quotations(exam.root)])
        for exam in changelog_exams(releases)
    ]


async def synapsed_scores(synapse: Synapse, exams: list[Exam], **arguments: Any) -> list[float]:
    async def score(exam: Exam) -> float:
        async def search(query: str) -> list[Span]:
            found = await synapse.hybrid_query(query, scopes=[str(exam.root)], **arguments)
            return [Span(h.path or "", h.start_line or 0, h.end_line or 0) for h in found.results]

        return await exam.score(search)

    return [await score(exam) for exam in exams]


async def semble_scores(semble: Tool, exams: list[Exam]) -> list[float]:
    async with semble.connect(exams[0].root) as client:

        async def score(exam: Exam) -> float:
            async def search(query: str) -> list[Span]:
                return spans(await semble.search(client, exam.root, query))

            return await exam.score(search)

        return [await score(exam) for exam in exams]
