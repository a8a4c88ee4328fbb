"""Keeping an answer within max_tokens, and counting what does not fit."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

import msgspec

from synapsed_query.search.budget import cut

T = TypeVar("T")
MaxTokens = Annotated[int, msgspec.Meta(ge=200)]

DEFAULT_TOKENS = 2_000
_MOST_TOKENS = 100_000
# Prose has about four, but code in JSON has fewer, and so has text that is not Latin.
_BYTES_PER_TOKEN = 3
# For the counts of what was left out.
_RESERVED_BYTES = 170


class Allowance:
    """Bytes of JSON that an answer may still grow by."""

    def __init__(self, max_tokens: int) -> None:
        self.total = min(max_tokens, _MOST_TOKENS) * _BYTES_PER_TOKEN
        self.left = self.total - _RESERVED_BYTES
        self.left_out: dict[str, int] = {}

    def start(self, empty_answer: object, warnings: list[str]) -> None:
        """Count what every answer has. Its warnings are shortened if they would crowd it."""
        room = self.total // 5 // max(len(warnings), 1)
        warnings[:] = [cut(warning, room) for warning in warnings]
        self.left -= size_of(empty_answer)

    def floor(self, share: float) -> int:
        """What is left once this share of the total, more, has been spent."""
        return max(self.left - int(self.total * share), 0)

    def spend(self, size: int, floor: int = 0) -> bool:
        """False, with nothing spent, if less than ``floor`` would be left."""
        fits = self.left - size >= floor
        self.left -= size * fits
        return fits

    def take(self, what: str, items: Sequence[T], share: float = 1) -> list[T]:
        """The first items, as many as fit in a share. The rest count as left out."""
        floor, count = self.floor(share), 0
        while count < len(items) and self.spend(size_of(items[count]), floor):
            count += 1
        self.leave_out(what, len(items) - count)
        return list(items[:count])

    def leave_out(self, what: str, count: int) -> None:
        if count:
            self.left_out[what] = self.left_out.get(what, 0) + count


def size_of(value: object) -> int:
    """With the comma that follows it."""
    return len(msgspec.json.encode(value)) + 1
