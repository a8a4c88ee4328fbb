"""Memory and CPU of all the processes that work for one tool."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

_SAMPLE_SECONDS = 0.25
_QUIET_CORES = 0.06
_SETTLE_SECONDS = 30


class Footprint:
    """A tool's processes are those with its scratch home in their environment."""

    def __init__(self, home: Path) -> None:
        self._home = f"{home}/"
        self._is_ours: dict[psutil.Process, bool] = {}
        self.peak_megabytes = 0.0

    def megabytes(self) -> float:
        return self._total(lambda process: process.memory_info().rss) / 1e6

    def cpu_seconds(self) -> float:
        """With that of the children that they have outlived."""
        return self._total(lambda process: sum(process.cpu_times()[:4]))

    def descriptors(self) -> int:
        return round(self._total(lambda process: process.num_fds()))

    def settle(self) -> None:
        """Wait for a second in which they, and our other threads, do next to nothing."""

        def spent() -> float:
            return self.cpu_seconds() + time.process_time() - time.thread_time()

        for _ in range(_SETTLE_SECONDS):
            before = spent()
            time.sleep(1)
            if spent() - before < _QUIET_CORES:
                return

    @contextlib.contextmanager
    def sampling(self) -> Iterator[None]:
        done = threading.Event()

        def sample() -> None:
            while not done.wait(_SAMPLE_SECONDS):
                self.peak_megabytes = max(self.peak_megabytes, self.megabytes())

        thread = threading.Thread(target=sample)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if not self._is_ours.get(process):
                    values = process.environ().values()
                    self._is_ours[process] = any(f"{v}/".startswith(self._home) for v in values)
                if self._is_ours[process]:
                    total += measure(process)
        return total


def megabytes_on_disk(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
