"""Reconciling two versions of one memory, so that neither's text is lost."""

import graphlib
import itertools
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from synapsed_query.memory.lifecycle import has_outlived
from synapsed_query.memory.model import Change, Memory


class Version(NamedTuple):
    memory: Memory
    history: list[Change]


def merge(held: Version, incoming: Version) -> Version:
    """Each field comes from the side that changed it; if both did, from the one changed last.

    The history only grows, and merging the same version again changes nothing.
    """
    history = held.history + [change for change in incoming.history if change not in held.history]
    earlier_texts = [change.previous.get("text") for change in history]
    ours, theirs = held.memory, incoming.memory
    # A text changed with no record of when was changed in the file, by hand.
    is_hand_edited = theirs.updated_at == ours.updated_at and theirs.text not in (
        ours.text,
        *earlier_texts,
    )
    is_later = is_hand_edited or theirs.updated_at > ours.updated_at
    later, earlier = (incoming, held) if is_later else (held, incoming)
    kept = _changed_only_in(earlier, later) - _changed_only_in(later, earlier)
    memory = replace(later.memory, **{name: getattr(earlier.memory, name) for name in kept})
    if _was_collected_elsewhere(held, incoming):
        memory = replace(memory, archived_at=None, importance=ours.importance)
    history += [
        Change(memory.updated_at, "edited", "import", {"text": text})
        for text in dict.fromkeys((ours.text, theirs.text))
        if text not in (memory.text, *earlier_texts)
    ]
    return Version(used_at(memory, earlier.memory.last_accessed_at), history)


def used_at(memory: Memory, time: int | None) -> Memory:
    is_later = time is not None and time > (memory.last_accessed_at or -1)
    return replace(memory, last_accessed_at=time) if is_later else memory


def without_dead_ends(memories: Mapping[str, Memory], known: Collection[str]) -> dict[str, Memory]:
    """Drop the links that would hide a memory with nothing live in its place.

    They lead to a memory that is not ``known``, or are the oldest in a circle.
    """
    links = {
        memory.id: {s.id: s for s in memory.superseded_by if s.id in known}
        for memory in memories.values()
    }
    while circle := _circle({old: list(new) for old, new in links.items() if new}):
        new, old = min(itertools.pairwise(circle), key=lambda p: (links[p[1]][p[0]].linked_at, p))
        del links[old][new]
    return {
        memory.id: replace(memory, superseded_by=tuple(s for _, s in sorted(links[key].items())))
        for key, memory in memories.items()
    }


def _circle(successors: dict[str, list[str]]) -> list[str]:
    """Each in it supersedes the next, and the first is also the last."""
    try:
        graphlib.TopologicalSorter(successors).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []


def _was_collected_elsewhere(held: Version, incoming: Version) -> bool:
    """Archived for going unused there, at a time when it was in use here."""
    steps = [change for change in incoming.history if "archived_at" in change.previous]
    archived_at = incoming.memory.archived_at
    return (
        held.memory.archived_at is None
        and archived_at is not None
        and [change.action for change in steps[-1:]] == ["collected"]
        and not has_outlived(held.memory, archived_at)
    )


def _changed_only_in(version: Version, other: Version) -> set[str]:
    """The fields changed by the steps of its history that the other's lacks."""
    steps = [change for change in version.history if change not in other.history]
    names = {"anchors" if name == "scopes" else name for step in steps for name in step.previous}
    return names.intersection(Memory.__struct_fields__) - {"id", "project_id"}
