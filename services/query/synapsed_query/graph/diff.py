"""Which symbols differ between a revision and the working tree. Only names leave this module."""

import contextlib
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from synapsed_query.graph.calls import family_of
from synapsed_query.graph.worktree import read_blobs
from synapsed_shared.parsing import parse_file
from synapsed_shared.source_text import MAX_CODE_BYTES, decoded

Kind = Literal["added", "modified", "removed"]

_FILES_PER_READ = 100
# Parsing more than this would keep a caller waiting for seconds.
_PARSED_BYTES = 6 * 2**20


@dataclass
class FileDiff:
    path: str
    change: Kind
    # By qualified name, in the file's order. "" is the code outside every symbol.
    symbols: dict[str, Kind] = field(default_factory=dict)
    # False when only the file as a whole was compared.
    has_symbols: bool = False
    # Whether that is because the diff was too large by then.
    is_too_much: bool = False


def compare(root: Path, old_ids: Mapping[str, str | None]) -> list[FileDiff]:
    """The files that really differ: git also suspects those that were only touched."""
    diffs = []
    allowance = _PARSED_BYTES
    for path, old, new in _versions(root, old_ids):
        if new is None and old_ids[path] is None:
            continue
        if old and new and old.splitlines() == new.splitlines():
            continue
        if old == new == b"":
            continue
        kind: Kind = "removed" if new is None else "modified" if old_ids[path] else "added"
        diffs.append(diff := FileDiff(path, kind))
        diff.is_too_much = allowance <= 0
        if family_of(path) and allowance > 0 and (old is not None or kind == "added"):
            allowance -= len(old or b"") + len(new or b"")
            diff.has_symbols = True
            diff.symbols = _differences(_own_lines(path, old), _own_lines(path, new))
    return diffs


def _versions(
    root: Path, old_ids: Mapping[str, str | None]
) -> Iterator[tuple[str, bytes | None, bytes | None]]:
    paths = list(old_ids)
    for start in range(0, len(paths), _FILES_PER_READ):
        some = paths[start : start + _FILES_PER_READ]
        blobs = read_blobs(root, [id_ for path in some if (id_ := old_ids[path])], MAX_CODE_BYTES)
        for path in some:
            # What cannot be read, or is a link or too large, is not in the index either.
            with contextlib.suppress(OSError):
                if not os.path.lexists(root / path):
                    yield path, blobs.get(old_ids[path] or ""), None
                elif _is_ordinary(root / path):
                    yield path, blobs.get(old_ids[path] or ""), (root / path).read_bytes()


def _is_ordinary(file: Path) -> bool:
    status = file.lstat()
    is_linked = file.parent.resolve() != file.parent
    return stat.S_ISREG(status.st_mode) and status.st_size <= MAX_CODE_BYTES and not is_linked


def _own_lines(path: str, content: bytes | None) -> dict[str, list[str]]:
    """Each symbol's lines that are neither blank nor those of its members."""
    text = decoded(content) if content else None
    if not text:
        return {}
    lines = text.split("\n")
    symbols = parse_file(path, text).symbols
    owners = [""] * len(lines)
    own: dict[str, list[str]] = {"": []}
    for symbol in symbols:
        span = range(symbol.start_line - 1, min(symbol.end_line, len(lines)))
        owners[span.start : span.stop] = [symbol.qualified_name] * len(span)
        # Its first line counts even when a member or a neighbour shares it.
        own[symbol.qualified_name] = [line.rstrip() for line in lines[span.start : span.start + 1]]
    for line, owner in zip(lines, owners, strict=True):
        if line.strip():
            own[owner].append(line.rstrip())
    return own


def _differences(old: dict[str, list[str]], new: dict[str, list[str]]) -> dict[str, Kind]:
    found: dict[str, Kind] = {name: "removed" for name in old if name not in new}
    for name, lines in new.items():
        if lines != old.get(name):
            found[name] = "modified" if name in old else "added"
    return found
