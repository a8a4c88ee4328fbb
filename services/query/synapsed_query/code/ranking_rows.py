"""The queries behind ranking: words, phrases, names and links, in the forms quickest to read."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code.snapshot import Rows, Snapshot, integers, json_list, phrase

# As two strings, since a Python tuple per row would cost more than the search. A word in a node's
# name counts for more than one in its path or owner, and that for more than one in its body.
_POSTINGS = (
    "SELECT group_concat(id), group_concat(CAST(score * -1e9 AS INTEGER)) FROM (SELECT rowid AS id,"
    " bm25(words, 5, 1.5, 1) AS score FROM words(?) WHERE rowid > ? LIMIT -1);"
)
_WORDS_PER_PAGE = 500
_LINKS_PER_SIDE = 25
_LINKS = f"""
    SELECT ?1, other.id, link.relation, link.outward FROM (
        SELECT * FROM (SELECT DISTINCT target AS key, relation, 1 AS outward FROM edges
                       WHERE file = ?3 AND source = ?2 LIMIT {_LINKS_PER_SIDE})
        UNION ALL SELECT * FROM (SELECT DISTINCT source, relation, 0 FROM edges
                                 WHERE target = ?2 LIMIT {_LINKS_PER_SIDE})
    ) link CROSS JOIN nodes other ON other.key = link.key AND other.type != 'piece'
    WHERE link.key != ?2 AND link.relation != 'IMPORTS';"""


async def postings(
    snapshot: Snapshot, wanted: Sequence[tuple[str, int]]
) -> list[tuple[NDArray[np.int64], NDArray[np.float32]]]:
    """For each word and id: the later nodes that have the word, and its BM25 score in each."""
    parameters = [value for word, after in wanted for value in (phrase(word), after)]
    rows = await snapshot.rows(_POSTINGS * len(wanted), parameters)
    return [(integers(ids), (integers(scores) / 1e9).astype(np.float32)) for ids, scores in rows]


async def common_words(rows: Rows, after: str, at_least: int) -> tuple[str | None, dict[str, int]]:
    """Of the next page of words: its last, and those that many nodes have, with how many.

    Not in a snapshot, which making the table could end.
    """
    [(last, common)] = await rows(
        "CREATE VIRTUAL TABLE IF NOT EXISTS temp.vocabulary USING fts5vocab(main, words, row);"
        "SELECT max(term), json_group_object(term, doc) FILTER (WHERE doc >= ?)"
        " FROM (SELECT term, doc FROM temp.vocabulary WHERE term > ? LIMIT ?)",
        (at_least, after, _WORDS_PER_PAGE),
    )
    return last, json.loads(common)


async def quoting(snapshot: Snapshot, words: str, limit: int) -> list[int]:
    """The ids of the nodes that have these words in a row."""
    rows = await snapshot.rows("SELECT rowid FROM words(?) LIMIT ?", (phrase(words), limit))
    return [node_id for (node_id,) in rows]


async def definitions(snapshot: Snapshot, names: Sequence[str]) -> list[tuple[int, str]]:
    """The id and qualified name of each symbol with one of these names, whatever its case."""
    return await snapshot.rows(
        "SELECT id, qualified_name FROM nodes WHERE type = 'symbol' AND kind != 'section'"
        " AND name COLLATE NOCASE IN (SELECT value FROM json_each(?))",
        (json_list(names),),
    )


async def links(
    snapshot: Snapshot, seeds: Sequence[tuple[int, int, int]]
) -> list[tuple[int, int, str, bool]]:
    """For each (label, key, file's key): the label, a neighbour's id, the relation, and whether it
    points outward. A hub gives only some of its neighbours."""
    return await snapshot.rows(_LINKS * len(seeds), [value for seed in seeds for value in seed])


async def users_per_file(snapshot: Snapshot) -> list[tuple[str, int]]:
    """How many other files refer to each file, or to something in it."""
    return await snapshot.rows(
        "SELECT f.path, count(DISTINCT e.file) FROM files f"
        " CROSS JOIN nodes own ON own.id = f.first_node"
        " CROSS JOIN nodes n ON n.id BETWEEN f.first_node AND f.first_node + f.node_count - 1"
        " CROSS JOIN edges e ON e.target = n.key"
        " WHERE f.language != '' AND n.type != 'piece' AND e.file != own.key GROUP BY f.id"
    )


async def files_after(snapshot: Snapshot, file_id: int) -> list[tuple[int, str, int]]:
    return await snapshot.rows(
        "SELECT id, path, role FROM files WHERE id > ? AND node_count ORDER BY id", (file_id,)
    )


async def file_ids(snapshot: Snapshot) -> NDArray[np.int64]:
    [(ids,)] = await snapshot.rows("SELECT group_concat(id) FROM files WHERE node_count")
    return integers(ids)


async def node_page(snapshot: Snapshot, after: int, limit: int) -> list[tuple[Any, ...]]:
    """id, key, a symbol's parent, file, type, kind, line count, privacy and vector."""
    return await snapshot.rows(
        "SELECT n.id, key, iif(type = 'symbol', parent, NULL), file_id, type, kind,"
        " end_line - start_line + 1, type = 'symbol' AND name GLOB '_[^_]*', vector FROM nodes n"
        " LEFT JOIN vectors USING (card) WHERE n.id > ? ORDER BY n.id LIMIT ?",
        (after, limit),
    )


async def vectors_between(snapshot: Snapshot, after: int, last: int) -> list[tuple[int, bytes]]:
    """The nodes that use the vectors with these ids."""
    return await snapshot.rows(
        "SELECT n.id, vector FROM vectors v CROSS JOIN nodes n USING (card)"
        " WHERE v.id > ? AND v.id <= ?",
        (after, last),
    )
