"""Speed against quality, drawn from the saved figures of the speed and quality runs."""

import statistics
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from benchmarks import figures

_OURS, _THEIRS, _INK = "#2563eb", "#c2410c", "#374151"


class Point(NamedTuple):
    label: str
    time: float
    quality: float


def draw(work: Path, file: Path) -> None:
    speed, quality = figures.load(work, "speed"), figures.load(work, "quality")
    if not ({"synapsed", "semble"} <= speed.keys() and quality):
        raise SystemExit("The plot needs the figures of `quality` and `speed`, with semble's.")
    title = next((title for title in quality if title.startswith("Labelled")), next(iter(quality)))
    scores = {name: statistics.fmean(each.values()) for name, each in quality[title].items()}
    ours, semble = speed["synapsed"], speed["semble"]
    searchable, p50 = "All code searchable (s)", "Search p50, stdio (ms)"
    panels = {
        ("From nothing to that quality", "s"): [
            Point(
                "Synapsed, before vectors", ours["Words and graph (s)"], scores["Before vectors"]
            ),
            Point("Synapsed", ours["All vectors (s)"], scores["Synapsed"]),
            Point("semble", semble[searchable], scores["semble"]),
        ],
        ("A search over MCP, p50", "ms"): [
            Point("Synapsed", ours[p50], scores["Synapsed"]),
            Point("semble", semble[p50], scores["semble"]),
        ],
    }
    figure = Figure(figsize=(9, 3.8), layout="constrained", facecolor="white")
    figure.suptitle("Search quality against time: higher and further left is better", color=_INK)
    every_axes = figure.subplots(1, len(panels), sharey=True)
    every_axes[0].set_ylabel(title, color=_INK)
    for axes, ((measure, unit), points) in zip(every_axes, panels.items(), strict=True):
        own = [point for point in points if point.label.startswith("Synapsed")]
        axes.plot([p.time for p in own], [p.quality for p in own], ":", color=_OURS, linewidth=1)
        for point in points:
            color = _OURS if point in own else _THEIRS
            axes.scatter(point.time, point.quality, s=55, color=color, zorder=3)
            axes.annotate(
                f"{point.label}\n{point.quality:.3f} in {point.time:.3g} {unit}",
                (point.time, point.quality),
                xytext=(8, -4),
                textcoords="offset points",
                verticalalignment="top",
                color=color,
                fontsize=9,
            )
        axes.set_xlim(0, 1.35 * max(point.time for point in points))
        axes.margins(y=0.3)
        axes.set_xlabel(f"{measure}, on Django ({unit})", color=_INK)
        axes.grid(color="#e5e7eb", linewidth=0.6)
        axes.spines[["top", "right"]].set_visible(False)
    file.parent.mkdir(parents=True, exist_ok=True)
    # The same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "synapsed", "svg.fonttype": "none"}):
        figure.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)
