"""The index file: the contract between the worker that writes it and the service that reads it."""

import hashlib
import threading
from collections.abc import Iterable
from typing import Literal

import msgspec
import zstandard

from synapsed_shared.scopes import Scope

SCHEMA = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Every listed file, and every folder that holds an indexed one: 'src/', or '' for the root.
-- A changed file is replaced whole, and ids are never reused: a reader catches up by id.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL UNIQUE,
    language TEXT NOT NULL DEFAULT '',  -- '' for a folder or a skipped file
    role INTEGER NOT NULL DEFAULT 0,    -- a roles.Role
    stamp INTEGER,                      -- from stat; NULL when the file must be read again
    digest INTEGER,
    skipped TEXT,                       -- why it is not indexed
    problem TEXT,                       -- why it may be indexed only in part
    first_node INTEGER NOT NULL DEFAULT 0,  -- its nodes have consecutive ids, its own first
    node_count INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE contents (
    file_id INTEGER PRIMARY KEY,
    facts BLOB NOT NULL                 -- ParsedFile.facts
);

-- Each file's text, in blocks of lines so that showing a hit reads little of a long file.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY,             -- see block_ids
    block BLOB NOT NULL                 -- see pack_text
);

-- What search ranks: entities, and pieces of the text that lies outside symbols.
CREATE TABLE nodes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key INTEGER NOT NULL,               -- see node_key; a piece has the key of what it is part of
    file_id INTEGER NOT NULL,
    parent INTEGER,                     -- the key of what contains it; NULL for a piece
    type TEXT NOT NULL,                 -- project, package, directory, file, symbol, commit, piece
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    qualified_name TEXT NOT NULL,       -- '' unless a symbol
    signature TEXT NOT NULL,
    doc TEXT NOT NULL,
    start_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    card INTEGER                        -- hash of the text that is embedded for it
);
CREATE INDEX nodes_by_key ON nodes (key);
CREATE INDEX nodes_by_name ON nodes (name COLLATE NOCASE) WHERE type = 'symbol';
CREATE INDEX nodes_by_card ON nodes (card) WHERE card IS NOT NULL;

-- rowid is the node's id. The words come from words.index_words.
CREATE VIRTUAL TABLE words USING fts5 (
    name, context, body, content = '', contentless_delete = 1, tokenize = 'ascii'
);
-- A segment to a transaction, and little merging while a backlog is written.
INSERT INTO words (words, rank)
VALUES ('hashsize', 16777216), ('automerge', 16), ('crisismerge', 32);

-- The same words for the files saved last, since FTS5 cannot list a node's. From these a reader
-- updates what it holds in RAM. A line for each column of each of the file's nodes.
CREATE TABLE recent_words (first_node INTEGER PRIMARY KEY, words TEXT NOT NULL);

-- All from the model named in meta. They outlive their nodes for a while, so that going back to
-- a branch embeds nothing.
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    card INTEGER NOT NULL UNIQUE,
    vector BLOB NOT NULL                -- int8, see vectors.quantize
);
CREATE TABLE pending_vectors (
    node_id INTEGER PRIMARY KEY,
    role INTEGER NOT NULL,
    card INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX pending_vectors_by_role ON pending_vectors (role, node_id DESC);

-- Paths added, changed or removed since the edges were last brought up to date.
CREATE TABLE graph_pending (path TEXT PRIMARY KEY) WITHOUT ROWID;

-- CALLS, IMPORTS, EXTENDS, OVERRIDES and REFERENCES, between node keys. CONTAINS is nodes.parent.
CREATE TABLE edges (
    file INTEGER NOT NULL,              -- the key of the file that holds the reference
    line INTEGER NOT NULL,
    source INTEGER NOT NULL,            -- the enclosing symbol, or else the file
    relation TEXT NOT NULL,
    target INTEGER NOT NULL,
    resolved INTEGER NOT NULL,          -- 1 when proven, 0 when likely
    PRIMARY KEY (file, source, relation, target, line)
) WITHOUT ROWID;
CREATE INDEX edges_by_target ON edges (target);

-- Calls that might reach a symbol of this name, but could be bound to none.
CREATE TABLE unbound (
    file INTEGER NOT NULL,
    name TEXT NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (file, name)
) WITHOUT ROWID;
CREATE INDEX unbound_by_name ON unbound (name);
"""

# A commit is stored like a file with one node, at this path and its hash. Its facts are its
# changes, and it holds the edges to it from the files that it changed.
COMMITS = ".git/commit/"
CHANGED_IN = "INTRODUCED_BY_COMMIT"

# Ends the reason for skipping a file that the user can have all the same.
RESCUE = "; an exclude pattern that starts with ! brings it back"
# The problem of a file of code that has been read for its words, and waits to be read in full.
DRAFT = "only its words are indexed so far, and its symbols are on their way"

_BLOCK_LINES = 64
BLOCKS_PER_FILE = 1 << 20


class _Unpacking(threading.local):
    """Making a decompressor takes longer than using it on one block."""

    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress


_UNPACKING = _Unpacking()

State = Literal["indexing", "embedding", "ready", "failed"]


class RunCounts(msgspec.Struct):
    """What has been done since the latest request for indexing."""

    entities_created: int = 0
    entities_updated: int = 0
    entities_deleted: int = 0
    files_parsed: int = 0
    files_failed: int = 0
    embeddings_stored: int = 0


class Progress(msgspec.Struct):
    """The worker's report, kept in ``meta`` under "progress"."""

    # The stamp of the latest request for which the worker has compared the disk with the index.
    requested: int = 0
    state: State = "indexing"
    pending_files: int = 0
    # The first few of them.
    pending_paths: list[str] = []
    # All code has its words, though some is still a draft.
    is_drafted: bool = False
    pending_vectors: int = 0
    # Parse and embed jobs under way, and the workers that take them.
    queued_jobs: int = 0
    workers: int = 0
    # The Unix time at which the state became "indexing", or 0 while it is not.
    behind_since: float = 0.0
    # How changes are noticed: "events", "timer" or "off", and why when it is not by events.
    watching: str = "off"
    watch_problem: str = ""
    # Why the state is "failed".
    error: str = ""
    # Why vectors are not being made.
    model_problem: str = ""
    counts: RunCounts = msgspec.field(default_factory=RunCounts)


def hash64(data: bytes) -> int:
    """A hash that fits a SQLite integer."""
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


def scope_key(scope: Scope) -> int:
    """An entity's key: the same in every build of every index, whatever the project is called."""
    if scope.package or scope.commit:
        return node_key("", scope.local)
    return node_key(scope.path + "/" * scope.is_directory, scope.symbol)


def node_key(path: str, qualified_name: str = "") -> int:
    """The key of the file or folder at a path as ``files`` has it, or of a symbol in it."""
    return hash64(f"{path}\0{qualified_name}".encode())


def folder_of(path: str) -> str:
    """The folder that holds a file or folder, as ``files`` has it."""
    return path[: path.rfind("/", 0, -1) + 1]


def pack_text(text: str) -> list[bytes]:
    lines, compress = text.encode().split(b"\n"), zstandard.ZstdCompressor(3).compress
    starts = range(0, len(lines), _BLOCK_LINES)
    return [compress(b"\n".join(lines[start : start + _BLOCK_LINES])) for start in starts]


def block_ids(file_id: int, first: int = 1, last: int = BLOCKS_PER_FILE * _BLOCK_LINES) -> range:
    """Of the blocks that would hold these lines, from 1 and inclusive, or else any."""
    start = file_id * BLOCKS_PER_FILE
    return range(start + (first - 1) // _BLOCK_LINES, start + (last - 1) // _BLOCK_LINES + 1)


def unpack_text(blocks: Iterable[bytes]) -> str:
    """Raises ZstdError if it is damaged."""
    try:
        return b"\n".join(map(_UNPACKING.decompress, blocks)).decode()
    except UnicodeDecodeError as error:
        raise zstandard.ZstdError(error) from error


def unpack_lines(blocks: Iterable[bytes], first: int, last: int) -> list[str]:
    """From the blocks that :func:`block_ids` names for these lines."""
    skipped = (first - 1) % _BLOCK_LINES
    end = skipped + last - first + 1
    return unpack_text(blocks).split("\n", end)[skipped:end]
