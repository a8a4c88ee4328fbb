"""Everything that resolving can read, with a record of what it did read."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from synapsed_ingest.graph import keys
from synapsed_ingest.graph.rules import Rules, family_of, rules_for
from synapsed_shared.parsing.facts import TOP_LEVEL, Declarations, decode_declarations
from synapsed_shared.parsing.languages import LANGUAGES
from synapsed_shared.parsing.languages.row import Language

if TYPE_CHECKING:
    from synapsed_ingest.graph.storage import GraphStorage

T = TypeVar("T")

# How many answers may wait on one another. It keeps the Python stack within its limit.
MAX_DEPTH = 48
_NOT_CODE = Language("text", (), "", (), {})


@dataclass(eq=False)
class File:
    path: str
    language: Language
    family: str
    rules: Rules
    declarations: Declarations

    @cached_property
    def package(self) -> str | None:
        return self.rules.package_of(self.path, self.declarations.package)

    @cached_property
    def top_level(self) -> dict[str, str]:
        """The chain that each of its top-level names stands for."""
        return self.declarations.members.get(TOP_LEVEL, {})


NO_FILE = File("", _NOT_CODE, "text", Rules(), Declarations())


class _Answer(msgspec.Struct, eq=False, gc=False):
    value: Any
    # Keys, and the answers that it rests on. Their keys are not copied: in C++, or under a Rust
    # prelude, nearly every answer rests on hundreds of files.
    reads: tuple[str | _Answer, ...]
    # How many questions deep it went.
    depth: int


class Workspace:
    """A snapshot of the indexed files. Whoever uses a `File` adds its path to `reads`."""

    def __init__(self, storage: GraphStorage) -> None:
        self.reads: set[str | _Answer] = set()
        # How many questions were too deep to ask.
        self.overruns = 0
        # The sizes of the sets of reads that are kept with answers, added up.
        self.cached_reads = 0
        self._storage = storage
        self._files: dict[str, File] = {}
        self._offers: dict[str, list[tuple[str, str]]] = {}
        self._answers: dict[Hashable, _Answer] = {}
        # Answers that a cycle or the depth limit cut short. They depend on where the asking began.
        self._provisional: dict[Hashable, Any] = {}
        # Of those, the ones that began the asking. They hold for that place.
        self._outermost: dict[Hashable, _Answer] = {}
        self._depth = self._deepest = self._cuts = 0

    @property
    def cached_files(self) -> int:
        return len(self._files)

    def clear(self) -> None:
        """Free the caches now. They are in reference cycles, and an idle worker never collects."""
        self._files.clear()
        self._offers.clear()
        self._answers.clear()
        self._provisional.clear()
        self._outermost.clear()
        self._depth = self.cached_reads = 0

    def take_reads(self) -> set[str]:
        """Every key that was read since the last call, by way of a remembered answer too."""
        seen, self.reads = self.reads, set()
        waiting = [each for each in seen if isinstance(each, _Answer)]
        while waiting:
            for each in waiting.pop().reads:
                if each not in seen:
                    seen.add(each)
                    if isinstance(each, _Answer):
                        waiting.append(each)
        return {each for each in seen if isinstance(each, str)}

    def file(self, path: str) -> File:
        self.reads.add(path)
        if path not in self._files:
            name, packed = self._storage.declared(path) or ("text", b"")
            declarations = decode_declarations(packed)
            language = LANGUAGES.get(name, _NOT_CODE)
            self._files[path] = File(path, language, family_of(name), rules_for(name), declarations)
        return self._files[path]

    def offered(self, key: str) -> list[tuple[str, str]]:
        self.reads.add(key)
        if key not in self._offers:
            self._offers[key] = self._storage.offered(key)
        return self._offers[key]

    def exists(self, path: str) -> bool:
        return (path, "") in self.offered(keys.file_ending(path))

    def ending_with(self, suffix: str) -> list[str]:
        """The files whose last path segments are `suffix`."""
        found = self.offered(keys.file_ending(suffix))
        return [path for path, _ in found if path == suffix or path.endswith("/" + suffix)]

    def package_files(self, family: str, package: str) -> list[str]:
        return [path for path, _ in self.offered(keys.package(family, package))]

    def parsed(self, path: str, parse: Callable[[str], T]) -> T | None:
        """A manifest such as package.json, parsed once. None if it is absent or malformed."""
        return self.remember(self._parse, path, parse)

    def _parse(self, path: str, parse: Callable[[str], T]) -> T | None:
        self.reads.add(path)
        text = self._storage.text(path)
        try:
            return None if text is None else parse(text)
        except (ValueError, RecursionError):
            return None

    def remember(self, work: Callable[..., T], *arguments: Hashable) -> T | None:
        """`work(*arguments)`, done once. In a cycle, or too deep, the answer is None.

        An answer never depends on which questions came before, so builds agree in any order.
        """
        question = (work, arguments)
        depth = self._depth
        known = self._answers.get(question)
        if known is not None and depth + known.depth <= MAX_DEPTH:
            self.reads.add(known)
            if depth + known.depth > self._deepest:
                self._deepest = depth + known.depth
            return known.value  # type: ignore[no-any-return]
        if not depth and (outermost := self._outermost.get(question)):
            self.reads.add(outermost)
            return outermost.value  # type: ignore[no-any-return]
        if depth >= MAX_DEPTH or question in self._provisional:
            self._cuts += 1
            self.overruns += depth >= MAX_DEPTH
            return self._provisional.get(question)

        outer_reads, outer_deepest, cuts = self.reads, self._deepest, self._cuts
        reads = self.reads = set()
        self._depth = self._deepest = depth + 1
        self._provisional[question] = None
        try:
            answer = work(*arguments)
        except Exception:
            # A change to what it read may mend the fault.
            self.reads |= outer_reads
            raise
        known = _Answer(answer, tuple(reads), self._deepest - depth)
        self.cached_reads += len(reads)
        if cuts == self._cuts:
            self._answers[question] = known
            del self._provisional[question]
        elif depth:
            self._provisional[question] = answer
        else:
            self._outermost[question] = known
            self._provisional.clear()
        outer_reads.add(known)
        self.reads, self._depth = outer_reads, depth
        if outer_deepest > self._deepest:
            self._deepest = outer_deepest
        return answer
