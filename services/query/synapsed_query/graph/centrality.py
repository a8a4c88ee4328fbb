"""How central each file and symbol is, by who refers to it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code.links import proven_references
from synapsed_query.code.snapshot import Snapshot
from synapsed_query.code.table import NodeTable, Slots

# By role. Tests and examples show what is public, but there are very many of them.
_VOTE = np.array([1.0, 0.2, 0.1, 0.0, 0.0])
_VOTE_AT_HOME = 0.1


@dataclass(frozen=True)
class Centrality:
    """By the slots of a NodeTable."""

    files: NDArray[np.float64]
    nodes: NDArray[np.float64]


async def centrality(snapshot: Snapshot, table: NodeTable) -> Centrality:
    # Edges follow their files by a moment, so the nodes alone do not tell whether this is current.
    version, known = table.derived.get("centrality", (None, None))
    if version != table.versions.data or not isinstance(known, Centrality):
        known = _weigh(table, *await proven_references(snapshot))
        table.derived["centrality"] = table.versions.data, known
    return known


def _weigh(table: NodeTable, holders: NDArray[np.int64], ends: NDArray[np.int64]) -> Centrality:
    """Each file has one vote for what it uses, however often it uses it."""
    node_count, file_count = len(table.ids), len(table.paths)
    sources, targets = _slots_of(table, holders), _slots_of(table, ends)
    known = (sources >= 0) & (targets >= 0)
    users, used = np.divmod(
        np.unique(table.file[sources[known]] * node_count + targets[known]), max(node_count, 1)
    )
    vote = _VOTE[table.file_role]
    is_outside = users != table.file[used]
    nodes = np.bincount(used, vote[users] * np.where(is_outside, 1, _VOTE_AT_HOME), node_count)
    importers, imported = np.divmod(
        np.unique((users * file_count + table.file[used])[is_outside]), max(file_count, 1)
    )
    inward = np.bincount(imported, vote[importers], file_count)
    outward = np.bincount(importers, minlength=file_count)
    symbols = np.bincount(table.file, nodes > 0, file_count)
    # A file that is much used, and itself uses and offers much, is more central than a helper.
    files = np.sqrt(inward + 0.1) * np.log2(2 + outward) * np.log2(2 + symbols)
    return Centrality(files, nodes.astype(np.float64))


def _slots_of(table: NodeTable, keys: NDArray[np.int64]) -> Slots:
    """-1 for a key that no entity has."""
    entities = np.flatnonzero(table.alive & (table.owner == np.arange(len(table.ids))))
    if not len(entities):
        return np.full(len(keys), -1, np.intp)
    entities = entities[np.argsort(table.keys[entities])]
    nearest = entities[np.searchsorted(table.keys[entities], keys) % len(entities)]
    return np.where(table.keys[nearest] == keys, nearest, -1)
