"""Letting one request ask a distant database only once whether anything has changed."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

_checked: ContextVar[set[object] | None] = ContextVar("checked", default=None)


@contextlib.contextmanager
def one_moment() -> Iterator[None]:
    """Reads in the block see all that came before it, but may miss others' writes during it."""
    token = _checked.set(set())
    try:
        yield
    finally:
        _checked.reset(token)


def checked_databases() -> set[object]:
    """Those that need not be asked again. Outside a moment, nothing added to it is kept."""
    checked = _checked.get()
    return set() if checked is None else checked
