"""The Redis that jobs pass through: connecting, our keys, and saying what is wrong with it."""

import asyncio
import contextlib
import logging
import sys
import time
from collections.abc import AsyncIterator, Hashable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import msgspec
from arq import ArqRedis
from redis.asyncio import ConnectionPool
from redis.exceptions import AuthenticationError, RedisError

from synapsed_shared import __version__
from synapsed_shared.errors import InvalidRequest
from synapsed_shared.settings import Settings
from synapsed_shared.store import INDEX_FORMAT

logger = logging.getLogger(__name__)

REDIS_ERRORS = (RedisError, OSError)
RECONNECT_SECONDS = 1.0
# The longest that a job may take, and that a key of ours outlives its last use.
JOB_SECONDS = 600
# The longest that a command may block. Redis counts as hung when it takes much longer.
BLOCK_SECONDS = 3
_HUNG_SECONDS = BLOCK_SECONDS + 2
_LOG_SECONDS = 60


@dataclass(frozen=True)
class Lane:
    """An arq queue. Workers share one only when they would give the same results."""

    job: str
    model: str = ""

    @property
    def queue(self) -> str:
        return f"synapsed:{__version__}:{INDEX_FORMAT}:{self.job}:{self.model}".rstrip(":")

    @property
    def bell(self) -> str:
        """The ids of jobs that wait. Workers block on it, where arq alone would poll."""
        return f"{self.queue}:bell"

    @property
    def workers(self) -> str:
        """Each worker as ``id:slots``, scored by when Redis last heard from it."""
        return f"{self.queue}:workers"


class Broker:
    def __init__(self, redis: ArqRedis) -> None:
        self.redis: Any = redis
        self._problems: dict[Hashable, str] = {}
        self._quiet_until = 0.0

    @property
    def problem(self) -> str:
        """Why jobs are waiting, when they are."""
        return next(iter(self._problems.values()), "")

    def failed(self, user: Hashable, error: BaseException) -> None:
        """Holds until that user has ``recovered``: a full Redis fails some and serves others."""
        problem = self._explain(error)
        if time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _LOG_SECONDS
            logger.warning("%s", problem)
        self._problems[user] = problem

    def recovered(self, user: Hashable) -> None:
        self._problems.pop(user, None)

    def _explain(self, error: BaseException) -> str:
        # redis-py starts with the command that failed, which may hold the text of files.
        cause = str(error).rpartition("caused error: ")[2].rstrip(".")
        if password := self.redis.connection_pool.connection_kwargs.get("password"):
            cause = cause.replace(password, "***")
        remedy = "Check that it is running, or unset SYNAPSE_REDIS_URL."
        if isinstance(error, AuthenticationError):
            remedy = "Check the password in SYNAPSE_REDIS_URL."
        elif "maxmemory" in cause:
            cause, remedy = "it is out of memory", "Free some, or raise its maxmemory."
        return f"Indexing waits for Redis ({cause[:200] or type(error).__name__}). {remedy}"


@contextlib.asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Broker]:
    pool = _pool_for(settings.redis_url) if settings.redis_url else _pool_in_process()
    # Never arq's default, pickle: it would let anyone with the Redis run code here.
    encode = msgspec.msgpack.Encoder(enc_hook=repr).encode
    try:
        yield Broker(ArqRedis(pool, encode, msgspec.msgpack.decode))
    finally:
        with contextlib.suppress(*REDIS_ERRORS):
            await pool.disconnect()


def raise_if_cancelled() -> None:
    """On Python 3.11, redis-py's wait_for drops a cancellation that comes as a write ends."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


def _pool_in_process() -> Any:
    # fakeredis takes numpy if it can, for commands that we never send: 15 MB, idle or not.
    modules: dict[str, Any] = sys.modules
    modules.setdefault("numpy", None)
    try:
        import fakeredis
    finally:
        if modules["numpy"] is None:
            del modules["numpy"]
    return fakeredis.FakeAsyncRedis(server=fakeredis.FakeServer()).connection_pool


def _pool_for(url: str) -> ConnectionPool:
    # The parser's own messages are not passed on, since they quote parts of the URL.
    with contextlib.suppress(ValueError, TypeError, RedisError):
        parts = urlsplit(url)
        # An @ further on is the end of a password, which would be taken for the address.
        if parts.scheme == "unix" or "@" not in parts.path + parts.query + parts.fragment:
            pool = ConnectionPool.from_url(url, socket_timeout=_HUNG_SECONDS)
            pool.make_connection()  # type: ignore[no-untyped-call]  # refuses an unknown option
            return pool
    raise InvalidRequest(
        "SYNAPSE_REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, or start with rediss:// "
        "or unix://. Percent-encode any / ? # or @ in the password."
    )
