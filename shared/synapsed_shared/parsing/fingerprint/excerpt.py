"""A piece of source, with what it takes to read it apart from its file."""

from typing import Annotated

import msgspec


class Excerpt(msgspec.Struct, frozen=True, omit_defaults=True):
    path: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]
    # A symbol's kind, or "file".
    kind: str
    # Whole lines.
    text: str
    # "" for a file.
    name: str = ""
    # The bare name of the class or function that holds it.
    owner: str = ""
    # Another definition starts or ends on one of its lines.
    shares_lines: bool = False
