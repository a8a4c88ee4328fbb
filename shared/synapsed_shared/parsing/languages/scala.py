"""Scala's row of the language table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.reader import Reader
    from synapsed_shared.parsing.scopes import Scope


class Selection(s.Member, frozen=True):
    """`a.b`, where the grammar reads `super` as an ordinary name."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        owner = s.child(node, self.owner)
        if owner and owner.type == "identifier" and s.text_of(owner) == "super":
            inherited = s.Super().value(owner, reader, scope)
            return facts.extend(inherited, s.text_of(s.child(node, self.name)))
        return s.Member.value(self, node, reader, scope)


def _arguments(node: Node) -> list[str]:
    """A block is one argument. With implicit conversions, the names of types mislead."""
    return [facts.UNKNOWN] * (len(s.parts_of(node)) if node.type == "arguments" else 1)


_LITERALS = words("""
    string interpolated_string_expression integer_literal floating_point_literal boolean_literal
    character_literal
""")

SCALA = Language(
    name="scala",
    extensions=(".scala", ".sc"),
    grammar="scala",
    queries=("scala",),
    family="java",
    values={
        "identifier": s.NAME,
        "type_identifier": s.NAME,
        "field_expression": Selection("value", "field"),
        "stable_identifier": s.Member(0, -1),
        "stable_type_identifier": s.Member(0, -1),
        "generic_function": s.Inner("function"),
        "generic_type": s.Generic("type", "type_arguments"),
        "call_expression": s.Call("function", "arguments"),
        "instance_expression": s.Typed(0),
        "parenthesized_expression": s.Inner(),
        "null_literal": s.NOTHING,
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
    self_names=words("this"),
    implicit_self=True,
    overloads=True,
    read_arguments=_arguments,
    sequences=words("List Seq Vector Set Array Iterable Iterator Option"),
    mappings=words("Map"),
    view_methods=words("filter sorted"),
    builtin_methods=words("""
        append apply collect contains copy drop equals exists filter find flatMap foldLeft forall
        foreach get getOrElse hashCode head isEmpty length map mkString size take toList toString
    """),
)
