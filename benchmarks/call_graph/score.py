"""Judging a tool's call edges, one call site at a time."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


class Definition(NamedTuple):
    path: str
    line: int
    name: str


class Call(NamedTuple):
    path: str
    # Tools differ on the line of a call that spans several, so any up to the name's will do.
    first_line: int
    line: int
    name: str
    # The repository's functions or classes that it names: several for overloads and unions.
    targets: list[Definition]
    # The indexer bound it to something outside the repository.
    foreign: bool


class Edge(NamedTuple):
    path: str
    line: int
    target_path: str
    # A constructor goes by the name of its class.
    target_name: str
    target_start: int
    target_end: int
    resolved: bool = True


@dataclass
class Score:
    calls: int = 0
    right: int = 0
    wrong: list[Edge] = field(default_factory=list)
    # Edges where the indexer has no opinion: it could not type the receiver, or saw a variable.
    unjudged: list[Edge] = field(default_factory=list)
    missed: list[Call] = field(default_factory=list)

    @property
    def precision(self) -> float:
        return self.right / max(1, self.right + len(self.wrong))

    @property
    def recall(self) -> float:
        return 1 - len(self.missed) / max(1, self.calls)

    @property
    def errors(self) -> int:
        return len(self.wrong) + len(self.missed)

    def __add__(self, other: Score) -> Score:
        return Score(**{name: value + vars(other)[name] for name, value in vars(self).items()})


def score(edges: list[Edge], truth: list[Call]) -> Score:
    on_line: dict[tuple[str, int], list[int]] = defaultdict(list)
    for number, call in enumerate(truth):
        for line in range(call.first_line, call.line + 1):
            on_line[call.path, line].append(number)
    result = Score(calls=sum(bool(call.targets) for call in truth))
    found: set[int] = set()
    covered = {call.path for call in truth}
    for edge in sorted({edge for edge in edges if edge.path in covered}):
        here = on_line[edge.path, edge.line]
        namesakes = [truth[n] for n in here if truth[n].name == edge.target_name]
        if matching := [n for n in here if _leads_to(edge, truth[n].targets)]:
            found.update(matching)
            result.right += 1
        elif namesakes and all(call.targets or call.foreign for call in namesakes):
            result.wrong.append(edge)
        else:
            result.unjudged.append(edge)
    result.missed = [call for n, call in enumerate(truth) if call.targets and n not in found]
    return result


def _leads_to(edge: Edge, targets: list[Definition]) -> bool:
    return any(
        (target.path, target.name) == (edge.target_path, edge.target_name)
        and edge.target_start <= target.line <= edge.target_end
        for target in targets
    )
