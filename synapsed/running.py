"""Running one service in this process until it is told to stop."""

import asyncio
import contextlib
import gc
import signal
import threading
from collections.abc import Callable, Coroutine
from typing import Any

from synapsed_shared.settings import Settings


def run_query(
    settings: Settings,
    on_listening: Callable[[int, str], None],
    wait_for_stop: Callable[[], object],
    tools: str = "all",
    on_demand: bool = False,
) -> bool:
    """Whether it ended by itself, which it does when started on demand and left idle."""
    # Importing makes many objects and little garbage.
    gc.disable()
    from uvicorn.loops.auto import auto_loop_factory

    from synapsed_query.server.main import serve

    gc.freeze()
    # Requests make many objects and few cycles.
    gc.set_threshold(20_000)
    gc.enable()
    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        service = serve(settings, on_listening, tools=tools, on_demand=on_demand)
        return runner.run(until_stopped(service, wait_for_stop))


async def until_stopped(
    service: Coroutine[Any, Any, None], wait_for_stop: Callable[[], object] | None = None
) -> bool:
    """Cancel the service on a signal or when ``wait_for_stop``, which blocks, returns.

    True if it ended by itself.
    """
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()

    def stop() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has already closed
            loop.call_soon_threadsafe(stopped.set)

    def stop_after(wait: Callable[[], object]) -> None:
        wait()
        stop()

    def on_signal(number: int, _: object) -> None:
        # A second one ends the process without waiting.
        signal.signal(number, signal.SIG_DFL)
        stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    if wait_for_stop:
        threading.Thread(target=stop_after, args=(wait_for_stop,), daemon=True).start()
    task = asyncio.create_task(service)
    task.add_done_callback(lambda _: stopped.set())
    await stopped.wait()
    cancelled = task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task
    return not cancelled
