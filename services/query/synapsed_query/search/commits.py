"""How commits take part in a search."""

import numpy as np

from synapsed_query.code.snapshot import Snapshot
from synapsed_query.code.table import NodeTable, Scores, Slots
from synapsed_query.targets import COMMIT_HASH
from synapsed_shared.vectors import Vectors

_UNASKED = 2
# Enough to come first, although a commit counts for less than code.
_NAMED_SCORE = 3.0


async def raise_named_commits(
    snapshot: Snapshot, table: NodeTable, text: str, lexical: Scores, priors: Scores
) -> None:
    """Hashes are not indexed as words: cut up like identifiers, they would match "db" or "64"."""
    if COMMIT_HASH.fullmatch(text):
        commits = await snapshot.commits_starting(text)
        slots = table.slots_of([commit.id for commit in commits])
        lexical[slots] = _NAMED_SCORE * (priors[slots] > 0)


def surplus_commits(
    table: NodeTable, priors: Scores, lexical: Scores, vector: Vectors | None
) -> Slots:
    """Many commits speak of any one feature, so all but the best are left out."""
    if "commits" not in table.derived:
        is_commit = table.node_class == table.classes.get(("commit", "commit"), -1)
        table.derived["commits"] = np.flatnonzero(is_commit & table.alive)
    slots: Slots = table.derived["commits"]
    if len(slots) <= _UNASKED:
        return slots[:0]
    slots = slots[priors[slots] > 0]
    likeness = 0 if vector is None else table.vectors.cosines(vector, slots) * priors[slots]
    return slots[np.argsort(lexical[slots] + likeness)[:-_UNASKED]]
