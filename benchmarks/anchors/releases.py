"""Remembering every function of one release, and judging it against a later one."""

import logging
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.anchors.trial import is_at, trial_of
from benchmarks.anchors.truth import Definition, definitions

logger = logging.getLogger(__name__)


async def score_releases(earlier: Path, later: Path, tools: Path) -> Counter[str]:
    old, new = definitions(earlier, tools), definitions(later, tools)
    functions = [each for each in old if each.kind == "function"]
    async with trial_of(earlier) as trial:
        remembered = await trial.remember_each(functions)
        trial.replace(later)
        anchors = await trial.anchors()
    survivors = _survivors(old, new)
    changed_names = {each.name for each in old if each not in survivors}
    counts = Counter({"functions": len(functions), "anchored": len(remembered)})
    for memory_id, function in remembered.items():
        anchor = anchors[memory_id]
        is_trusted = anchor.status in ("fresh", "suspect")
        is_there = any(each.digest == function.digest and is_at(anchor, each) for each in new)
        is_unchanged = function in survivors
        is_quiet = is_unchanged and function.uses.isdisjoint(changed_names)
        faults = {
            "changed but trusted": is_trusted and not is_there,
            "unchanged but doubted": is_unchanged and not is_trusted,
            "quiet but suspect": is_quiet and anchor.status == "suspect",
        }
        counts.update(faults | {"unchanged": is_unchanged, "changed": not is_unchanged})
        counts.update({"quiet": is_quiet, anchor.status: 1, "moved": bool(anchor.moved_from)})
        for fault in filter(faults.get, faults):
            logger.info("%s: %s::%s %s", fault, function.path, function.qualified, anchor)
        if anchor.moved_from:
            logger.debug("%s: %s -> %s", anchor.status, anchor.moved_from, anchor.scope_path)
    return counts


def _survivors(old: list[Definition], new: list[Definition]) -> set[Definition]:
    """Those with the same tree in their old place or, if that is gone, in a new one."""
    old_places, new_places = ({(each.path, each.qualified) for each in side} for side in (old, new))
    places = defaultdict(set)
    for each in new:
        places[each.name, each.digest].add((each.path, each.qualified))
    return {
        each
        for each in old
        if (own := (each.path, each.qualified)) in places[each.name, each.digest]
        or (own not in new_places and places[each.name, each.digest] - old_places)
    }
