"""The MCP resources: things a client can read whole, and subscribe to."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from synapsed_query.context import Context
from synapsed_query.operations.knowledge import as_text, read_graph


@dataclass(frozen=True)
class Resource:
    uri: str
    name: str
    description: str
    mime_type: str
    read: Callable[[Context], Awaitable[str]]
    # Cheap, and different after any process has changed what ``read`` gives.
    revision: Callable[[Context], Awaitable[object]]


async def _read_graph(context: Context) -> str:
    return as_text(await read_graph.call(context, {}))


async def _graph_revision(context: Context) -> int:
    context.caller.grant.require_graph(context.caller.graph)
    async with context.service.knowledge.read(context.caller.graph) as graph:
        return await graph.revision()


RESOURCES = (
    Resource(
        uri="memory://knowledge-graph",
        name="knowledge-graph",
        description="The entities and relations of the knowledge graph.",
        mime_type="application/json",
        read=_read_graph,
        revision=_graph_revision,
    ),
)
