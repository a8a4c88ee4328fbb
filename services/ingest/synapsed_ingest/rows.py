"""What a parse job is given, and what it gives back for the index."""

import msgspec


class SourceFile(msgspec.Struct, array_like=True):
    path: str
    content: bytes
    parse_ast: bool = True
    # Wanted even if it looks generated.
    rescued: bool = False


class NodeRow(msgspec.Struct, array_like=True, kw_only=True, gc=False):
    """The columns of ``nodes`` in order, then what goes to ``pending_vectors`` and ``words``."""

    key: int
    parent: int | None = None
    type: str
    kind: str = ""
    name: str = ""
    qualified_name: str = ""
    signature: str = ""
    doc: str = ""
    start_line: int = 0
    end_line: int = 0
    card: int | None = None
    card_text: str = ""
    name_words: str = ""
    context_words: str = ""
    body_words: str = ""


class Analysis(msgspec.Struct, array_like=True):
    skipped: str | None = None
    language: str = ""
    role: int = 0
    problem: str | None = None
    text: list[bytes] = []
    facts: bytes = b""
    nodes: list[NodeRow] = []


class FileUpdate(msgspec.Struct):
    path: str
    stamp: int | None
    digest: int | None = None
    # None when only the stamp has changed.
    analysis: Analysis | None = None
