"""The saved figures of every scenario that has been run, as Markdown."""

from collections.abc import Iterator
from typing import Any

from benchmarks.figures import side_by_side, table
from loadtests.flatness import ALLOWANCES, Trend, trend

_TITLES = {"sse": "SSE", "mixed": "SSE, Streamable HTTP and REST", "soak": "Soak"}
_P99_OVER_IDLE = 20
# Calls are due at random moments, so a run may end with a few more or fewer than its share.
_SHARE_OF_RATE = 0.98


def report(figures: dict[str, Any]) -> str:
    return "\n".join(_tables(figures))


def trends(soak: dict[str, Any]) -> dict[str, Trend]:
    return {name: trend(name, [sample[name] for sample in soak["samples"]]) for name in ALLOWANCES}


def _tables(figures: dict[str, Any]) -> Iterator[str]:
    steady = {title: figures[name] for name, title in _TITLES.items() if name in figures}
    if steady:
        summaries = {title: _judged(run["summary"]) for title, run in steady.items()}
        yield side_by_side("A call a second each", summaries)
    for title, run in steady.items():
        header = [title, "Calls", "Idle p50 (ms)", "p50 (ms)", "p99 (ms)"]
        yield table(header, [[name, *row] for name, row in run["calls"].items()])
    if "saturation" in figures:
        yield side_by_side("At saturation", _beside_semble(figures["saturation"]["columns"]))
    if "soak" in figures:
        header = ["Soak", "Middle third", "Last third", "Allowed", "Highest", "Flat"]
        yield table(header, [[n, *t, t.is_flat] for n, t in trends(figures["soak"]).items()])
    errors = [
        [name, error.replace("|", "\\|"), count]
        for name, run in figures.items()
        for error, count in list(run["errors"].items())[:10]
    ]
    if errors:
        yield table(["Scenario", "Error (the first ten)", "Times"], errors)


def _judged(summary: dict[str, float]) -> dict[str, float]:
    met = (
        not summary["Errors and wrong answers"]
        and summary["Calls answered a second"] >= _SHARE_OF_RATE * summary["Agents"]
        and summary["p99 ÷ idle p50"] <= _P99_OVER_IDLE
    )
    return summary | {f"No errors, the full rate, and p99 ÷ idle p50 ≤ {_P99_OVER_IDLE}": met}


def _beside_semble(columns: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    rate = "Searches a second, best round"
    if not (theirs := columns.get("semble, stdio", {}).get(rate)):
        return columns
    return {name: c | {"Best round ÷ semble's": c[rate] / theirs} for name, c in columns.items()}
