"""Databases laid out as WrongSynapse and MUKI lay theirs out."""

import contextlib
import json

import apsw
import sqlite_vec

EARLIER = 1_700_000_000_000
_LATER_COLUMNS = """, memory_kind TEXT DEFAULT 'general', importance REAL DEFAULT 0.5,
    expires_at INTEGER, last_accessed_at INTEGER, tags TEXT DEFAULT '[]'"""


@contextlib.contextmanager
def wrongsynapse(path, version=4):
    """Yields it open, with what is written still in its -wal file."""
    with _database(path) as database:
        database.execute(
            f"""
            CREATE TABLE entities (id TEXT PRIMARY KEY, type TEXT, scope_path TEXT, name TEXT,
                content TEXT, metadata TEXT, confidence REAL DEFAULT 1.0, created_at INTEGER,
                updated_at INTEGER {_LATER_COLUMNS if version > 1 else ""});
            CREATE TABLE relations (id TEXT PRIMARY KEY, source_id TEXT, target_id TEXT,
                relation TEXT, weight REAL DEFAULT 1.0, created_at INTEGER);
            CREATE TABLE memory_candidates (id TEXT PRIMARY KEY, content TEXT, scope_path TEXT,
                extracted_from TEXT, confidence REAL DEFAULT 0.7, status TEXT DEFAULT 'pending',
                created_at INTEGER);
            CREATE VIRTUAL TABLE entities_fts USING fts5 (name, content, scope_path);
            CREATE VIRTUAL TABLE vec_entities USING vec0 (embedding float[384], +entity_id TEXT);
            PRAGMA user_version = {version};
            """
        )
        yield WrongSynapse(database)


class WrongSynapse:
    def __init__(self, database):
        self._database = database
        self._now = EARLIER

    def memory(self, key, text, scope="proj:app", **columns):
        row = {"id": key, "type": "memory_entry", "scope_path": scope, "name": text[:80]}
        self._insert("entities", row | {"content": text, "updated_at": self._now + 1} | columns)

    def edge(self, source, relation, target):
        row = {"source_id": source, "relation": relation, "target_id": target}
        self._insert("relations", row | {"id": str(self._now)})

    def candidate(self, key, text, **columns):
        self._insert("memory_candidates", {"id": key, "content": text} | columns)

    def _insert(self, table, row):
        self._now += 1
        _insert(self._database, table, {"created_at": self._now} | row)


def muki(path, rows):
    with _database(path) as database:
        database.execute(
            """
            CREATE TABLE memories (id INTEGER PRIMARY KEY, content TEXT NOT NULL,
                embedding BLOB NOT NULL, importance REAL DEFAULT 0.5, created_at INTEGER NOT NULL,
                expires_at INTEGER, metadata TEXT);
            CREATE VIRTUAL TABLE vec_index USING vec0 (
                memory_id INTEGER PRIMARY KEY, embedding FLOAT[1536]);
            """
        )
        for row in rows:
            _insert(database, "memories", {"embedding": bytes(6144), "created_at": EARLIER} | row)
    return path


def contents(folder):
    """Every file in it, to show that none was changed or added."""
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@contextlib.contextmanager
def _database(path):
    path.parent.mkdir(exist_ok=True)
    with contextlib.closing(apsw.Connection(str(path))) as database:
        database.enable_load_extension(True)
        database.load_extension(sqlite_vec.loadable_path())
        database.pragma("journal_mode", "wal")
        yield database


def _insert(database, table, row):
    values = [json.dumps(v) if isinstance(v, dict | list) else v for v in row.values()]
    database.execute(
        f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", values
    )
