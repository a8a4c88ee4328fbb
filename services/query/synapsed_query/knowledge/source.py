"""The caller's knowledge graph as a source of hybrid search."""

from collections.abc import Sequence

import numpy as np

from synapsed_query.context import Context
from synapsed_query.knowledge import ranking
from synapsed_query.knowledge.model import ENTITY_TYPE, ID_PREFIX, scope_of
from synapsed_query.knowledge.ranking import Match
from synapsed_query.knowledge.storage import GraphReads, StoredEntity
from synapsed_query.search.budget import cut
from synapsed_query.search.source import (
    CHANNEL_DEPTH,
    Candidates,
    GraphPath,
    Hit,
    Query,
    Ranks,
    Selection,
)

_TYPES = frozenset({ENTITY_TYPE, "entity", "observation"})
# Short texts easily hold a query's words by chance, so meaning counts for more than in code.
_BLEND = (0.5, 0.9, 0.1)
_BLEND_WITHOUT_VECTORS = (0.8, 0.0, 0.1)
# With less of the query's words than this, an entity has to be close in meaning.
_RELATED_WORDS = 0.5
_SEEDS = 3
_RELATIONS_FOLLOWED = 50
_PATHS = 4
_CONTENT_CHARACTERS = 500


async def knowledge_sources(context: Context, selection: Selection) -> list["KnowledgeSource"]:
    """A scope names a project or a part of one, and the graph belongs to none."""
    if selection.is_scoped or (selection.types and selection.types.isdisjoint(_TYPES)):
        return []
    has_graph = await context.service.knowledge.exists(context.caller.graph)
    return [KnowledgeSource(context)] if has_graph else []


class KnowledgeSource:
    def __init__(self, context: Context) -> None:
        self._knowledge = context.service.knowledge
        self._namespace = context.caller.graph
        self._words: dict[int, Match] = {}
        self._meaning: dict[int, Match] = {}

    async def gather(self, query: Query) -> Candidates:
        vector, model = await query.embedding
        shortfall = "" if vector is None else await self._knowledge.catch_up()
        async with self._knowledge.read(self._namespace) as graph:
            self._words = await ranking.by_words(graph, query.words, CHANNEL_DEPTH)
            if vector is not None:
                self._meaning = await ranking.by_meaning(graph, vector, model, CHANNEL_DEPTH)
            related = self._related(has_vectors=bool(self._meaning) and not shortfall)
            near = await _near(graph, related[:_SEEDS], query.graph_depth)
        entries = list(dict.fromkeys([*related, *near]))
        scores = np.zeros((3, len(entries)), np.float32)
        for row, matches in enumerate((self._words, self._meaning)):
            scores[row, : len(related)] = [matches[k].score if k in matches else 0 for k in related]
        scores[2] = [near.get(key, 0) for key in entries]
        return Candidates(
            np.array(entries, np.int64),
            scores,
            blend=_BLEND if self._meaning else _BLEND_WITHOUT_VECTORS,
            # As one group, so that many alike do not fill a page.
            groups=np.maximum(np.arange(len(entries)), len(related) - 1),
            warnings=[shortfall] if shortfall else [],
        )

    async def hits(self, query: Query, entries: Sequence[int]) -> list[Hit | None]:
        async with self._knowledge.read(self._namespace) as graph:
            hits = {e.id: await self._hit(graph, e) for e in await graph.entities(entries)}
        return [hits.get(entity_id) for entity_id in entries]

    def _related(self, has_vectors: bool) -> list[int]:
        """The best first. Every graph has a nearest entity, which need not be near."""
        return [
            key
            for key in ranking.approximate(self._words, self._meaning)
            if not has_vectors
            or (key in self._words and self._words[key].score >= _RELATED_WORDS)
            or (key in self._meaning and self._meaning[key].score >= ranking.RELATED_COSINE)
        ]

    async def _hit(self, graph: GraphReads, entity: StoredEntity) -> Hit:
        """Its content starts with the observations that matched."""
        matches = (self._words.get(entity.id), self._meaning.get(entity.id))
        positions = dict.fromkeys([*(m.position for m in matches if m), *entity.observations])
        texts = [entity.observations[at] for at in positions if at in entity.observations]
        relations = [link.relation for link in await graph.relations_of([entity.name], _PATHS)]
        return Hit(
            entity_id=ID_PREFIX + entity.name,
            type=ENTITY_TYPE,
            scope_path=scope_of(self._namespace),
            name=entity.name,
            content=cut("\n".join(texts), _CONTENT_CHARACTERS) or None,
            confidence=1.0,
            score=0.0,
            ranks=Ranks(),
            matched_scopes=[],
            graph_paths=[GraphPath(r.relation_type, r.source, r.target) for r in relations],
            entity_type=entity.type,
        )


async def _near(graph: GraphReads, seeds: list[int], depth: int) -> dict[int, float]:
    """The entities within ``depth`` relations of the seeds, scored 1 for the nearest."""
    scores: dict[int, float] = {}
    frontier = {entity.name for entity in await graph.entities(seeds)} if depth and seeds else set()
    for step in range(1, depth + 1):
        links = await graph.relations_of(list(frontier), _RELATIONS_FOLLOWED) if frontier else []
        reached = {}
        for _, relation, source_id, target_id in links:
            if relation.source in frontier and target_id:
                reached[relation.target] = target_id
            if relation.target in frontier and source_id:
                reached[relation.source] = source_id
        frontier = {name for name, key in reached.items() if key not in scores and key not in seeds}
        # A seed gains only from being next to another seed.
        scores |= {key: 1 / step for name, key in reached.items() if step == 1 or name in frontier}
    return scores
