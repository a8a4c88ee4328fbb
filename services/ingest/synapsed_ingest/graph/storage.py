"""The graph's SQL: the public `edges` and `unbound`, and the tables that keep them up to date."""

from collections.abc import Iterator
from contextlib import contextmanager

import apsw
import msgspec

from synapsed_shared.index_format import BLOCKS_PER_FILE, node_key, unpack_text
from synapsed_shared.parsing.facts import Facts, decode_facts

_SCHEMA = """
-- Every indexed file, as it was when graph_pending was last consumed.
CREATE TABLE IF NOT EXISTS graph_files (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    language TEXT NOT NULL,
    declarations BLOB NOT NULL
);
-- What can be found without knowing its file. See changes.offers_of.
CREATE TABLE IF NOT EXISTS graph_offers (
    key TEXT NOT NULL,
    file INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    PRIMARY KEY (key, file, symbol)
) WITHOUT ROWID;
-- Fingerprints of the keys that resolving a file read.
CREATE TABLE IF NOT EXISTS graph_reads (file INTEGER PRIMARY KEY, keys BLOB NOT NULL);
-- Files whose edges are out of date.
CREATE TABLE IF NOT EXISTS graph_stale (file INTEGER PRIMARY KEY);
"""

# (key, qualified name or "")
Offer = tuple[str, str]
# (source, relation, target, line, resolved)
EdgeRow = tuple[int, str, int, int, bool]


class Resolved(msgspec.Struct, array_like=True, gc=False):
    """What resolving one file found."""

    path: str
    edges: list[EdgeRow]
    unbound: dict[str, int]
    # Fingerprints of the keys that it read.
    reads: bytes
    # Why some edges are missing.
    fault: str = ""


class GraphStorage:
    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def create_tables(self) -> None:
        with self._db:
            self._db.execute(_SCHEMA)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._db:
            yield

    def take_pending(self, limit: int) -> list[str]:
        rows = self._db.execute(
            "DELETE FROM graph_pending WHERE path IN (SELECT path FROM graph_pending LIMIT ?)"
            " RETURNING path",
            (limit,),
        )
        return [path for (path,) in rows]

    def is_pending(self, path: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM graph_pending WHERE path = ?", (path,)).get)

    def indexed(self, path: str) -> tuple[str, Facts] | None:
        """The language and facts of a file in the index."""
        row = self._db.execute(
            "SELECT language, facts FROM files JOIN contents ON file_id = id WHERE path = ?",
            (path,),
        ).get
        return (row[0], decode_facts(row[1])) if row else None

    def text(self, path: str) -> str | None:
        rows = self._db.execute(
            "SELECT block FROM files f JOIN texts t ON t.id >= f.id * ?1 AND t.id < (f.id + 1) * ?1"
            " WHERE path = ?2 ORDER BY t.id",
            (BLOCKS_PER_FILE, path),
        )
        blocks = [block for (block,) in rows]
        return unpack_text(blocks) if blocks else None

    def declared(self, path: str) -> tuple[str, bytes] | None:
        """The language and packed declarations that the edges were last based on."""
        row: tuple[str, bytes] | None = self._db.execute(
            "SELECT language, declarations FROM graph_files WHERE path = ?", (path,)
        ).get
        return row

    def declare(self, path: str, language: str, declarations: bytes, offers: set[Offer]) -> None:
        file = self._db.execute(
            "INSERT INTO graph_files (path, language, declarations) VALUES (?1, ?2, ?3)"
            " ON CONFLICT (path) DO UPDATE SET language = ?2, declarations = ?3 RETURNING id",
            (path, language, declarations),
        ).get
        self._db.executemany(
            "INSERT INTO graph_offers VALUES (?, ?, ?)",
            [(key, file, symbol) for key, symbol in offers],
        )
        self.mark_stale([file])

    def withdraw(self, path: str, offers: set[Offer]) -> None:
        if offers:
            file = self._id_of(path)
            self._db.executemany(
                "DELETE FROM graph_offers WHERE key = ? AND file = ? AND symbol = ?",
                [(key, file, symbol) for key, symbol in offers],
            )

    def forget(self, path: str) -> None:
        self._db.execute(
            "DELETE FROM graph_reads WHERE file = :id; DELETE FROM graph_stale WHERE file = :id;"
            "DELETE FROM graph_files WHERE id = :id;"
            "DELETE FROM edges WHERE file = :key; DELETE FROM unbound WHERE file = :key",
            {"id": self._id_of(path), "key": node_key(path)},
        )

    def offered(self, key: str) -> list[tuple[str, str]]:
        """The (path, qualified name) pairs under a key, in an order that every build shares."""
        rows = self._db.execute(
            "SELECT path, symbol FROM graph_offers JOIN graph_files ON id = file WHERE key = ?",
            (key,),
        )
        return sorted((path, symbol) for path, symbol in rows)

    def reads(self) -> Iterator[tuple[int, bytes]]:
        """Of each file that is not stale already."""
        yield from self._db.execute(
            "SELECT file, keys FROM graph_reads WHERE file NOT IN graph_stale"
        )

    def mark_stale(self, files: list[int]) -> None:
        self._db.executemany(
            "INSERT OR IGNORE INTO graph_stale VALUES (?)", [(file,) for file in files]
        )

    def stale_paths(self) -> list[str]:
        rows = self._db.execute("SELECT path FROM graph_stale CROSS JOIN graph_files ON id = file")
        return sorted(path for (path,) in rows)

    def replace_edges(self, resolved: Resolved) -> None:
        key = node_key(resolved.path)
        self._db.execute(
            "DELETE FROM edges WHERE file = :key; DELETE FROM unbound WHERE file = :key;"
            "DELETE FROM graph_stale WHERE file = :id;"
            "INSERT OR REPLACE INTO graph_reads VALUES (:id, :reads)",
            {"id": self._id_of(resolved.path), "key": key, "reads": resolved.reads},
        )
        self._db.executemany(
            "INSERT INTO edges (file, source, relation, target, line, resolved)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            [(key, *edge) for edge in resolved.edges],
        )
        self._db.executemany(
            "INSERT INTO unbound (file, name, calls) VALUES (?, ?, ?)",
            [(key, name, calls) for name, calls in resolved.unbound.items()],
        )
        if resolved.fault:
            self._db.execute(
                "UPDATE files SET problem = ? WHERE path = ? AND path NOT IN graph_pending",
                (f"some of its references were not resolved: {resolved.fault}", resolved.path),
            )

    def _id_of(self, path: str) -> int | None:
        file: int | None = self._db.execute(
            "SELECT id FROM graph_files WHERE path = ?", (path,)
        ).get
        return file
