"""Reconciling two versions of one memory, so that neither's text is lost."""

import graphlib
import itertools
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from synapsed_query.memory.model import Change, Memory


class Version(NamedTuple):
    memory: Memory
    history: list[Change]


def merge(held: Version, incoming: Version) -> Version:
    """The later edit wins. The history only grows, and merging the same again changes nothing."""
    winner, loser = held.memory, incoming.memory
    if loser.updated_at > winner.updated_at:
        winner, loser = loser, winner
    history = held.history + [change for change in incoming.history if change not in held.history]
    if loser.text not in (winner.text, *(change.previous.get("text") for change in history)):
        history.append(Change(winner.updated_at, "edited", "import", {"text": loser.text}))
    return Version(used_at(winner, loser.last_accessed_at), history)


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
