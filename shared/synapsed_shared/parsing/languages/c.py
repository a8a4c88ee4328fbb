"""The rows for C and C++."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.preprocessor import without_preprocessor
from synapsed_shared.parsing.languages.row import Language, words

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.reader import Reader
    from synapsed_shared.parsing.scopes import Scope


class Qualified(s.Shape, frozen=True):
    """`a::b<T>::c`, which the grammar nests to the right."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        if node.child_by_field_name("scope") is None:
            return facts.extend(facts.FREE, s.name_of(s.child(node, "name")))
        if s.text_of(s.child(node, "scope")) == "std":
            return facts.FOREIGN
        chain = reader.value(s.child(node, "scope"), scope)
        if chain[0] in (facts.FREE, facts.WITHIN):
            chain = facts.extend(chain, facts.SCOPE)
        for segment in _segments(node)[1:]:
            chain = facts.extend(chain, s.name_of(segment))
        return chain

    def instance(self, node: Node, reader: Reader, scope: Scope) -> str:
        last = _segments(node)[-1]
        if last and s.text_of(s.child(node, "scope")) == "std":
            is_holder = s.name_of(last) in reader.language.wrappers | reader.language.sequences
            return reader.instance(last, scope) if is_holder else facts.FOREIGN
        return facts.extend(self.value(node, reader, scope), facts.INSTANCE)


def _segments(node: Node | None) -> list[Node | None]:
    segments = []
    while node and node.type == "qualified_identifier":
        segments.append(s.child(node, "scope"))
        node = s.child(node, "name")
    return [*segments, node]


class Call(s.Call, frozen=True):
    """A call, or a named cast such as `static_cast<T*>(p)`, which is written like one."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        callee = _segments(s.child(node, "function"))[-1]
        if callee and callee.type == "template_function" and s.name_of(callee) in _MAKERS:
            return reader.instance(s.child(callee, ("arguments", 0)), scope)
        return s.Call.value(self, node, reader, scope)


def _arguments(node: Node) -> list[str]:
    """Only their number counts: with implicit conversions, the names of types mislead."""
    return [facts.UNKNOWN] * len(s.parts_of(node))


_MAKERS = words("static_cast dynamic_cast reinterpret_cast const_cast make_unique make_shared")
_NAMES = words("identifier type_identifier namespace_identifier field_identifier")
_LITERALS = words("""
    string_literal raw_string_literal concatenated_string char_literal number_literal true false
    primitive_type sized_type_specifier
""")
_TAGS = words("struct_specifier union_specifier enum_specifier class_specifier")

C = Language(
    name="c",
    extensions=(".c",),
    grammar="c",
    queries=("c",),
    family="c",
    prepare=without_preprocessor,
    values={
        "field_expression": s.GenericMember("argument", "field"),
        "qualified_identifier": Qualified(),
        "template_function": s.Inner("name"),
        "template_type": s.Generic("name", "arguments"),
        "call_expression": Call("function", "arguments"),
        "new_expression": s.Typed("type"),
        "compound_literal_expression": s.Typed("type"),
        "cast_expression": s.Typed("type"),
        "pointer_expression": s.Inner("argument"),
        "parenthesized_expression": s.Inner(),
        "subscript_expression": s.Step("argument", facts.INDEX),
        "conditional_expression": s.Either("consequence", "alternative"),
        "this": s.This(),
        "null": s.NOTHING,
    }
    | dict.fromkeys(_NAMES, s.NAME)
    | dict.fromkeys(_LITERALS, s.LITERAL),
    types={"type_descriptor": s.Inner("type"), "trailing_return_type": s.Inner()}
    | dict.fromkeys(_TAGS, s.Inner("name")),
    shadowing=True,
    open_owners=True,
)
CPP = replace(
    C,
    name="cpp",
    # A ".h" file may be either language, and this grammar reads both.
    extensions=(".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tpp"),
    grammar="cpp",
    queries=("cpp", "c"),
    implicit_self=True,
    overloads=True,
    read_arguments=_arguments,
    wrappers=words("unique_ptr shared_ptr optional"),
    sequences=words("vector list deque set unordered_set span array"),
    item_methods=words("at front back"),
    builtin_methods=words("""
        append assign at back begin c_str capacity clear close compare count data emplace
        emplace_back empty end erase find first front get insert length load lock pop pop_back push
        push_back read release reserve reset resize size store str substr swap unlock value what
        write
    """),
)
