"""Handing batches to arq and waiting for their results. The queue may be lost at any time."""

import asyncio
import contextlib
import time
import uuid
from collections import defaultdict
from datetime import timedelta
from typing import TypeVar

import msgspec
from arq.constants import in_progress_key_prefix, job_key_prefix, retry_key_prefix

from synapsed_ingest.broker import (
    JOB_SECONDS,
    RECONNECT_SECONDS,
    REDIS_ERRORS,
    Broker,
    Lane,
    raise_if_cancelled,
)
from synapsed_ingest.jobs import PARALLELISM, PARSE, JobWorker, Reply
from synapsed_ingest.rows import Analysis, SourceFile
from synapsed_shared.errors import Unavailable

T = TypeVar("T")

# Beyond this the index's one writer is the limit.
_MAX_SLOTS = 24
# Of each kind, from one store, however many workspaces it has.
_MAX_JOBS = 32
# A job this small is most likely a save, and goes ahead of the rest.
_SMALL_BYTES = 64 * 1024
_CHECK_SECONDS = 1
# arq starts a job only once its time has come by the worker's clock, which may be behind ours.
_CLOCK_SKEW = timedelta(days=1)


class JobQueue:
    def __init__(self, broker: Broker, worker: JobWorker) -> None:
        """``worker`` is this process's own, so no job ever lacks one."""
        self._broker = broker
        self._redis = broker.redis
        self.worker = worker
        self._room: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_MAX_JOBS))
        # One at a time, or a Redis that is short of memory would never have room for an answer.
        self._resending: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def problem(self) -> str:
        """Why jobs are waiting, when they are."""
        return self._broker.problem

    @property
    def workers(self) -> int:
        return len(self.worker.peers.get("parse", ()))

    @property
    def parse_slots(self) -> int:
        """How many parse jobs all workers together can run at once."""
        return self._slots("parse")

    @property
    def embed_slots(self) -> int:
        return self._slots("embed")

    async def parse(self, files: list[SourceFile]) -> list[Analysis]:
        return await self._run(PARSE, files, list[Analysis])

    async def embed(self, texts: list[str]) -> list[bytes]:
        return await self._run(await self.worker.embed_lane(), texts, list[bytes])

    def _slots(self, job: str) -> int:
        return min(max(sum(self.worker.peers.get(job, ())), PARALLELISM), _MAX_SLOTS)

    async def _run(self, lane: Lane, batch: object, result_type: type[T]) -> T:
        payload = msgspec.msgpack.encode(batch)
        reply_to = f"synapsed:reply:{uuid.uuid4().hex}"
        try:
            async with self._room[lane.job]:
                answer = await self._attempt(lane, reply_to, payload)
                while answer is None:
                    async with self._resending[lane.job]:
                        answer = await self._attempt(lane, reply_to, payload)
        finally:
            self._broker.recovered(reply_to)
        try:
            reply = msgspec.msgpack.decode(answer, type=Reply)
            if reply.error:
                raise Unavailable(reply.error)
            return msgspec.msgpack.decode(reply.result, type=result_type)
        except msgspec.DecodeError as error:
            raise Unavailable(f"A worker's answer cannot be read ({error}). Upgrade it.") from None

    async def _attempt(self, lane: Lane, reply_to: str, payload: bytes) -> bytes | None:
        """Send the job once. None if it is lost, with its worker or from Redis."""
        raise_if_cancelled()
        job_id, answer = uuid.uuid4().hex, None
        try:
            await self._send(lane, job_id, reply_to, payload)
            self._broker.recovered(reply_to)
            # One miss is no proof: a job is in neither place just as it starts and ends.
            misses = 0
            while misses < 2:
                raise_if_cancelled()
                if answer := await self._redis.blpop([reply_to], _CHECK_SECONDS):
                    return bytes(answer[1])
                misses = 0 if await self._is_waiting_or_running(lane, job_id) else misses + 1
        except REDIS_ERRORS as error:
            self._broker.failed(reply_to, error)
        finally:
            if not answer:
                await self._withdraw(lane, job_id)
        if self._broker.problem:
            await asyncio.sleep(RECONNECT_SECONDS)
        return None

    async def _send(self, lane: Lane, job_id: str, reply_to: str, payload: bytes) -> None:
        await self._redis.enqueue_job(
            # Wrapped, since arq takes the repr of each argument for a log line.
            *(lane.job, reply_to, msgspec.msgpack.Ext(0, payload)),
            _job_id=job_id,
            _queue_name=lane.queue,
            _defer_by=-_CLOCK_SKEW,
            _expires=JOB_SECONDS,
        )
        async with self._redis.pipeline(transaction=False) as pipeline:
            (pipeline.lpush if len(payload) < _SMALL_BYTES else pipeline.rpush)(lane.bell, job_id)
            pipeline.expire(lane.bell, JOB_SECONDS).expire(lane.queue, JOB_SECONDS)
            # Ids left by a sender and a worker that died together.
            long_ago = time.time() - 2 * _CLOCK_SKEW.total_seconds()
            await pipeline.zremrangebyscore(lane.queue, 0, long_ago * 1000).execute()

    async def _is_waiting_or_running(self, lane: Lane, job_id: str) -> bool:
        async with self._redis.pipeline(transaction=False) as pipeline:
            pipeline.lpos(lane.bell, job_id).exists(in_progress_key_prefix + job_id)
            position, is_running = await pipeline.execute()
        return position is not None or bool(is_running)

    async def _withdraw(self, lane: Lane, job_id: str) -> None:
        """Only to free the room sooner: what stays behind expires."""
        with contextlib.suppress(*REDIS_ERRORS):
            # Not a transaction, which a Redis that is out of memory would refuse.
            async with asyncio.timeout(1), self._redis.pipeline(transaction=False) as pipeline:
                pipeline.delete(job_key_prefix + job_id, retry_key_prefix + job_id)
                await pipeline.lrem(lane.bell, 0, job_id).zrem(lane.queue, job_id).execute()
