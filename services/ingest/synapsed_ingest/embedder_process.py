"""The model in a process of its own, which yields the CPU to others and ends when it is idle.

A worker is mostly idle, and the model and its libraries would be most of its memory.
"""

import asyncio
import contextlib
import itertools
import logging
import os
import sys
import time
from asyncio.subprocess import PIPE, Process

import msgspec

from synapsed_ingest.frames import HEADER, framed
from synapsed_shared.errors import Unavailable
from synapsed_shared.settings import Settings

logger = logging.getLogger(__name__)

_NICENESS = 3
_IDLE_SECONDS = 7.0
_HUNG_SECONDS = 300.0
# Between attempts to find a model's files, each of which may be a download.
_RELOAD_SECONDS = 60.0


class Answer(msgspec.Struct, array_like=True):
    number: int
    error: str = ""
    model: str = ""
    vectors: list[bytes] = []


class EmbedderProcess:
    def __init__(self, settings: Settings, threads: int) -> None:
        self._settings = settings
        self._threads = threads
        self._starting = asyncio.Lock()
        self._child: _Child | None = None
        self._name = self._problem = ""
        self._last_used = self._reload_at = 0.0

    async def name(self) -> str:
        if self._name:
            return self._name
        if time.monotonic() < self._reload_at:
            raise Unavailable(self._problem)
        try:
            self._name = (await self._ask([], patience=None)).model
        except Unavailable:
            if not self._settings.embedding_url:
                self._reload_at = time.monotonic() + _RELOAD_SECONDS
            raise
        return self._name

    async def vectors(self, texts: list[str]) -> list[bytes]:
        name, answer = await self.name(), await self._ask(texts, _HUNG_SECONDS)
        if answer.model != name:
            raise Unavailable("The embedding model has been replaced. Restart to use the new one.")
        return answer.vectors

    async def rest(self) -> None:
        """End the process if it has had no work for a while. The next text starts another."""
        is_idle = time.monotonic() - self._last_used > _IDLE_SECONDS
        if is_idle and self._child and not self._child.waiting:
            await self.aclose()

    async def aclose(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.stop()

    async def _ask(self, texts: list[str], patience: float | None) -> Answer:
        # Something else may have ended the process, so there is a second try.
        answer = await self._exchange(texts, patience) or await self._exchange(texts, patience)
        problem = answer.error if answer else "The embedder's process keeps ending or hanging."
        if problem and problem != self._problem:
            logger.warning("%s", problem)
        self._problem = problem
        if problem or not answer:
            raise Unavailable(problem)
        return answer

    async def _exchange(self, texts: list[str], patience: float | None) -> Answer | None:
        async with self._starting:
            if not self._child or self._child.has_ended:
                self._child = await self._start()
            child = self._child
        try:
            async with asyncio.timeout(patience):
                return await child.ask(texts)
        except TimeoutError:
            await child.stop()
            return None
        finally:
            self._last_used = time.monotonic()

    async def _start(self) -> "_Child":
        # -P keeps the current folder, which may be a repository, off the import path.
        command = (sys.executable, "-P", "-m", "synapsed_ingest.embedder_main")
        process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                priority = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
                os.setpriority(os.PRIO_PROCESS, process.pid, priority)
        child = _Child(process)
        child.send((self._settings, self._threads))
        return child


class _Child:
    def __init__(self, process: Process) -> None:
        self.waiting: dict[int, asyncio.Future[Answer | None]] = {}
        self._process = process
        self._numbers = itertools.count()
        self._listening = asyncio.create_task(self._listen())

    @property
    def has_ended(self) -> bool:
        return self._listening.done()

    def send(self, message: object) -> None:
        assert self._process.stdin
        # uvloop raises RuntimeError on writing to a process that has ended.
        with contextlib.suppress(ConnectionError, RuntimeError):
            self._process.stdin.write(framed(msgspec.msgpack.encode(message)))

    async def ask(self, texts: list[str]) -> Answer | None:
        """None if the process ends first."""
        if self.has_ended:
            return None
        number = next(self._numbers)
        self.send((number, texts))
        answer = self.waiting[number] = asyncio.Future[Answer | None]()
        try:
            return await answer
        finally:
            del self.waiting[number]

    async def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        await asyncio.wait([self._listening])

    async def _listen(self) -> None:
        stdout = self._process.stdout
        assert stdout
        with contextlib.suppress(asyncio.IncompleteReadError):
            while True:
                size = int.from_bytes(await stdout.readexactly(HEADER))
                answer = msgspec.msgpack.decode(await stdout.readexactly(size), type=Answer)
                self._deliver(answer.number, answer)
        await self._process.wait()
        for number in self.waiting:
            self._deliver(number, None)

    def _deliver(self, number: int, answer: Answer | None) -> None:
        if (future := self.waiting.get(number)) and not future.done():
            future.set_result(answer)
