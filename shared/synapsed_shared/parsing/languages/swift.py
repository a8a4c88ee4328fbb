"""Swift's row of the language table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.preprocessor import without_conditionals
from synapsed_shared.parsing.languages.row import Language, words
from synapsed_shared.parsing.languages.suffixes import arguments_of
from synapsed_shared.parsing.overloads import MANY

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.reader import Reader
    from synapsed_shared.parsing.scopes import Scope


class Call(s.Shape, frozen=True):
    """`f(x)` and `a[i]`, which the grammar reads alike."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        callee, suffix = s.child(node, 0), s.child(node, (-1, 0))
        if suffix and (bracket := suffix.child(0)) and bracket.type == "[":
            return facts.extend(reader.value(callee, scope), facts.INDEX)
        return reader.call(callee, None, s.child(node, -1), scope)


class Operation(s.Shape, frozen=True):
    """`a + b.c()` and `!f()`, where the grammar makes the whole operation the callee's owner."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        outer, operand = node.parent, s.child(node, -1)
        if not outer or s.child(outer, 0) != node or not operand:
            return facts.UNKNOWN
        if outer.type not in ("call_expression", "navigation_expression"):
            return facts.UNKNOWN
        if (first := node.child(0)) and first.type == ".":
            # `.name` is a member of whatever type is expected.
            return facts.extend(facts.UNKNOWN, s.name_of(operand))
        return reader.value(operand, scope)


def _parameters(function: Node) -> facts.Parameters:
    """Labels stand in for types, since they are what tells most overloads apart."""
    parameters = [each for each in function.children if each.type == "parameter"]
    labels = [s.name_of(s.child(each, 0)) + ":" for each in parameters]
    optional = sum(each.type == "=" for each in function.children)
    is_variadic = any(s.text_of(each).endswith("...") for each in parameters)
    fewest = len(labels) - optional - is_variadic
    return facts.Parameters(fewest, MANY if is_variadic else len(labels), labels)


def _arguments(suffix: Node) -> list[str]:
    return [
        (s.text_of(s.child(each, "name")) or "_") + ":" if each else facts.UNKNOWN
        for each in arguments_of(suffix)
    ]


_OPERATIONS = words("""
    prefix_expression additive_expression multiplicative_expression comparison_expression
    equality_expression conjunction_expression disjunction_expression nil_coalescing_expression
""")
_LITERALS = words("line_string_literal integer_literal real_literal boolean_literal")

SWIFT = Language(
    name="swift",
    extensions=(".swift",),
    grammar="swift",
    queries=("swift",),
    prepare=without_conditionals,
    values={
        "simple_identifier": s.NAME,
        "type_identifier": s.NAME,
        "user_type": s.Dotted(),
        "navigation_expression": s.Member("target", ("suffix", "suffix")),
        "call_expression": Call(),
        "constructor_expression": s.Typed("constructed_type"),
        "as_expression": s.Typed(-1),
        "try_expression": s.Inner("expr"),
        "await_expression": s.Inner("expr"),
        "postfix_expression": s.Inner("target"),
        "self_expression": s.This(),
        "super_expression": s.Super(),
        "nil": s.NOTHING,
    }
    | dict.fromkeys(_OPERATIONS, Operation())
    | dict.fromkeys(_LITERALS, s.LITERAL),
    types={
        "type_annotation": s.Inner(-1),
        "optional_type": s.Inner("wrapped"),
        "opaque_type": s.Inner(),
        "existential_type": s.Inner(),
        "array_type": s.Step(0, facts.LIST_OF),
        "dictionary_type": s.Step(-1, facts.MAP_OF),
    },
    class_names=words("Self"),
    implicit_self=True,
    shadowing=True,
    overloads=True,
    read_parameters=_parameters,
    read_arguments=_arguments,
    wrappers=words("Optional"),
    sequences=words("Array Set"),
    view_methods=words("filter sorted reversed"),
    builtin_methods=words("""
        append async cancel compactMap contains decode encode filter first flatMap forEach hash
        index init insert joined lock map reduce remove removeAll resume sorted sync unlock write
    """),
)
