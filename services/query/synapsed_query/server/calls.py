"""Where every interface runs an operation, so that each call is counted against the limit once."""

import time
from collections.abc import Mapping
from typing import Any

from synapsed_query.context import Context, Service
from synapsed_query.operation import Operation
from synapsed_query.server.exchange import Exchange, status_of
from synapsed_query.server.load import Load
from synapsed_query.server.metrics import Metrics


class Calls:
    def __init__(self, service: Service, load: Load, metrics: Metrics) -> None:
        self._service = service
        self._load = load
        self._metrics = metrics

    async def run(
        self, operation: Operation[Any, Any], exchange: Exchange, arguments: Mapping[str, Any]
    ) -> Any:
        name = exchange.operation = operation.name
        try:
            self._load.begin_call()
            started = time.perf_counter()
            try:
                return await operation.call(Context(self._service, exchange.caller), arguments)
            finally:
                self._load.end_call()
                self._metrics.time_call(name, exchange.interface, time.perf_counter() - started)
        except Exception as error:
            exchange.error = error
            self._metrics.count_error(name, exchange.interface, status_of(error))
            raise
