"""The files that usually change in the same commits."""

from collections import Counter, defaultdict
from collections.abc import Collection

import msgspec

from synapsed_query.code.links import commits_of, small_commits
from synapsed_query.code.snapshot import Snapshot
from synapsed_shared.index_format import node_key

# A commit that changes more is a reformatting or a release, and ties nothing together.
_MAX_FILES = 30
_LEAST_COMMITS = 2
_LEAST_SHARE = 0.25


class Companion(msgspec.Struct):
    path: str
    # It was in this many of the commits that changed the file asked about, out of so many.
    commits: int
    of: int


async def changing_with(snapshot: Snapshot, paths: Collection[str]) -> list[Companion]:
    """The surest first. For several paths, each companion by the one that it follows best."""
    asked = {node_key(path) for path in paths}
    history = await commits_of(snapshot, asked)
    files_of = await small_commits(snapshot, {edge.target for edge in history}, _MAX_FILES)
    beside: dict[int, Counter[int]] = defaultdict(Counter)
    for edge in history:
        beside[edge.source].update(files_of.get(edge.target, ()))
    pairs = [
        (other, count, counts[file])
        for file, counts in beside.items()
        for other, count in counts.items()
        if other not in asked and count >= max(_LEAST_COMMITS, _LEAST_SHARE * counts[file])
    ]
    nodes = await snapshot.entities({other for other, *_ in pairs})
    companions = [Companion(nodes[key].path, *counts) for key, *counts in pairs if key in nodes]
    # Two out of two is weaker evidence than nine out of ten.
    companions.sort(key=lambda each: (-each.commits / (each.of + 2), each.path))
    best: dict[str, Companion] = {}
    for companion in companions:
        best.setdefault(companion.path, companion)
    return list(best.values())
