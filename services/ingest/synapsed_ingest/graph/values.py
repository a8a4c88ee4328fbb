"""What a chain can turn out to be."""

from __future__ import annotations

from typing import Final

import msgspec
from msgspec.structs import replace

from synapsed_ingest.graph.workspace import NO_FILE, File


class Is:
    """The tags of values. They are plain integers, because an enum's members are slow to reach."""

    # The symbol `name` of `file`, an instance of it, and the same seen through `super`.
    SYMBOL: Final = 0
    INSTANCE: Final = 1
    SUPER: Final = 2
    # The top level of `file`, and the package `name` in the family of `file`.
    MODULE: Final = 3
    PACKAGE: Final = 4
    # A built-in container of `item`, and one of its methods, which returns `item`.
    LIST: Final = 5
    MAP: Final = 6
    GETTER: Final = 7
    # The module `name`, as `file` would import it, which is not in the repository.
    OUTSIDE: Final = 8
    # Not of the repository, and what calling such a thing returns, which rarely is.
    FOREIGN: Final = 9
    FOREIGN_RESULT: Final = 10
    # Anything at all, and a module of the repository that could not be found.
    UNKNOWN: Final = 11
    LOST: Final = 12
    # A member that was looked for and not found. Calls to it are counted as unbound.
    UNBOUND: Final = 13


class Value(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    tag: int
    file: File
    name: str = ""
    item: Value | None = None
    # False when it rests on a name, or is one of several possibilities.
    sure: bool = True

    def doubted(self) -> Value:
        return replace(self, sure=False) if self.sure else self

    def as_sure_as(self, other: Value) -> Value:
        return self if other.sure else self.doubted()

    def tagged(self, tag: int) -> Value:
        return Value(tag, self.file, self.name, None, self.sure)

    @property
    def kind(self) -> str:
        """A symbol's kind. An object literal or an anonymous class has none."""
        return self.file.declarations.kinds.get(self.name, "")


UNKNOWN = Value(Is.UNKNOWN, NO_FILE)
UNBOUND = Value(Is.UNBOUND, NO_FILE)
LOST = Value(Is.LOST, NO_FILE)
FOREIGN = Value(Is.FOREIGN, NO_FILE)
FOREIGN_RESULT = Value(Is.FOREIGN_RESULT, NO_FILE)
