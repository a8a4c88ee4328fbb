"""The web UI: its files, and the highlighting that it is sent as data."""
