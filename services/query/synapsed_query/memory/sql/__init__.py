"""The SQL that SQLite and PostgreSQL have in common."""
