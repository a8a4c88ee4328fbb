"""The little that is needed to tell overloads apart: the plain names of types."""

import re

from tree_sitter import Node

from synapsed_shared.parsing.facts import UNKNOWN, Parameters
from synapsed_shared.parsing.shapes import parts_of, text_of

_GENERIC_ARGUMENTS = re.compile(r"(?<=\w)[<\[].+[>\]]", re.DOTALL)
_WORD = re.compile(r"[\w$]+")
# Grammars name their literals alike: the start of a node type -> the literal's type.
_LITERALS = (
    ("string", "String"),
    ("char", "char"),
    ("true", "boolean"),
    ("false", "boolean"),
    ("decimal_integer", "int"),
    ("integer", "int"),
    ("decimal_floating", "double"),
    ("class_literal", "Class"),
)
_MANY = 99


def read_parameters(node: Node) -> Parameters:
    parameters = parts_of(node)
    texts = [text_of(parameter) for parameter in parameters]
    variadic = any("..." in text or text.startswith(("vararg ", "params ")) for text in texts)
    optional = sum("=" in text.rpartition(")")[2] for text in texts)
    types = [type_name(parameter.child_by_field_name("type")) for parameter in parameters]
    return Parameters(len(texts) - optional - variadic, _MANY if variadic else len(texts), types)


def type_name(node: Node | None) -> str:
    """`List` for `java.util.List<String>`, and `int[]` for an array."""
    text = text_of(node)
    element = text.removesuffix("[]")
    words = _WORD.findall(_GENERIC_ARGUMENTS.sub("", element[:500]))
    return words[-1] + text[len(element) :] if words else UNKNOWN


def literal_type(node: Node) -> str:
    return next((name for start, name in _LITERALS if node.type.startswith(start)), UNKNOWN)
