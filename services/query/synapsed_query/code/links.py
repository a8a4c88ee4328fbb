"""The queries that follow an index's edges and commits."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code.snapshot import Edge, Node, Snapshot, integers, json_list
from synapsed_shared.index_format import CHANGED_IN, COMMITS

_LISTED = "(SELECT value FROM json_each(?))"


async def edges_at(
    snapshot: Snapshot, targets: Iterable[int], relations: Sequence[str], limit: int
) -> list[Edge]:
    """The edges of these relations that end at ``targets``."""
    rows = await snapshot.rows(
        "SELECT source, relation, target, line, resolved FROM json_each(?) j"
        f" CROSS JOIN edges e ON e.target = j.value WHERE relation IN {_LISTED} LIMIT ?",
        (json_list(targets), json_list(relations), limit),
    )
    return [Edge(s, relation, t, line, bool(proven)) for s, relation, t, line, proven in rows]


async def unbound_calls(snapshot: Snapshot, names: Iterable[str]) -> list[tuple[str, str, int]]:
    """Name, path and number of calls; source before tests."""
    return await snapshot.rows(
        "SELECT u.name, f.path, u.calls FROM unbound u"
        " CROSS JOIN nodes n ON n.key = u.file AND n.type = 'file'"
        f" CROSS JOIN files f ON f.id = n.file_id WHERE u.name IN {_LISTED}"
        " ORDER BY f.role, u.calls DESC, f.path",
        (json_list(names),),
    )


async def files_with_words(
    snapshot: Snapshot, words: Iterable[str], limit: int
) -> list[tuple[str, bytes]]:
    """The path and facts of files whose code has any of these indexed words."""
    anywhere = " OR ".join(f'"{word}"' for word in words)
    return await snapshot.rows(
        "SELECT path, facts FROM files f JOIN contents c ON c.file_id = f.id WHERE f.id IN"
        " (SELECT file_id FROM words(?) w CROSS JOIN nodes n ON n.id = w.rowid)"
        " AND language != '' AND length(facts) ORDER BY role, path LIMIT ?",
        (f"body: ({anywhere})", limit),
    )


async def lines_bound_to(
    snapshot: Snapshot, files: Iterable[int], names: Iterable[str]
) -> list[tuple[int, int, str, int]]:
    """File, line, name and target of each proven edge from ``files`` to a symbol so named."""
    return await snapshot.rows(
        "SELECT e.file, e.line, n.name, e.target FROM edges e CROSS JOIN nodes n"
        f" ON n.key = e.target WHERE e.file IN {_LISTED} AND e.resolved AND +n.name IN {_LISTED}",
        (json_list(files), json_list(names)),
    )


async def proven_references(snapshot: Snapshot) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each proven edge in code, the key of the file that holds it and of its target."""
    [(files, targets)] = await snapshot.rows(
        "SELECT group_concat(file), group_concat(target) FROM edges WHERE resolved AND line"
    )
    return integers(files), integers(targets)


async def commits_of(snapshot: Snapshot, files: Iterable[int]) -> list[Edge]:
    """The edges from these files to the commits that changed them."""
    rows = await snapshot.rows(
        "SELECT e.source, e.target FROM files f CROSS JOIN nodes n ON n.id = f.first_node"
        " CROSS JOIN edges e ON e.file = n.key WHERE f.path > ?1 AND f.path < ?1 || 'g'"
        " AND +e.source IN (SELECT value FROM json_each(?2))",
        (COMMITS, json_list(files)),
    )
    return [Edge(file, CHANGED_IN, commit) for file, commit in rows]


async def small_commits(
    snapshot: Snapshot, commits: Iterable[int], max_files: int
) -> dict[int, list[int]]:
    """The keys of the files that each commit changed, unless it changed more than so many."""
    rows = await snapshot.rows(
        f"SELECT file, group_concat(source) FROM edges WHERE file IN {_LISTED}"
        " GROUP BY file HAVING count(*) <= ?",
        (json_list(commits), max_files),
    )
    return {commit: integers(files).tolist() for commit, files in rows}


async def nodes_below(snapshot: Snapshot, folder: str, limit: int) -> list[Node]:
    """The files and symbols in a folder, given as ``files`` has it, at any depth."""
    rows = await snapshot.rows(
        "SELECT n.id FROM files f CROSS JOIN nodes n"
        " ON n.id BETWEEN f.first_node AND f.first_node + f.node_count - 1"
        " WHERE f.path > ?1 AND f.path < ?1 || char(1114111) AND n.type IN ('file', 'symbol')"
        " LIMIT ?2",
        (folder, limit),
    )
    return list((await snapshot.nodes_with_ids(node_id for (node_id,) in rows)).values())
