"""Parsing in a process of its own, so that a grammar that hangs or crashes costs one answer."""

import asyncio
import contextlib
import logging
import sys
from asyncio.subprocess import PIPE, Process

import msgspec

from synapsed_query.anchors.record import Piece
from synapsed_query.anchors.source import Definition, Source
from synapsed_query.anchors.syntax_main import Compare, Outline
from synapsed_shared.index_format import hash64
from synapsed_shared.parsing.fingerprint import has_other_names

logger = logging.getLogger(__name__)

_REMEMBERED = 50_000


class Syntax:
    """The process is started when it is first needed, which unchanged code never does."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._process: Process | None = None
        self._same: dict[int, bool] = {}

    async def is_same(self, before: Piece, after: Piece, *, docstrings: bool = True) -> bool:
        """Formatting and comments aside. False when that cannot be shown."""
        if before.text == after.text:
            return True
        before, after = before.without_secrets(), after.without_secrets()
        if has_other_names(before, after, docstrings):
            return False
        request = msgspec.msgpack.encode(Compare(before, after, docstrings))
        if (key := hash64(request)) not in self._same:
            if len(self._same) >= _REMEMBERED:
                self._same.clear()
            self._same[key] = await self._ask(request, after.path) is True
        return self._same[key]

    async def source(self, path: str, content: bytes) -> Source | None:
        """A file as the index would hold it; None for one whose text it would refuse."""
        answer = await self._ask(msgspec.msgpack.encode(Outline(path, content)), path)
        if answer is None:
            return None
        return Source(path, *msgspec.convert(answer, tuple[str, list[Definition]]))

    async def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _ask(self, request: bytes, path: str) -> object:
        async with self._lock:
            # Something else may have ended an idle process, so a new one gets a chance.
            for _ in range(1 + bool(self._process)):
                if answer := await self._exchange(request):
                    return msgspec.msgpack.decode(answer)
        logger.warning("The parser crashed or ran out of time on %s.", path)
        return None

    async def _exchange(self, request: bytes) -> bytes:
        # -P keeps the current folder, which may be a repository, off the import path.
        process = self._process = self._process or await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", Compare.__module__, stdin=PIPE, stdout=PIPE
        )
        assert process.stdin
        assert process.stdout
        answer = b""
        try:
            # uvloop raises RuntimeError on writing to a process that has ended.
            with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError, RuntimeError):
                process.stdin.write(len(request).to_bytes(4) + request)
                size = int.from_bytes(await process.stdout.readexactly(4))
                answer = await process.stdout.readexactly(size)
        finally:
            # After a cancellation too, or the next question would get this one's answer.
            if not answer:
                await self.close()
        return answer
