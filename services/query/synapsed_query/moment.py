"""Letting one request ask each store only once whether anything has changed."""

import contextlib
from collections.abc import Hashable, Iterator
from contextvars import ContextVar

_asked: ContextVar[set[Hashable] | None] = ContextVar("asked", default=None)


@contextlib.contextmanager
def one_moment() -> Iterator[None]:
    """Reads in the block see all that came before it, but are no snapshot: what others write
    during it may be seen by some and missed by others."""
    token = None if is_in_moment() else _asked.set(set())
    try:
        yield
    finally:
        if token:
            _asked.reset(token)


def is_in_moment() -> bool:
    return _asked.get() is not None


def has_asked(store: Hashable) -> bool:
    return store in (_asked.get() or ())


def note_answer(store: Hashable) -> None:
    if (asked := _asked.get()) is not None:
        asked.add(store)


def forget_answers() -> None:
    """For a request that has waited for a change, and so must see it everywhere."""
    if asked := _asked.get():
        asked.clear()
