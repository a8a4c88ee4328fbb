"""Resolving the facts of every file into the edges of the code graph."""

from synapsed_ingest.graph.updater import GraphUpdater

__all__ = ["GraphUpdater"]
