"""One workspace's index as a source of search hits."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from synapsed_query.catalog import Workspace
from synapsed_query.code.snapshot import Edge, Node, Snapshot, nodes_with_texts
from synapsed_query.code.table import NodeTable, Scores, Slots
from synapsed_query.context import Context
from synapsed_query.search import code_ranking as ranking
from synapsed_query.search.code_neighbours import Nearness, Step, nearness
from synapsed_query.search.commits import raise_named_commits, surplus_commits
from synapsed_query.search.excerpts import Excerpts
from synapsed_query.search.source import (
    CHANNEL_DEPTH,
    Candidates,
    Embedding,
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
from synapsed_shared.vectors import Vectors
from synapsed_shared.words import query_words

Mask = NDArray[np.bool_]

_STRETCH = 128
_EXCERPT_LINES = 400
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


class _ByWords(NamedTuple):
    """Scores by slot, as of one edition of a table."""

    table: NodeTable
    edition: int
    priors: Scores
    lexical: Scores
    best: Slots


class CodeSource:
    """Its entries are entity keys. It serves one search."""

    def __init__(self, store: Store, targets: list[Target], selection: Selection) -> None:
        self._store = store
        self._workspace = cast(Workspace, targets[0].workspace)
        self._targets = targets
        self._selection = selection
        # For each entry, the id of the node that matched: the entity's own, or a piece's.
        self._matched: dict[Hashable, int] = {}
        self._reached_by: dict[Hashable, Step] = {}
        # By slot, as of this search.
        self._keys = np.zeros(0, np.int64)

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
        index = self._workspace.index
        async with index.snapshot() as snapshot:
            words = await self._by_words(snapshot, await index.table(snapshot), query)
        # Other requests have the index meanwhile.
        embedding = await query.embedding
        async with index.snapshot() as snapshot:
            table = await index.table(snapshot)
            if table is not words.table or table.edition != words.edition:
                words = await self._by_words(snapshot, table, query)
            progress = as_requested(self._workspace, table.versions.progress)
            candidates = Candidates(blend=ranking.blend(), decay=ranking.WEIGHTS.same_file)
            vector = self._comparable(table, embedding, progress, candidates.warnings)
            _, _, priors, lexical, slots = words
            left = () if self._selection.types else surplus_commits(table, priors, lexical, vector)
            if len(left):
                priors[left] = lexical[left] = 0
                slots = _best(table, lexical)
            likeness = np.zeros(len(slots), np.float32)
            if vector is not None:
                slots = np.union1d(slots, _nearest(table, vector, priors))
                likeness = ranking.vector_scores(table, vector, slots) * priors[slots]
            matches = self._offer(table, slots, lexical[slots], likeness, candidates)
            if query.graph_depth and matches:
                near = await nearness(snapshot, table, matches, query.graph_depth)
                self._offer_neighbours(table, near, priors, candidates)
        index.warm_up()
        return candidates, progress

    async def _by_words(self, snapshot: Snapshot, table: NodeTable, query: Query) -> _ByWords:
        allowed = await self._allowed(snapshot, table)
        if not allowed.any():
            nothing = np.zeros(len(allowed), np.float32)
            return _ByWords(table, table.edition, nothing, nothing, np.zeros(0, np.intp))
        priors = ranking.priors(table, query.text) * allowed
        lexical = await _lexical(snapshot, table, query, priors)
        return _ByWords(table, table.edition, priors, lexical, _best(table, lexical))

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

    def _comparable(
        self, table: NodeTable, embedding: Embedding, progress: Progress, warnings: list[str]
    ) -> Vectors | None:
        """The query's vector, if the index has any to compare it with."""
        project = f"proj:{self._workspace.project.name}"
        if embedding.vector is None:
            return None
        if table.versions.model not in ("", embedding.model):
            warnings.append(
                f"The vectors of {project} are from another model, so they were not searched. "
                "They are redone when it is indexed with this one."
            )
            return None
        if progress.pending_vectors:
            warnings.append(
                f"{progress.pending_vectors} parts of {project} have no vector yet and are "
                f"found by their words alone. {progress.model_problem}".rstrip()
            )
        return embedding.vector if table.vectors.width else None

    def _offer(
        self, table: NodeTable, slots: Slots, lexical: Scores, vector: Scores, offer: Candidates
    ) -> dict[int, float]:
        """Offer entities, each with the scores of its best nodes. Returns their sums, by slot."""
        for scores, offered in ((lexical, offer.lexical), (vector, offer.vector)):
            # Worst first, so that the best node of an entity is the one that stays.
            order = np.argsort(scores)[np.count_nonzero(scores <= 0) :]
            keys = table.keys[slots[order]].tolist()
            offered.update(zip(keys, scores[order].tolist(), strict=True))
        sums = lexical * offer.blend[0] + vector * offer.blend[1]
        order = np.argsort(sums)
        slots = slots[order]
        keys = table.keys[slots].tolist()
        self._matched = dict(zip(keys, table.ids[slots].tolist(), strict=True))
        offer.groups = dict(zip(keys, table.file[slots].tolist(), strict=True))
        return dict(zip(table.owner[slots].tolist(), sums[order].tolist(), strict=True))

    def _offer_neighbours(
        self, table: NodeTable, near: Nearness, priors: Scores, offer: Candidates
    ) -> None:
        w = ranking.WEIGHTS
        slots = list(near.reached_by)
        columns = (table.keys[slots].tolist(), table.file[slots].tolist(), priors[slots].tolist())
        for slot, key, file, prior in zip(slots, *columns, strict=True):
            score = w.neighbour * near.neighbours.get(slot, 0)
            score += w.member * near.members.get(slot, 0)
            if score and prior:
                offer.graph[key] = prior * score / (w.neighbour + w.member)
                offer.groups[key] = file
                self._reached_by[key] = near.reached_by[slot]
        self._keys = table.keys

    async def hits(self, query: Query, entries: Sequence[Hashable]) -> list[Hit | None]:
        keys = cast(Sequence[int], entries)
        edges = {
            key: Edge(int(self._keys[step.source]), step.relation, int(self._keys[step.target]))
            for key in keys
            if (step := self._reached_by.get(key))
        }
        ends = [end for edge in edges.values() for end in (edge.source, edge.target)]
        matched = [self._matched.get(key, 0) for key in keys]
        found = await nodes_with_texts(self._workspace.index.rows, [*keys, *ends], matched, keys)
        nodes = {node.key: node for node, _ in found if node.type != "piece"}
        pieces = {node.key: node for node, _ in found if node.type == "piece"}
        texts = {node.file_id: text for node, text in found if text}
        excerpts = Excerpts(query.words or query_words(query.text))
        hits: list[Hit | None] = []
        for key in keys:
            if (node := nodes.get(key)) is None:
                hits.append(None)
                continue
            hit = self._hit(node, pieces.get(key), texts, excerpts)
            if (edge := edges.get(key)) and edge.source in nodes and edge.target in nodes:
                source, target = nodes[edge.source].label, nodes[edge.target].label
                hit.graph_paths.append(GraphPath(edge.relation, source, target))
            hits.append(hit)
        return hits

    def _hit(
        self, node: Node, piece: Node | None, texts: dict[int, bytes], excerpts: Excerpts
    ) -> Hit:
        scope = node.scope(self._workspace.project.name)
        shown = piece if piece and node.type == "file" else node
        content = None
        if node.file_id in texts:
            part = piece or node
            last = min(part.end_line, part.start_line + _EXCERPT_LINES)
            lines = self._workspace.index.unpack(texts[node.file_id], part.start_line, last)
            content = excerpts.of(lines, part.start_line, node.signature)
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


async def _lexical(snapshot: Snapshot, table: NodeTable, query: Query, priors: Scores) -> Scores:
    if not query.words:
        return np.zeros_like(priors)
    scores = await ranking.lexical_scores(snapshot, table, query.text, query.words, priors)
    await raise_named_commits(snapshot, table, query.text, scores)
    scores *= priors > 0
    return scores


def _nearest(table: NodeTable, vector: Vectors, priors: Scores) -> Slots:
    slots = table.vectors.shortlist(vector, priors)
    cosines = table.vectors.cosines(vector, slots)
    # Even an unlike node is offered, so that a narrow scope fills its page.
    return _best(table, np.maximum(cosines, np.abs(cosines) / 1000) * priors[slots], slots)


def _best(table: NodeTable, scores: Scores, slots: Slots | None = None) -> Slots:
    """The best nodes, enough of them for a page of any size. Without ``slots``, all have scores."""
    # Each stretch's best is a lower bound that leaves little to sort.
    peaks = np.maximum.reduceat(scores, np.arange(0, len(scores), _STRETCH))
    count = CHANNEL_DEPTH
    while True:
        least = np.partition(peaks, -count)[-count] if count < len(peaks) else 0
        best = np.flatnonzero(scores >= least if least > 0 else scores > 0)
        is_all = len(best) < count
        if not is_all:
            best = best[np.argpartition(scores[best], -count)[-count:]]
        best = best if slots is None else slots[best]
        # The pieces of one long file can fill the list.
        if is_all or len(set(table.owner[best].tolist())) > CHANNEL_DEPTH // 2:
            return best
        count *= 4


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
