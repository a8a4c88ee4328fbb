"""Writing one workspace's index. Every method blocks, and each change is one transaction."""

import contextlib
import itertools
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import apsw
import msgspec

from synapsed_ingest.graph import GraphUpdater
from synapsed_ingest.listing import folders_above
from synapsed_ingest.rows import Analysis, FileUpdate, NodeRow
from synapsed_shared.heap import trim_heap
from synapsed_shared.index_format import (
    CHANGED_IN,
    COMMITS,
    DRAFT,
    SCHEMA,
    Progress,
    RunCounts,
    block_ids,
    folder_of,
    node_key,
)
from synapsed_shared.store import file_identity
from synapsed_shared.words import index_words

_NODE_COLUMNS = 11
# Vectors that no node uses are kept up to this many, or as many as are in use if that is more.
_SPARE_VECTORS = 20_000
_UNMERGED_ROWS = 20_000
_MERGED_PAGES = 500
# A larger change has its words left out of recent_words, and readers start afresh.
_RECENT_FILES = 100
_BUSY_MILLISECONDS = 10_000


class Known(NamedTuple):
    stamp: int | None
    digest: int | None


class PendingCard(NamedTuple):
    node_id: int
    card: int
    text: str


def delete_index(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


class IndexWriter:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            # The log of a deleted index must not be replayed into the new one.
            delete_index(path)
            path.touch(mode=0o600)
        self._path = path
        self._identity = file_identity(path)
        self._db = apsw.Connection(str(path))
        self.counts = RunCounts()
        self._unmerged_rows = 0
        self._is_merging = False
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _prepare(self) -> None:
        self._db.set_busy_timeout(_BUSY_MILLISECONDS)
        self._db.transaction_mode = "IMMEDIATE"
        self._db.execute(
            "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA journal_size_limit = 4000000; PRAGMA cache_size = -48000;"
            "PRAGMA wal_autocheckpoint = 4000"
        ).fetchall()
        if not self._value("SELECT count(*) FROM sqlite_schema"):
            with self._changing_nodes():
                self._db.execute(SCHEMA)
                self._add_folder("")
        self.graph = GraphUpdater(self._db)

    def close(self) -> None:
        self._db.close()

    def is_in_place(self) -> bool:
        return file_identity(self._path) == self._identity

    def known_files(self) -> dict[str, Known]:
        rows = self._db.execute(
            "SELECT path, stamp, digest FROM files WHERE language != '' OR skipped IS NOT NULL"
        )
        return {path: Known(stamp, digest) for path, stamp, digest in rows}

    def report(self, progress: Progress) -> None:
        progress.counts = self.counts
        if progress.state in ("embedding", "ready"):
            self._set("was_complete", "yes")
        self._set("progress", msgspec.json.encode(progress))

    def report_unchecked(self) -> None:
        """The disk may have changed since the last report. A failure stands until it is mended."""
        last = msgspec.json.decode(self._get("progress") or b"{}", type=Progress)
        if last.state != "failed":
            self.report(Progress(pending_vectors=last.pending_vectors))

    def use_recipe(self, recipe: str) -> bool:
        """Have every file parsed again if it was parsed another way. True if so."""
        with self._db:
            changed: bool = self._get("recipe") != recipe
            if changed:
                self._set("recipe", recipe)
                self._forget_stamps()
        return changed

    def use_model(self, name: str) -> bool:
        """Drop another model's vectors. True if so: parsing then has to queue the cards again."""
        with self._db:
            previous = self._get("model")
            self._set("model", name)
            changed = previous not in (None, name)
            if changed:
                self._db.execute("DELETE FROM vectors; DELETE FROM pending_vectors")
                self._forget_stamps()
        return changed

    def apply(self, updates: Collection[FileUpdate], removals: Collection[str] = ()) -> None:
        with self._changing_nodes():
            emptied: set[str] = set()
            for path in removals:
                self.counts.entities_deleted += len(self._remove(path))
                emptied.update(folders_above(path))
            for update in updates:
                if update.analysis is None:
                    self._db.execute(
                        "UPDATE files SET stamp = ? WHERE path = ?", (update.stamp, update.path)
                    )
                    continue
                self._replace(update, update.analysis)
                if update.analysis.skipped:
                    emptied.update(folders_above(update.path))
            self._remove_empty(emptied - {""})

    def stored_commits(self) -> dict[str, tuple[int | None, bytes]]:
        """Each commit's digest and facts, by its hash."""
        rows = self._db.execute(
            "SELECT path, digest, facts FROM files JOIN contents ON file_id = id"
            " WHERE path > ?1 AND path < ?1 || 'g'",
            (COMMITS,),
        )
        return {path.removeprefix(COMMITS): (digest, facts) for path, digest, facts in rows}

    def apply_commits(
        self, updates: list[FileUpdate], removals: list[str], links: Iterable[tuple[int, int]]
    ) -> None:
        """``links``, pairs of a commit's key and a file's, replace all that there were."""
        with self._changing_nodes():
            self._db.execute(
                "DELETE FROM edges WHERE file IN (SELECT key FROM files f CROSS JOIN nodes n"
                " ON n.id = f.first_node WHERE path > ?1 AND path < ?1 || 'g')",
                (COMMITS,),
            )
            for path in [*removals, *(update.path for update in updates)]:
                self.counts.entities_deleted += len(self._remove(path))
            for update in updates:
                assert update.analysis
                self._insert(update, update.analysis)
            self.counts.entities_created += len(updates)
            self._db.executemany(
                "INSERT OR IGNORE INTO edges (file, line, source, relation, target, resolved)"
                " VALUES (?1, 0, ?2, ?3, ?1, 1)",
                ((commit, file, CHANGED_IN) for commit, file in links),
            )

    def update_graph(self) -> None:
        self.graph.update()

    def pending_cards(self, limit: int) -> list[PendingCard]:
        """Source before tests, and the latest saved first."""
        rows = self._db.execute(
            "SELECT node_id, card, text FROM pending_vectors ORDER BY role, node_id DESC LIMIT ?",
            (limit,),
        )
        return [PendingCard(*row) for row in rows]

    def pending_card_count(self) -> int:
        return int(self._value("SELECT count(*) FROM pending_vectors"))

    def store_vectors(self, cards: list[PendingCard], vectors: list[bytes]) -> None:
        self.put_vectors(dict(zip((card.card for card in cards), vectors, strict=True)))
        self.counts.embeddings_stored += len(cards)

    def put_vectors(self, by_card: dict[int, bytes]) -> None:
        with self._db:
            self._db.executemany(
                "INSERT OR IGNORE INTO vectors (card, vector) VALUES (?, ?)", by_card.items()
            )
            self._db.executemany(
                "DELETE FROM pending_vectors WHERE node_id IN"
                " (SELECT id FROM nodes WHERE card = ?)",
                ((card,) for card in by_card),
            )

    def merge_words(self) -> bool:
        """A step in merging what a large change left in pieces, which doubles look-up speed.

        True if there is more to do.
        """
        is_starting = self._unmerged_rows > _UNMERGED_ROWS
        if is_starting or self._is_merging:
            if is_starting:
                self._unmerged_rows = 0
            before = self._db.total_changes()
            # A negative number asks for one segment in the end, and a positive one goes on with it.
            pages = -_MERGED_PAGES if is_starting else _MERGED_PAGES
            self._db.execute("INSERT INTO words (words, rank) VALUES ('merge', ?)", (pages,))
            self._is_merging = self._db.total_changes() - before > 1
        return self._is_merging

    def tidy(self) -> None:
        """Drop the oldest unused vectors, and give memory back."""
        in_use = self._value("SELECT count(*) FROM nodes WHERE card IS NOT NULL")
        excess = self._value("SELECT count(*) FROM vectors") - in_use - max(in_use, _SPARE_VECTORS)
        if excess > 0:
            self._db.execute(
                "DELETE FROM vectors WHERE id IN (SELECT id FROM vectors v WHERE NOT EXISTS"
                " (SELECT 1 FROM nodes WHERE card = v.card) ORDER BY id LIMIT ?)",
                (excess,),
            )
        self._db.release_memory()
        trim_heap()

    def empty_log(self) -> bool:
        """False if a reader is in the way, which is not worth making a save wait."""
        self._db.set_busy_timeout(0)
        try:
            self._db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
        except apsw.BusyError:
            return False
        finally:
            self._db.set_busy_timeout(_BUSY_MILLISECONDS)
        return True

    @contextlib.contextmanager
    def _changing_nodes(self) -> Iterator[None]:
        """A transaction whose words go in last, or FTS5 would write a segment for each file."""
        # By file.
        self._new_words: list[list[tuple[int, str, str, str]]] = []
        with self._db:
            yield
            self._db.executemany(
                "INSERT INTO words (rowid, name, context, body) VALUES (?, ?, ?, ?)",
                itertools.chain(*self._new_words),
            )
            if 0 < len(self._new_words) <= _RECENT_FILES:
                self._keep_recent_words()
        self._unmerged_rows += sum(map(len, self._new_words))
        self._new_words = []

    def _keep_recent_words(self) -> None:
        self._db.executemany(
            "INSERT INTO recent_words VALUES (?, ?)",
            (
                (rows[0][0], "\n".join(words for row in rows for words in row[1:]))
                for rows in self._new_words
            ),
        )
        self._db.execute(
            "DELETE FROM recent_words WHERE first_node <="
            " (SELECT first_node FROM recent_words ORDER BY 1 DESC LIMIT 1 OFFSET ?)",
            (_RECENT_FILES,),
        )

    def _replace(self, update: FileUpdate, analysis: Analysis) -> None:
        before = self._remove(update.path)
        if not analysis.skipped:
            self._add_folder(folder_of(update.path))
            self._db.execute("INSERT OR IGNORE INTO graph_pending VALUES (?)", (update.path,))
        self._insert(update, analysis)
        if analysis.problem == DRAFT:
            return
        after = {node.key for node in analysis.nodes}
        self.counts.entities_created += len(after - before)
        self.counts.entities_updated += len(after & before)
        self.counts.entities_deleted += len(before - after)
        self.counts.files_parsed += not analysis.skipped
        self.counts.files_failed += bool(analysis.problem)

    def _insert(self, update: FileUpdate, analysis: Analysis) -> None:
        first = 1 + (self._value("SELECT seq FROM sqlite_sequence WHERE name = 'nodes'") or 0)
        nodes = list(enumerate(analysis.nodes, first))
        self._db.execute(
            "INSERT INTO files (path, stamp, digest, language, role, skipped, problem, first_node,"
            " node_count) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(update.path, update.stamp, update.digest),
                *(analysis.language, analysis.role, analysis.skipped, analysis.problem),
                *(first, len(nodes)),
            ),
        )
        file_id = self._db.last_insert_rowid()
        if analysis.language or analysis.text:
            self._db.execute("INSERT INTO contents VALUES (?, ?)", (file_id, analysis.facts))
            blocks = zip(block_ids(file_id), analysis.text, strict=False)
            self._db.executemany("INSERT INTO texts VALUES (?, ?)", blocks)
        self._db.executemany(
            "INSERT INTO nodes (id, file_id, key, parent, type, kind, name, qualified_name,"
            " signature, doc, start_line, end_line, card) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)",
            [(n, file_id, *msgspec.structs.astuple(node)[:_NODE_COLUMNS]) for n, node in nodes],
        )
        if words := [(n, x.name_words, x.context_words, x.body_words) for n, x in nodes]:
            self._new_words.append(words)
        self._db.executemany(
            "INSERT INTO pending_vectors SELECT ?1, ?2, ?3, ?4"
            " WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE card = ?3)",
            [(n, analysis.role, x.card, x.card_text) for n, x in nodes if x.card is not None],
        )

    def _remove(self, path: str) -> set[int]:
        """Returns the keys of the entities that it had. Those of a draft were never counted."""
        row = self._db.execute(
            "SELECT id, language, problem, first_node, first_node + node_count - 1 FROM files"
            " WHERE path = ?",
            (path,),
        ).fetchone()
        if row is None:
            return set()
        file_id, language, problem, first, last = row
        if language:
            self._db.execute("INSERT OR IGNORE INTO graph_pending VALUES (?)", (path,))
        self._db.executemany(
            "DELETE FROM words WHERE rowid = ?", ((n,) for n in range(first, last + 1))
        )
        blocks = block_ids(file_id)
        self._db.execute("DELETE FROM texts WHERE id BETWEEN ? AND ?", (blocks[0], blocks[-1]))
        keys = self._db.execute(
            "DELETE FROM files WHERE id = :file; DELETE FROM contents WHERE file_id = :file;"
            "DELETE FROM recent_words WHERE first_node BETWEEN :first AND :last;"
            "DELETE FROM pending_vectors WHERE node_id BETWEEN :first AND :last;"
            "DELETE FROM nodes WHERE id BETWEEN :first AND :last RETURNING key",
            {"file": file_id, "first": first, "last": last},
        )
        return {key for (key,) in keys if problem != DRAFT}

    def _add_folder(self, path: str) -> None:
        if self._value("SELECT 1 FROM files WHERE path = ?", path):
            return
        name = path[len(folder_of(path)) : -1]
        if path:
            self._add_folder(folder_of(path))
        node = NodeRow(
            key=node_key(path),
            parent=node_key(folder_of(path)) if path else None,
            type="directory" if path else "project",
            name=name,
            name_words=index_words(name),
            context_words=index_words(folder_of(path)),
        )
        self._insert(FileUpdate(path, None), Analysis(nodes=[node]))
        self.counts.entities_created += 1

    def _remove_empty(self, folders: Iterable[str]) -> None:
        for folder in folders:
            # "0" is the character after "/".
            if not self._value(
                "SELECT 1 FROM files WHERE path > ? AND path < ? AND language != '' LIMIT 1",
                *(folder, folder[:-1] + "0"),
            ):
                self.counts.entities_deleted += len(self._remove(folder))

    def _forget_stamps(self) -> None:
        self._db.execute("UPDATE files SET stamp = NULL, digest = NULL")

    def _get(self, name: str) -> Any:
        return self._value("SELECT value FROM meta WHERE name = ?", name)

    def _set(self, name: str, value: str | bytes) -> None:
        if self._get(name) != value:
            self._db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    def _value(self, sql: str, *parameters: str) -> Any:
        return self._db.execute(sql, parameters).get
