"""The queries that anchors make of an index. None may be made inside a snapshot."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from synapsed_query.anchors.record import Place
from synapsed_query.anchors.source import Definition, Source
from synapsed_query.code.index import Index
from synapsed_query.code.snapshot import json_list
from synapsed_shared.index_format import DRAFT, Progress, node_key

_LISTED = "(SELECT value FROM json_each(?))"
_DEFINITIONS = msgspec.json.Decoder(list[Definition])
# More than a save leaves waiting.
_MANY_FILES = 8


class Use(NamedTuple):
    place: Place
    is_call: bool


async def files_after(index: Index, last_id: int) -> tuple[dict[str, int], int]:
    """The ids of the files written since, by path, and how many files there are in all."""
    [(files, count)] = await index.rows(
        "SELECT (SELECT json_group_object(path, id) FROM files WHERE id > ?),"
        " (SELECT count(*) FROM files)",
        (last_id,),
    )
    return msgspec.json.decode(files, type=dict[str, int]), count


async def sources(index: Index, paths: Collection[str]) -> list[Source]:
    """Leaves out what is skipped, not there, or still without its symbols."""
    async with index.snapshot() as snapshot:
        rows = await snapshot.rows(
            "SELECT f.id, f.path, f.digest, (SELECT json_group_array("
            " json_array(name, qualified_name, kind, start_line, end_line)) FROM nodes WHERE"
            " id BETWEEN f.first_node AND f.first_node + f.node_count - 1 AND type = 'symbol')"
            f" FROM files f WHERE f.path IN {_LISTED} AND f.problem IS NOT ?",
            (json_list(paths), DRAFT),
        )
        texts = await snapshot.texts(row[0] for row in rows)
    return [
        Source(path, texts[file_id], _DEFINITIONS.decode(definitions), digest)
        for file_id, path, digest, definitions in rows
        if file_id in texts
    ]


async def drafts(index: Index, paths: Collection[str]) -> list[str]:
    """Those that are still without their symbols."""
    rows = await index.rows(
        f"SELECT path FROM files WHERE path IN {_LISTED} AND problem = ?", (json_list(paths), DRAFT)
    )
    return [path for (path,) in rows]


async def is_partial(index: Index) -> bool:
    """Whether it is being built, or is far behind the disk."""
    [(report, was_complete)] = await index.rows(
        "SELECT (SELECT value FROM meta WHERE name = 'progress'),"
        " EXISTS (SELECT 1 FROM meta WHERE name = 'was_complete')"
    )
    progress = msgspec.json.decode(report or b"{}", type=Progress)
    is_behind = progress.state in ("indexing", "failed")
    return is_behind and (not was_complete or progress.pending_files >= _MANY_FILES)


async def present(index: Index, places: Collection[Place]) -> set[Place]:
    by_key = {node_key(*place): place for place in places}
    rows = await index.rows(
        "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM nodes WHERE key = value)",
        (json_list(by_key),),
    )
    return {by_key[key] for (key,) in rows}


async def named(index: Index, name: str) -> list[Place]:
    rows = await index.rows(
        "SELECT path, qualified_name FROM nodes n JOIN files f ON f.id = n.file_id"
        " WHERE type = 'symbol' AND name = ?1 COLLATE NOCASE AND name = ?1",
        (name,),
    )
    return [Place(*row) for row in rows]


async def with_words(index: Index, words: Sequence[str], limit: int) -> list[Place]:
    """The symbols, or failing that the files, that have the most of these indexed words."""
    if not words:
        return []
    rows = await index.slow_rows(
        "SELECT path, qualified_name FROM"
        " (SELECT rowid AS id, bm25(words, 0, 0, 1) AS score FROM words(?) ORDER BY 2 LIMIT ?) best"
        " JOIN nodes n USING (id) JOIN files f ON f.id = n.file_id ORDER BY score, path",
        (" OR ".join('"' + word.replace('"', '""') + '"' for word in words), limit),
    )
    return [Place(*row) for row in rows]


async def uses(index: Index, path: str, symbols: Collection[str]) -> list[Use]:
    """The symbols that these are proven to call, read or extend, in order of first use."""
    rows = await index.rows(
        "SELECT f.path, n.qualified_name, max(e.relation != 'REFERENCES') FROM edges e"
        " JOIN nodes n ON n.key = e.target AND n.type = 'symbol' JOIN files f ON f.id = n.file_id"
        f" WHERE e.file = ? AND e.source IN {_LISTED} AND e.resolved"
        " AND e.relation IN ('CALLS', 'REFERENCES', 'EXTENDS')"
        " GROUP BY n.id ORDER BY min(e.line), 1, 2",
        (node_key(path), json_list(node_key(path, symbol) for symbol in symbols)),
    )
    return [Use(Place(path, symbol), bool(is_call)) for path, symbol, is_call in rows]


async def edges_are_pending(index: Index) -> bool:
    return bool(await index.rows("SELECT 1 FROM graph_pending LIMIT 1"))
