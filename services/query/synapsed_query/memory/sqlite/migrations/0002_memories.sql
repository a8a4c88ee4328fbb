-- Times are Unix milliseconds. See memory/model.py for what each field means.

CREATE TABLE store_values (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE memories (
    -- This store's own handle, in order of writing and never reused.
    entry INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    project_id INTEGER NOT NULL REFERENCES projects (id),
    kind TEXT NOT NULL,
    importance REAL NOT NULL,
    confidence REAL NOT NULL,
    permanent INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    stated_at INTEGER NOT NULL,
    expires_at INTEGER,
    archived_at INTEGER,
    last_accessed_at INTEGER,
    reinforced_at INTEGER,
    decayed_at INTEGER,
    -- These three are derived, for searching.
    superseded INTEGER NOT NULL,
    statement INTEGER NOT NULL,
    word_count INTEGER NOT NULL,
    client TEXT NOT NULL,
    tags TEXT NOT NULL,                 -- a JSON array
    metadata TEXT NOT NULL,             -- a JSON object
    text TEXT NOT NULL
);
CREATE INDEX memories_by_importance ON memories (project_id, importance, updated_at);
CREATE INDEX memories_by_update ON memories (project_id, updated_at);
CREATE INDEX memories_by_statement ON memories (statement);
CREATE INDEX memories_by_expiry ON memories (expires_at) WHERE expires_at IS NOT NULL;

-- Code as it was when a memory was written about it. Kept while an anchor names it.
CREATE TABLE snapshots (digest TEXT PRIMARY KEY, text TEXT NOT NULL);

-- Every memory has at least the one at position 0, which is its scope.
CREATE TABLE memory_anchors (
    entry INTEGER NOT NULL REFERENCES memories (entry) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    scope TEXT NOT NULL,
    relation TEXT NOT NULL,
    snapshot TEXT REFERENCES snapshots (digest) DEFERRABLE INITIALLY DEFERRED,
    git_commit TEXT NOT NULL,
    PRIMARY KEY (entry, position)
) WITHOUT ROWID;
CREATE INDEX memory_anchors_by_scope ON memory_anchors (scope);
CREATE INDEX memory_anchors_by_snapshot ON memory_anchors (snapshot) WHERE snapshot IS NOT NULL;

CREATE TABLE memory_successors (
    entry INTEGER NOT NULL REFERENCES memories (entry) ON DELETE CASCADE,
    successor TEXT NOT NULL REFERENCES memories (id) DEFERRABLE INITIALLY DEFERRED,
    linked_at INTEGER NOT NULL,
    bidirectional INTEGER NOT NULL,
    PRIMARY KEY (entry, successor)
) WITHOUT ROWID;
CREATE INDEX memory_successors_by_successor ON memory_successors (successor);

CREATE TABLE memory_history (
    position INTEGER PRIMARY KEY,
    entry INTEGER NOT NULL REFERENCES memories (entry) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    action TEXT NOT NULL,
    client TEXT NOT NULL,
    previous TEXT NOT NULL              -- a JSON object
);
CREATE INDEX memory_history_by_entry ON memory_history (entry);

CREATE TABLE candidates (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    project_id INTEGER REFERENCES projects (id),
    scope TEXT,
    confidence REAL NOT NULL,
    status TEXT NOT NULL,
    source TEXT,
    client TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    decided_at INTEGER,
    memory_id TEXT,
    text TEXT NOT NULL
);
CREATE INDEX candidates_by_age ON candidates (created_at);

-- All below is derived from the tables above, and can be made again from them.

-- rowid is the memory's entry. Rebuilt when store_values 'words_format' is not the program's.
CREATE VIRTUAL TABLE memory_words USING fts5 (
    words, content = '', contentless_delete = 1, tokenize = 'ascii'
);
CREATE VIRTUAL TABLE memory_word_uses USING fts5vocab (memory_words, instance);

-- Each model has a sqlite-vec table of its own, memory_vectors_<id>, made when it is first used.
CREATE TABLE memory_models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    dimensions INTEGER NOT NULL
);

-- The latest change to each entry, deletion included. A process's cache catches up by revision.
CREATE TABLE memory_revisions (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    entry INTEGER NOT NULL UNIQUE
);
