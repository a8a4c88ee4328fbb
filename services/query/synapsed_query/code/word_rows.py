"""The queries that read an index's words, in the forms quickest to fetch."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code.snapshot import Rows, Snapshot, integers, json_list, phrase

# Views of ``words`` that each connection makes for itself.
VIEWS = (
    "CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, words, row);"
    "CREATE VIRTUAL TABLE temp.occurrences USING fts5vocab(main, words, instance)"
)
_WORDS_PER_PAGE = 300
_OFFSET_BITS = 24


async def occurrences(
    snapshot: Snapshot, words: Sequence[str]
) -> tuple[list[int], NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """How many each word has; then the node id, column and offset of them all, in that order."""
    # As one string, since a Python tuple for each would cost more than the search.
    rows = await snapshot.rows(
        "SELECT (SELECT group_concat((doc << 2 | CASE col WHEN 'body' THEN 2 WHEN 'name' THEN 0"
        f" ELSE 1 END) << {_OFFSET_BITS} | offset) FROM temp.occurrences WHERE term = word.value)"
        " FROM json_each(?) word",
        (json_list(words),),
    )
    lists = [integers(text) for (text,) in rows]
    packed = np.concatenate(lists)
    fields = packed >> _OFFSET_BITS
    return list(map(len, lists)), fields >> 2, fields & 3, packed & (1 << _OFFSET_BITS) - 1


async def quoting(snapshot: Snapshot, words: Sequence[str], limit: int) -> NDArray[np.int64]:
    """The ids of the nodes that have these words in a row."""
    [(ids,)] = await snapshot.rows(
        "SELECT group_concat(rowid) FROM (SELECT rowid FROM words(?) LIMIT ?)",
        (phrase(" ".join(words)), limit),
    )
    return integers(ids)


async def recent(snapshot: Snapshot, first_node: int, most: int) -> list[str]:
    """The words in each column of the nodes from this one on, as far as they are on record.

    Nothing if they come to over ``most`` characters.
    """
    rows = await snapshot.rows(
        "SELECT words FROM recent_words WHERE first_node >= ?1 AND (SELECT"
        " sum(octet_length(words)) FROM recent_words WHERE first_node >= ?1) <= ?2"
        " ORDER BY first_node",
        (first_node, most),
    )
    return [line for (words,) in rows for line in words.split("\n")]


async def vocabulary(rows: Rows, after: str) -> dict[str, int]:
    """The next page of words, in order, with how often each occurs."""
    [(page,)] = await rows(
        "SELECT json_group_object(term, cnt)"
        " FROM (SELECT term, cnt FROM temp.vocabulary WHERE term > ? LIMIT ?)",
        (after, _WORDS_PER_PAGE),
    )
    counts: dict[str, int] = json.loads(page)
    return counts


def column_lengths(sizes: Sequence[bytes]) -> NDArray[Any]:
    """From ``words_docsize.sz``, which FTS5 documents as a big-endian varint for each column."""
    octets = np.frombuffer(b"".join(sizes), np.uint8).astype(np.int64)
    ends = np.flatnonzero(octets < 0x80)
    widths = np.diff(ends, prepend=-1)
    shifts = 7 * (np.repeat(ends, widths) - np.arange(len(octets)))
    lengths: NDArray[Any] = np.add.reduceat((octets & 0x7F) << shifts, ends - widths + 1)
    return lengths
