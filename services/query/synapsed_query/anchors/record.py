"""What an anchor keeps of its code. It is stored as JSON, as the text of the anchor's snapshot."""

from typing import NamedTuple

import msgspec

from synapsed_shared.credentials import masked
from synapsed_shared.parsing.fingerprint import Excerpt
from synapsed_shared.scopes import Scope

# What is kept of a class that is depended on: its "shell" has no methods, and what is
# "constructed" is that and its constructors. ".name" is one field. All else is kept "whole".
Extent = str


class Place(NamedTuple):
    # A folder's ends in "/".
    path: str
    # A qualified name, or "" for the file itself.
    symbol: str = ""

    def scope(self, project: str) -> Scope:
        return Scope(project, self.path.removesuffix("/"), self.symbol, self.path.endswith("/"))

    @property
    def label(self) -> str:
        return self.symbol or self.path


class Piece(Excerpt, frozen=True, omit_defaults=True):
    """A file or symbol as it was at one moment."""

    symbol: str = ""
    extent: Extent = "whole"

    @property
    def place(self) -> Place:
        return Place(self.path, self.symbol)

    @property
    def is_field(self) -> bool:
        return self.extent.startswith(".")

    def without_secrets(self) -> "Piece":
        """As it is recorded and shown: a record outlives a key's removal, and is exported."""
        return msgspec.structs.replace(self, text=masked(self.text))


class LookAlike(msgspec.Struct, frozen=True, array_like=True):
    """Other code that was already there, and so cannot be what the recorded code turns into."""

    place: Place
    name: str
    similarity: float


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag=1, tag_field="v"):
    code: Piece
    # What it directly calls, reads and extends.
    dependencies: tuple[Piece, ...] = ()
    # The names defined beside it, in its class or at the top of its file.
    siblings: tuple[str, ...] = ()
    look_alikes: tuple[LookAlike, ...] = ()
    # For a file: the symbols in it that the memory names.
    mentions: "tuple[Record, ...]" = ()


def encode(record: Record) -> str:
    return msgspec.json.encode(record).decode()


def decode(snapshot: str) -> Record | None:
    """None for a format that this version does not know, as an import may bring."""
    try:
        return msgspec.json.decode(snapshot, type=Record)
    except (msgspec.DecodeError, RecursionError):
        return None
