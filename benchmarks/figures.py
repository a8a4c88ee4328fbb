"""What every benchmark does with its results: report progress, save them and print a table."""

import json
import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click


def progress(message: str) -> None:
    """To stderr, so that stdout holds only the tables."""
    click.echo(f"{time.strftime('%H:%M:%S')} {message}", err=True)


def load(work: Path, part: str) -> dict[str, Any]:
    file = _file(work, part)
    return json.loads(file.read_bytes()) if file.exists() else {}


def save(work: Path, part: str, figures: dict[str, Any]) -> dict[str, Any]:
    """Replace these keys of a part's saved figures, and return all of them."""
    merged = load(work, part) | figures
    file = _file(work, part)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(merged, indent=1, ensure_ascii=False), "utf-8")
    return merged


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines: list[Sequence[object]] = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


def side_by_side(title: str, columns: dict[str, dict[str, Any]]) -> str:
    """A table with a row for each figure that any column has."""
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = [[name, *(figures.get(name) for figures in columns.values())] for name in names]
    return table([title, *columns], rows)


def percentile(values: Sequence[float], percent: float) -> float:
    """By nearest rank, so it is a value that occurred."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else math.nan


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "Yes" if value else "No"
        case int():
            return f"{value:,}"
        case float():
            size = abs(value)
            return f"{value:,.{0 if size >= 100 else 1 if size >= 10 else 2 if size >= 1 else 3}f}"
    return str(value)


def _file(work: Path, part: str) -> Path:
    return work / "figures" / f"{part}.json"
