"""Memory stored in one SQLite file."""
