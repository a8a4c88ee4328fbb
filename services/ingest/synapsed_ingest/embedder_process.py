"""The model in a process of its own, which yields the CPU to others and ends when it is idle."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from synapsed_ingest.frames import receive, send
from synapsed_shared.embedder import OnnxEmbedder
from synapsed_shared.model_files import ModelFiles
from synapsed_shared.vectors import Vectors

_NICENESS = 3


class EmbedderProcess:
    def __init__(self, files: ModelFiles, threads: int) -> None:
        self.name = files.identity()
        paths = (files.weights, files.tokenizer, files.pooling or "")
        self._command = [sys.executable, "-P", "-m", __name__, str(threads), *map(str, paths)]
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._last_used = 0.0

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            # Something else may have ended the process, so there is a second try.
            for _ in range(2):
                if answer := self._exchange(msgspec.msgpack.encode(texts)):
                    self._last_used = time.monotonic()
                    return np.frombuffer(answer, np.float32).reshape(len(texts), -1)
                self._stop()
        raise RuntimeError("its process ended. The log has the reason.")

    def rest(self, idle_seconds: float) -> None:
        """End the process if it has had no work for a while. The next text starts another."""
        if time.monotonic() - self._last_used >= idle_seconds and self._lock.acquire(False):
            self._stop()
            self._lock.release()

    def _exchange(self, request: bytes) -> bytes:
        pipe = subprocess.PIPE
        self._process = self._process or subprocess.Popen(self._command, stdin=pipe, stdout=pipe)
        assert self._process.stdin
        assert self._process.stdout
        with contextlib.suppress(OSError):
            send(self._process.stdin, request)
        return receive(self._process.stdout)

    def _stop(self) -> None:
        if self._process:
            with contextlib.suppress(OSError), self._process:
                self._process.kill()
        self._process = None


def _serve(threads: str, weights: str, tokenizer: str, pooling: str) -> None:
    # The parent decides when to stop, by closing our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)
    files = ModelFiles(Path(weights), Path(tokenizer), Path(pooling) if pooling else None)
    embedder = OnnxEmbedder(files, threads=int(threads))
    while request := receive(sys.stdin.buffer):
        send(sys.stdout.buffer, embedder.embed(msgspec.msgpack.decode(request)).tobytes())


if __name__ == "__main__":
    try:
        _serve(*sys.argv[1:])
    except BrokenPipeError:
        os._exit(1)  # the parent was killed
