"""Transactions in PostgreSQL, and the one question that tells a process what has changed."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import msgspec

from synapsed_query.memory import moment
from synapsed_query.memory.postgres import schema
from synapsed_query.memory.postgres.link import Link
from synapsed_query.memory.postgres.session import Session
from synapsed_query.memory.sql.memories import LAPSING_LINKS
from synapsed_query.memory.sql.migrations import check_version
from synapsed_shared.errors import InvalidRequest, Unavailable

_STATE = f"""
    SELECT origin, writes, version, CASE WHEN origin != ?1 OR writes != ?2 THEN json_build_object(
        'memories', (SELECT coalesce(max(revision), 0) FROM memory_revisions),
        'projects', coalesce((SELECT value FROM store_values WHERE name = 'projects'), 0),
        'first_lapse', (SELECT min(newer.expires_at) FROM {LAPSING_LINKS}
            AND newer.expires_at IS NOT NULL
            AND (older.expires_at IS NULL OR older.expires_at > newer.expires_at)),
        'models', (SELECT coalesce(json_object_agg(name, json_build_array(id, dimensions)), '{{}}')
            FROM memory_models),
        'graphs', (SELECT coalesce(json_object_agg(name, json_build_array(id, revision)), '{{}}')
            FROM knowledge_graphs),
        'graph_models', (SELECT coalesce(json_object_agg(
            name, json_build_array(id, dimensions, last_text_id)), '{{}}') FROM knowledge_models),
        'last_text_id', (SELECT coalesce(max(id), 0) FROM knowledge_texts)
    ) END
    FROM (SELECT *, tableoid || ' ' || extract(epoch FROM pg_postmaster_start_time()) AS origin
        FROM {schema.SCHEMA}.synapsed_state WHERE id) state"""
# The path is set again, so that nothing between us and the server can redirect a write.
_BEGIN_WRITE = f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = {schema.SCHEMA}"
_LOCK = "UPDATE synapsed_state SET writes = writes + 1 WHERE id RETURNING version"


class State(msgspec.Struct):
    """All that this process's caches rest on."""

    # Revisions.
    memories: int = 0
    projects: int = 0
    # When a memory that supersedes a longer-lived one first expires.
    first_lapse: int | None = None
    # By name: id and dimensions; id and revision; id, dimensions and last_text_id.
    models: dict[str, tuple[int, int]] = {}
    graphs: dict[str, tuple[int, int]] = {}
    graph_models: dict[str, tuple[int, int, int]] = {}
    last_text_id: int = 0
    # Rises when the server has restarted or the tables are others, since either may be a restore.
    era: int = 0
    origin: str = ""
    writes: int = 0

    def stamp(self, revision: int) -> int:
        """A revision that no other era has."""
        return self.era << 48 | revision


class PostgresDatabase:
    def __init__(self, link: Link) -> None:
        self.location = link.address.location
        self._link = link
        # Only one writer at a time gets the database's lock, so only one takes a connection.
        self._writing = asyncio.Lock()
        self._asking = asyncio.Lock()
        self._state = State()
        # Stands for this database in a moment, until the state is known to be behind.
        self._mark = object()
        self._questions = self._last_answered = 0

    @contextlib.asynccontextmanager
    async def write(self) -> AsyncIterator[Session]:
        """Writers take turns at one row, so that revisions and ids rise in the order of commits."""
        async with self._writing, contextlib.aclosing(Session(self._link, _BEGIN_WRITE)) as session:
            self._check(await session.value(_LOCK))
            try:
                yield session
                await session.commit()
            finally:
                self.doubt_state()

    def read(self) -> contextlib.AbstractAsyncContextManager[Session]:
        if moment.asked.get() is not None:
            return self.read_once()
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        return contextlib.aclosing(Session(self._link, begin))

    def read_once(self) -> contextlib.AbstractAsyncContextManager[Session]:
        return contextlib.aclosing(Session(self._link))

    async def revision(self) -> int:
        state = await self.state()
        return state.stamp(state.writes)

    async def state(self) -> State:
        """With every write acknowledged so far. Tasks that ask together share a round trip."""
        asked, mark = moment.asked.get(), self._mark
        if asked is None or mark not in asked:
            too_early = self._questions
            async with self._asking:
                if self._last_answered <= too_early:
                    self._questions += 1
                    await self._ask()
                    self._last_answered = self._questions
            if asked is not None:
                asked.add(mark)
        return self._state

    def doubt_state(self) -> None:
        """Even a search that has asked already must ask again."""
        self._mark = object()

    async def _ask(self) -> None:
        old = self._state
        async with self.read_once() as session:
            rows = await session.rows(_STATE, (old.origin, old.writes))
        [(origin, writes, version, changed)] = rows
        self._check(version)
        if changed:
            state = msgspec.json.decode(changed, type=State)
            state.origin, state.writes = origin, writes
            state.era = old.era + (origin != old.origin or writes < old.writes)
            self._state = state

    def _check(self, version: int) -> None:
        """A newer program may have migrated it since this one connected."""
        try:
            check_version(self.location, version, schema.scripts())
        except InvalidRequest as error:
            raise Unavailable(str(error)) from None
