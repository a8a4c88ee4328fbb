"""The ways to run ingestion: as the store's worker, for one workspace, or as an extra worker."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

import apsw
import watchfiles
from filelock import FileLock, Timeout

from synapsed_ingest.departures import Departures
from synapsed_ingest.embedder_process import EmbedderProcess
from synapsed_ingest.indexer import Indexer, IndexLost
from synapsed_ingest.job_queue import JobQueue, connect
from synapsed_ingest.jobs import PARALLELISM, JobWorker
from synapsed_ingest.writer import delete_index
from synapsed_shared.errors import Conflict, InvalidRequest, SynapseError
from synapsed_shared.model import Model
from synapsed_shared.model_files import ModelFiles
from synapsed_shared.settings import Settings
from synapsed_shared.store import HEARTBEAT_SECONDS, Store
from synapsed_shared.workspaces import WorkspaceRecord

logger = logging.getLogger(__name__)

_LOCK_PATIENCE_SECONDS = 3.0
_RETRY_SECONDS = 3.0
_MODEL_IDLE_SECONDS = 5.0


async def serve(settings: Settings) -> None:
    """Index and watch every registered workspace until cancelled."""
    store = settings.store
    store.create()
    model = _ModelApart(settings)
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(model.rest, 0)
        await _wait_for_lock(store, stack)
        stack.callback(store.heartbeat.unlink, missing_ok=True)
        store.heartbeat.touch(mode=0o600)
        jobs, worker = await stack.enter_async_context(_jobs(settings, model))
        workspaces = _Workspaces(settings, jobs, model)
        stack.push_async_callback(workspaces.follow, [])
        changed, departures = asyncio.Event(), Departures(settings)
        await stack.enter_async_context(_running(_watch_records(store, changed)))
        while True:
            changed.clear()
            store.create()
            store.heartbeat.touch(mode=0o600)
            await workspaces.follow(await asyncio.to_thread(departures.remaining_records))
            await worker.parsers.keep_one_ready()
            model.rest(_MODEL_IDLE_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await changed.wait()


async def index_once(settings: Settings, record: WorkspaceRecord, model: Model | None) -> bool:
    """Index one workspace until complete. False, at once, if another process is the writer.

    With no ``model``, vectors are left for later.
    """
    async with contextlib.AsyncExitStack() as stack:
        if not _try_lock(settings.store, stack):
            return False
        jobs, _ = await stack.enter_async_context(_jobs(settings, model or Model(settings)))
        try:
            await Indexer(settings, record, jobs, model, watch=False).run()
        except IndexLost:
            await Indexer(settings, record, jobs, model, watch=False).run()
    return True


async def work(settings: Settings) -> None:
    """Take parse and embed jobs from Redis until cancelled."""
    if not settings.redis_url:
        raise InvalidRequest("An extra worker needs a Redis to share. Set SYNAPSE_REDIS_URL.")
    async with connect(settings) as redis:
        await JobWorker(settings, redis, Model(settings)).run()


class _ModelApart(Model):
    """The worker is mostly idle, and a loaded model would be over half of its memory."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, load=self._apart)
        self._process: EmbedderProcess | None = None

    def rest(self, idle_seconds: float) -> None:
        if self._process:
            self._process.rest(idle_seconds)

    def _apart(self, files: ModelFiles) -> EmbedderProcess:
        self._process = EmbedderProcess(files, PARALLELISM)
        return self._process


class _Workspaces:
    """An indexer for each record, started again whenever it fails."""

    def __init__(self, settings: Settings, jobs: JobQueue, model: Model) -> None:
        self._store = settings.store
        self._new_indexer: Callable[[WorkspaceRecord], Indexer] = lambda record: Indexer(
            settings, record, jobs, model, watch=True
        )
        self._records: dict[str, WorkspaceRecord] = {}
        self._indexers: dict[str, Indexer] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def follow(self, records: list[WorkspaceRecord]) -> None:
        wanted = {record.id: record for record in records}
        if wanted == self._records:
            return
        for gone in self._tasks.keys() - wanted.keys():
            await _cancel(self._tasks.pop(gone))
            self._indexers.pop(gone, None)
        self._records = wanted
        for identifier, record in wanted.items():
            if identifier not in self._tasks:
                self._tasks[identifier] = asyncio.create_task(self._keep_indexed(identifier))
            elif indexer := self._indexers.get(identifier):
                indexer.request(record)
        self._delete_unused_indexes()

    async def _keep_indexed(self, identifier: str) -> None:
        reported = ""
        while True:
            indexer = self._indexers[identifier] = self._new_indexer(self._records[identifier])
            try:
                await indexer.run()
            except IndexLost as error:
                logger.warning("%s Rebuilding it.", error)
            except Exception as error:
                if str(error) != reported:
                    reported = str(error)
                    is_a_bug = not isinstance(error, SynapseError | apsw.Error | OSError)
                    logger.error("Indexing failed: %s", error, exc_info=is_a_bug)
                await asyncio.sleep(_RETRY_SECONDS)

    def _delete_unused_indexes(self) -> None:
        """Those of forgotten workspaces, and of earlier formats."""
        # Listed first: a record is written before its index, so no index in use lacks one.
        indexes = set(self._store.indexes.glob("*.db"))
        records = self._store.workspaces.glob("*.json")
        in_use = {self._store.index(name) for name in (*self._tasks, *(r.stem for r in records))}
        for path in indexes - in_use:
            with contextlib.suppress(PermissionError):  # Windows, while a reader has it open
                delete_index(path)


async def _watch_records(store: Store, changed: asyncio.Event) -> None:
    """Only for speed: the records are read at each heartbeat as well."""
    with contextlib.suppress(OSError, RuntimeError):
        async for _ in watchfiles.awatch(store.workspaces, watch_filter=None, rust_timeout=500):
            changed.set()


@contextlib.asynccontextmanager
async def _jobs(settings: Settings, model: Model) -> AsyncIterator[tuple[JobQueue, JobWorker]]:
    async with connect(settings) as redis:
        worker = JobWorker(settings, redis, model)
        async with _running(worker.run()):
            yield JobQueue(redis), worker


@contextlib.asynccontextmanager
async def _running(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        await _cancel(task)


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


async def _wait_for_lock(store: Store, stack: contextlib.AsyncExitStack) -> None:
    """Wait for a one-off `synapsed index` to finish, but not for another worker."""
    deadline = asyncio.get_running_loop().time() + _LOCK_PATIENCE_SECONDS
    while not _try_lock(store, stack):
        if store.ingest_is_running() and asyncio.get_running_loop().time() > deadline:
            raise Conflict(
                f"An ingest worker is already running for {store.database}. Use that one, or end "
                "it with `synapsed stop`."
            )
        await asyncio.sleep(0.1)


def _try_lock(store: Store, stack: contextlib.AsyncExitStack) -> bool:
    try:
        stack.enter_context(FileLock(store.ingest_lock, mode=0o600, blocking=False))
    except Timeout:
        return False
    # Whatever heartbeat there is was left by a worker that was killed.
    store.heartbeat.unlink(missing_ok=True)
    return True
