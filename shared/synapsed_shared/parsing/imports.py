"""Reading one import from its captures."""

import re

from tree_sitter import Node

from synapsed_shared.parsing import facts
from synapsed_shared.parsing.languages.row import Language
from synapsed_shared.parsing.matches import one
from synapsed_shared.parsing.scopes import Binding, Scope
from synapsed_shared.parsing.shapes import module_chain, text_of
from synapsed_shared.parsing.syntax import Captures

_SEGMENT = re.compile(r"[\w$]+")
_VERSION = re.compile(r"[/.]v\d+$")
_MAX_GROUP_DEPTH = 12


def read_import(
    captures: Captures, language: Language, scope: Scope
) -> tuple[str, Binding, Binding]:
    """The name that the import binds (or ""), what it is bound to, and what is loaded."""
    alias = text_of(one(captures, "import.alias") or one(captures, "import.default"))
    if node := one(captures, "import.path"):
        path = _path(node, language)
        binding = Binding(scope, 0, path=path, declared=True)
        return alias or "".join(path[-1:]), binding, binding

    chain = module_chain(one(captures, "import.module"))
    if "import.relative" in captures:
        chain = f"{facts.MODULE}./{chain[1:]}"
    if last := one(captures, "import.dotted"):
        chain = facts.MODULE + _dotted_name(last)
    name = "default" if "import.default" in captures else text_of(one(captures, "import.name"))
    binding = Binding(scope, 0, facts.extend(chain, name) if name else chain, declared=True)
    segments = _SEGMENT.findall(_VERSION.sub("", chain)) or [""]
    if "import.first" in captures:
        return segments[0], Binding(scope, 0, facts.MODULE + segments[0], declared=True), binding
    if "import.last" in captures:
        name = segments[-1]
    return alias or name, binding, binding


def _dotted_name(last: Node) -> str:
    """The name that ends in `last`, where the grammar has a node for each word but none for all."""
    words = [text_of(last)]
    while (dot := last.prev_sibling) and dot.type == "." and dot.prev_sibling:
        last = dot.prev_sibling
        words.append(text_of(last))
    return ".".join(reversed(words))


def _path(node: Node, language: Language) -> list[str]:
    """The segments of a path, after those of the groups around it: `use a::{b::c}`."""
    segments: list[str] = _SEGMENT.findall(text_of(node))
    inner, outer = node, node.parent
    for _ in range(_MAX_GROUP_DEPTH):
        if outer is None:
            break
        field = language.import_groups.get(outer.type)
        if field and (prefix := outer.child_by_field_name(field)) and prefix != inner:
            own = [] if segments == ["self"] else segments
            segments = _SEGMENT.findall(text_of(prefix)) + own
        inner, outer = outer, outer.parent
    return segments
