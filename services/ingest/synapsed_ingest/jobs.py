"""The two arq jobs, and the worker that runs them. They need no repository and no store."""

import asyncio
import logging
import os
from collections.abc import Awaitable
from typing import Any

import msgspec
from arq import ArqRedis, Worker, func
from redis.exceptions import RedisError

from synapsed_ingest.parsers import ParserPool
from synapsed_ingest.rows import SourceFile
from synapsed_shared.model import Model
from synapsed_shared.settings import Settings
from synapsed_shared.vectors import quantize

logger = logging.getLogger(__name__)

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
# Beyond this the index's one writer is the limit.
PARALLELISM = min(_CORES or 1, 6)
JOB_SECONDS = 600
RECONNECT_SECONDS = 1.0


class Reply(msgspec.Struct, array_like=True):
    error: str
    result: msgspec.Raw


class Embedded(msgspec.Struct, array_like=True):
    model: str
    vectors: list[bytes]


class JobWorker:
    def __init__(self, settings: Settings, redis: ArqRedis, model: Model) -> None:
        self.parsers = ParserPool(PARALLELISM, settings.parse_timeout_seconds)
        self._redis = redis
        self._model = model
        self._embedding = asyncio.Semaphore(PARALLELISM)

    async def run(self) -> None:
        """Take jobs until cancelled, outliving Redis restarts."""
        try:
            while True:
                try:
                    await self._work()
                except* (RedisError, OSError) as errors:
                    logger.warning("Redis is unreachable (%s). Retrying.", errors.exceptions[0])
                await asyncio.sleep(RECONNECT_SECONDS)
        finally:
            await self.parsers.close()

    async def parse(self, _: dict[str, Any], reply_to: str, files: bytes) -> None:
        batch = msgspec.msgpack.decode(files, type=list[SourceFile])
        await self._reply(reply_to, self.parsers.analyse(batch))

    async def embed(self, _: dict[str, Any], reply_to: str, texts: bytes) -> None:
        await self._reply(reply_to, self._embed(msgspec.msgpack.decode(texts, type=list[str])))

    async def _embed(self, texts: list[str]) -> Embedded:
        async with self._embedding:
            vectors = quantize(await self._model.embed(texts))
        return Embedded((await self._model.embedder()).name, [row.tobytes() for row in vectors])

    async def _reply(self, reply_to: str, work: Awaitable[object]) -> None:
        """Push the result to whoever waits for it. arq's own results would have to be polled."""
        reply: tuple[str, object]
        try:
            reply = ("", await work)
        except Exception as error:
            reply = (str(error) or repr(error), None)
        async with self._redis.pipeline(transaction=True) as pipeline:
            pipeline.rpush(reply_to, msgspec.msgpack.encode(reply))
            pipeline.expire(reply_to, JOB_SECONDS)
            await pipeline.execute()

    async def _work(self) -> None:
        jobs: dict[str, Any] = {"parse": self.parse, "embed": self.embed}
        worker = Worker(
            [func(job, name=name) for name, job in jobs.items()],
            redis_pool=self._redis,
            queue_name=self._redis.default_queue_name,
            job_serializer=self._redis.job_serializer,
            job_deserializer=self._redis.job_deserializer,
            handle_signals=False,
            max_jobs=100,
            job_timeout=JOB_SECONDS,
            keep_result=0,
            log_results=False,
        )
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(worker.main())
                tasks.create_task(self._answer_doorbell(worker))
        finally:
            for task in worker.tasks.values():
                task.cancel()
            await asyncio.gather(*worker.tasks.values(), return_exceptions=True)

    async def _answer_doorbell(self, worker: Worker) -> None:
        """Start each job as it is announced; arq alone would notice it at its next poll."""
        redis: Any = self._redis
        while True:
            if ring := await redis.blpop([doorbell(redis)], 5):
                await worker.start_jobs([ring[1]])


def doorbell(redis: ArqRedis) -> str:
    return f"{redis.default_queue_name}:bell"
