"""Search quality, through each tool's public search with its default settings."""

import statistics
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.changelogs import SERIES, fixes
from benchmarks.definitions import definitions
from benchmarks.labels import Span, read_labels
from benchmarks.peers import Tool, spans
from benchmarks.quotations import quotations
from synapsed import Synapse
from synapsed_query.search.source import Hit

Search = Callable[[str], Awaitable[list[Span]]]
Judge = Callable[[Sequence[Span]], float]

LABELLED = "Labelled, NDCG@10"
CHANGELOGS = "Changelogs, MRR@10"
QUOTATIONS = "Quotations, MRR@10"
DEFINITIONS = "Definitions, MRR@10"
# Each set's say in the fit. The changelogs' labels are noisy, and the last two sets are easy.
SHARES = {LABELLED: 1.0, CHANGELOGS: 0.3, QUOTATIONS: 0.1, DEFINITIONS: 0.1}


@dataclass(frozen=True)
class Exam:
    """One repository's queries, each with the function that scores its hits."""

    name: str
    root: Path
    questions: list[tuple[str, Judge]]
    # Whether each of several files can be an answer of its own.
    wants_files: bool = False

    async def score(self, search: Search) -> float:
        return statistics.fmean([judge(await search(query)) for query, judge in self.questions])


def all_exams(releases: Path, labels: Path | None, corpora: Path | None) -> dict[str, list[Exam]]:
    labelled = {LABELLED: labelled_exams(labels, corpora)} if labels and corpora else {}
    return labelled | {
        CHANGELOGS: changelog_exams(releases),
        QUOTATIONS: quotation_exams(releases),
        DEFINITIONS: definition_exams(releases),
    }


def labelled_exams(labels: Path, corpora: Path) -> list[Exam]:
    return [
        Exam(name, (corpora / name).resolve(), [(each.query, each.ndcg) for each in queries], True)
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


def definition_exams(releases: Path) -> list[Exam]:
    return [
        Exam(name, root, [(q.query, q.reciprocal_rank) for q in definitions(root, series.code)])
        for series, exam in zip(SERIES, changelog_exams(releases), strict=True)
        for name, root in [(exam.name, exam.root)]
    ]


def span_of(hit: Hit) -> Span:
    return Span(hit.path or "", hit.start_line or 0, hit.end_line or 0)


async def synapsed_scores(synapse: Synapse, exams: list[Exam], **arguments: Any) -> list[float]:
    async def score(exam: Exam) -> float:
        async def search(query: str) -> list[Span]:
            found = await synapse.hybrid_query(query, scopes=[str(exam.root)], **arguments)
            return [span_of(hit) for hit in found.results]

        return await exam.score(search)

    return [await score(exam) for exam in exams]


async def semble_scores(semble: Tool, exams: list[Exam]) -> list[float]:
    async with semble.connect(exams[0].root) as client:

        async def score(exam: Exam) -> float:
            async def search(query: str) -> list[Span]:
                return spans(await semble.search(client, exam.root, query))

            return await exam.score(search)

        return [await score(exam) for exam in exams]
