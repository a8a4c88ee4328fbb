"""The limits that hold for the arguments of every operation, however it is called."""

from collections.abc import Mapping
from typing import Any

from synapsed_shared.errors import InvalidRequest, TooLarge

MAX_TEXT_CHARACTERS = 100_000
MAX_BATCH_ITEMS = 10_000
MAX_VALUES = 250_000
MAX_NESTING = 64


def check_limits(arguments: Mapping[str, Any]) -> None:
    """Level by level, counting before looking, so that a refusal takes little time."""
    left = MAX_VALUES
    for name, argument in arguments.items():
        level = [name, argument]
        for _ in range(MAX_NESTING):
            below: list[Any] = []
            for value in level:
                if isinstance(value, str):
                    _check_text(name, value)
                elif isinstance(value, list | tuple | dict):
                    left -= len(value)
                    _check_size(name, len(value), left)
                    below += value
                    if isinstance(value, dict):
                        below += value.values()
            if not (level := below):
                break
        else:
            raise InvalidRequest(f"{name[:80]!r} is nested over {MAX_NESTING} deep. Flatten it.")


def _check_text(name: str, text: str) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise TooLarge(
            f"{name[:80]!r} has a text of {len(text):,} characters, and the limit is "
            f"{MAX_TEXT_CHARACTERS:,}. Shorten or split it."
        )
    # Metadata is stored as JSON, where a NUL is escaped.
    has_nul = "\0" in text and name != "metadata"
    if has_nul or not (text.isascii() or text.encode(errors="replace").decode() == text):
        raise InvalidRequest(f"{name[:80]!r} holds a NUL or half a character. Send plain text.")


def _check_size(name: str, items: int, values_left: int) -> None:
    if items > MAX_BATCH_ITEMS:
        raise TooLarge(
            f"{name[:80]!r} has {items:,} items in one list or object, and the limit is "
            f"{MAX_BATCH_ITEMS:,}. Send them in several calls."
        )
    if values_left < 0:
        raise TooLarge(
            f"The arguments hold over {MAX_VALUES:,} values in all. Send them in several calls."
        )
