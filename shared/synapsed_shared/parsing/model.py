"""What parsing one file yields."""

import msgspec


class Symbol(msgspec.Struct, array_like=True, gc=False):
    """A definition in code, or a section of a document."""

    name: str
    # Owners joined by ".", unique in its file: later namesakes end in "~2", "~3" and so on.
    qualified_name: str
    kind: str
    signature: str
    doc: str
    # From 1 and inclusive, with decorators and the doc comment above.
    start_line: int
    end_line: int
    # The owner's position in the file's list, or -1.
    parent: int = -1


class ParsedFile(msgspec.Struct):
    language: str
    doc: str = ""
    # In order of their first line, owners before what they hold.
    symbols: list[Symbol] = []
    # Imports, references and types for the call graph, encoded. Empty when there are none.
    facts: bytes = b""
    # Why the result may be partial, such as a syntax error.
    problem: str = ""
