"""From where words occur to how much each node and file is about them."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from synapsed_query.code.scan import Scores, Slots

# A word in a node's name counts for more than one in its path or owner, and that for more than
# one in its body.
_COLUMN_WEIGHTS = np.array([5, 1.5, 1], np.float32)
COLUMNS = len(_COLUMN_WEIGHTS)
# BM25's k1 and b.
_SATURATION, _LENGTH_EFFECT = 1.2, 0.75
_FILE_SIZE_EFFECT = 0.3


class Layout(NamedTuple):
    """Where the words of an index lie. A field is one column of one node: slot * COLUMNS + column.

    Every word has a position in one sequence, with a gap after each field that no phrase crosses.
    """

    ids: NDArray[np.int64]
    alive: NDArray[np.bool_]
    file: Slots
    file_sizes: Slots
    # The position of each field's first word, and one more for the end.
    field_starts: NDArray[np.uint32]

    def lengths(self, slots: Slots) -> NDArray[np.uint32]:
        first = slots * COLUMNS
        return self.field_starts[first + COLUMNS] - self.field_starts[first] - np.uint32(COLUMNS)


class Averages(NamedTuple):
    words_in_a_node: float = 1.0
    nodes_in_a_file: float = 1.0


class Postings(NamedTuple):
    """One word's. Each array is in rising order, or goes with the one before it."""

    slots: NDArray[np.int32]
    # From 0 to 1: how much each node is about the word, however rare that is.
    strength: Scores
    files: NDArray[np.int32]
    file_strength: Scores
    positions: NDArray[np.uint32]


_TYPES: tuple[Any, ...] = (np.int32, np.float32, np.int32, np.float32, np.uint32)
NOWHERE = Postings._make(np.zeros(0, kind) for kind in _TYPES)


class Occurrences:
    """The postings of many words, worked out together."""

    def __init__(
        self,
        layout: Layout,
        averages: Averages,
        numbers: dict[str, int],
        words: NDArray[Any],
        fields: Slots,
        offsets: NDArray[Any],
    ) -> None:
        """Each occurrence has a word's number, a field and an offset, and they are sorted so."""
        self.numbers = numbers
        slots, columns = np.divmod(fields, COLUMNS)
        node_runs = _runs(words, slots)
        slots, node_words = slots[node_runs], words[node_runs]
        uses = np.add.reduceat(_COLUMN_WEIGHTS[columns], node_runs)
        length = layout.lengths(slots) / averages.words_in_a_node
        strength = uses / (uses + _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length))
        file_runs = _runs(node_words, files := layout.file[slots])
        files, mentions = files[file_runs], np.add.reduceat(strength, file_runs)
        # As in BM25: a long file needs more mentions to count as being about a word.
        size = layout.file_sizes[files] / averages.nodes_in_a_file
        file_strength = mentions / (mentions + 1 - _FILE_SIZE_EFFECT + _FILE_SIZE_EFFECT * size)
        found = (slots, strength, files, file_strength, layout.field_starts[fields] + offsets)
        self._all = Postings._make(map(np.astype, found, _TYPES))
        every = np.arange(len(numbers) + 1)
        owners = (node_words, node_words[file_runs], words)
        self._bounds = np.array([np.searchsorted(each, every) for each in owners], np.int32).T

    @classmethod
    def in_fields(
        cls, layout: Layout, averages: Averages, fields: Slots, texts: Sequence[str]
    ) -> Self:
        """From the indexed words of these fields."""
        split = [text.split() for text in texts]
        counts = np.fromiter(map(len, split), np.intp, len(split))
        numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        words = np.fromiter(map(numbers.__getitem__, itertools.chain(*split)), np.int32)
        offsets = np.arange(len(words)) - np.repeat(np.cumsum(counts) - counts, counts)
        # numpy sorts 16 bits by radix, in one pass over them.
        order = np.argsort(words.astype(np.min_scalar_type(len(numbers))), kind="stable")
        found = (words[order], np.repeat(fields, counts)[order], offsets[order])
        return cls(layout, averages, dict(numbers), *found)

    def __len__(self) -> int:
        return len(self._all.positions)

    def of(self, word: str) -> Postings:
        """Views, which keep all of this alive."""
        number = self.numbers[word]
        nodes, files, places = map(slice, *self._bounds[number : number + 2].tolist())
        slots, strength, file_slots, file_strength, positions = self._all
        return Postings(
            slots[nodes],
            strength[nodes],
            file_slots[files],
            file_strength[files],
            positions[places],
        )


def _runs(words: NDArray[Any], places: Slots) -> Slots:
    """Where either changes."""
    is_first = np.ones(len(words), np.bool_)
    is_first[1:] = (words[1:] != words[:-1]) | (places[1:] != places[:-1])
    return np.flatnonzero(is_first)
