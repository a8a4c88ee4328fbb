"""Prometheus metrics. Every label's values come from our own code, so their number is bounded."""

import functools
import time
import typing

import prometheus_client as prometheus
from msgspec.structs import replace

from synapsed_query.context import Service
from synapsed_query.server.load import Load
from synapsed_query.workspace_state import progress_of
from synapsed_shared import __version__
from synapsed_shared.errors import SynapseError
from synapsed_shared.index_format import Progress, State

CONTENT_TYPE = prometheus.CONTENT_TYPE_LATEST
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_OF_LOAD = {
    "connections": ("connections", "Open HTTP connections."),
    "max_connections": ("connections_limit", "The most connections that are accepted."),
    "streams": ("open_streams", "Open SSE and subscription streams."),
    "calls": ("calls_in_progress", "Calls that are running or waiting their turn."),
    "backlog_bytes": ("stream_backlog_bytes", "Replies that wait for SSE clients to read them."),
}


class Metrics:
    def __init__(self, service: Service, load: Load) -> None:
        self._service = service
        registry = self._registry = prometheus.CollectorRegistry()
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        prometheus.ProcessCollector(registry=registry)
        prometheus.GCCollector(registry=registry)
        gauge = functools.partial(prometheus.Gauge, namespace="synapsed", registry=registry)
        counter = functools.partial(prometheus.Counter, namespace="synapsed", registry=registry)
        histogram = functools.partial(prometheus.Histogram, namespace="synapsed", registry=registry)
        gauge("build_info", "The running version.", ["version"]).labels(__version__).set(1)
        for field, (name, meaning) in _OF_LOAD.items():
            gauge(name, meaning).set_function(functools.partial(getattr, load, field))
        gauge("ingest_up", "1 while an ingest worker keeps the indexes current.").set_function(
            service.settings.store.ingest_is_running
        )
        call = ["operation", "interface"]
        seconds = histogram("call_duration_seconds", "Time in a call.", call, buckets=_BUCKETS)
        # Finding a series costs more than updating it.
        self._seconds = functools.cache(seconds.labels)
        self._errors = counter("call_errors", "Calls that failed.", [*call, "status"])
        self._responses = functools.cache(counter("http_responses", "Answers.", ["status"]).labels)
        self._workspaces = gauge("workspaces", "Registered workspaces.", ["state"])
        self._files = gauge("index_pending_files", "Files that wait to be indexed.")
        self._vectors = gauge("index_pending_vectors", "Texts that wait to be embedded.")
        self._jobs = gauge("index_queued_jobs", "Parse and embed jobs on the queue.")
        self._workers = gauge("index_workers", "Workers that take jobs from the queue.")
        self._lag = gauge("index_lag_seconds", "How long the index furthest behind has been so.")

    def time_call(self, operation: str, interface: str, seconds: float) -> None:
        self._seconds(operation, interface).observe(seconds)

    def count_error(self, operation: str, interface: str, status: int) -> None:
        self._errors.labels(operation, interface, status).inc()

    def count_response(self, status: int) -> None:
        self._responses(status).inc()

    async def render(self) -> bytes:
        try:
            self._describe_indexes(await self._index_reports())
        except SynapseError:
            # The other figures matter most while the store is down.
            self._workspaces.clear()
            for unknown in (self._files, self._vectors, self._jobs, self._workers, self._lag):
                unknown.set(float("nan"))
        return prometheus.generate_latest(self._registry)

    async def _index_reports(self) -> list[Progress]:
        reports = []
        for workspace in (await self._service.catalog.view(None)).workspaces:
            try:
                report = await progress_of(workspace)
            except SynapseError:
                report = Progress(state="failed")
            if report.state == "indexing" and not report.behind_since:
                # The worker has yet to see the request.
                report = replace(report, behind_since=workspace.record.requested / 1e9)
            reports.append(report)
        return reports

    def _describe_indexes(self, reports: list[Progress]) -> None:
        for state in typing.get_args(State):
            self._workspaces.labels(state).set(sum(report.state == state for report in reports))
        self._files.set(sum(report.pending_files for report in reports))
        self._vectors.set(sum(report.pending_vectors for report in reports))
        self._jobs.set(sum(report.queued_jobs for report in reports))
        self._workers.set(max((report.workers for report in reports), default=0))
        lags = [time.time() - report.behind_since for report in reports if report.behind_since]
        self._lag.set(max([0, *lags]))
