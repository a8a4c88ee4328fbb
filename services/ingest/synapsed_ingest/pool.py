"""A pool of child processes, so that an item which hangs or crashes one costs only that item.

They are plain subprocesses: multiprocessing would import a library user's main module again.
Each runs ``pool_child.serve``.
"""

import asyncio
import contextlib
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

import msgspec

from synapsed_ingest.frames import HEADER, framed

T = TypeVar("T")
_ANSWERS = msgspec.msgpack.Decoder(list[msgspec.Raw])


class ProcessPool(Generic[T]):
    """``give_up`` stands in for the answer to an item that has ended two processes."""

    def __init__(
        self,
        module_and_arguments: Sequence[str],
        size: int,
        give_up: Callable[[T], Awaitable[msgspec.Raw]],
    ) -> None:
        # -P keeps the current folder, which may be a repository, off the import path.
        self._command = (sys.executable, "-P", "-m", *module_and_arguments)
        self._slots = asyncio.Semaphore(size)
        self._give_up = give_up
        self._idle: list[Process] = []

    @property
    def idle(self) -> int:
        return len(self._idle)

    async def map(self, items: list[T]) -> list[msgspec.Raw]:
        """An encoded answer for each item, in order."""
        async with self._slots:
            if (answers := await self.attempt(items)) is not None:
                return answers
            # Alone, each gets a second chance: something else may have ended the process, and
            # the idle ones with it.
            await self.close()
            return [
                (await self.attempt([item]) or [await self._give_up(item)])[0] for item in items
            ]

    async def attempt(self, items: list[T]) -> list[msgspec.Raw] | None:
        """The answers of one process, or None if it did not live to give them."""
        process = self._idle.pop() if self._idle else await self._start()
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(framed(msgspec.msgpack.encode(items)))
            size = int.from_bytes(await process.stdout.readexactly(HEADER))
            answers = _ANSWERS.decode(await process.stdout.readexactly(size))
        # uvloop raises RuntimeError on writing to a process that has ended.
        except (asyncio.IncompleteReadError, ConnectionError, RuntimeError):
            # Killing it now would take its exit code from asyncio, which then logs a warning.
            await process.communicate()
            process.stdin.close()
            return None
        except BaseException:
            await _stop(process)
            raise
        self._idle.append(process)
        return answers

    async def start_ahead(self, count: int) -> None:
        """Have this many processes waiting for work."""
        while len(self._idle) < count:
            self._idle.append(await self._start())

    async def close(self) -> None:
        while self._idle:
            await _stop(self._idle.pop())

    async def _start(self) -> Process:
        return await asyncio.create_subprocess_exec(
            *self._command, stdin=PIPE, stdout=PIPE, limit=2**22
        )


async def _stop(process: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.kill()
    await process.communicate()
