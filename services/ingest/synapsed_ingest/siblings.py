"""Reading vectors from the store's other indexes, so that a checkout embeds only what is new."""

import contextlib
from collections.abc import Collection
from pathlib import Path

import apsw
import msgspec

from synapsed_shared.store import INDEX_FORMAT


class Siblings:
    """A card's hash stands for its text, so any index of the same model has the same vector."""

    def __init__(self, own: Path) -> None:
        self._own = own
        self._last_lender: Path | None = None

    def vectors(self, model: str, cards: Collection[int]) -> dict[int, bytes]:
        """Those that another index has. Blocks."""
        if not cards:
            return {}
        found: dict[int, bytes] = {}
        others = set(self._own.parent.glob(f"*.v{INDEX_FORMAT}.db")) - {self._own}
        for path in sorted(others, key=lambda path: path != self._last_lender):
            wanted = [card for card in cards if card not in found]
            if not wanted:
                break
            if lent := _read_vectors(path, model, wanted):
                found |= lent
                self._last_lender = path
        return found


def _read_vectors(path: Path, model: str, cards: list[int]) -> dict[int, bytes]:
    try:
        # Not kept open: Windows could not delete the index of a removed worktree meanwhile.
        with contextlib.closing(apsw.Connection(str(path), apsw.SQLITE_OPEN_READONLY)) as index:
            # One statement, so that the model cannot change between the check and the read.
            rows = index.execute(
                "SELECT card, vector FROM vectors WHERE card IN (SELECT value FROM json_each(?))"
                " AND (SELECT value FROM meta WHERE name = 'model') = ?",
                (msgspec.json.encode(cards).decode(), model),
            )
            return {card: vector for card, vector in rows}  # noqa: C416 (a cursor is no mapping)
    except apsw.Error:  # being created, deleted or rebuilt
        return {}
