"""Queries with whole repositories behind them and single functions as answers.

Each bug-fix release gives its changelog entries as queries. They are put to the first release of
the series, tests and docs included, and any function that the bug-fix release changed is an answer.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks.labels import Span
from benchmarks.releases import source_release

_ENTRY = re.compile(r"^[-*] +(\S.*(?:\n+ +\S.*)*)", re.MULTILINE)
_REFERENCE = re.compile(
    r":(?:issue|ticket|pr|user|cve|ghsa):`[^`]*`|`?#\d+( <[^>]*>`_+)?|\S+://\S+"
)
_MARKUP = re.compile(r":[\w:]+:(?=`)|[`~]|\*Related.*|\(\)(?=\.$)|-- by\W*?(?:\.|$)")
# With more, as after a change of formatter, nearly any hit would count.
_MAX_ANSWERS = 40


@dataclass(frozen=True)
class Series:
    package: str
    versions: tuple[str, ...]
    code: str
    changelogs: str


def _patches(minor: str, last: int) -> tuple[str, ...]:
    return tuple(f"{minor}.{patch}" for patch in range(last + 1))


SERIES = (
    Series("django", _patches("5.2", 8), "django", "docs/releases/5.2.[0-9]*.txt"),
    Series("aiohttp", _patches("3.11", 18), "aiohttp", "CHANGES.rst"),
    Series("werkzeug", _patches("2.3", 8), "src", "CHANGES.rst"),
    Series("pytest", _patches("8.3", 5), "src", "doc/en/changelog.rst"),
    Series("click", _patches("8.1", 8), "src", "CHANGES.rst"),
)


class Fix(msgspec.Struct):
    query: str
    functions: list[Span]

    def reciprocal_rank(self, hits: Sequence[Span]) -> float:
        """A hit counts when most of it lies in an answer, or it is a short span around one."""
        for rank, hit in enumerate(hits[:10], 1):
            if any(_points_at(hit, function) for function in self.functions):
                return 1 / rank
        return 0.0


def fixes(folder: Path, series: Series) -> tuple[Path, list[Fix]]:
    """The release to search, and the queries."""
    base = source_release(folder, series.package, series.versions[0])
    saved = folder / f"{series.package}-fixes.json"
    if not saved.exists():
        saved.write_bytes(msgspec.json.encode(list(_fixes(folder, series, base))))
    return base, msgspec.json.decode(saved.read_bytes(), type=list[Fix])


def _fixes(folder: Path, series: Series, base: Path) -> Iterator[Fix]:
    old, seen = base, set(_entries(base, series))
    for version in series.versions[1:]:
        new = source_release(folder, series.package, version)
        entries = [entry for entry in _entries(new, series) if entry not in seen]
        changed = list(_changed_functions(base, old, new, series))
        if 0 < len(changed) <= _MAX_ANSWERS:
            yield from (Fix(entry, changed) for entry in entries)
        old = new
        seen.update(entries)


def _entries(root: Path, series: Series) -> Iterator[str]:
    for file in sorted(root.glob(series.changelogs)):
        for entry in _ENTRY.findall(file.read_text("utf-8")):
            text = " ".join(_REFERENCE.sub("", entry).split())
            if 5 <= len((text := _MARKUP.sub("", text).strip(" :,")).split()) <= 60:
                yield text


def _changed_functions(base: Path, old: Path, new: Path, series: Series) -> Iterator[Span]:
    for file in sorted((base / series.code).rglob("*.py")):
        path = file.relative_to(base).as_posix()
        if not ((old / path).exists() and (new / path).exists()):
            continue
        if (old / path).read_bytes() != (new / path).read_bytes():
            before, after = _functions(old / path), _functions(new / path)
            for name, node in _functions(file).items():
                if name in before and _body(before[name]) != _body(after.get(name)):
                    yield Span(path, node.lineno, node.end_lineno or node.lineno)


Function = ast.FunctionDef | ast.AsyncFunctionDef


def _functions(file: Path) -> dict[str, Function]:
    def within(owner: ast.Module | ast.ClassDef, prefix: str) -> Iterator[tuple[str, Function]]:
        for node in owner.body:
            if isinstance(node, ast.ClassDef):
                yield from within(node, f"{prefix}{node.name}.")
            elif isinstance(node, Function):
                yield prefix + node.name, node

    with warnings.catch_warnings(action="ignore"):
        return dict(within(ast.parse(file.read_bytes()), ""))


def _body(function: Function | None) -> list[str]:
    """Its statements, without its docstring."""
    if function is None:
        return []
    return [ast.dump(node) for node in function.body[ast.get_docstring(function) is not None :]]


def _points_at(hit: Span, function: Span) -> bool:
    shared = min(hit.end_line, function.end_line) - max(hit.start_line, function.start_line) + 1
    length = hit.end_line - hit.start_line + 1
    return hit.overlaps(function) and (2 * shared >= length or length <= 50)
