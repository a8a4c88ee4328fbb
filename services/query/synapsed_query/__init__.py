"""The query service: reads the indexes, owns memory, and serves both."""
