"""Synapsed: a local code-and-memory server for AI coding agents."""

import importlib
from typing import TYPE_CHECKING, Any

from synapsed_shared import __version__
from synapsed_shared.errors import Conflict, InvalidRequest, NotFound, SynapseError, Unavailable

if TYPE_CHECKING:
    from synapsed.api import Synapse
    from synapsed.demo.feeder import DemoFeeder
    from synapsed_shared.embedder import Embedder, load_embedder
    from synapsed_shared.scopes import Scope, parse_scope, scope_matches
    from synapsed_shared.settings import Settings

__all__ = [
    "Conflict",
    "DemoFeeder",
    "Embedder",
    "InvalidRequest",
    "NotFound",
    "Scope",
    "Settings",
    "Synapse",
    "SynapseError",
    "Unavailable",
    "__version__",
    "load_embedder",
    "parse_scope",
    "scope_matches",
]

_HOMES = {
    "Synapse": "synapsed.api",
    "DemoFeeder": "synapsed.demo.feeder",
    "Embedder": "synapsed_shared.embedder",
    "load_embedder": "synapsed_shared.embedder",
    "Scope": "synapsed_shared.scopes",
    "parse_scope": "synapsed_shared.scopes",
    "scope_matches": "synapsed_shared.scopes",
    "Settings": "synapsed_shared.settings",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the CLI starts without them.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
