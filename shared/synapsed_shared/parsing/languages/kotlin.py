"""Kotlin's row of the language table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words
from synapsed_shared.parsing.languages.suffixes import arguments_of
from synapsed_shared.parsing.overloads import MANY, type_name

if TYPE_CHECKING:
    from tree_sitter import Node


def _parameters(node: Node) -> facts.Parameters:
    types = [type_name(s.child(each, -1)) for each in node.children if each.type == "parameter"]
    optional = sum(each.type == "=" for each in node.children)
    is_variadic = "vararg " in s.text_of(node)
    fewest = len(types) - optional - is_variadic
    return facts.Parameters(fewest, MANY if is_variadic else len(types), types)


def _arguments(suffix: Node) -> list[str]:
    return [facts.UNKNOWN] * len(arguments_of(suffix))


_LITERALS = words("string_literal character_literal integer_literal real_literal boolean_literal")

KOTLIN = Language(
    name="kotlin",
    extensions=(".kt", ".kts"),
    grammar="kotlin",
    queries=("kotlin",),
    family="java",
    values={
        "simple_identifier": s.NAME,
        "type_identifier": s.NAME,
        "interpolated_identifier": s.NAME,
        "user_type": s.Dotted(),
        "navigation_expression": s.Member(0, (-1, -1)),
        "callable_reference": s.Member(0, -1),
        "call_expression": s.Call(0, -1),
        "as_expression": s.Typed(-1),
        "indexing_expression": s.Step(0, facts.INDEX),
        "postfix_expression": s.Inner(),
        "parenthesized_expression": s.Inner(),
        "jump_expression": s.NOTHING,
        "elvis_expression": s.Either(),
        "this_expression": s.This(),
        "super_expression": s.Super(),
        "null_literal": s.NOTHING,
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
    types={"nullable_type": s.Inner(), "type_projection": s.Inner(-1)},
    implicit_self=True,
    shadowing=True,
    overloads=True,
    read_parameters=_parameters,
    read_arguments=_arguments,
    sequences=words("List MutableList ArrayList Set MutableSet Collection Iterable Sequence Array"),
    mappings=words("Map MutableMap HashMap"),
    item_methods=words("get first firstOrNull last lastOrNull find single getValue"),
    view_methods=words("filter sorted reversed toList"),
    builtin_methods=words("""
        add addAll also any append apply clear close contains copy equals filter find first forEach
        get getValue hashCode invoke isEmpty isNotEmpty iterator joinToString let map put remove run
        set takeIf to toInt toList toLong toString use with write
    """),
)
