"""The queries behind ranking: nodes, names and links, in the forms quickest to read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code.snapshot import Snapshot, integers, json_list

_LINKS_PER_SIDE = 25
# Grouped in the order of an index, since DISTINCT would make a temporary table.
_LINKS = f"""
    SELECT ?1, other.id, relation, 1 FROM (
        SELECT relation, target FROM edges WHERE file = ?3 AND source = ?2
        GROUP BY relation, target LIMIT {_LINKS_PER_SIDE}
    ) CROSS JOIN nodes other ON other.key = target AND other.type != 'piece'
    WHERE target != ?2 AND relation != 'IMPORTS'
    UNION ALL SELECT ?1, other.id, relation, 0 FROM (
        SELECT source, relation FROM edges WHERE target = ?2
        GROUP BY file, source, relation LIMIT {_LINKS_PER_SIDE}
    ) CROSS JOIN nodes other ON other.key = source AND other.type != 'piece'
    WHERE source != ?2 AND relation != 'IMPORTS'
"""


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
    return await snapshot.rows_for_each(_LINKS, seeds)


async def users_per_file(
    snapshot: Snapshot, paths: Sequence[str] | None = None
) -> list[tuple[str, int]]:
    """How many other files refer to each file, or to something in it. None is all files."""
    only = "" if paths is None else " AND f.path IN (SELECT value FROM json_each(?))"
    return await snapshot.rows(
        "SELECT f.path, count(DISTINCT e.file) FROM files f"
        " CROSS JOIN nodes own ON own.id = f.first_node"
        " CROSS JOIN nodes n ON n.id BETWEEN f.first_node AND f.first_node + f.node_count - 1"
        " CROSS JOIN edges e ON e.target = n.key"
        f" WHERE f.language != '' AND n.type != 'piece' AND e.file != own.key{only} GROUP BY f.id",
        () if paths is None else (json_list(paths),),
    )


async def files_after(snapshot: Snapshot, file_id: int) -> list[tuple[int, str, int, int]]:
    return await snapshot.rows(
        "SELECT id, path, role, node_count FROM files WHERE id > ? ORDER BY id", (file_id,)
    )


async def file_ids(snapshot: Snapshot) -> NDArray[np.int64]:
    [(ids,)] = await snapshot.rows("SELECT group_concat(id) FROM files")
    return integers(ids)


async def node_page(snapshot: Snapshot, after: int, limit: int) -> list[tuple[Any, ...]]:
    """id, key, a symbol's parent, file, type, kind, line count, privacy, vector and sizes."""
    return await snapshot.rows(
        "SELECT n.id, key, iif(type = 'symbol', parent, NULL), file_id, type, kind,"
        " end_line - start_line + 1, type = 'symbol' AND name GLOB '_[^_]*', vector, sz"
        " FROM nodes n CROSS JOIN words_docsize USING (id) LEFT JOIN vectors USING (card)"
        " WHERE n.id > ? ORDER BY n.id LIMIT ?",
        (after, limit),
    )


async def vectors_between(snapshot: Snapshot, after: int, last: int) -> list[tuple[int, bytes]]:
    """The nodes that use the vectors with these ids."""
    return await snapshot.rows(
        "SELECT n.id, vector FROM vectors v CROSS JOIN nodes n USING (card)"
        " WHERE v.id > ? AND v.id <= ?",
        (after, last),
    )
