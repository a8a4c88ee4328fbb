"""Agents at a steady rate, briefly or for a soak, and what is measured meanwhile."""

import gc
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import psutil
from locust import User

from benchmarks.figures import percentile, progress
from loadtests.agents import EDIT, Editor, Plan, Site
from loadtests.deployment import Deployment
from loadtests.transports import TIMEOUT_SECONDS

_AGENTS_STARTED_A_SECOND = 50
_SAMPLE_SECONDS = 5


@dataclass
class Record:
    """Locust's own statistics round times to whole milliseconds or worse."""

    is_measuring: bool = False
    times: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    # From the first connection to the last answer, whether measured or not.
    errors: Counter[str] = field(default_factory=Counter)
    samples: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0
    generator_cpu: float = 0
    service_cpu: float = 0

    def add(self, name: str, response_time: float, exception: Exception | None, **_: Any) -> None:
        if exception:
            self.errors[f"{name}: {exception!r}"[:300]] += 1
        elif self.is_measuring:
            self.times[name].append(response_time)

    def calls(self) -> list[float]:
        return [each for name, times in self.times.items() if name != EDIT for each in times]


def steady_load(
    deployment: Deployment, kinds: Sequence[type[User]], agents: int, seconds: float
) -> dict[str, Any]:
    """One agent alone, then many at a call a second each while a file is saved every second."""
    workload = deployment.workload
    with deployment.started() as endpoints:
        progress("One agent alone")
        alone = Plan(workload, endpoints, period=0)
        idle = _run(deployment, alone, kinds[:1], 1, min(seconds / 2, 8))
        progress(f"{agents} agents for {seconds:.0f} s")
        together = Plan(workload, endpoints, period=1)
        busy = _run(deployment, together, [*kinds, Editor], agents + 1, seconds)
    calls, idle_p50, errors = busy.calls(), percentile(idle.calls(), 50), idle.errors + busy.errors
    summary = {
        "Agents": agents,
        "Query replicas": len(endpoints),
        "Seconds": busy.seconds,
        "Calls": len(calls),
        "Calls answered a second": len(calls) / busy.seconds,
        "Errors and wrong answers": errors.total(),
        "Idle p50 (ms)": idle_p50,
        **{f"p{percent} (ms)": percentile(calls, percent) for percent in (50, 95, 99)},
        "Slowest (ms)": percentile(calls, 100),
        "p99 ÷ idle p50": percentile(calls, 99) / idle_p50,
        "Files saved": len(busy.times[EDIT]),
        "Save to searchable, p50 (ms)": percentile(busy.times[EDIT], 50),
        "Service's CPU (cores)": busy.service_cpu / busy.seconds,
        "Generator's CPU (cores)": busy.generator_cpu / busy.seconds,
        "Generator's share of the CPU used (%)": (
            100 * busy.generator_cpu / (busy.generator_cpu + busy.service_cpu)
        ),
    }
    by_call = {
        name: [len(times), percentile(idle.times[name], 50)]
        + [percentile(times, percent) for percent in (50, 99)]
        for name, times in sorted(busy.times.items())
        if name != EDIT
    }
    return {"summary": summary, "calls": by_call, "errors": dict(errors), "samples": busy.samples}


def _run(
    deployment: Deployment, plan: Plan, kinds: Sequence[type[User]], users: int, seconds: float
) -> Record:
    record = Record()
    # Calls under way at the end may finish, so that one that hangs is an error.
    site = Site(user_classes=list(kinds), stop_timeout=2 * TIMEOUT_SECONDS)
    site.plan = plan
    site.events.request.add_listener(record.add)  # type: ignore[no-untyped-call]
    runner = site.create_local_runner()
    # A collection that walked the workload would stall every user at once.
    gc.freeze()
    try:
        runner.start(users, spawn_rate=_AGENTS_STARTED_A_SECOND)
        deadline = time.monotonic() + users / _AGENTS_STARTED_A_SECOND + 2 * TIMEOUT_SECONDS
        while plan.connected < users:
            if time.monotonic() > deadline:
                raise RuntimeError(f"Only {plan.connected} of {users} users started.")
            time.sleep(0.1)
        time.sleep(min(seconds / 4, 5))
        _measure(deployment, record, seconds)
    finally:
        runner.quit()
    for crash in runner.exceptions.values():
        record.errors[f"load generator: {crash['msg']}"] += crash["count"]
    return record


def _measure(deployment: Deployment, record: Record, seconds: float) -> None:
    service_cpu, generator_cpu = deployment.footprint.cpu_seconds(), time.process_time()
    started, record.is_measuring = time.perf_counter(), True
    count = max(3, round(seconds / _SAMPLE_SECONDS))
    for number in range(1, count + 1):
        time.sleep(max(0, started + number * seconds / count - time.perf_counter()))
        record.samples.append(sample := deployment.sample())
        if number % 3 == 0:
            answered = sum(map(len, record.times.values()))
            levels = ", ".join(f"{name} {value:.0f}" for name, value in sample.items())
            progress(
                f"  {answered:,} answers, {record.errors.total()} errors, {levels}, "
                f"machine {psutil.cpu_percent():.0f}% busy"
            )
    record.seconds, record.is_measuring = time.perf_counter() - started, False
    record.generator_cpu = time.process_time() - generator_cpu
    record.service_cpu = deployment.footprint.cpu_seconds() - service_cpu
