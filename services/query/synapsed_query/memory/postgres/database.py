"""Transactions in PostgreSQL, and its state."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import msgspec

from synapsed_query import moment
from synapsed_query.memory.postgres import schema
from synapsed_query.memory.postgres.link import Link
from synapsed_query.memory.postgres.session import Session
from synapsed_query.memory.sql.memories import FIRST_LAPSE
from synapsed_query.memory.sql.migrations import check_version
from synapsed_query.memory.sql.state import State, Stateful
from synapsed_shared.errors import InvalidRequest, Unavailable

_STATE = f"""
    SELECT origin, writes, version, CASE WHEN origin != ?1 OR writes != ?2 THEN json_build_object(
        'memories', (SELECT coalesce(max(revision), 0) FROM memory_revisions),
        'projects', coalesce((SELECT value FROM store_values WHERE name = 'projects'), 0),
        'first_lapse', ({FIRST_LAPSE}),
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


class PostgresDatabase(Stateful):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self.location = link.address.location
        self._link = link
        # Only one writer at a time gets the database's lock, so only one takes a connection.
        self._writing = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def write(self, is_brief: bool = False) -> AsyncIterator[Session]:
        """Writers take turns at one row, so that revisions and ids rise in the order of commits."""
        async with self._writing, contextlib.aclosing(Session(self._link, _BEGIN_WRITE)) as session:
            self._check(await session.value(_LOCK))
            try:
                yield session
                await session.commit()
            finally:
                self.doubt_state()

    def read(self) -> contextlib.AbstractAsyncContextManager[Session]:
        if moment.is_in_moment():
            return self.read_once()
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        return contextlib.aclosing(Session(self._link, begin))

    def read_once(self) -> contextlib.AbstractAsyncContextManager[Session]:
        return contextlib.aclosing(Session(self._link))

    async def _state_after(self, old: State) -> State:
        async with self.read_once() as session:
            rows = await session.rows(_STATE, (old.origin, old.writes))
        [(origin, writes, version, changed)] = rows
        self._check(version)
        if not changed:
            return old
        state = msgspec.json.decode(changed, type=State)
        state.origin, state.writes = origin, writes
        state.era = old.era + (origin != old.origin or writes < old.writes)
        return state

    def _check(self, version: int) -> None:
        """A newer program may have migrated it since this one connected."""
        try:
            check_version(self.location, version, schema.scripts())
        except InvalidRequest as error:
            raise Unavailable(str(error)) from None
