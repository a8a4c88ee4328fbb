"""A pool of parser processes, so that a file which hangs or crashes one costs only that file.

They are plain subprocesses: multiprocessing would import a library user's main module again.
"""

import asyncio
import contextlib
import sys
import time
from asyncio.subprocess import PIPE, Process

import msgspec

from synapsed_ingest.frames import HEADER, framed
from synapsed_ingest.rows import Analysis, SourceFile

_IDLE_SECONDS = 5.0
_GAVE_UP = "the parser crashed or ran out of time on it"


class ParserPool:
    def __init__(self, size: int, timeout: float) -> None:
        self._slots = asyncio.Semaphore(size)
        self._timeout = timeout
        self._idle: list[Process] = []
        self._last_used = 0.0

    async def analyse(self, files: list[SourceFile]) -> list[msgspec.Raw]:
        """An encoded Analysis for each file, in order."""
        answers: list[msgspec.Raw] = []
        async with self._slots:
            while len(answers) < len(files):
                answers += await self._exchange(files[len(answers) :])
                if len(answers) < len(files):
                    answers.append(await self._salvage(files[len(answers)]))
        return answers

    async def keep_one_ready(self) -> None:
        """Have a process waiting for the next save, and give back the memory of any others."""
        if len(self._idle) > 1 and time.monotonic() - self._last_used > _IDLE_SECONDS:
            # After a large run each has grown to thrice the size of a new one.
            self._last_used = 0
            await self.close()
        if not self._last_used:
            self._last_used = time.monotonic()
            self._idle.append(await self._start())

    async def close(self) -> None:
        while self._idle:
            await _stop(self._idle.pop())

    async def _salvage(self, file: SourceFile) -> msgspec.Raw:
        # Something else may have ended the process, so the file gets a second chance.
        if answers := await self._exchange([file]):
            return answers[0]
        if answers := await self._exchange([msgspec.structs.replace(file, parse_ast=False)]):
            analysis = msgspec.msgpack.decode(answers[0], type=Analysis)
            analysis.problem = f"{_GAVE_UP}, so only its words are indexed"
        else:
            analysis = Analysis(skipped=_GAVE_UP)
        return msgspec.Raw(msgspec.msgpack.encode(analysis))

    async def _exchange(self, files: list[SourceFile]) -> list[msgspec.Raw]:
        """As many answers as one process lives to give."""
        process = self._idle.pop() if self._idle else await self._start()
        assert process.stdin
        assert process.stdout
        answers: list[msgspec.Raw] = []
        request = msgspec.msgpack.encode(files)
        try:
            # uvloop raises RuntimeError on writing to a process that has ended.
            with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError, RuntimeError):
                process.stdin.write(framed(request))
                while len(answers) < len(files):
                    size = int.from_bytes(await process.stdout.readexactly(HEADER))
                    answers.append(msgspec.Raw(await process.stdout.readexactly(size)))
        finally:
            if len(answers) == len(files):
                self._idle.append(process)
                self._last_used = time.monotonic()
            else:
                await _stop(process)
        return answers

    async def _start(self) -> Process:
        # -P keeps the current folder, which may be a repository, off the import path.
        command = (sys.executable, "-P", "-m", "synapsed_ingest.parser_main", str(self._timeout))
        return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, limit=2**22)


async def _stop(process: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.kill()
    await process.communicate()
