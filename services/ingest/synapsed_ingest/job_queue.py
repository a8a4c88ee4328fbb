"""Handing batches to arq and waiting for their results. The queue may be lost at any time."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator
from typing import Any, TypeVar

import msgspec
from arq import ArqRedis
from redis.asyncio import ConnectionPool
from redis.exceptions import RedisError

from synapsed_ingest.jobs import JOB_SECONDS, RECONNECT_SECONDS, Embedded, Reply, doorbell
from synapsed_ingest.rows import Analysis, SourceFile
from synapsed_shared import __version__
from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.settings import Settings
from synapsed_shared.store import INDEX_FORMAT

T = TypeVar("T")
# After this long a job counts as lost with its worker, and is sent again.
_FIRST_PATIENCE_SECONDS = 15


@contextlib.asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[ArqRedis]:
    pool: Any
    if settings.redis_url:
        try:
            pool = ConnectionPool.from_url(settings.redis_url, socket_connect_timeout=5)
        except ValueError as error:
            raise InvalidRequest(f"SYNAPSE_REDIS_URL cannot be used: {error}.") from None
    else:
        import fakeredis

        pool = fakeredis.FakeAsyncRedis(server=fakeredis.FakeServer()).connection_pool
    try:
        yield ArqRedis(
            pool,
            # Never arq's default, pickle: it would let anyone with the Redis run code here.
            job_serializer=msgspec.msgpack.Encoder(enc_hook=repr).encode,
            job_deserializer=msgspec.msgpack.decode,
            # Workers share jobs only when they would give the same results.
            default_queue_name=f"synapsed:{__version__}:{INDEX_FORMAT}:{settings.embedding_model}",
        )
    finally:
        await pool.disconnect()


class JobQueue:
    def __init__(self, redis: ArqRedis) -> None:
        self._redis: Any = redis
        # Why jobs are waiting, when they are.
        self.problem = ""

    async def parse(self, files: list[SourceFile]) -> list[Analysis]:
        return await self._run("parse", files, list[Analysis])

    async def embed(self, texts: list[str]) -> Embedded:
        return await self._run("embed", texts, Embedded)

    async def _run(self, job: str, batch: object, result_type: type[T]) -> T:
        payload = msgspec.msgpack.encode(batch)
        reply_to = f"synapsed:reply:{uuid.uuid4().hex}"
        patience = _FIRST_PATIENCE_SECONDS
        while True:
            try:
                sent = await self._redis.enqueue_job(job, reply_to, payload, _expires=JOB_SECONDS)
                await self._redis.rpush(doorbell(self._redis), sent.job_id)
                self.problem = ""
                if answer := await self._redis.blpop([reply_to], patience):
                    break
                patience = min(patience * 2, JOB_SECONDS)
            except (RedisError, OSError) as error:
                self.problem = (
                    f"Indexing waits for Redis ({error}). Start it, or unset SYNAPSE_REDIS_URL."
                )
                await asyncio.sleep(RECONNECT_SECONDS)
        reply = msgspec.msgpack.decode(answer[1], type=Reply)
        if reply.error:
            raise Unavailable(reply.error)
        return msgspec.msgpack.decode(reply.result, type=result_type)
