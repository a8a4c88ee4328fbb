"""What the processes that we start for ourselves run. Settings arrive in the environment."""

import argparse
import contextlib
import gc
import logging
import os
import sys
import threading
import time
from collections.abc import Callable

import msgspec

from synapsed.commands.output import notice
from synapsed.logs import start_logging
from synapsed.processes import IDLE_EXIT, seconds_to_stop
from synapsed_shared.errors import Conflict, SynapseError
from synapsed_shared.settings import Settings

logger = logging.getLogger("synapsed.child")


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("role", choices=["supervisor", "query", "ingest", "demo"])
    parser.add_argument("--tools", default="all")
    parser.add_argument("--on-demand", action="store_true")
    arguments = parser.parse_args()
    try:
        settings = Settings.load()
        start_logging(settings, arguments.role)
        if arguments.role == "query":
            return _query(settings, arguments.tools, arguments.on_demand)
        if arguments.role == "ingest":
            _ingest(settings)
        elif arguments.role == "demo":
            _demo(settings)
        else:
            _supervise_on_demand(settings)
    except SynapseError as error:
        notice(f"Error: {error}")
        return 1
    return 0


def _supervise_on_demand(settings: Settings) -> None:
    from synapsed.presence import claim
    from synapsed.supervisor import StartFailed, supervise

    with claim(settings, on_demand=True) as held, contextlib.suppress(StartFailed):
        supervise(settings, held, ["--on-demand"], on_ready=lambda: logger.info("Started."))


def _query(settings: Settings, tools: str, on_demand: bool) -> int:
    orphaned = _watch_lifeline(seconds_to_stop(settings, "query"))
    supervisor = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    from synapsed.running import run_query

    def report(port: int, token: str) -> None:
        with contextlib.suppress(BrokenPipeError), supervisor:
            supervisor.write(msgspec.json.encode((port, token)) + b"\n")

    return IDLE_EXIT if run_query(settings, report, orphaned, tools, on_demand) else 0


def _ingest(settings: Settings) -> None:
    orphaned = _watch_lifeline(seconds_to_stop(settings, "ingest"))
    import asyncio

    from synapsed.running import until_stopped
    from synapsed_ingest.service import serve

    async def serve_in_turn() -> None:
        """`synapsed index`, or a worker started by hand, may hold the store for now."""
        with contextlib.suppress(Conflict):
            return await serve(settings)
        logger.info("Another process is indexing this store. Waiting to take over from it.")
        while True:
            with contextlib.suppress(Conflict):
                return await serve(settings)
            await asyncio.sleep(0.2)

    # Indexing makes many objects and few cycles.
    gc.set_threshold(50_000)
    asyncio.run(until_stopped(serve_in_turn(), orphaned))


def _demo(settings: Settings) -> None:
    orphaned = _watch_lifeline(seconds_to_stop(settings, "demo"))
    import asyncio

    from synapsed import DemoFeeder, Synapse
    from synapsed.running import until_stopped

    async def feed() -> None:
        async with Synapse(settings) as synapse, DemoFeeder(synapse) as feeder:
            await feeder.wait()

    asyncio.run(until_stopped(feed(), orphaned))


def _watch_lifeline(grace_seconds: float) -> Callable[[], object]:
    """Returns a function that waits until the supervisor has closed our stdin, or died."""
    lifeline = os.dup(0)
    # On Windows, a child that inherited a stdin with a read pending on it would hang.
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    cut = threading.Event()

    def watch() -> None:
        os.read(lifeline, 1)
        cut.set()
        time.sleep(grace_seconds)
        if sys.platform != "win32":
            os.killpg(os.getpid(), 9)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    return cut.wait


if __name__ == "__main__":
    sys.exit(main())
