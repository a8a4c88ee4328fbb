"""Giving freed memory back to the system."""

import ctypes
import sys
import time

_SECONDS_BETWEEN_TRIMS = 15.0

_trim_at = 0.0


def trim_heap() -> None:
    """glibc keeps what was freed, unless it is asked to give it back."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def trim_heap_when_due() -> None:
    """For work that goes on without end."""
    global _trim_at
    if time.monotonic() > _trim_at:
        _trim_at = time.monotonic() + _SECONDS_BETWEEN_TRIMS
        trim_heap()
