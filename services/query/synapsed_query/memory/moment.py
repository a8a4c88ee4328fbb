"""Letting one search ask a distant database as little as it can."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

# Within a moment: the databases that have been asked whether anything has changed.
asked: ContextVar[set[object] | None] = ContextVar("asked", default=None)


@contextlib.contextmanager
def one_moment() -> Iterator[None]:
    """Reads in the block see all that came before it, but are no snapshot: what others write
    during it may be seen by some and missed by others."""
    token = asked.set(set())
    try:
        yield
    finally:
        asked.reset(token)
