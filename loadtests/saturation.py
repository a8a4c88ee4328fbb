"""Search throughput with a fixed number of calls always under way, beside semble's MCP server."""

import contextlib
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gevent

from benchmarks.figures import percentile, progress
from benchmarks.footprint import Footprint
from benchmarks.peers import Tool
from loadtests.deployment import Deployment
from loadtests.transports import TIMEOUT_SECONDS, CallFailed, Sse, Stdio, Transport

CALLS_AT_ONCE = 32
# Once three times its build's time has passed, semble checks every file before each search. The
# rounds are few and short so that it is measured before then, at its best.
_ROUNDS = 3
_ROUND_SECONDS = 3
_BUILD_SECONDS = 600


@dataclass
class _Contender:
    tool: Tool
    footprint: Footprint
    # One for each call under way. Over stdio they are all the same one.
    connections: list[Transport]
    queries: Iterator[str]
    rates: list[float] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    server_cpu: float = 0
    generator_cpu: float = 0


def saturate(
    deployment: Deployment, make_semble: Callable[[Path], Tool] | None, seconds: float
) -> dict[str, Any]:
    """The contenders take turns, so that drift in the machine's speed hits all alike."""
    root, workload, ours = deployment.root, deployment.workload, deployment.tool
    with contextlib.ExitStack() as stack:
        endpoints = stack.enter_context(deployment.started())

        def opened(transport: Transport) -> Transport:
            return stack.enter_context(contextlib.closing(transport))

        streams = [opened(Sse(endpoints[n % len(endpoints)])) for n in range(CALLS_AT_ONCE)]
        bridge = [opened(Stdio(ours, root))] * CALLS_AT_ONCE
        # One supply for both, since a query that the service has seen might be cheaper.
        queries = workload.queries()
        contenders = {
            "Synapsed, stdio": _Contender(ours, deployment.footprint, bridge, queries),
            "Synapsed, SSE": _Contender(ours, deployment.footprint, streams, queries),
        }
        if make_semble:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
            semble = make_semble(home)
            pipe = [opened(Stdio(semble, root))] * CALLS_AT_ONCE
            rival = _Contender(semble, Footprint(home), pipe, workload.queries())
            contenders = {"semble, stdio": rival} | contenders
        errors = Counter[str]()
        for name, contender in reversed(list(contenders.items())):
            progress(f"Warming up {name}")
            try:
                with gevent.Timeout(_BUILD_SECONDS):
                    for _ in range(20):
                        _search(contender, contender.connections[0], root)
            except CallFailed as error:
                errors[" ".join(f"{name} was left out: {error}".split())[:300]] += 1
                del contenders[name]
        for _ in range(_ROUNDS):
            for name, contender in contenders.items():
                _round(contender, root, min(seconds / _ROUNDS, _ROUND_SECONDS))
                progress(f"  {name}: {contender.rates[-1]:.0f} searches a second")
    errors = sum((contender.errors for contender in contenders.values()), errors)
    return {"columns": {n: _summary(c) for n, c in contenders.items()}, "errors": dict(errors)}


def _round(contender: _Contender, root: Path, seconds: float) -> None:
    def keep_searching(connection: Transport) -> None:
        while (asked := time.perf_counter()) < started + seconds:
            try:
                with gevent.Timeout(TIMEOUT_SECONDS, TimeoutError):
                    _search(contender, connection, root)
            except Exception as error:
                contender.errors[f"{contender.tool.name}: {error!r}"[:300]] += 1
                return
            contender.times.append(1000 * (time.perf_counter() - asked))

    contender.server_cpu -= contender.footprint.cpu_seconds()
    contender.generator_cpu -= time.process_time()
    before, started = len(contender.times), time.perf_counter()
    gevent.joinall([gevent.spawn(keep_searching, each) for each in contender.connections])
    contender.rates.append((len(contender.times) - before) / (time.perf_counter() - started))
    contender.generator_cpu += time.process_time()
    contender.server_cpu += contender.footprint.cpu_seconds()


def _search(contender: _Contender, connection: Transport, root: Path) -> None:
    query = next(contender.queries)
    if not connection.call(*contender.tool.search_call(root, query)).get("results"):
        raise LookupError(f"Nothing was found for {query!r}.")


def _summary(contender: _Contender) -> dict[str, float]:
    count = max(len(contender.times), 1)
    return {
        "Searches a second, median round": statistics.median(contender.rates),
        "Searches a second, best round": max(contender.rates),
        "p50 (ms)": percentile(contender.times, 50),
        "p99 (ms)": percentile(contender.times, 99),
        "Errors": contender.errors.total(),
        "Server's CPU per search (ms)": 1000 * contender.server_cpu / count,
        "Generator's CPU per search (ms)": 1000 * contender.generator_cpu / count,
        "Generator's share of the CPU used (%)": (
            100 * contender.generator_cpu / (contender.generator_cpu + contender.server_cpu)
        ),
    }
