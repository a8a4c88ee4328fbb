-- The knowledge graph. Times are microseconds since 1970.

CREATE TABLE knowledge_graphs (
    id INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id < 1 << 15),
    name TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL DEFAULT 0,
    -- Its rows of knowledge_words are made again when this is not the program's.
    words_format INTEGER NOT NULL
) STRICT;

CREATE TABLE knowledge_entities (
    id INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id < 1 << 28),
    graph_id INTEGER NOT NULL REFERENCES knowledge_graphs (id),
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    created INTEGER NOT NULL,
    UNIQUE (graph_id, name)
) STRICT;

CREATE TABLE knowledge_observations (
    entity_id INTEGER NOT NULL REFERENCES knowledge_entities (id) ON DELETE CASCADE,
    -- 0 and 1 stand for the entity's name and type.
    position INTEGER NOT NULL CHECK (position >= 2 AND position < 1 << 20),
    text TEXT NOT NULL,
    created INTEGER NOT NULL,
    PRIMARY KEY (entity_id, position)
) STRICT, WITHOUT ROWID;

-- The ends are names, because a relation may be written before its entities are.
CREATE TABLE knowledge_relations (
    id INTEGER PRIMARY KEY,
    graph_id INTEGER NOT NULL REFERENCES knowledge_graphs (id),
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    type TEXT NOT NULL,
    created INTEGER NOT NULL,
    UNIQUE (graph_id, source, target, type)
) STRICT;
CREATE INDEX knowledge_relations_by_target ON knowledge_relations (graph_id, target);

-- Other programs' files that a setting has named. Each is imported only once.
CREATE TABLE adopted_files (
    path TEXT PRIMARY KEY,
    namespace TEXT NOT NULL,
    imported INTEGER NOT NULL           -- 0 while there has been no file at the path
) STRICT, WITHOUT ROWID;

-- The rest is derived from the tables above. Each text is known by a key,
--     graph_id << 48 | entity_id << 20 | position
-- so that a namespace is a range of keys, and a match names its entity with no join.

CREATE VIRTUAL TABLE knowledge_trigrams USING fts5 (
    text, content = '', contentless_delete = 1, tokenize = 'trigram case_sensitive 1'
);

-- The words come from words.index_words.
CREATE VIRTUAL TABLE knowledge_words USING fts5 (
    text, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);

-- Each trigram with its key, for queries that are shorter than one.
CREATE VIRTUAL TABLE knowledge_trigram_uses USING fts5vocab (knowledge_trigrams, instance);

-- The texts that get a vector. Ids are never reused and vectors are made in order of id, so one
-- number says how far a model, or a copy of its vectors in RAM, has got.
CREATE TABLE knowledge_texts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key INTEGER NOT NULL UNIQUE
) STRICT;

CREATE TABLE knowledge_models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    dimensions INTEGER NOT NULL,
    last_text_id INTEGER NOT NULL
) STRICT;

CREATE TABLE knowledge_vectors (
    text_id INTEGER NOT NULL REFERENCES knowledge_texts (id) ON DELETE CASCADE,
    model_id INTEGER NOT NULL REFERENCES knowledge_models (id) ON DELETE CASCADE,
    vector BLOB NOT NULL,               -- int8, see vectors.quantize
    PRIMARY KEY (text_id, model_id)
) STRICT, WITHOUT ROWID;
