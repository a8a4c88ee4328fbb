"""Timing calls so that they can be compared."""

import time
from collections.abc import Awaitable, Callable, Sequence

_CALLS_PER_TURN = 10


async def interleaved(
    calls: Sequence[Callable[[], Awaitable[object]]], count: int
) -> list[list[float]]:
    """Each call's times in ms. They take short turns, so drift in the machine hits all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(count // _CALLS_PER_TURN):
        for call, own in zip(calls, times, strict=True):
            own += [await milliseconds(call()) for _ in range(_CALLS_PER_TURN)]
    return times


async def milliseconds(call: Awaitable[object]) -> float:
    started = time.perf_counter()
    await call
    return 1000 * (time.perf_counter() - started)
