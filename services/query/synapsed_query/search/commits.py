"""Commits in a search that did not ask for them."""

import numpy as np

from synapsed_query.code.table import NodeTable, Scores

_UNASKED = 2


def keep_few_commits(table: NodeTable, lexical: Scores, vector: Scores) -> None:
    """Many commits speak of any one feature, so all but the best lose their scores."""
    if (commit := table.classes.get(("commit", "commit"))) is not None:
        slots = np.flatnonzero(table.node_class == commit)
        others = slots[np.argsort(lexical[slots] + vector[slots])[:-_UNASKED]]
        lexical[others] = vector[others] = 0
