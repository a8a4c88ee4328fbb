-- The tables are those of ../../sqlite/migrations, which explains them. Only differences are noted.
-- A B-tree entry holds at most 2.7 kB, so text of any length is indexed by hash, digest or SP-GiST.

-- One row, which every write transaction locks first.
CREATE TABLE synapsed_state (
    id boolean PRIMARY KEY DEFAULT true CHECK (id),
    version integer NOT NULL,
    writes bigint NOT NULL
) WITH (fillfactor = 10);
INSERT INTO synapsed_state VALUES (true, 0, 0);

CREATE TABLE store_values (name text PRIMARY KEY, value bigint NOT NULL);

CREATE TABLE projects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text NOT NULL,
    name text NOT NULL,
    EXCLUDE USING hash (key WITH =),
    EXCLUDE USING hash (name WITH =)
);

CREATE TABLE project_keys (
    key text NOT NULL,
    project_id bigint NOT NULL REFERENCES projects,
    EXCLUDE USING hash (key WITH =)
);

-- These three hold what is true of one store only. `store` is the id in that store's folder.
CREATE TABLE checkouts (
    store text NOT NULL,
    location text NOT NULL,
    project_id bigint NOT NULL REFERENCES projects,
    key text NOT NULL,
    head text NOT NULL
);
CREATE INDEX ON checkouts (store);

CREATE TABLE adopted_files (
    store text NOT NULL,
    path text NOT NULL,
    namespace text NOT NULL,
    imported boolean NOT NULL
);
CREATE INDEX ON adopted_files (store);

CREATE TABLE store_models (store text, model text, PRIMARY KEY (store, model));

CREATE TABLE memories (
    entry bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    project_id bigint NOT NULL REFERENCES projects,
    kind text NOT NULL,
    importance double precision NOT NULL,
    confidence double precision NOT NULL,
    permanent boolean NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    stated_at bigint NOT NULL,
    expires_at bigint,
    archived_at bigint,
    last_accessed_at bigint,
    reinforced_at bigint,
    decayed_at bigint,
    superseded boolean NOT NULL,
    statement bigint NOT NULL,
    word_count integer NOT NULL,
    client text NOT NULL,
    -- JSON as text, since jsonb would reorder keys, respell numbers and refuse \u0000.
    tags text NOT NULL,
    metadata text NOT NULL,
    text text NOT NULL
) WITH (fillfactor = 90);
CREATE INDEX ON memories (project_id, importance, updated_at, entry);
CREATE INDEX ON memories (project_id, updated_at, entry);
CREATE INDEX ON memories (statement);
CREATE INDEX ON memories USING gin ((lower(tags COLLATE "C")::jsonb) jsonb_path_ops)
    WITH (gin_pending_list_limit = 64);
CREATE INDEX ON memories (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE snapshots (digest text COLLATE "C" PRIMARY KEY, text text NOT NULL);

CREATE TABLE memory_anchors (
    entry bigint NOT NULL REFERENCES memories ON DELETE CASCADE,
    position integer NOT NULL,
    scope text COLLATE "C" NOT NULL,
    relation text NOT NULL,
    snapshot text COLLATE "C" REFERENCES snapshots DEFERRABLE INITIALLY DEFERRED,
    git_commit text NOT NULL,
    PRIMARY KEY (entry, position)
);
CREATE INDEX ON memory_anchors USING spgist (scope);
CREATE INDEX ON memory_anchors (snapshot) WHERE snapshot IS NOT NULL;

CREATE TABLE memory_successors (
    entry bigint NOT NULL REFERENCES memories ON DELETE CASCADE,
    successor text COLLATE "C" NOT NULL REFERENCES memories (id) DEFERRABLE INITIALLY DEFERRED,
    linked_at bigint NOT NULL,
    bidirectional boolean NOT NULL,
    PRIMARY KEY (entry, successor)
);
CREATE INDEX ON memory_successors (successor);

CREATE TABLE memory_history (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    entry bigint NOT NULL REFERENCES memories ON DELETE CASCADE,
    at bigint NOT NULL,
    action text NOT NULL,
    client text NOT NULL,
    previous text NOT NULL
);
CREATE INDEX ON memory_history (entry);

CREATE TABLE candidates (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    project_id bigint REFERENCES projects,
    scope text COLLATE "C",
    confidence double precision NOT NULL,
    status text NOT NULL,
    source text,
    client text NOT NULL,
    created_at bigint NOT NULL,
    decided_at bigint,
    memory_id text,
    text text NOT NULL
);
CREATE INDEX ON candidates (created_at, position);
CREATE INDEX ON candidates (project_id);

-- A word has one position for each use. A tsvector holds 1 MB, so a long memory has several.
CREATE TABLE memory_words (
    entry bigint NOT NULL,
    part integer NOT NULL,
    words tsvector NOT NULL,
    PRIMARY KEY (entry, part)
);
-- Every search reads the whole pending list, which by default grows to 4 MB.
CREATE INDEX ON memory_words USING gin (words) WITH (gin_pending_list_limit = 64);

CREATE TABLE memory_models (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    dimensions integer NOT NULL
);

CREATE TABLE memory_vectors (
    entry bigint NOT NULL,
    model_id integer NOT NULL REFERENCES memory_models ON DELETE CASCADE,
    embedding vector NOT NULL,
    PRIMARY KEY (entry, model_id)
);

CREATE TABLE memory_revisions (
    revision bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    entry bigint NOT NULL UNIQUE
);

CREATE TABLE knowledge_graphs (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY CHECK (id < 1 << 15),
    name text NOT NULL UNIQUE,
    revision bigint NOT NULL DEFAULT 0,
    words_format integer NOT NULL
);

-- A name is found by a digest of it and its graph's id.
CREATE TABLE knowledge_entities (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY CHECK (id < 1 << 28),
    graph_id integer NOT NULL REFERENCES knowledge_graphs,
    created bigint NOT NULL,
    digest bytea NOT NULL UNIQUE,
    name text NOT NULL,
    type text NOT NULL
);
CREATE INDEX ON knowledge_entities (graph_id, id);

CREATE TABLE knowledge_observations (
    entity_id bigint NOT NULL REFERENCES knowledge_entities ON DELETE CASCADE,
    position integer NOT NULL CHECK (position >= 2 AND position < 1 << 20),
    text text NOT NULL,
    created bigint NOT NULL,
    PRIMARY KEY (entity_id, position)
);

CREATE TABLE knowledge_relations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    graph_id integer NOT NULL REFERENCES knowledge_graphs,
    created bigint NOT NULL,
    source_digest bytea NOT NULL,
    target_digest bytea NOT NULL,
    type_digest bytea NOT NULL,
    source text NOT NULL,
    target text NOT NULL,
    type text NOT NULL,
    UNIQUE (source_digest, target_digest, type_digest)
);
CREATE INDEX ON knowledge_relations (target_digest);
CREATE INDEX ON knowledge_relations (graph_id, id);

CREATE TABLE knowledge_words (
    key bigint PRIMARY KEY,
    -- Lower-cased by Synapsed, since the server's own rules depend on its locale.
    folded text COLLATE "C" NOT NULL,
    words tsvector NOT NULL
);
CREATE INDEX ON knowledge_words USING gin (folded gin_trgm_ops) WITH (gin_pending_list_limit = 64);
CREATE INDEX ON knowledge_words USING gin (words) WITH (gin_pending_list_limit = 64);

CREATE TABLE knowledge_texts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key bigint NOT NULL UNIQUE
);

CREATE TABLE knowledge_models (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    dimensions integer NOT NULL,
    last_text_id bigint NOT NULL
);

CREATE TABLE knowledge_vectors (
    text_id bigint NOT NULL REFERENCES knowledge_texts ON DELETE CASCADE,
    model_id integer NOT NULL REFERENCES knowledge_models ON DELETE CASCADE,
    -- See knowledge/sketches.py.
    signs bytea NOT NULL,
    embedding vector NOT NULL,
    PRIMARY KEY (text_id, model_id)
);

-- Binds pgvector's operator now, so that no query needs a schema besides this one on its path.
CREATE FUNCTION cosine(vector, vector) RETURNS double precision
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN coalesce(nullif(1 - ($1 <=> $2), 'NaN'), 0);
