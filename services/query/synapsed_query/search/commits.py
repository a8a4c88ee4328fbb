"""How commits take part in a search."""

import numpy as np

from synapsed_query.code.snapshot import Snapshot
from synapsed_query.code.table import NodeTable, Scores
from synapsed_query.targets import COMMIT_HASH

_UNASKED = 2
# Enough to come first, although a commit counts for less than code.
_NAMED_SCORE = 3.0


async def raise_named_commits(
    snapshot: Snapshot, table: NodeTable, text: str, lexical: Scores
) -> None:
    """Hashes are not indexed as words: cut up like identifiers, they would match "db" or "64"."""
    if COMMIT_HASH.fullmatch(text):
        commits = await snapshot.commits_starting(text)
        lexical[table.slots_of([commit.id for commit in commits])] = _NAMED_SCORE


def keep_few_commits(table: NodeTable, lexical: Scores, vector: Scores) -> None:
    """Many commits speak of any one feature, so all but the best lose their scores."""
    if (commit := table.classes.get(("commit", "commit"))) is not None:
        slots = np.flatnonzero(table.node_class == commit)
        others = slots[np.argsort(lexical[slots] + vector[slots])[:-_UNASKED]]
        lexical[others] = vector[others] = 0
