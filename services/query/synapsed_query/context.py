"""What an operation works with: the open store, and who is asking."""

from dataclasses import dataclass
from pathlib import Path

from synapsed_query.anchors.service import Anchors
from synapsed_query.catalog import Catalog
from synapsed_query.grant import OWNER, Grant
from synapsed_query.knowledge.graphs import Knowledge
from synapsed_query.memory.service import Memories
from synapsed_query.memory.store import Database
from synapsed_query.transfer.storage import WholeStore
from synapsed_shared.model import Model
from synapsed_shared.settings import Settings

# Long enough to load the model from disk. A download may take longer, and nobody waits for that.
MODEL_PATIENCE_SECONDS = 5.0


@dataclass(frozen=True)
class Caller:
    # The client's folder, which decides what a request with no scopes reads.
    workspace: Path | None = None
    # The knowledge-graph namespace.
    graph: str = "default"
    client: str = ""
    # Only looking: its reads are not the use that keeps a memory from fading.
    peeks: bool = False
    # Whoever can open the store itself is its owner. Over HTTP, the token says.
    grant: Grant = OWNER


@dataclass(frozen=True)
class Service:
    settings: Settings
    model: Model
    database: Database
    catalog: Catalog
    memories: Memories
    anchors: Anchors
    knowledge: Knowledge
    whole: WholeStore


@dataclass(frozen=True)
class Context:
    service: Service
    caller: Caller = Caller()
