"""The pool of connections: noticing that the server has gone, and finding it again."""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import asyncpg
from pgvector.asyncpg import register_vector

from synapsed_query.background import background
from synapsed_query.memory.postgres import schema
from synapsed_query.memory.postgres.address import CONNECT_SECONDS, Address, Driver
from synapsed_shared.errors import InvalidRequest, SynapseError, Unavailable

if TYPE_CHECKING:
    Pool = asyncpg.Pool[asyncpg.Record]
    Pooled = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Pool, Pooled = asyncpg.Pool, asyncpg.pool.PoolConnectionProxy

logger = logging.getLogger(__name__)

POOL_SIZE = 10
_IDLE_CONNECTION_SECONDS = 60.0
# For a statement that hangs although the server answers others.
_STATEMENT_SECONDS = 600.0
# Silence is counted in ticks, so that a busy event loop is never taken for a dead server.
_TICK_SECONDS = 0.25
_SILENT_TICKS = 12
_IDLE_TICKS = 40
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 2.0
# During an outage, how long after an attempt has begun requests still wait for it.
_HOPE_SECONDS = 0.25
_SETTINGS = {
    "application_name": "synapsed",
    "search_path": schema.SCHEMA,
    # Every statement is written for an index, and a plan that was cached while its table was
    # nearly empty must not go on scanning it.
    "enable_seqscan": "off",
    "jit": "off",
    # A writer whose machine falls asleep loses its lock before the others give up on it.
    "idle_in_transaction_session_timeout": "60s",
    "lock_timeout": "75s",
}


class _Up(NamedTuple):
    pool: Pool
    # Asks only whether the server is there, so that a slow statement is told from a dead server.
    watcher: Driver

    def terminate(self) -> None:
        self.pool.terminate()
        self.watcher.terminate()


class Link:
    def __init__(self, address: Address, init: Callable[[Driver], Awaitable[None]]) -> None:
        """``init`` prepares each new connection."""
        self.address = address
        self._init = init
        self._up: _Up | None = None
        self._vector_schema = ""
        # Waiting here rather than in the pool lets those who wait learn of an outage at once.
        self._slots = asyncio.Semaphore(POOL_SIZE)
        self._in_use = 0
        self._failure: SynapseError | None = None
        self._attempt: asyncio.Task[None] | None = None
        self._attempted_at = self._retry_at = 0.0
        self._delay = _FIRST_RETRY_SECONDS

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        """A server that is merely down is no reason not to start."""
        try:
            await self._connect(may_refuse=True)
            async with background(self._watch):
                yield
        finally:
            if self._attempt:
                self._attempt.cancel()
                await asyncio.wait([self._attempt])
            if up := self._up:
                self._up = None
                with contextlib.suppress(SynapseError), self.address.explained():
                    async with asyncio.timeout(1):
                        await asyncio.gather(up.pool.close(), up.watcher.close())
                up.terminate()
            self._failure, self._retry_at = Unavailable("The store is closed."), float("inf")

    async def acquire(self) -> tuple[Pool, Pooled]:
        await self._slots.acquire()
        self._in_use += 1
        try:
            pool = (await self._when_up()).pool
            with self.address.explained():
                return pool, await pool.acquire()
        except BaseException as error:
            self._give_back()
            if isinstance(error, InvalidRequest):  # it was accepted at the start
                raise Unavailable(str(error)) from None
            raise

    async def release(self, pool: Pool, driver: Pooled, is_clean: bool) -> None:
        """One that may be within a statement or transaction is closed, which rolls that back."""
        try:
            with contextlib.suppress(SynapseError), self.address.explained():
                if is_clean:
                    await pool.release(driver)
                else:
                    driver.terminate()
        finally:
            self._give_back()

    def drop(self) -> None:
        """Close every connection. The next use connects anew, and checks the schema again."""
        if up := self._up:
            self._up = None
            up.terminate()

    def _give_back(self) -> None:
        self._in_use -= 1
        self._slots.release()

    async def _when_up(self) -> _Up:
        if self._up and self._up.watcher.is_closed():
            self.drop()
        if self._up is None and (attempt := self._attempt_if_due()):
            hope = self._attempted_at + _HOPE_SECONDS - time.monotonic()
            if self._failure is None or hope > 0:
                await asyncio.wait([attempt], timeout=hope if self._failure else None)
        if self._up is None:
            raise Unavailable(str(self._failure or self.address.silent()))
        return self._up

    def _attempt_if_due(self) -> asyncio.Task[None] | None:
        if self._attempt is None or self._attempt.done():
            if time.monotonic() < self._retry_at:
                return None
            self._attempted_at = time.monotonic()
            self._attempt = asyncio.create_task(self._connect())
        return self._attempt

    async def _connect(self, may_refuse: bool = False) -> None:
        try:
            self._up = await self._new_connections()
        except SynapseError as error:
            if may_refuse and isinstance(error, InvalidRequest):
                raise
            self._fail(error)
        else:
            if self._failure:
                logger.warning("%s can be used again.", self.address.location)
            self._failure, self._delay = None, _FIRST_RETRY_SECONDS

    def _fail(self, error: SynapseError) -> None:
        if self._failure is None:
            logger.warning("%s Until then, only code can be searched.", error)
        self._failure = error
        self._retry_at = time.monotonic() + self._delay * random.uniform(0.5, 1)
        self._delay = min(2 * self._delay, _LAST_RETRY_SECONDS)

    async def _new_connections(self) -> _Up:
        watcher = await self._new_driver()
        try:
            await schema.migrate(watcher, self.address)
            with self.address.explained():
                self._vector_schema = await schema.vector_schema(watcher)
            pool = await asyncpg.create_pool(
                min_size=0,
                max_size=POOL_SIZE,
                max_inactive_connection_lifetime=_IDLE_CONNECTION_SECONDS,
                connect=self._new_driver,
                init=self._prepare,
                reset=_keep_as_it_is,
            )
        except BaseException:
            watcher.terminate()
            raise
        return _Up(pool, watcher)

    async def _new_driver(self, *_: Any, **__: Any) -> Driver:
        return await self.address.connect(
            server_settings=_SETTINGS,
            command_timeout=_STATEMENT_SECONDS,
            statement_cache_size=256,
            max_cached_statement_lifetime=0,
        )

    async def _prepare(self, driver: Driver) -> None:
        try:
            # The watcher cannot close a connection that is not in the pool yet.
            async with asyncio.timeout(CONNECT_SECONDS):
                await register_vector(driver, schema=self._vector_schema)
                await self._init(driver)
        except BaseException:
            driver.terminate()
            raise

    async def _watch(self) -> None:
        """Until cancelled."""
        idle_ticks = 0
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            idle_ticks += 1
            if self._up is None:
                self._attempt_if_due()
            elif self._in_use or idle_ticks >= _IDLE_TICKS:
                idle_ticks = 0
                await self._check(self._up)

    async def _check(self, up: _Up) -> None:
        asking = asyncio.create_task(up.watcher.execute("SELECT 1"))
        try:
            for _ in range(_SILENT_TICKS):
                if (await asyncio.wait([asking], timeout=_TICK_SECONDS))[0]:
                    if asking.exception() and up is self._up:
                        self.drop()
                    return
            if up is self._up:
                self._fail(self.address.silent())
                self.drop()
        finally:
            if not asking.done():
                up.watcher.terminate()
                await asyncio.gather(asking, return_exceptions=True)


async def _keep_as_it_is(driver: Driver) -> None:
    """No use leaves anything behind, so the pool's own reset would only cost a round trip."""
