"""One workspace's index as a source of search hits."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from synapsed_query.catalog import Workspace
from synapsed_query.code.snapshot import Edge, Node, Snapshot
from synapsed_query.code.table import NodeTable, Scores, Slots
from synapsed_query.context import Context
from synapsed_query.search import code_ranking as ranking
from synapsed_query.search.commits import keep_few_commits, raise_named_commits
from synapsed_query.search.excerpts import excerpt
from synapsed_query.search.source import (
    CHANNEL_DEPTH,
    Candidates,
    GraphPath,
    Hit,
    Query,
    Ranks,
    Selection,
    Source,
)
from synapsed_query.targets import Target, entity_id, why_missing
from synapsed_query.workspace_state import as_requested, wait_for, warnings_about
from synapsed_shared.index_format import Progress, folder_of
from synapsed_shared.scopes import Scope
from synapsed_shared.store import Store
from synapsed_shared.words import query_words

Mask = NDArray[np.bool_]

_SEEDS_PER_CHANNEL = 5
_EDGES_PER_STEP = 300
# An answer from an index that the worker is about to check is worth a short wait.
_FIRST_LOOK_SECONDS = 3.0
# Containers are hits only when asked for by type: what is in them answers better.
_DEFAULT_TYPES = frozenset({"file", "symbol", "commit"})


async def code_sources(context: Context, selection: Selection) -> Sequence[Source]:
    by_workspace: dict[str, list[Target]] = defaultdict(list)
    for target in selection.targets:
        if target.workspace:
            by_workspace[target.workspace.record.root].append(target)
    store = context.service.settings.store
    return [CodeSource(store, targets, selection) for targets in by_workspace.values()]


class CodeSource:
    """Its entries are entity keys. It serves one search."""

    def __init__(self, store: Store, targets: list[Target], selection: Selection) -> None:
        self._store = store
        self._workspace = cast(Workspace, targets[0].workspace)
        self._targets = targets
        self._selection = selection
        # For each entry, the id of the node that matched: the entity's own, or a piece's.
        self._matched: dict[Hashable, int] = {}
        self._reached_by: dict[Hashable, Edge] = {}

    async def gather(self, query: Query) -> Candidates:
        candidates, progress = await self._gather(query)
        if self._is_about_to_change(progress) and self._store.ingest_is_running():
            await wait_for(
                self._store,
                self._workspace,
                lambda progress: progress.state != "indexing",
                _FIRST_LOOK_SECONDS,
            )
            candidates, progress = await self._gather(query)
        candidates.warnings += warnings_about(self._store, self._workspace, progress)
        for target in self._targets:
            if target.node is None and target.scope.local:
                candidates.warnings.append(await why_missing(target))
        return candidates

    def _is_about_to_change(self, progress: Progress) -> bool:
        unchecked = progress.requested < self._workspace.record.requested
        return progress.state == "indexing" and (unchecked or not progress.counts.files_parsed)

    async def _gather(self, query: Query) -> tuple[Candidates, Progress]:
        async with self._workspace.index.snapshot() as snapshot:
            table = await self._workspace.index.table(snapshot)
            progress = as_requested(self._workspace, table.versions.progress)
            weights = ranking.WEIGHTS
            candidates = Candidates(blend=(1.0, weights.vector, weights.graph))
            allowed = await self._allowed(snapshot, table)
            if not allowed.any():
                return candidates, progress
            priors = ranking.priors(table, query.text) * allowed
            lexical = await _lexical(snapshot, table, query) * priors
            vector = self._vector(table, query, progress, candidates.warnings) * priors
            if not self._selection.types:
                keep_few_commits(table, lexical, vector)
            self._offer(table, lexical, vector, candidates)
            if query.graph_depth:
                await self._expand(snapshot, table, query.graph_depth, priors, candidates)
        return candidates, progress

    async def _allowed(self, snapshot: Snapshot, table: NodeTable) -> Mask:
        types = self._selection.types or _DEFAULT_TYPES
        if (name := f"types {sorted(types)}") not in table.derived:
            wanted = np.array([not types.isdisjoint(pair) for pair in table.classes], np.bool_)
            of_type: Mask = table.alive & wanted[table.node_class[table.owner]]
            if types is _DEFAULT_TYPES:
                table.derived[name] = of_type
        else:
            of_type = table.derived[name]
        if any(not target.scope.local for target in self._targets):
            return of_type
        within = np.zeros(len(table.ids), np.bool_)
        for target in self._targets:
            within |= await _within(snapshot, table, target)
        return of_type & within

    def _vector(
        self, table: NodeTable, query: Query, progress: Progress, warnings: list[str]
    ) -> Scores:
        project = f"proj:{self._workspace.project.name}"
        if query.vector is not None and table.versions.model not in ("", query.model):
            warnings.append(
                f"The vectors of {project} are from another model, so they were not searched. "
                "They are redone when it is indexed with this one."
            )
        elif query.vector is not None:
            if progress.pending_vectors:
                warnings.append(
                    f"{progress.pending_vectors} parts of {project} have no vector yet and are "
                    f"found by their words alone. {progress.model_problem}".rstrip()
                )
            if table.has_vectors():
                return ranking.vector_scores(table, table.cosines(query.vector))
        return np.zeros(len(table.ids), np.float32)

    def _offer(
        self, table: NodeTable, lexical: Scores, vector: Scores, candidates: Candidates
    ) -> None:
        """Offer each channel's best entities, each with the scores of its best node."""
        slots = np.union1d(_best(table, lexical), _best(table, vector))
        # Worst first, so that the best node of an entity is the one that stays.
        slots = slots[np.argsort(lexical[slots] + vector[slots] * candidates.blend[1])]
        keys = table.keys[slots].tolist()
        self._matched = dict(zip(keys, table.ids[slots].tolist(), strict=True))
        candidates.groups = dict(zip(keys, table.file[slots].tolist(), strict=True))
        for scores, offered in ((lexical, candidates.lexical), (vector, candidates.vector)):
            for key, score in zip(keys, scores[slots].tolist(), strict=True):
                if score > offered.get(key, 0):
                    offered[key] = score

    async def _expand(
        self,
        snapshot: Snapshot,
        table: NodeTable,
        depth: int,
        priors: Scores,
        candidates: Candidates,
    ) -> None:
        """Score what lies near the best hits. Each passes its weight on, shared among its edges."""
        frontier: dict[int, float] = defaultdict(float)
        for scores in (candidates.lexical, candidates.vector):
            best = sorted(scores, key=scores.__getitem__, reverse=True)[:_SEEDS_PER_CHANNEL]
            for rank, key in enumerate(cast(list[int], best), 1):
                frontier[key] += 1 / rank
        nearness: dict[int, float] = defaultdict(float)
        for _ in range(depth):
            reached: dict[int, float] = defaultdict(float)
            for key, links in (await _links(snapshot, list(frontier))).items():
                for other, edge in links.items():
                    reached[other] += frontier[key] / (1 + len(links)) ** 0.5 / 2
                    self._reached_by.setdefault(other, edge)
            for key, weight in reached.items():
                nearness[key] += weight
            best_reached = sorted(reached, key=reached.__getitem__, reverse=True)
            frontier = {key: reached[key] for key in best_reached[: 4 * _SEEDS_PER_CHANNEL]}
        nearest = sorted(nearness, key=nearness.__getitem__, reverse=True)[:CHANNEL_DEPTH]
        unknown = [key for key in nearest if key not in self._matched]
        ids = {key: node.id for key, node in (await snapshot.entities(unknown)).items()}
        ids |= {key: self._matched[key] for key in nearest if key in self._matched}
        slots = table.slots_of(list(ids.values()))
        found = zip(ids, priors[slots].tolist(), table.file[slots].tolist(), strict=True)
        for key, prior, file in found:
            if prior:
                candidates.graph[key] = min(nearness[key], 1.0) * prior
                candidates.groups[key] = file

    async def hits(self, query: Query, entries: Sequence[Hashable]) -> list[Hit | None]:
        keys = cast(Sequence[int], entries)
        edges = {key: self._reached_by[key] for key in keys if key in self._reached_by}
        ends = [end for edge in edges.values() for end in (edge.source, edge.target)]
        async with self._workspace.index.snapshot() as snapshot:
            nodes = await snapshot.entities([*keys, *ends])
            other_parts = {self._matched.get(key, 0) for key in keys} - {
                node.id for node in nodes.values()
            }
            pieces = await snapshot.nodes_with_ids(other_parts) if other_parts else {}
            texts = await snapshot.texts({nodes[key].file_id for key in keys if key in nodes})
        words = query.words or query_words(query.text)
        hits: list[Hit | None] = []
        for key in keys:
            if (node := nodes.get(key)) is None:
                hits.append(None)
                continue
            hit = self._hit(node, pieces.get(self._matched.get(key, 0)), texts, words)
            if (edge := edges.get(key)) and edge.source in nodes and edge.target in nodes:
                source, target = nodes[edge.source].label, nodes[edge.target].label
                hit.graph_paths.append(GraphPath(edge.relation, source, target))
            hits.append(hit)
        return hits

    def _hit(
        self, node: Node, piece: Node | None, texts: dict[int, str], words: Sequence[str]
    ) -> Hit:
        scope = node.scope(self._workspace.project.name)
        shown = piece if piece and node.type == "file" else node
        content = None
        if node.file_id in texts:
            part = piece or node
            last = min(part.end_line, part.start_line + 400)
            lines = texts[node.file_id].split("\n", last)[part.start_line - 1 : last]
            content = excerpt(lines, part.start_line, words, node.signature)
        asked = self._targets if self._selection.is_scoped else []
        return Hit(
            entity_id=entity_id(self._workspace, node.key),
            type=node.type,
            scope_path=str(scope),
            name=node.name or scope.project,
            content=content,
            confidence=1,
            score=0,
            ranks=Ranks(),
            matched_scopes=[str(t.scope) for t in asked if _extent(t).covers(_place(node, scope))],
            graph_paths=[],
            path=node.path,
            start_line=shown.start_line or None,
            end_line=shown.end_line or None,
            signature=node.signature,
        )


async def _lexical(snapshot: Snapshot, table: NodeTable, query: Query) -> Scores:
    if not query.words:
        return np.zeros(len(table.ids), np.float32)
    postings = await table.postings(snapshot, query.words)
    names = ranking.names_in(query.text)
    symbols = await snapshot.symbols_named(n.rpartition(".")[2] for n in names) if names else []
    definitions = ranking.definition_scores(names, symbols)
    scores = ranking.lexical_scores(table, query.words, postings, definitions)
    await raise_named_commits(snapshot, table, query.text, scores)
    return scores


def _best(table: NodeTable, scores: Scores) -> Slots:
    """The slots of the best nodes, enough of them to make up CHANNEL_DEPTH entities."""
    matching = np.flatnonzero(scores > 0)
    count = CHANNEL_DEPTH
    while count < len(matching):
        best = matching[np.argpartition(scores[matching], -count)[-count:]]
        # The pieces of one long file can fill the list.
        if len(set(table.owner[best].tolist())) > CHANNEL_DEPTH // 2:
            return best
        count *= 4
    return matching


async def _links(snapshot: Snapshot, keys: list[int]) -> dict[int, dict[int, Edge]]:
    """For each key, its neighbours and an edge to each."""
    links: dict[int, dict[int, Edge]] = defaultdict(dict)
    for edge in await snapshot.edges_from(keys, _EDGES_PER_STEP):
        links[edge.source][edge.target] = edge
    for edge in await snapshot.edges_into(keys, _EDGES_PER_STEP):
        links[edge.target][edge.source] = edge
    for key, node in (await snapshot.entities(keys)).items():
        if node.type == "symbol" and node.parent is not None:
            links[key][node.parent] = Edge(node.parent, "CONTAINS", key)
    for key, neighbours in links.items():
        neighbours.pop(key, None)
    return links


async def _within(snapshot: Snapshot, table: NodeTable, target: Target) -> Mask:
    scope = _extent(target)
    if scope.symbol:
        symbols = await snapshot.symbols_in(scope.path)
        keys = [node.key for node in symbols if scope.covers(node.scope(scope.project))]
        return np.isin(table.keys, np.array(keys, np.int64))
    if scope.commit and target.node:
        return np.isin(table.keys, target.node.key)
    if scope.package or scope.commit:
        return np.zeros(len(table.ids), np.bool_)
    below = scope.path and scope.path + "/"
    files = [path.startswith(below) or path == scope.path for path in table.paths]
    return np.array(files, np.bool_)[table.file]


def _extent(target: Target) -> Scope:
    """A package reaches as far as the folder of its manifest."""
    if target.node and target.node.type == "package":
        return Scope(target.scope.project, folder_of(target.node.path).rstrip("/"))
    return target.scope


def _place(node: Node, scope: Scope) -> Scope:
    return Scope(scope.project, node.path) if node.type == "package" else scope
