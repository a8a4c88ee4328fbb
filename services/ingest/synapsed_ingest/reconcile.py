"""Comparing the disk with the index, and reading the files that differ. All of it blocks."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from synapsed_ingest.listing import (
    EVERYTHING,
    Area,
    Entry,
    is_settled,
    list_files,
    look_again,
    stamp_of,
)
from synapsed_ingest.rows import Analysis, FileUpdate
from synapsed_ingest.writer import Known
from synapsed_shared.errors import NotFound
from synapsed_shared.index_format import folder_of, hash64
from synapsed_shared.path_rules import PathRules
from synapsed_shared.source_text import MAX_CODE_BYTES, open_file


@dataclass
class Difference:
    changed: dict[str, Entry] = field(default_factory=dict)
    gone: list[str] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)
    # Named files that git does not list.
    ignored: set[str] = field(default_factory=set)


def reconcile(
    root: Path,
    rules: PathRules,
    known: Mapping[str, Known],
    waiting: Collection[str],
    paths: Collection[str],
) -> Difference:
    """Compare ``paths`` and all below them with the index; "" is the whole workspace.

    ``waiting`` files are on their way into the index, perhaps in a state that is already past.
    """
    if not root.is_dir():
        raise NotFound(
            f"The folder {root} is gone. Restore it, or run `synapsed forget` with its path."
        )
    paths = {folder_of(p).rstrip("/") if p.endswith(".gitignore") else p for p in paths}
    present = {path for path in paths if os.path.lexists(root / path)}
    files = {path for path in present if not (root / path).is_dir()}
    area = EVERYTHING if "" in paths else Area(paths)
    # The usual case, a save of known files, needs no new listing.
    only_saves = present == files and all(path in known for path in files)
    listing = look_again(root, rules, files) if only_saves else list_files(root, rules, area)
    in_area = files if only_saves and paths == files else filter(area.holds, {*known, *waiting})
    return Difference(
        changed={
            path: entry
            for path, entry in listing.entries.items()
            if path not in known or known[path].stamp != entry.stamp
        },
        gone=[path for path in in_area if path not in listing.entries],
        folders=listing.folders,
        ignored=files - listing.entries.keys(),
    )


def read_file(root: Path, path: str, known: Known | None) -> tuple[FileUpdate, bytes | None]:
    """The update for a file, and its content if that has to be parsed."""
    try:
        with open_file(root / path) as file:
            status = os.fstat(file.fileno())
            stamp = stamp_of(status) if is_settled(status) else None
            content = file.read(min(status.st_size, MAX_CODE_BYTES)) or b""
    except OSError as error:
        reason = f"it could not be read: {error.strerror}"
        return FileUpdate(path, None, analysis=Analysis(skipped=reason)), None
    digest = hash64(content)
    return FileUpdate(path, stamp, digest), None if known and known.digest == digest else content
