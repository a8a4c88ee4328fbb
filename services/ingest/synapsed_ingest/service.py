"""The ways to run ingestion: as the store's worker, for one workspace, or as an extra worker."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

import apsw
import msgspec
import watchfiles
import zstandard
from filelock import FileLock, Timeout

from synapsed_ingest.broker import connect
from synapsed_ingest.departures import Departures
from synapsed_ingest.embedder_process import EmbedderProcess
from synapsed_ingest.indexer import Indexer, IndexLost
from synapsed_ingest.job_queue import JobQueue
from synapsed_ingest.jobs import PARALLELISM, JobWorker
from synapsed_ingest.repair import DamageWatch, delete_if_damaged
from synapsed_ingest.vectorizer import Vectorizer
from synapsed_ingest.writer import delete_index
from synapsed_shared.damage import forget_damage, report_damage
from synapsed_shared.errors import Conflict, InvalidRequest, SynapseError, Unavailable
from synapsed_shared.settings import Settings
from synapsed_shared.store import HEARTBEAT_SECONDS, Store, file_identity
from synapsed_shared.workspaces import WorkspaceRecord

if TYPE_CHECKING:
    from synapsed_shared.model import Model

logger = logging.getLogger(__name__)

_LOCK_PATIENCE_SECONDS = 3.0
_RETRY_SECONDS = 3.0


async def serve(settings: Settings) -> None:
    """Index and watch every registered workspace until cancelled."""
    store = settings.store
    store.create()
    model = EmbedderProcess(settings, PARALLELISM)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(model.aclose)
        await _wait_for_lock(store, stack)
        stack.callback(store.heartbeat.unlink, missing_ok=True)
        store.heartbeat.touch(mode=0o600)
        jobs = await stack.enter_async_context(_jobs(settings, model))
        workspaces = _Workspaces(settings, jobs, model)
        stack.push_async_callback(workspaces.follow, [])
        changed, departures = asyncio.Event(), Departures(settings)
        await stack.enter_async_context(_running(_watch_records(store, changed)))
        while True:
            changed.clear()
            store.create()
            store.heartbeat.touch(mode=0o600)
            await workspaces.follow(await asyncio.to_thread(departures.remaining_records))
            await workspaces.rebuild_damaged()
            await _rest(jobs.worker, model)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await changed.wait()


async def index_once(settings: Settings, record: WorkspaceRecord, model: "Model | None") -> bool:
    """Index one workspace until complete. False, at once, if another process is the writer.

    With no ``model``, vectors are left for later.
    """
    # Only here, since it brings numpy, which a worker that mostly idles can do without.
    from synapsed_ingest.local_model import LocalModel

    local = LocalModel(settings, model, PARALLELISM) if model else None
    async with contextlib.AsyncExitStack() as stack:
        if not _try_lock(settings.store, stack):
            return False
        # A store that is only used this way has no worker to clear out earlier formats.
        own = settings.store.index(record.id)
        _delete_indexes(set(own.parent.glob(f"{record.id}.v*.db")) - {own})
        jobs = await stack.enter_async_context(_jobs(settings, local))
        try:
            await _index(settings, record, Indexer(settings, record, jobs, local, watch=False))
        except IndexLost:
            await _index(settings, record, Indexer(settings, record, jobs, local, watch=False))
    return True


async def work(settings: Settings) -> None:
    """Take parse and embed jobs from Redis until cancelled."""
    if not settings.redis_url:
        raise InvalidRequest("An extra worker needs a Redis to share. Set SYNAPSE_REDIS_URL.")
    async with (
        contextlib.aclosing(EmbedderProcess(settings, PARALLELISM)) as model,
        connect(settings) as broker,
        asyncio.TaskGroup() as tasks,
    ):
        worker = JobWorker(settings, broker, model, is_extra=True)
        tasks.create_task(worker.run())
        while True:
            await _rest(worker, model)
            await asyncio.sleep(HEARTBEAT_SECONDS)


async def _rest(worker: JobWorker, model: EmbedderProcess) -> None:
    await worker.parsers.keep_one_ready()
    await model.rest()


async def _index(settings: Settings, record: WorkspaceRecord, indexer: Indexer) -> None:
    index = settings.store.index(record.id)
    delete_if_damaged(index)
    try:
        await indexer.run()
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        # Damage inside a value, which SQLite cannot see.
        report_damage(index, file_identity(index))
        raise Unavailable(f"The index of {record.root} cannot be read: {error}.") from error


class _Workspaces:
    """An indexer for each record, started again whenever it fails."""

    def __init__(self, settings: Settings, jobs: JobQueue, model: Vectorizer) -> None:
        self._settings = settings
        self._store = settings.store
        self._new_indexer: Callable[[WorkspaceRecord], Indexer] = lambda record: Indexer(
            settings, record, jobs, model, watch=True
        )
        self._records: dict[str, WorkspaceRecord] = {}
        self._indexers: dict[str, Indexer] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._damage: dict[str, DamageWatch] = {}

    async def follow(self, records: list[WorkspaceRecord]) -> None:
        wanted = {record.id: record for record in records}
        if wanted == self._records:
            return
        for gone in self._tasks.keys() - wanted.keys():
            await _cancel(self._tasks.pop(gone))
            self._indexers.pop(gone, None)
            del self._damage[gone]
        self._records = wanted
        for identifier, record in wanted.items():
            if identifier not in self._tasks:
                self._damage[identifier] = DamageWatch(self._store.index(identifier))
                self._tasks[identifier] = asyncio.create_task(self._keep_indexed(identifier))
            elif indexer := self._indexers.get(identifier):
                indexer.request(record)
        self._delete_unused_indexes()

    async def rebuild_damaged(self) -> None:
        for identifier, damage in self._damage.items():
            if damage.is_rebuild_due():
                await _cancel(self._tasks[identifier])
                self._tasks[identifier] = asyncio.create_task(self._keep_indexed(identifier))

    async def _keep_indexed(self, identifier: str) -> None:
        reported = ""
        while True:
            record = self._records[identifier]
            indexer = self._indexers[identifier] = self._new_indexer(record)
            try:
                await _index(self._settings, record, indexer)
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
        _delete_indexes(indexes - in_use)


def _delete_indexes(paths: set[Path]) -> None:
    for path in paths:
        with contextlib.suppress(PermissionError):  # Windows, while a reader has it open
            delete_index(path)
            forget_damage(path)


async def _watch_records(store: Store, changed: asyncio.Event) -> None:
    """Only for speed: the records are read at each heartbeat as well."""
    with contextlib.suppress(OSError, RuntimeError):
        async for _ in watchfiles.awatch(store.workspaces, watch_filter=None, step=100):
            changed.set()


@contextlib.asynccontextmanager
async def _jobs(settings: Settings, model: Vectorizer | None) -> AsyncIterator[JobQueue]:
    async with connect(settings) as broker:
        worker = JobWorker(settings, broker, model, is_extra=False)
        async with _running(worker.run()):
            yield JobQueue(broker, worker)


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
