"""Giving freed memory back to the system."""

import ctypes
import sys


def trim_heap() -> None:
    """glibc keeps what was freed, unless it is asked to give it back."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
