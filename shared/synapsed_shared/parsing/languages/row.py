"""One row of the language table."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.facts import Parameters
    from synapsed_shared.parsing.shapes import Shape

_BLANKS = b" " * 10 + b"\n" + b" " * 245


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def blank(source: bytes) -> bytes:
    """Spaces in place of everything but line ends, for `Language.prepare`."""
    return source.translate(_BLANKS)


@dataclass(frozen=True, eq=False)
class Language:
    """How to read a language. docs/call-graph.md explains the query captures."""

    name: str
    extensions: tuple[str, ...]
    # Its name in tree-sitter-language-pack.
    grammar: str
    # Files in queries/, without ".scm", read as one query.
    queries: tuple[str, ...]
    # Node type -> how to read it as a value, and as a type. `types` falls back on `values`.
    values: Mapping[str, Shape]
    types: Mapping[str, Shape] = field(default_factory=dict)
    # Whole file names, such as "Rakefile".
    filenames: tuple[str, ...] = ()
    # Languages of one family call each other and share import rules. Empty means `name`.
    family: str = ""
    # Rewrites the source before parsing. Every byte and line must stay where it was.
    prepare: Callable[[bytes], bytes] | None = None
    # The same for valid code that the grammar rejects. Signatures keep the text as it was written.
    repair: Callable[[bytes], bytes] | None = None

    # Names that, in a method, mean its receiver and its class.
    self_names: frozenset[str] = frozenset()
    class_names: frozenset[str] = frozenset()
    # A bare name in a method may be a member of its class.
    implicit_self: bool = False
    # Statements in a class body see the members above them, though its methods do not.
    class_body_scope: bool = False
    # Declaring a name again makes a new variable, and a local is unseen before its declaration.
    shadowing: bool = False
    # Namesakes are told apart by their arguments.
    overloads: bool = False
    # Where these are no plain lists: a function's parameters, and a call's argument types.
    read_parameters: Callable[[Node], Parameters] | None = None
    read_arguments: Callable[[Node], list[str]] | None = None
    # A field or module can share its name with a function, and only a call means the function.
    separate_fields: bool = False
    # Any file can add members to a namespace or class, so a qualified name is the same in all.
    open_owners: bool = False
    # Only what is marked as exported can be imported.
    explicit_exports: bool = False
    # A wildcard import binds again the names that were imported above it.
    wildcards_replace: bool = False
    # Functions that return the module named by their argument, such as `require`.
    import_functions: frozenset[str] = frozenset()
    # Node type -> field, for nodes that put a prefix before the imports inside them.
    import_groups: Mapping[str, str] = field(default_factory=dict)

    # Generic types that behave as their first argument, hold items of it, or map to their last.
    wrappers: frozenset[str] = frozenset()
    sequences: frozenset[str] = frozenset()
    mappings: frozenset[str] = frozenset()
    # Wrappers whose `clone` copies the pointer and not the value.
    shared_pointers: frozenset[str] = frozenset()
    # Generic types that mean the class itself and not an instance, such as `type[T]`.
    metatypes: frozenset[str] = frozenset()
    # Methods of those containers that return one item, and that return the same items.
    item_methods: frozenset[str] = frozenset()
    view_methods: frozenset[str] = frozenset()
    # Those that pass each item to a function.
    callback_methods: frozenset[str] = frozenset()
    # Methods of built-in types. On an unknown receiver such a name is weak evidence.
    builtin_methods: frozenset[str] = frozenset()
