"""Running one service in this process until it is told to stop."""

import asyncio
import contextlib
import signal
from collections.abc import Callable, Coroutine
from typing import Any

from synapsed_shared.settings import Settings

_POLL_SECONDS = 0.1


def run_query(
    settings: Settings,
    on_listening: Callable[[int, str], None],
    should_stop: Callable[[], bool],
    tools: str = "all",
    on_demand: bool = False,
) -> bool:
    """Whether it ended by itself, which it does when started on demand and left idle."""
    from uvicorn.loops.auto import auto_loop_factory

    from synapsed_query.server.main import serve

    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        service = serve(settings, on_listening, tools=tools, on_demand=on_demand)
        return runner.run(until_stopped(service, should_stop))


async def until_stopped(
    service: Coroutine[Any, Any, None], should_stop: Callable[[], bool] = bool
) -> bool:
    """Cancel the service on a signal or when ``should_stop``. True if it ended by itself."""
    signalled: list[int] = []

    def on_signal(number: int, _: object) -> None:
        signalled.append(number)
        # A second one ends the process without waiting.
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    task = asyncio.create_task(service)
    while not (task.done() or signalled or should_stop()):
        await asyncio.wait([task], timeout=_POLL_SECONDS)
    cancelled = task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task
    return not cancelled
