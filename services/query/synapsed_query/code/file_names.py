"""The words in the paths of an index's files."""

import bisect
import re
from array import array
from collections import defaultdict
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from synapsed_shared.words import index_words, plain_words

# These name nothing: such a file is known by its folder.
_ENTRY_POINTS = ("index", "__init__", "mod")
_SHORTEST_ABBREVIATION = 3
_RETIRED = re.compile(r"(?:^|/)_?(?:compat|legacy|deprecated)[/.]")
_ABOUT_RETIRED = re.compile("compat|legacy|deprecat", re.IGNORECASE)
_VERSION_FOLDER = re.compile(r"(?:^|(?<=/))v(\d{1,4})/")
_VERSION = re.compile(r"\bv(\d{1,4})\b", re.IGNORECASE)

# numpy reads these as they are, where a list has to be converted.
Files: TypeAlias = "array[int]"
_slots = partial(array, "q")
_NONE: Files = _slots()


class FileNames:
    """Files are known by their slots, given in the order that they were added."""

    def __init__(self) -> None:
        # How many words each file's name has, and how many folders are above it.
        self.lengths = _slots()
        self.depths = _slots()
        self._named: dict[str, Files] = defaultdict(_slots)
        self._placed: dict[str, Files] = defaultdict(_slots)
        self._sorted: list[str] = []
        self._retired: list[int] = []
        # By the folder that holds v1/, v2/ and so on, then by version.
        self._versions: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))

    def add(self, path: str) -> None:
        folder, _, name = path.rpartition("/")
        name = name.rpartition(".")[0] or name
        if name in _ENTRY_POINTS and folder:
            name = folder.rpartition("/")[2]
        words = set(index_words(plain_words(name)).split())
        for word in words:
            self._named[word].append(len(self.lengths))
        for word in set(index_words(folder).split()) - words:
            self._placed[word].append(len(self.lengths))
        if _RETIRED.search(path):
            self._retired.append(len(self.lengths))
        if version := _VERSION_FOLDER.search(path):
            self._versions[path[: version.start()]][int(version[1])].append(len(self.lengths))
        self.depths.append(path.count("/"))
        self.lengths.append(max(len(words), 1))

    def named(self, word: str) -> Files:
        return self._named.get(word, _NONE)

    def placed(self, word: str) -> Files:
        """The files with the word in the name of a folder above them."""
        return self._placed.get(word, _NONE)

    def nearly_named(self, word: str) -> Files:
        """The files whose names shorten or extend the word: config for "configuration"."""
        if len(word) < _SHORTEST_ABBREVIATION:
            return _NONE
        if len(self._sorted) != len(self._named):
            self._sorted = sorted(self._named)
        start = bisect.bisect_right(self._sorted, word)
        longer = self._sorted[start : bisect.bisect_left(self._sorted, word + "\U0010ffff", start)]
        shorter = [word[:end] for end in range(_SHORTEST_ABBREVIATION, len(word))]
        return _slots(b"".join(filter(None, map(self._named.get, shorter + longer))))

    def superseded(self, alive: NDArray[np.bool_]) -> list[int]:
        """The files kept for old callers: in legacy/, say, or in a v1/ that has a v2/ beside it."""
        found = list(self._retired)
        for versions in self._versions.values():
            present = sorted(number for number, slots in versions.items() if alive[slots].any())
            found += [slot for number in present[:-1] for slot in versions[number]]
        return found

    def asks_for_superseded(self, query: str) -> bool:
        return bool(_ABOUT_RETIRED.search(query)) or any(
            int(number) in versions and int(number) < max(versions)
            for number in _VERSION.findall(query)
            for versions in self._versions.values()
        )
