"""Plays an agent at work, through the same operations as a real one."""

import asyncio
import contextlib
import dataclasses
import logging
import tempfile
from collections import deque
from pathlib import Path
from typing import Any, Self, TypeVar

from synapsed.api import Synapse
from synapsed.demo.observations import PROJECT, observations
from synapsed.demo.sample import FILES, SCENES
from synapsed_query.context import Caller
from synapsed_query.operation import Operation
from synapsed_query.operations import candidates, recalling, remembering
from synapsed_shared.errors import Conflict, InvalidRequest, NotFound
from synapsed_shared.scopes import Scope
from synapsed_shared.settings import Settings

logger = logging.getLogger(__name__)

T = TypeVar("T")

_PROJECT_KEY = "synapsed-demo"
_SCOPE = str(Scope(PROJECT))
_CLIENT = "demo-agent"
_PROMOTE_FROM = 0.7
# Candidates wait this many observations, so that a person can see them and judge first.
_POOL = 8
_OBSERVATIONS_PER_SCENE = 12
_LONGEST_SCENE_SECONDS = 12.0


class DemoFeeder:
    """Streams observations into `proj:demo`, and edits the sample repository they are about.

    Use ``start`` and ``stop``, or ``async with``. The defaults are the store's settings.
    """

    def __init__(
        self, synapse: Synapse, *, interval_ms: int | None = None, seed: int | None = None
    ) -> None:
        if synapse.settings.database_url and not synapse.settings.demo:
            raise InvalidRequest(
                "The demo's made-up memories do not belong in a shared database. "
                'Open its store with database_url="".'
            )
        self._synapse = synapse
        self._settings = Settings.load(
            synapse.settings.as_environment(), demo_interval=interval_ms, demo_seed=seed
        )
        self._stopping = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        """Run in the background. A feeder that is running is left as it is."""
        if self._task is None:
            self._stopping.clear()
            self._task = asyncio.create_task(self._run())

    async def wait(self) -> None:
        """Return once it has been stopped, or raise what ended it."""
        if self._task:
            await asyncio.shield(self._task)

    async def stop(self) -> None:
        """Finish the step under way, and remove the sample repository. Its memories stay."""
        self._stopping.set()
        try:
            await self.wait()
        finally:
            self._task = None

    async def __aenter__(self) -> Self:
        self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def _run(self) -> None:
        await self._clear_last_run()
        # Not beside the store: that is in a hidden folder of home, which is never indexed.
        with tempfile.TemporaryDirectory(prefix="synapsed-demo-") as folder:
            root = Path(folder).resolve() / PROJECT
            for path, text in FILES.items():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_text(text, "utf-8")
            try:
                await self._synapse.index(root, project_key=_PROJECT_KEY)
                logger.info("The demo's sample repository is %s", root)
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._play_scenes(root))
                    tasks.create_task(self._observe())
            finally:
                with contextlib.suppress(NotFound):
                    await self._synapse.forget_workspace(str(root))

    async def _clear_last_run(self) -> None:
        """So that the story can be told again. What anyone else wrote is kept."""
        projects = (await self._synapse.list_projects()).projects
        project = next((p for p in projects if p.name == PROJECT or p.key == _PROJECT_KEY), None)
        if project is None:
            return
        if (project.name, project.key) != (PROJECT, _PROJECT_KEY):
            raise Conflict(
                f"In this store, {_SCOPE} is not the demo's own project. Run the demo on another "
                "store, or free the name with `synapsed project rename`."
            )
        for root in project.workspaces:
            await self._synapse.forget_workspace(root)
        states = dict.fromkeys(("include_superseded", "include_archived"), True)
        stored = await self._call(recalling.list_memories, scope=_SCOPE, limit=500, **states)
        for memory in stored.memories:
            if memory.client == _CLIENT:
                await self._call(remembering.delete_memory, id=memory.id)
        pool = await self._call(candidates.page_candidates, scope=_SCOPE, status="pending")
        for candidate in pool.candidates:
            if candidate.client == _CLIENT:
                await self._call(candidates.discard_candidate, candidate_id=candidate.id)

    async def _play_scenes(self, root: Path) -> None:
        for scene in SCENES:
            await self._call(
                remembering.remember,
                text=scene.memory,
                target_scope=str(Scope(PROJECT, scene.path, scene.symbol)),
                memory_kind=scene.kind,
                tags=["watch"],
            )
        interval = self._settings.demo_interval / 1000
        for scene in SCENES:
            if not await self._pause(
                min(interval * _OBSERVATIONS_PER_SCENE, _LONGEST_SCENE_SECONDS)
            ):
                return
            for file in root.rglob("*.py"):
                if scene.old in (text := file.read_text("utf-8")):
                    file.write_text(text.replace(scene.old, scene.new), "utf-8")
            await self._synapse.index(root)
            logger.info(scene.narration)

    async def _observe(self) -> None:
        pool: deque[tuple[str, bool]] = deque()
        known: set[str] = set()
        for text, scope, confidence in observations(self._settings.demo_seed):
            recorded = await self._call(
                candidates.record_observation, content=text, scope_path=scope, confidence=confidence
            )
            # Promoting a text again would undo a person's archiving or deleting it.
            pool.append((recorded.candidate_id, confidence >= _PROMOTE_FROM and text not in known))
            known.add(text)
            if len(pool) > _POOL:
                await self._decide(*pool.popleft())
            if not await self._pause(self._settings.demo_interval / 1000):
                return

    async def _decide(self, candidate_id: str, keep: bool) -> None:
        # A person may have judged it first.
        with contextlib.suppress(Conflict, NotFound):
            if keep:
                await self._call(candidates.promote_candidate, candidate_id=candidate_id)
            else:
                await self._call(candidates.discard_candidate, candidate_id=candidate_id)

    async def _pause(self, seconds: float) -> bool:
        """False if the feeder was stopped meanwhile."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)
        return not self._stopping.is_set()

    async def _call(self, operation: Operation[Any, T], /, **arguments: Any) -> T:
        """Under a name of its own, by which the next run knows what to clear."""
        context = dataclasses.replace(self._synapse.context, caller=Caller(client=_CLIENT))
        return await operation.call(context, arguments)
