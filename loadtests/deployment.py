"""The service under load. Its working copy and index are kept from run to run."""

import contextlib
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.figures import progress
from benchmarks.footprint import Footprint
from benchmarks.serving import forget_memory, log_of, running, serving, store_of, wait_until_ready
from benchmarks.workload import Workload, working_copy
from loadtests.transports import Endpoint, Rest

_MODEL_SECONDS = 120


class Deployment:
    def __init__(self, work: Path, source: Path, replicas: int, database_url: str) -> None:
        folder = work / "load" / source.name
        self._source, self._replicas = source, replicas
        self.root = working_copy(source, folder / "repository")
        self.workload = Workload(self.root)
        if not self.workload.symbols or not self.workload.phrases:
            raise SystemExit(f"{source} has too few functions and comments to ask about.")
        self.tool = peers.synapsed(folder / "store", SYNAPSE_DATABASE_URL=database_url)
        self.footprint = Footprint(folder / "store")

    @contextlib.contextmanager
    def started(self) -> Iterator[list[Endpoint]]:
        """Fresh processes, with the edits and SQLite memories of earlier runs gone."""
        progress(f"Starting the service. Its log is {log_of(self.tool)}.")
        working_copy(self._source, self.root)
        forget_memory(store_of(self.tool))
        with contextlib.ExitStack() as stack:
            service = stack.enter_context(serving(self.tool, "serve"))
            wait_until_ready(service, self.root)
            ports = [service.port]
            for _ in range(self._replicas - 1):
                ports.append(_free_port())
                stack.enter_context(running(self.tool, "query", "--port", str(ports[-1])))
            endpoints = [Endpoint(port, service.token, self.root) for port in ports]
            for endpoint in endpoints:
                _wait_for_model(endpoint)
            self.footprint.settle()
            yield endpoints

    def sample(self) -> dict[str, float]:
        logs = store_of(self.tool).database.parent.rglob("*-wal")
        return {
            "Memory (MB)": self.footprint.megabytes(),
            "File descriptors": self.footprint.descriptors(),
            "WAL (MB)": sum(log.stat().st_size for log in logs) / 1e6,
        }


def _wait_for_model(endpoint: Endpoint) -> None:
    deadline = time.monotonic() + _MODEL_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError), contextlib.closing(Rest(endpoint)) as rest:
            if rest.call("synapse_hybrid_query", {"query": "warm up"})["vector_retrieval_used"]:
                return
        time.sleep(0.2)
    raise RuntimeError(f"The service on port {endpoint.port} has not loaded its model.")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
