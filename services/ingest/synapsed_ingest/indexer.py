"""Keeping one workspace's index equal to the disk: words first, then edges, then vectors."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import apsw

from synapsed_ingest.backlog import Backlog
from synapsed_ingest.hints import Hints
from synapsed_ingest.history import History
from synapsed_ingest.job_queue import JobQueue
from synapsed_ingest.linking import update_edges
from synapsed_ingest.reconcile import Difference, read_file, reconcile
from synapsed_ingest.rows import Analysis, FileUpdate, SourceFile
from synapsed_ingest.siblings import Siblings
from synapsed_ingest.vectorizer import Vectorizer
from synapsed_ingest.writer import IndexWriter, Known, PendingCard, delete_index
from synapsed_shared import __version__
from synapsed_shared.errors import Unavailable
from synapsed_shared.index_format import DRAFT, Progress, RunCounts, State
from synapsed_shared.path_rules import PathRules
from synapsed_shared.settings import Settings
from synapsed_shared.store import file_identity
from synapsed_shared.workspaces import WorkspaceRecord

P = ParamSpec("P")
T = TypeVar("T")

# Beyond those being parsed, so that no parser waits for its next batch.
_QUEUED_JOBS = 2
# A commit rewrites most pages of each index, so a backlog's batches share one.
_COMMIT_SECONDS = 0.6
_UNSTORED_JOBS = 32
_MODEL_RETRY_SECONDS = 5.0
_CARDS_PER_JOB = 256
# Edges and vectors wait for a large backlog of files, but not for one file that keeps changing.
_SMALL_BACKLOG = 8
_TICK_SECONDS = 1.0
# With nothing to do, only so often is the index itself looked at.
_RESTING_TICKS = 5
# After the last change, but within so long of the first, since changes may never stop.
_TIDY_AFTER_SECONDS = 2.0
_TIDY_WITHIN_SECONDS = 20.0
_EVENT_DELAY_NANOSECONDS = 2 * 10**9


class IndexLost(Unavailable):
    """The index file, or the folder, is no longer the one it was. A new Indexer starts afresh."""


class Indexer:
    """One loop makes every write to the index. Parsing and embedding run beside it as jobs."""

    _writer: IndexWriter
    _rules: PathRules
    _known: dict[str, Known]

    def __init__(
        self,
        settings: Settings,
        record: WorkspaceRecord,
        jobs: JobQueue,
        model: Vectorizer | None,
        *,
        watch: bool,
    ) -> None:
        self._settings = settings
        self._record = record
        self._root = Path(record.root)
        self._jobs = jobs
        self._model = model
        self._watch = watch
        self._thread = ThreadPoolExecutor(1, "index-writer")
        self._wake = asyncio.Event()
        self._hints = Hints(self._root, settings.rescan_seconds, self._wake, watch)
        self._backlog = Backlog()
        self._history = History(self._root)
        self._history_is_behind = True
        self._siblings = Siblings(settings.store.index(record.id))
        self._parsing: set[asyncio.Task[list[FileUpdate]]] = set()
        self._commit_at = 0.0
        self._linking: asyncio.Task[None] | None = None
        self._embedding: dict[asyncio.Task[list[bytes]], list[PendingCard]] = {}
        self._loading_model: asyncio.Task[str] | None = None
        self._model_name = ""
        self._model_problem = ""
        self._retry_model_at = 0.0
        self._served: WorkspaceRecord | None = None
        self._graph_is_behind = True
        self._had_large_backlog = False
        self._behind_since = 0.0
        self._is_stopping = False
        self._tidy_at: float | None = None
        self._tidy_by = 0.0

    def request(self, record: WorkspaceRecord) -> None:
        if record != self._record:
            self._record = record
            self._wake.set()

    async def run(self) -> None:
        """Index until complete or, when watching, until cancelled."""
        path = self._settings.store.index(self._record.id)
        try:
            async with contextlib.AsyncExitStack() as stack:
                self._writer = await self._write(IndexWriter, path)
                stack.push_async_callback(self._write, self._writer.close)
                stack.push_async_callback(self._cancel_jobs)
                await self._run_reporting_failure()
        except (apsw.CorruptError, apsw.NotADBError) as error:
            delete_index(path)
            raise IndexLost(f"The index of {self._root} was damaged: {error}.") from error
        finally:
            self._hints.close()
            self._thread.shutdown()

    async def _run_reporting_failure(self) -> None:
        try:
            await self._write(self._writer.report_unchecked)
            await self._loop()
        except Exception as error:
            reason = str(error) or repr(error)
            failure = Progress(self._record.requested, state="failed", error=reason)
            with contextlib.suppress(apsw.Error):
                await self._write(self._writer.report, failure)
            raise

    async def _loop(self) -> None:
        folder, is_log_due = file_identity(self._root), False
        while True:
            self._wake.clear()
            self._check_in_place(folder)
            await self._look_at_disk()
            await self._store_parsed()
            self._start_parsing()
            if len(self._backlog) >= _SMALL_BACKLOG:
                self._had_large_backlog = True
            elif self._advance_graph():
                await self._update_history()
                await self._advance_vectors()
            state = await self._report()
            if state != "indexing" and await self._write(self._writer.merge_words):
                self._wake.set()
            if state == "ready" and not self._watch and not self._wake.is_set():
                return
            if self._tidy_at and time.monotonic() > self._tidy_at and state == "ready":
                self._tidy_at = None
                await self._write(self._writer.tidy)
                is_log_due = True
            if is_log_due and state == "ready":
                is_log_due = not await self._write(self._writer.empty_log)
            for _ in range(_RESTING_TICKS if state == "ready" and not self._tidy_at else 1):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_TICK_SECONDS):
                        await self._wake.wait()
                if self._wake.is_set() or self._hints.is_due(len(self._known)):
                    break
                self._check_in_place(folder)

    def _check_in_place(self, folder: object) -> None:
        # Watches follow a folder that moves with its parent, and no event says so.
        if (now := file_identity(self._root)) is None:
            self._hints.check()  # which fails, saying that the folder is gone
        elif now != folder:
            raise IndexLost(f"The index of {self._root} is of a folder that has moved.")
        if not self._writer.is_in_place():
            raise IndexLost(f"The index of {self._root} was deleted.")

    async def _look_at_disk(self) -> None:
        if self._served != self._record:
            await self._adopt(self._record)
        if saved := self._hints.take_saved():
            await self._reconcile(saved, just_saved=True)
        if self._backlog.has_saves and self._hints.can_wait():
            return
        if unchecked := self._hints.take_unchecked():
            await self._reconcile(unchecked)
        if self._hints.timer_is_due(len(self._known)):
            await self._reconcile({""}, by_timer=True)

    async def _adopt(self, record: WorkspaceRecord) -> None:
        options = record.options.under(self._settings)
        store = self._settings.store.folder
        inside = [store.relative_to(self._root)] if store.is_relative_to(self._root) else []
        self._rules = PathRules(options, frozenset(path.as_posix() for path in inside))
        rescues = [pattern for pattern in options.exclude if pattern.startswith("!")]
        recipe = repr((__version__, options.parse_ast, rescues))
        if await self._write(self._writer.use_recipe, recipe) or self._served is None:
            await self._reload_known()
        self._writer.counts = RunCounts()
        self._served = record
        self._hints.check()

    async def _reload_known(self) -> None:
        # Results under way were made the old way.
        for path in self._backlog.paths():
            self._backlog.discard(path)
        self._known = await self._write(self._writer.known_files)
        self._history.forget()
        self._hints.check()

    async def _reconcile(
        self, paths: set[str], *, just_saved: bool = False, by_timer: bool = False
    ) -> None:
        difference = await asyncio.to_thread(
            reconcile, self._root, self._rules, self._known, self._backlog.paths(), paths
        )
        self._hints.note(paths, difference)
        self._history_is_behind |= "" in paths
        if by_timer and self._shows_missed_event(difference):
            self._hints.note_missed_event()
        skips = [
            FileUpdate(path, entry.stamp, analysis=Analysis(skipped=entry.skipped))
            for path, entry in difference.changed.items()
            if entry.skipped
        ]
        for path in [*difference.gone, *(update.path for update in skips)]:
            self._backlog.discard(path)
        sizes = {path: e.size for path, e in difference.changed.items() if not e.skipped}
        assert self._served
        # With nothing watching, nobody is waiting to search.
        may_draft = self._watch and self._served.options.parse_ast
        unseen = {path for path in sizes if may_draft and path not in self._known}
        self._backlog.add(sizes, just_saved=just_saved, unseen=unseen)
        self._start_parsing()
        await self._apply(skips, difference.gone)

    def _shows_missed_event(self, difference: Difference) -> bool:
        long_ago = time.time_ns() - _EVENT_DELAY_NANOSECONDS
        return any(
            0 < entry.changed_ns < long_ago
            and path not in self._backlog
            and (path not in self._known or self._known[path].stamp is not None)
            for path, entry in difference.changed.items()
        )

    def _start_parsing(self) -> None:
        while not self._is_stopping:
            running = sum(not task.done() for task in self._parsing)
            room = min(
                self._jobs.parse_slots + _QUEUED_JOBS - running,
                _UNSTORED_JOBS - len(self._parsing),
            )
            # One more is allowed for saves.
            if room < 0 or not (batch := self._backlog.take(saved_only=room == 0)):
                return
            task = self._spawn(self._parse(batch))
            # Parsing goes on while the loop waits for a write.
            task.add_done_callback(lambda _: self._start_parsing())
            self._parsing.add(task)

    async def _parse(self, is_draft: dict[str, bool]) -> list[FileUpdate]:
        assert self._served
        parse_ast, rules = self._served.options.parse_ast, self._rules
        read = await asyncio.to_thread(
            lambda: [read_file(self._root, path, self._known.get(path)) for path in is_draft]
        )
        changed = [(update, content) for update, content in read if content is not None]
        files = [
            SourceFile(u.path, c, parse_ast and not is_draft[u.path], rules.is_rescued(u.path))
            for u, c in changed
        ]
        analyses = await self._jobs.parse(files) if files else []
        for (update, _), analysis in zip(changed, analyses, strict=True):
            update.analysis = analysis
            if is_draft[update.path] and not analysis.skipped:
                # With neither it is read again, after a restart too.
                update.stamp = update.digest = None
                analysis.problem = DRAFT
        return [update for update, _ in read]

    async def _store_parsed(self) -> None:
        done = {task for task in self._parsing if task.done()}
        is_due = self._backlog.has_saves or time.monotonic() > self._commit_at
        if not done or not (is_due or done == self._parsing):
            return
        self._parsing -= done
        self._start_parsing()
        self._commit_at = time.monotonic() + _COMMIT_SECONDS
        updates = [update for task in done for update in task.result()]
        await self._apply([each for each in updates if self._backlog.is_wanted(each.path)], [])
        # Only now may they be read again: reading compares a file with what is known of it.
        self._backlog.finish(update.path for update in updates)
        if self._hints.has_unchecked:
            self._wake.set()

    async def _apply(self, updates: list[FileUpdate], removals: list[str]) -> None:
        if not updates and not removals:
            return
        await self._write(self._writer.apply, updates, removals)
        for path in removals:
            self._known.pop(path, None)
        self._known.update((update.path, Known(update.stamp, update.digest)) for update in updates)
        self._graph_is_behind |= bool(removals) or any(update.analysis for update in updates)
        if self._tidy_at is None:
            self._tidy_by = time.monotonic() + _TIDY_WITHIN_SECONDS
        self._tidy_at = min(time.monotonic() + _TIDY_AFTER_SECONDS, self._tidy_by)

    def _advance_graph(self) -> bool:
        """True when history and vectors may have their turn, as they do after each pass."""
        if self._linking:
            if not self._linking.done():
                return False
            linked, self._linking = self._linking, None
            linked.result()
            if self._graph_is_behind:
                self._wake.set()
            return True
        if not self._graph_is_behind:
            return True
        # After a large backlog its last few files are worth waiting for: the pass is a long one.
        if not (self._backlog and self._had_large_backlog):
            self._graph_is_behind = self._had_large_backlog = False
            index = self._settings.store.index(self._record.id)
            timeout = self._settings.parse_timeout_seconds
            self._linking = self._spawn(
                update_edges(self._writer.graph, self._write, index, timeout)
            )
        return False

    async def _update_history(self) -> None:
        assert self._served
        if self._history_is_behind:
            is_wanted = self._served.options.include_git_history
            await self._write(self._history.update, self._writer, is_wanted)
            self._history_is_behind = False

    async def _advance_vectors(self) -> None:
        if self._model is None or time.monotonic() < self._retry_model_at:
            return
        try:
            if self._model_name or await self._adopt_model(self._model):
                await self._store_embedded()
                await self._start_embedding()
        except Unavailable as error:
            self._model_problem = str(error)
            self._retry_model_at = time.monotonic() + _MODEL_RETRY_SECONDS

    async def _adopt_model(self, model: Vectorizer) -> bool:
        loading = self._loading_model = self._loading_model or self._spawn(model.name())
        if not loading.done():
            return False
        self._loading_model = None
        self._model_name, self._model_problem = loading.result(), ""
        if await self._write(self._writer.use_model, self._model_name):
            await self._reload_known()
            await self._look_at_disk()
            await self._update_history()
        return True

    async def _start_embedding(self) -> None:
        free = self._jobs.embed_slots + 1 - len(self._embedding)
        if free <= 0:
            return
        taken = {card.card for cards in self._embedding.values() for card in cards}
        cards = await self._write(self._writer.pending_cards, len(taken) + free * _CARDS_PER_JOB)
        wanted = {card.card: card for card in cards if card.card not in taken}
        if lent := await self._write(self._siblings.vectors, self._model_name, wanted):
            await self._write(self._writer.put_vectors, lent)
            self._wake.set()
        cards = [card for card in wanted.values() if card.card not in lent]
        for start in range(0, min(len(cards), free * _CARDS_PER_JOB), _CARDS_PER_JOB):
            batch = cards[start : start + _CARDS_PER_JOB]
            self._embedding[self._spawn(self._embed(batch))] = batch

    async def _embed(self, cards: list[PendingCard]) -> list[bytes]:
        return await self._jobs.embed([card.text for card in cards])

    async def _store_embedded(self) -> None:
        done = {task: self._embedding.pop(task) for task in [*self._embedding] if task.done()}
        # Failures last: the first of them raises.
        for task in sorted(done, key=lambda task: bool(task.exception())):
            await self._write(self._writer.store_vectors, done[task], task.result())
            self._model_problem = ""

    async def _report(self) -> State:
        assert self._served
        pending_vectors = await self._write(self._writer.pending_card_count)
        state: State = "ready"
        is_behind = self._graph_is_behind or self._linking or self._history_is_behind
        if self._backlog or is_behind or self._hints.has_unchecked:
            state = "indexing"
        elif self._model and not self._model_problem and (pending_vectors or not self._model_name):
            state = "embedding"
        self._behind_since = (self._behind_since or time.time()) if state == "indexing" else 0.0
        progress = Progress(
            requested=self._served.requested,
            state=state,
            pending_files=len(self._backlog),
            is_drafted=self._backlog.is_drafted,
            pending_paths=self._backlog.first_paths(),
            pending_vectors=pending_vectors,
            queued_jobs=len(self._parsing) + len(self._embedding),
            workers=self._jobs.workers,
            behind_since=self._behind_since,
            watching=self._hints.mode,
            watch_problem=self._hints.problem,
            error=self._jobs.problem,
            model_problem=self._model_problem,
        )
        await self._write(self._writer.report, progress)
        return state

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._wake.set())
        return task

    async def _cancel_jobs(self) -> None:
        self._is_stopping = True
        tasks: list[asyncio.Task[Any]] = [*self._parsing, *self._embedding]
        tasks += filter(None, [self._loading_model, self._linking])
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _write(self, method: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        call = partial(method, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._thread, call)
