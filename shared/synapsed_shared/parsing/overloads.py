"""The little that is needed to tell overloads apart: the plain names of types."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from synapsed_shared.parsing.facts import UNKNOWN, Parameters
from synapsed_shared.parsing.shapes import parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_GENERIC_ARGUMENTS = re.compile(r"(?<=\w)[<\[].+[>\]]", re.DOTALL)
_WORD = re.compile(r"[\w$]+")
# Grammars name their literals alike: the start of a node type -> the literal's type.
_LITERALS = (
    ("string", "String"),
    ("char", "char"),
    ("boolean", "boolean"),
    ("true", "boolean"),
    ("false", "boolean"),
    ("decimal_integer", "int"),
    ("integer", "int"),
    ("decimal_floating", "double"),
    ("class_literal", "Class"),
)
_VARIADIC = re.compile(r"\.\.\.|[(,]\s*params |: \w+\*\)$")
MANY = 99


def read_parameters(node: Node) -> Parameters:
    parameters = parts_of(node)
    if text_of(node) == "(void)":
        parameters = []
    # C# gives a `params` array no node of its own, and C++ gives none to a bare `...`.
    variadic = _VARIADIC.search(text_of(node)) is not None
    if variadic:
        parameters = [each for each in parameters if each.type != "identifier"]
    texts = [text_of(parameter) for parameter in parameters]
    optional = sum("=" in text.rpartition(")")[2] for text in texts)
    types = [type_name(parameter.child_by_field_name("type")) for parameter in parameters]
    return Parameters(len(texts) - optional - variadic, MANY if variadic else len(texts), types)


def type_name(node: Node | None) -> str:
    """`List` for `java.util.List<String>`, and `int[]` for an array."""
    text = "" if node and node.type == "implicit_type" else text_of(node)
    element = text.removesuffix("[]")
    words = _WORD.findall(_GENERIC_ARGUMENTS.sub("", element[:500]))
    return words[-1] + text[len(element) :] if words else UNKNOWN


def literal_type(node: Node) -> str:
    if node.type == "binary_expression" and text_of(node.child_by_field_name("operator")) == "+":
        joins_text = any(part.type.startswith("string") for part in node.named_children)
        return "String" if joins_text else UNKNOWN
    return next((name for start, name in _LITERALS if node.type.startswith(start)), UNKNOWN)
