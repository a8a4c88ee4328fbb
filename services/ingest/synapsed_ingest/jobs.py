"""The two arq jobs, and the worker that runs them. They need no repository and no store."""

import asyncio
import contextlib
import logging
import os
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from arq import Worker, func
from arq.constants import in_progress_key_prefix

from synapsed_ingest.broker import (
    BLOCK_SECONDS,
    JOB_SECONDS,
    RECONNECT_SECONDS,
    REDIS_ERRORS,
    Broker,
    Lane,
    raise_if_cancelled,
)
from synapsed_ingest.parsers import ParserPool
from synapsed_ingest.rows import SourceFile
from synapsed_ingest.vectorizer import Vectorizer
from synapsed_shared.errors import Unavailable
from synapsed_shared.settings import Settings

logger = logging.getLogger(__name__)

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
# Beyond this the index's one writer is the limit.
PARALLELISM = min(_CORES or 1, 6)
PARSE = Lane("parse")
# A worker renews its claim on its jobs this often. When a claim lapses, the job is sent again.
_BEAT_SECONDS = 2
_LEASE_SECONDS = 6
_REPLY_SECONDS = 60
_STAND_BACK_SECONDS = 10

Job = Callable[[bytes], Awaitable[object]]


class Reply(msgspec.Struct, array_like=True):
    error: str
    result: msgspec.Raw


class JobWorker:
    def __init__(
        self, settings: Settings, broker: Broker, model: Vectorizer | None, *, is_extra: bool
    ) -> None:
        """A store's own worker answers a job that fails. An extra one leaves it to the others."""
        self.parsers = ParserPool(PARALLELISM, settings.parse_timeout_seconds)
        # By job: the slots of each live worker that takes it, this one included.
        self.peers: dict[str, list[int]] = {}
        self._settings = settings
        self._broker = broker
        self._model = model
        self._is_extra = is_extra
        self._embeds = asyncio.Event()

    async def run(self) -> None:
        """Take jobs until cancelled, outliving Redis restarts."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._take(PARSE, self._parse))
                tasks.create_task(self._take_embed_jobs())
        finally:
            await self.parsers.close()

    async def embed_lane(self) -> Lane:
        """The queue of this worker's model, which it serves from now on."""
        assert self._model
        lane = Lane("embed", await self._model.name())
        self._embeds.set()
        return lane

    async def _take_embed_jobs(self) -> None:
        while self._is_extra and not self._embeds.is_set():
            try:
                await self.embed_lane()
            except Unavailable:  # the model has logged why
                await asyncio.sleep(_STAND_BACK_SECONDS)
        await self._embeds.wait()
        await self._take(await self.embed_lane(), self._embed)

    async def _parse(self, files: bytes) -> object:
        return await self.parsers.analyse(msgspec.msgpack.decode(files, type=list[SourceFile]))

    async def _embed(self, texts: bytes) -> object:
        assert self._model
        return await self._model.vectors(msgspec.msgpack.decode(texts, type=list[str]))

    async def _take(self, lane: Lane, job: Job) -> None:
        if self._is_extra:
            logger.info("Taking %s jobs from %s.", lane.job, lane.queue)
        while True:
            pause = RECONNECT_SECONDS
            try:
                await _Shift(self._broker, lane, job, self.peers, self._is_extra).work()
            except* REDIS_ERRORS as errors:
                self._broker.failed(lane, errors.exceptions[0])
            except* _Unfit as errors:
                logger.warning("Leaving %s jobs to others: %s", lane.job, errors.exceptions[0])
                pause = _STAND_BACK_SECONDS
            raise_if_cancelled()
            await asyncio.sleep(pause)


class _Unfit(Exception):
    """A job failed here that another worker may well be able to do."""


class _Shift:
    """Taking one lane's jobs, until something goes wrong."""

    def __init__(
        self, broker: Broker, lane: Lane, job: Job, peers: dict[str, list[int]], is_extra: bool
    ) -> None:
        self._broker = broker
        self._redis = broker.redis
        self._lane = lane
        self._job = job
        self._peers = peers
        self._is_extra = is_extra
        self._member = f"{uuid.uuid4().hex}:{PARALLELISM}"
        self._failure: Exception | None = None
        # One job waits here, so that no process stands idle. More would be taken from others.
        self._room = asyncio.Semaphore(PARALLELISM + 1)
        run: Any = self._run
        self._arq = Worker(
            [func(run, name=lane.job)],
            redis_pool=self._redis,
            queue_name=lane.queue,
            job_serializer=self._redis.job_serializer,
            job_deserializer=self._redis.job_deserializer,
            handle_signals=False,
            job_timeout=JOB_SECONDS,
            keep_result=0,
            log_results=False,
        )
        self._arq.in_progress_timeout_s = _LEASE_SECONDS

    async def work(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_beating())
                while True:
                    await self._room.acquire()
                    await self._start_next(tasks)
        finally:
            with contextlib.suppress(*REDIS_ERRORS):
                async with asyncio.timeout(1):
                    await self._redis.zrem(self._lane.workers, self._member)

    async def _start_next(self, tasks: asyncio.TaskGroup) -> None:
        ring = await self._redis.blpop([self._lane.bell], BLOCK_SECONDS)
        raise_if_cancelled()
        if ring and ring[1].isalnum() and ring[1].decode() not in self._arq.tasks:
            await self._arq.start_jobs([ring[1]])
            if ring[1].decode() in self._arq.tasks:
                tasks.create_task(self._see_through(ring[1].decode()))
                return
        self._room.release()

    async def _see_through(self, job_id: str) -> None:
        await self._arq.tasks[job_id]
        del self._arq.tasks[job_id]
        if self._failure:
            raise self._failure
        self._room.release()

    async def _run(self, _: dict[str, Any], reply_to: str, payload: msgspec.msgpack.Ext) -> None:
        """Push the result to whoever waits for it. arq's own results would have to be polled."""
        reply: tuple[str, object]
        try:
            reply = ("", await self._job(bytes(payload.data)))
        except Exception as error:
            reply = (str(error) or repr(error), None)
        if reply[0] and self._is_extra:
            self._failure = _Unfit(reply[0])
            return
        try:
            async with self._redis.pipeline(transaction=True) as pipeline:
                pipeline.rpush(reply_to, msgspec.msgpack.encode(reply))
                await pipeline.expire(reply_to, _REPLY_SECONDS).execute()
        except REDIS_ERRORS as error:
            # Not left to arq, which would log it with the command, and so with the files' text.
            self._failure = error

    async def _keep_beating(self) -> None:
        workers = self._lane.workers
        while True:
            now, _ = await self._redis.time()
            async with self._redis.pipeline(transaction=False) as pipeline:
                for job_id in self._arq.tasks:
                    pipeline.expire(in_progress_key_prefix + job_id, _LEASE_SECONDS)
                pipeline.zadd(workers, {self._member: now}).expire(workers, _LEASE_SECONDS)
                pipeline.zremrangebyscore(workers, 0, now - _LEASE_SECONDS)
                *_, members = await pipeline.zrange(workers, 0, -1).execute()
            slots = (member.rpartition(b":")[2] for member in members)
            self._peers[self._lane.job] = [int(count) for count in slots if count.isdigit()]
            self._broker.recovered(self._lane)
            raise_if_cancelled()
            await asyncio.sleep(_BEAT_SECONDS)
