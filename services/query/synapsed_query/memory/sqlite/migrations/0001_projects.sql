CREATE TABLE projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE
);

-- Every key that leads to a project: its own, and those of projects joined to it.
CREATE TABLE project_keys (
    key TEXT PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects (id)
) WITHOUT ROWID;

-- A git common directory or a plain folder, and what it looked like when last seen.
CREATE TABLE checkouts (
    location TEXT PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects (id),
    key TEXT NOT NULL,
    head TEXT NOT NULL
) WITHOUT ROWID;
