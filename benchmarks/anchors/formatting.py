"""Remembering every file and symbol, running a formatter, and counting what is still fresh."""

import asyncio
import logging
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.anchors.trial import trial_of
from synapsed_shared.parsing import language_of, parse_file

logger = logging.getLogger(__name__)


async def score_formatter(source: Path, command: Sequence[str | Path]) -> Counter[str]:
    """``command`` is given the files to rewrite."""
    async with trial_of(source) as trial:
        files = sorted(f for f in trial.root.rglob("*") if f.is_file() and _is_code(f))
        before = _texts(trial.root, files)
        notes = {await trial.remember(target): target for target in before}
        await asyncio.to_thread(
            subprocess.run, [*command, *files], cwd=trial.root, check=True, capture_output=True
        )
        after = _texts(trial.root, files)
        anchors = await trial.anchors()
    counts: Counter[str] = Counter()
    for memory_id, target in notes.items():
        is_fresh = anchors[memory_id].status == "fresh"
        counts.update(memories=1, rewritten=before[target] != after.get(target), fresh=is_fresh)
        if not is_fresh:
            logger.info("%s: %s", target, anchors[memory_id])
    return counts


def _is_code(file: Path) -> bool:
    return language_of(file.name) not in (None, "markdown", "rst")


def _texts(root: Path, files: Sequence[Path]) -> dict[str, str]:
    texts = {}
    for file in files:
        path, text = file.relative_to(root).as_posix(), file.read_text("utf-8")
        lines, texts[path] = text.split("\n"), text
        for symbol in parse_file(path, text).symbols:
            own = lines[symbol.start_line - 1 : symbol.end_line]
            texts[f"{path}::{symbol.qualified_name}"] = "\n".join(own)
    return texts
