"""Queries that quote a repository, as an agent does with an error message or a line of docs."""

import random
import re
from pathlib import Path

from benchmarks.labels import Lookup, Span

_PHRASE = re.compile(r"\b(?:[A-Za-z_]{2,} ){5,8}[A-Za-z_]{3,}\b")
_SUFFIXES = {".py", ".rst", ".md", ".txt", ".toml", ".cfg", ".yml", ".html"}


def quotations(root: Path, count: int = 25) -> list[Lookup]:
    """Phrases that stand once in the repository, each from a file chosen at random."""
    files = sorted(path for path in root.rglob("*") if path.suffix in _SUFFIXES and path.is_file())
    texts = {file: file.read_text("utf-8", "replace") for file in files}
    everything = "\n".join(texts.values())
    rng = random.Random(0)
    found = []
    for file in rng.sample(files, len(files)):
        if matches := list(_PHRASE.finditer(texts[file])):
            match = rng.choice(matches)
            if everything.count(match[0]) == 1:
                line = texts[file].count("\n", 0, match.start()) + 1
                found.append(Lookup(match[0], Span(file.relative_to(root).as_posix(), line, line)))
        if len(found) == count:
            break
    return found
