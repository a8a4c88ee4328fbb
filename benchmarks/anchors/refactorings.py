"""Seeded moves, renames and deletions in real code, many at once, as in a large commit."""

import logging
import random
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.anchors.trial import is_at, trial_of
from benchmarks.anchors.truth import Definition, definitions

logger = logging.getLogger(__name__)

_T = TypeVar("_T")

# A function that is replaced gives its place to a copy of a neighbour, under a new name.
_IN_PLACE = ("rename", "rename", "delete", "replace")
_AT_TOP_LEVEL = ("move", "move", "move and rename", *_IN_PLACE[1:])
# The share of files, classes and other functions that each round changes.
_SHARES = {"file": 0.1, "class": 0.15, "function": 0.25}
# So that one large file or class does not outweigh the rest.
_SCORED_PER_GROUP = 4
_TRIVIAL_CHARACTERS = 50


class Expected(NamedTuple):
    kind: str
    is_edited: bool
    is_trivial: bool
    # Its path and qualified name afterwards, unless it was deleted.
    place: tuple[str, str] | None


async def score_refactorings(source: Path, tools: Path, seeds: range) -> Counter[tuple[str, str]]:
    """Counts by the kind of change and by "followed", "missing" or "wrong"."""
    found = definitions(source, tools)
    plans = [_Plan(source, found, random.Random(seed)) for seed in seeds]
    counts: Counter[tuple[str, str]] = Counter()
    async with trial_of(source) as trial:
        scored = {function for plan in plans for function in plan.expected}
        remembered = await trial.remember_each(each for each in found if each in scored)
        for plan in plans:
            trial.replace(source)
            plan.write(trial.root)
            after = {(each.path, each.qualified): each for each in definitions(trial.root, tools)}
            for memory_id, anchor in (await trial.anchors()).items():
                if (expected := plan.expected.get(remembered[memory_id])) is None:
                    continue
                is_right = expected.place and is_at(anchor, after[expected.place])
                outcome = "followed" if is_right else "wrong" if anchor.path else "missing"
                label = expected.kind + ", edited" * expected.is_edited
                counts["trivial" if expected.is_trivial else label, outcome] += 1
                if outcome != ("followed" if expected.place else "missing"):
                    logger.info("%s: %s %s", outcome, expected, anchor)
    return counts


class _Plan:
    """One round of changes. Each line is replaced in place, so line numbers hold throughout."""

    def __init__(self, source: Path, found: list[Definition], generator: random.Random) -> None:
        self.expected: dict[Definition, Expected] = {}
        self._random = generator
        self._lines = {
            path: (source / path).read_text("utf-8").splitlines(keepends=True)
            for path in sorted({each.path for each in found})
        }
        self._appended: dict[str, list[str]] = defaultdict(list)
        self._new_paths: dict[str, str] = {}
        namesakes = Counter((each.path, each.qualified) for each in found)
        self._taken = set(namesakes)
        self._free = [
            each
            for each in found
            if each.kind == "function"
            and not each.is_nested
            and namesakes[each.path, each.qualified] == 1
        ]
        for path in self._share(list(self._lines), "file"):
            self._move_file(path)
        classes = [c for c in found if c.kind == "class" and c.qualified == c.name]
        for each in self._share(classes, "class"):
            if each.path not in self._new_paths and namesakes[each.path, each.name] == 1:
                self._rename_class(each)
        changed = self._share([each for each in self._free if each.statements], "function")
        self._free = [function for function in self._free if function not in changed]
        for function in changed:
            self._change(function)

    def write(self, root: Path) -> None:
        for path, lines in self._lines.items():
            (root / path).unlink()
            file = root / self._new_paths.get(path, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("".join([*lines, *self._appended[path]]), "utf-8")

    def _share(self, items: list[_T], what: str) -> list[_T]:
        return self._random.sample(items, round(len(items) * _SHARES[what]))

    def _move_file(self, path: str) -> None:
        name = self._random.choice([Path(path).name, self._new_name() + Path(path).suffix])
        self._new_paths[path] = new_path = f"{self._new_name()}/{name}"
        for function in self._claim(path, ""):
            self._expect(function, "move file", new_path, function.qualified)

    def _rename_class(self, owner: Definition) -> None:
        name, lines = self._new_name().title(), self._lines[owner.path]
        for number in range(owner.line - 1, owner.end_line):
            lines[number] = _renamed(lines[number], owner.name, name)
        for method in self._claim(owner.path, owner.name + "."):
            self._expect(
                method, "rename class", owner.path, name + method.qualified[len(owner.name) :]
            )

    def _claim(self, path: str, prefix: str) -> list[Definition]:
        """Some of the functions of a file or class. None of them is changed any further."""
        own = [f for f in self._free if f.path == path and f.qualified.startswith(prefix)]
        self._free = [function for function in self._free if function not in own]
        return self._random.sample(own, min(len(own), _SCORED_PER_GROUP))

    def _change(self, function: Definition) -> None:
        lines, span = self._lines[function.path], slice(function.start_line - 1, function.end_line)
        is_movable = (
            function.qualified == function.name and not lines[function.line - 1][0].isspace()
        )
        kind = self._random.choice(_AT_TOP_LEVEL if is_movable else _IN_PLACE)
        owner = function.qualified.removesuffix(function.name)
        neighbours = [
            each
            for each in self._free
            if (each.path, each.qualified) == (function.path, owner + each.name)
            and each.name != "constructor"
        ]
        if function.name == "constructor" or (kind == "replace" and not neighbours):
            kind = "delete"
        name = self._new_name() if "rename" in kind else function.name
        for number in range(function.start_line - 1, function.line):
            lines[number] = _renamed(lines[number], function.name, name)
        qualified = owner + name
        paths = [
            path
            for path in self._lines
            if path not in self._new_paths
            and (path, qualified) not in self._taken
            and Path(path).suffix == Path(function.path).suffix
        ]
        path = self._random.choice(paths) if "move" in kind else function.path
        self._taken.add((path, qualified))
        self._expect(function, kind, path, qualified)
        if kind != "rename":
            self._appended[path] += ["\n\n", *lines[span]] if "move" in kind else []
            margin = _margin(lines[function.line - 1])
            lines[span] = [""] * len(lines[span])
            lines[span.start] = f"{margin}pass\n" if function.path.endswith(".py") else ""
        if kind == "replace":
            other = self._random.choice(neighbours)
            copy = "".join(lines[other.start_line - 1 : other.end_line])
            lines[span.start] = _renamed(copy, other.name, self._new_name())

    def _expect(self, function: Definition, kind: str, path: str, qualified: str) -> None:
        lines = self._lines[function.path]
        body = "".join("".join(lines[a - 1 : b]).strip() for a, b in function.statements)
        # A rename of a trivial body is meant to go unfollowed, and is counted apart.
        is_trivial = len(body) < _TRIVIAL_CHARACTERS and kind in ("rename", "move and rename")
        is_kept = kind not in ("delete", "replace")
        is_edited = is_kept and self._random.random() < 0.5 and self._edit(function)
        place = (path, qualified) if is_kept else None
        self.expected[function] = Expected(kind, is_edited, is_trivial, place)

    def _edit(self, function: Definition) -> bool:
        """Add a statement, change a word and, in a longer body, remove a statement."""
        lines = self._lines[function.path]
        statements = [span for span in function.statements if span[0] > function.line]
        if not statements or not lines[statements[0][0] - 1][:1].isspace():
            return False
        margin = _margin(lines[statements[0][0] - 1])
        if len(statements) >= 4:
            first, last = statements.pop(self._random.randrange(1, len(statements)))
            if not lines[first - 2].lstrip().startswith("@"):
                lines[first - 1 : last] = [""] * (last - first + 1)
        first, last = self._random.choice(statements)
        number = self._random.randrange(first - 1, last)
        lines[number] = re.sub(r"(?<=\.)[a-z]\w+", self._new_name(), lines[number], count=1)
        added = f"{margin}{self._new_name()}({self._random.randrange(100)});\n"
        lines[statements[0][0] - 2] += added * (
            not lines[statements[0][0] - 2].lstrip().startswith("@")
        )
        return True

    def _new_name(self) -> str:
        """With no likeness to the old name, which would make following easier."""
        return "".join(self._random.choices("bcdfghjklmnpqrstvwxz", k=9))


def _renamed(line: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w$.@]){re.escape(old)}(?![\w$])", new, line)


def _margin(line: str) -> str:
    return line.removesuffix(line.lstrip())
