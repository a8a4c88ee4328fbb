"""The queries that read an index."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from synapsed_query.connection import Connection
from synapsed_shared.index_format import COMMITS, Progress, block_ids, unpack_lines, unpack_text
from synapsed_shared.scopes import Scope

# By statement: the data version at which it was run, and its rows.
Scans = dict[str, tuple[int, list[Any]]]
Rows = Callable[[str, Sequence[object]], Awaitable[list[Any]]]

_NODES = (
    "SELECT n.id, n.key, n.parent, n.type, n.kind, n.name, n.qualified_name, n.signature, n.doc,"
    " n.start_line, n.end_line, n.file_id, f.path, f.role"
    " FROM nodes n JOIN files f ON f.id = n.file_id"
)
_LISTED = "(SELECT value FROM json_each(?))"
_IN_FILE = "f.path = ? AND n.id BETWEEN f.first_node AND f.first_node + f.node_count - 1"


class Node(msgspec.Struct, frozen=True):
    id: int
    key: int
    parent: int | None
    type: str
    kind: str
    name: str
    qualified_name: str
    signature: str
    doc: str
    start_line: int
    end_line: int
    file_id: int
    # A folder's ends in "/".
    stored_path: str
    role: int

    @property
    def path(self) -> str:
        return "" if self.type == "commit" else self.stored_path.removesuffix("/")

    @property
    def label(self) -> str:
        return self.qualified_name or self.name

    def scope(self, project: str) -> Scope:
        if self.type == "commit":
            return Scope(project, commit=self.stored_path.removeprefix(COMMITS))
        if self.type == "package":
            return Scope(project, package=self.name)
        return Scope(project, self.path, self.qualified_name, self.type == "directory")


class Edge(msgspec.Struct, frozen=True):
    source: int
    relation: str
    target: int
    # Where in the source's file; 0 for CONTAINS.
    line: int = 0
    resolved: bool = True


class FileState(msgspec.Struct, frozen=True):
    path: str
    language: str
    skipped: str | None
    problem: str | None


class Versions(msgspec.Struct, frozen=True):
    """Enough to tell what a copy of the index lacks."""

    last_file: int = 0
    file_count: int = 0
    last_vector: int = 0
    # Changes with every commit.
    data: int = -1
    model: str = ""
    progress: Progress = msgspec.field(default_factory=Progress)


class Snapshot:
    def __init__(self, connection: Connection, scans: Scans) -> None:
        """``scans`` is kept for as long as the connection is."""
        self.rows = connection.rows
        self.rows_for_each = connection.rows_for_each
        self._scans = scans
        self._value = connection.value

    async def progress(self) -> Progress:
        return _progress(await self._value("SELECT value FROM meta WHERE name = 'progress'"))

    async def data_version(self) -> int:
        return int(await self._value("PRAGMA data_version"))

    async def versions(self) -> Versions:
        [(last_file, files, last_vector, model, progress), (data,)] = await self.rows(
            "SELECT (SELECT seq FROM sqlite_sequence WHERE name = 'files'),"
            " (SELECT count(*) FROM files),"
            " (SELECT seq FROM sqlite_sequence WHERE name = 'vectors'),"
            " (SELECT value FROM meta WHERE name = 'model'),"
            " (SELECT value FROM meta WHERE name = 'progress'); PRAGMA data_version"
        )
        return Versions(
            last_file or 0, files, last_vector or 0, data, model or "", _progress(progress)
        )

    async def entities(self, keys: Iterable[int]) -> dict[int, Node]:
        nodes = await self._nodes(f"n.key IN {_LISTED} AND n.type != 'piece'", json_list(keys))
        # Two manifests may declare one package name: the first by path stands for it.
        return {n.key: n for n in sorted(nodes, key=lambda n: n.stored_path, reverse=True)}

    async def entity(self, key: int) -> Node | None:
        return (await self.entities([key])).get(key)

    async def nodes_with_ids(self, ids: Iterable[int]) -> dict[int, Node]:
        return {node.id: node for node in await self._nodes(f"n.id IN {_LISTED}", json_list(ids))}

    async def symbols_named(self, names: Iterable[str], limit: int = 500) -> list[Node]:
        """Whatever the case of their names, source before tests."""
        return await self._nodes(
            f"n.type = 'symbol' AND n.name COLLATE NOCASE IN {_LISTED}"
            " ORDER BY f.role, f.path, n.id LIMIT ?",
            *(json_list(names), limit),
        )

    async def symbols_in(self, path: str) -> list[Node]:
        return await self._nodes(f"{_IN_FILE} AND n.type = 'symbol' ORDER BY n.id", path)

    async def commits_starting(self, start: str) -> list[Node]:
        """The commits whose hashes start so."""
        return await self._nodes(
            "f.path >= ?1 AND f.path < ?1 || 'g' AND n.id = f.first_node", COMMITS + start.lower()
        )

    async def packages(self) -> list[Node]:
        # A package is the last node of its manifest.
        return await self._nodes(
            "n.id = f.first_node + f.node_count - 1 AND n.type = 'package' AND (f.path LIKE"
            " '%package.json' OR f.path LIKE '%.toml' OR f.path LIKE '%go.mod') ORDER BY f.path"
        )

    async def in_folder(self, folder: str) -> list[Node]:
        """The files and folders directly in a folder, given as ``files`` has it."""
        return await self._nodes(
            "f.path > ?1 AND f.path < ?1 || char(1114111) AND n.id = f.first_node"
            " AND f.node_count > 0 AND NOT instr(rtrim(substr(f.path, length(?1) + 1), '/'), '/')"
            " ORDER BY f.path",
            folder,
        )

    async def best_named(self, words: Sequence[str], limit: int) -> list[Node]:
        """Entities whose names share the most with ``words``."""
        return await self._nodes(
            "n.id IN (SELECT rowid FROM words(?) ORDER BY bm25(words, 1, 0, 0) LIMIT ?)",
            *("name: (" + " OR ".join(map(phrase, words)) + ")", limit),
        )

    async def texts(self, file_ids: Iterable[int]) -> dict[int, str]:
        blocks = await self._blocks({file_id: block_ids(file_id) for file_id in file_ids})
        return {file_id: unpack_text(own) for file_id, own in blocks.items()}

    async def openings(self, nodes: Iterable[Node], most: int) -> dict[int, list[str]]:
        """By id, each node's lines: its first, and up to ``most`` more."""
        spans = {
            n.id: (n.file_id, max(n.start_line, 1), min(n.end_line, n.start_line + most))
            for n in nodes
        }
        blocks = await self._blocks({node: block_ids(*span) for node, span in spans.items()})
        return {node: unpack_lines(own, *spans[node][1:]) for node, own in blocks.items()}

    async def lines(self, node: Node) -> list[str]:
        """All the lines of a node's file."""
        text = (await self.texts([node.file_id])).get(node.file_id, "")
        return text.removesuffix("\n").split("\n")

    async def edges_from(self, sources: Iterable[int], limit: int) -> list[Edge]:
        return await self._edges(
            "json_each(?) j CROSS JOIN nodes n ON n.key = j.value AND n.type != 'piece'"
            " CROSS JOIN files f ON f.id = n.file_id CROSS JOIN nodes own ON own.id = f.first_node"
            " CROSS JOIN edges e ON e.file = own.key AND e.source = n.key",
            *(sources, limit),
        )

    async def edges_into(self, targets: Iterable[int], limit: int) -> list[Edge]:
        return await self._edges(
            "json_each(?) j CROSS JOIN edges e ON e.target = j.value", targets, limit
        )

    async def file_states(self, paths: Iterable[str]) -> list[FileState]:
        rows = await self.rows(
            f"SELECT path, language, skipped, problem FROM files WHERE path IN {_LISTED}",
            (json_list(paths),),
        )
        return [FileState(*row) for row in rows]

    async def skipped(self, reason: str) -> list[tuple[str, str]]:
        """Paths, and why they are skipped. An empty ``reason`` gives them all."""
        return await self.rows(
            "SELECT path, skipped FROM files WHERE skipped NOT NULL AND ? IN ('', skipped)"
            " ORDER BY path",
            (reason,),
        )

    async def counts(self) -> tuple[int, int, int]:
        """Indexed files, skipped files and symbols."""
        [row] = await self._scan(
            "SELECT count(*) FILTER (WHERE language != ''), count(skipped),"
            " (SELECT count(*) FROM nodes WHERE type = 'symbol') FROM files"
        )
        return row[0], row[1], row[2]

    async def tallies(self) -> dict[str, dict[str, int]]:
        """Counts under "types", "relations", "languages", "skipped" and "rows"."""
        rows = await self._scan(
            "SELECT 'types', type, count(*) FROM nodes WHERE type != 'piece' GROUP BY 2;"
            "SELECT 'relations', relation, count(*) FROM edges GROUP BY 2;"
            "SELECT 'relations', 'CONTAINS', count(parent) FROM nodes;"
            "SELECT 'languages', language, count(*) FROM files WHERE language != '' GROUP BY 2;"
            "SELECT 'skipped', skipped, count(*) FROM files WHERE skipped NOT NULL GROUP BY 2;"
            "SELECT 'rows', 'words', count(*) FROM nodes;"
            "SELECT 'rows', 'vectors', count(*) FROM nodes JOIN vectors USING (card)"
        )
        tallies: dict[str, dict[str, int]] = {}
        for group, name, count in rows:
            tallies.setdefault(group, {})[name] = count
        return tallies

    async def _blocks(self, wanted: dict[int, range]) -> dict[int, list[bytes]]:
        asked = [(label, ids.start, ids.stop) for label, ids in wanted.items()]
        found: dict[int, list[bytes]] = {}
        for label, block in await self.rows_for_each(
            "SELECT ?, block FROM texts WHERE id >= ? AND id < ?", asked
        ):
            found.setdefault(label, []).append(block)
        return found

    async def _scan(self, sql: str) -> list[Any]:
        """Read whole tables only once for each state of the index."""
        version, kept = await self.data_version(), self._scans.get(sql)
        if kept is None or kept[0] != version:
            kept = self._scans[sql] = version, await self.rows(sql)
        return kept[1]

    async def _nodes(self, condition: str, *parameters: object) -> list[Node]:
        return [Node(*row) for row in await self.rows(f"{_NODES} WHERE {condition}", parameters)]

    async def _edges(self, tables: str, keys: Iterable[int], limit: int) -> list[Edge]:
        rows = await self.rows(
            f"SELECT e.source, e.relation, e.target, e.line, e.resolved FROM {tables} LIMIT ?",
            (json_list(keys), limit),
        )
        return [Edge(s, relation, t, line, bool(proven)) for s, relation, t, line, proven in rows]


def json_list(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def phrase(word: str) -> str:
    return '"' + word.replace('"', '""') + '"'


def integers(text: str | None) -> NDArray[np.int64]:
    return np.fromstring(text or "", np.int64, sep=",")


def _progress(encoded: bytes | None) -> Progress:
    return msgspec.json.decode(encoded or b"{}", type=Progress)
