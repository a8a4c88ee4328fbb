"""The embedder process: reads its settings from stdin, then answers requests, several at once."""

import asyncio
import logging
import os
import signal
import sys
from typing import IO

import msgspec

from synapsed_ingest.embedder_process import Answer
from synapsed_ingest.frames import receive, send
from synapsed_ingest.local_model import LocalModel
from synapsed_shared.errors import Unavailable
from synapsed_shared.model import Model
from synapsed_shared.settings import Settings


async def main(source: IO[bytes], sink: IO[bytes]) -> None:
    settings, threads = msgspec.msgpack.decode(receive(source), type=tuple[Settings, int])
    model = LocalModel(settings, Model(settings), threads)

    async def answer(number: int, texts: list[str]) -> None:
        try:
            vectors = await model.vectors(texts) if texts else []
            reply = Answer(number, "", await model.name(), vectors)
        except Unavailable as error:
            reply = Answer(number, str(error))
        try:
            send(sink, msgspec.msgpack.encode(reply))
        except OSError:
            os._exit(1)  # the parent was killed

    async with asyncio.TaskGroup() as tasks:
        while request := await asyncio.to_thread(receive, source):
            tasks.create_task(answer(*msgspec.msgpack.decode(request)))
        os._exit(0)


if __name__ == "__main__":
    # The parent decides when to stop, by closing our input, and logs what goes wrong.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    asyncio.run(main(sys.stdin.buffer, answers))
