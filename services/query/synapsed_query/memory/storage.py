"""All that the rules ask of one open database."""

from dataclasses import dataclass
from typing import Any

from synapsed_query.knowledge.storage import KnowledgeStore
from synapsed_query.memory.backfill import VectorQueue
from synapsed_query.memory.store import Database, MemoryStore
from synapsed_query.projects import ProjectStore
from synapsed_query.transfer.storage import WholeStore


@dataclass(frozen=True)
class Storage:
    database: Database
    projects: ProjectStore
    memories: MemoryStore
    graphs: KnowledgeStore
    graph_vectors: VectorQueue[Any]
    whole: WholeStore
