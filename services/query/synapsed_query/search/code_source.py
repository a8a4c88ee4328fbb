"""One workspace's index as a source of search hits."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from synapsed_query import moment
from synapsed_query.catalog import Workspace
from synapsed_query.code.snapshot import Edge, Node, Snapshot
from synapsed_query.code.table import NodeTable, Scores, Slots
from synapsed_query.context import Context
from synapsed_query.search import code_ranking as ranking
from synapsed_query.search.code_neighbours import Step, nearness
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
        self._patience_ends = time.monotonic() + _FIRST_LOOK_SECONDS
        # For each entry, the id of the node that matched: the entity's own, or a piece's.
        self._matched: dict[int, int] = {}
        # By the slot of an entity.
        self._reached_by: dict[int, Step] = {}
        # The entries in order, and their slots.
        self._offered = np.zeros(0, np.int64)
        self._owners: Slots = np.zeros(0, np.intp)
        # By slot, as of this search.
        self._keys = np.zeros(0, np.int64)

    async def gather(self, query: Query) -> Candidates:
        candidates, progress = await self._gather(query)
        if self._is_about_to_change(progress) and self._store.ingest_is_running():
            await wait_for(
                self._store,
                self._workspace,
                lambda progress: progress.state != "indexing",
                self._patience_ends - time.monotonic(),
            )
            moment.forget_answers()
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
                priors = priors.copy()
                priors[left] = lexical[left] = 0
                slots = _best(table, lexical)
            if vector is not None:
                slots = np.concatenate([slots, _nearest(table, vector, priors)])
            scores = np.zeros((3, len(slots)), np.float32)
            scores[0] = lexical[slots]
            if vector is not None:
                scores[1] = ranking.vector_scores(table, vector, slots) * priors[slots]
            await self._offer(snapshot, table, query, priors, slots, scores, candidates)
        index.warm_up()
        return candidates, progress

    async def _by_words(self, snapshot: Snapshot, table: NodeTable, query: Query) -> _ByWords:
        priors = await self._priors(snapshot, table, query)
        lexical = await _lexical(snapshot, table, query, priors)
        return _ByWords(table, table.edition, priors, lexical, _best(table, lexical))

    async def _priors(self, snapshot: Snapshot, table: NodeTable, query: Query) -> Scores:
        """With 0 for what is not to be returned. It may be shared, so it must not be changed."""
        types = self._selection.types or _DEFAULT_TYPES
        priors = ranking.priors(table, query.text, types, keep=types is _DEFAULT_TYPES)
        if any(not target.scope.local for target in self._targets):
            return priors
        within = np.zeros(len(table.ids), np.bool_)
        for target in self._targets:
            within |= await _within(snapshot, table, target)
        return priors * within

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

    async def _offer(
        self,
        snapshot: Snapshot,
        table: NodeTable,
        query: Query,
        priors: Scores,
        slots: Slots,
        scores: Scores,
        offer: Candidates,
    ) -> None:
        """Offer the entities of these nodes, each with its best scores, and those near them."""
        sums = np.array(offer.blend, np.float32) @ scores
        order = (-sums).argsort(kind="stable")
        slots, scores = slots[order], scores[:, order]
        owners = table.owner[slots]
        # Worst first, so that the best node of an entity is the one that stays.
        matched = table.keys[slots[::-1]].tolist(), table.ids[slots[::-1]].tolist()
        self._matched = dict(zip(*matched, strict=True))
        if query.graph_depth and len(slots):
            near = await nearness(snapshot, table, owners, sums[order], query.graph_depth)
            reached = np.array(list(near.reached_by), np.intp)
            further = np.zeros((3, len(reached)), np.float32)
            further[2] = ranking.graph_scores(near) * priors[reached]
            owners, scores = np.concatenate([owners, reached]), np.concatenate([scores, further], 1)
            self._reached_by = near.reached_by
        keys = table.keys[owners]
        order = keys.argsort(kind="stable")
        keys, is_first = keys[order], np.ones(len(keys), np.bool_)
        np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
        [firsts] = is_first.nonzero()
        offer.scores = np.maximum.reduceat(scores[:, order], firsts, axis=1)
        offer.entries, owners = keys[firsts], owners[order[firsts]]
        offer.groups = table.file[owners]
        self._offered, self._owners, self._keys = offer.entries, owners, table.keys

    async def hits(self, query: Query, entries: Sequence[int]) -> list[Hit | None]:
        keys, slots = entries, self._owners[self._offered.searchsorted(entries)].tolist()
        edges = {
            key: Edge(int(self._keys[step.source]), step.relation, int(self._keys[step.target]))
            for key, slot in zip(keys, slots, strict=True)
            if (step := self._reached_by.get(slot))
        }
        ends = [end for edge in edges.values() for end in (edge.source, edge.target)]
        async with self._workspace.index.snapshot() as snapshot:
            nodes = await snapshot.entities([*keys, *ends])
            shown = {key: nodes[key] for key in keys if key in nodes}
            matched = [self._matched.get(key, node.id) for key, node in shown.items()]
            if others := set(matched) - {node.id for node in shown.values()}:
                found = (await snapshot.nodes_with_ids(others)).values()
                shown |= {node.key: node for node in found if node.type == "piece"}
            lines = await snapshot.openings(shown.values(), _EXCERPT_LINES)
        excerpts = Excerpts(query.words or query_words(query.text))
        hits: list[Hit | None] = []
        for key in keys:
            if (node := nodes.get(key)) is None:
                hits.append(None)
                continue
            hit = self._hit(node, shown[key], lines.get(shown[key].id), excerpts)
            if (edge := edges.get(key)) and edge.source in nodes and edge.target in nodes:
                source, target = nodes[edge.source].label, nodes[edge.target].label
                hit.graph_paths.append(GraphPath(edge.relation, source, target))
            hits.append(hit)
        return hits

    def _hit(self, node: Node, part: Node, lines: list[str] | None, excerpts: Excerpts) -> Hit:
        """``lines`` are those of ``part``, which is the node or the piece of it that matched."""
        scope = node.scope(self._workspace.project.name)
        shown = part if node.type == "file" else node
        content = None if lines is None else excerpts.of(lines, part.start_line, node.signature)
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
    if not (query.words and len(priors)):
        return np.zeros_like(priors)
    scores = await ranking.lexical_scores(snapshot, table, query.text, query.words, priors)
    await raise_named_commits(snapshot, table, query.text, scores, priors)
    return scores


def _nearest(table: NodeTable, vector: Vectors, priors: Scores) -> Slots:
    slots = table.vectors.shortlist(vector, priors)
    cosines = table.vectors.cosines(vector, slots)
    # Even an unlike node is offered, so that a narrow scope fills its page.
    return _best(table, np.maximum(cosines, np.abs(cosines) / 1000) * priors[slots], slots)


def _best(table: NodeTable, scores: Scores, slots: Slots | None = None) -> Slots:
    """The best nodes, enough of them for a page of any size. Without ``slots``, all have scores."""
    if len(scores) <= CHANNEL_DEPTH:
        return np.flatnonzero(scores > 0) if slots is None else slots[scores > 0]
    # Each stretch's best is a lower bound that leaves little to sort.
    peaks = np.maximum.reduceat(scores, np.arange(0, len(scores), _STRETCH))
    count = CHANNEL_DEPTH
    while True:
        least = np.partition(peaks, -count)[-count] if count < len(peaks) else 0
        best = (scores >= least if least > 0 else scores > 0).nonzero()[0]
        is_all = len(best) < count
        if not is_all:
            best = best[scores[best].argpartition(-count)[-count:]]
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
