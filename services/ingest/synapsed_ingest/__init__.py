"""The ingest worker: keeps one index per workspace equal to the disk."""
