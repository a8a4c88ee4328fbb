"""The one question that tells a process what has changed in the memory database."""

import abc
import asyncio

import msgspec

from synapsed_query import moment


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
    # Changes whenever any process commits.
    writes: int = 0

    def stamp(self, revision: int) -> int:
        """A revision that no other era has."""
        return self.era << 48 | revision

    def has_graph(self, namespace: str) -> bool:
        return bool(self.graphs.get(namespace, (0, 0))[1])


class Stateful(abc.ABC):
    def __init__(self) -> None:
        self._asking = asyncio.Lock()
        self._state = State()
        # Stands for this database in a moment, until the state is known to be behind.
        self._mark = object()
        self._questions = self._last_answered = 0

    async def revision(self) -> int:
        state = await self.state()
        return state.stamp(state.writes)

    async def state(self) -> State:
        """With every write acknowledged so far. Tasks that ask together share a round trip."""
        if not moment.has_asked(mark := self._mark):
            too_early = self._questions
            async with self._asking:
                if self._last_answered <= too_early:
                    self._questions += 1
                    self._state = await self._state_after(self._state)
                    self._last_answered = self._questions
            moment.note_answer(mark)
        return self._state

    def doubt_state(self) -> None:
        """Even a search that has asked already must ask again."""
        self._mark = object()

    @abc.abstractmethod
    async def _state_after(self, old: State) -> State:
        """``old`` itself if nothing has been written since."""
