"""The parser processes, and what becomes of a file that hangs or crashes them."""

import time
from collections import Counter

import msgspec

from synapsed_ingest.pool import ProcessPool
from synapsed_ingest.rows import Analysis, SourceFile
from synapsed_shared.parsing import language_of

_IDLE_SECONDS = 5.0
_WARM_LANGUAGES = 2
_GAVE_UP = "the parser crashed or ran out of time on it"


class ParserPool:
    def __init__(self, size: int, timeout: float) -> None:
        self._pool = ProcessPool(("synapsed_ingest.parser_main", str(timeout)), size, self._salvage)
        self._last_used = 0.0
        self._suffixes: Counter[str] = Counter()

    async def analyse(self, files: list[SourceFile]) -> list[msgspec.Raw]:
        """An encoded Analysis for each file, in order."""
        self._suffixes.update(f.path.rpartition(".")[2] for f in files if language_of(f.path))
        self._last_used = time.monotonic()
        answers = await self._pool.map(files)
        self._last_used = time.monotonic()
        return answers

    async def keep_one_ready(self) -> None:
        """Have a process waiting for the next save, and give back the memory of any others."""
        if self._pool.idle > 1 and time.monotonic() - self._last_used > _IDLE_SECONDS:
            # After a large run each has grown to thrice the size of a new one.
            self._last_used = 0
            await self.close()
        if not self._last_used:
            self._last_used = time.monotonic()
            # A language's first file costs as much as its next fifty.
            usual = self._suffixes.most_common(_WARM_LANGUAGES)
            await self._pool.map([SourceFile(f"a.{suffix}", b"a\n") for suffix, _ in usual])

    async def close(self) -> None:
        await self._pool.close()

    async def _salvage(self, file: SourceFile) -> msgspec.Raw:
        if answers := await self._pool.attempt([msgspec.structs.replace(file, parse_ast=False)]):
            analysis = msgspec.msgpack.decode(answers[0], type=Analysis)
            analysis.problem = f"{_GAVE_UP}, so only its words are indexed"
        else:
            analysis = Analysis(skipped=_GAVE_UP)
        return msgspec.Raw(msgspec.msgpack.encode(analysis))
