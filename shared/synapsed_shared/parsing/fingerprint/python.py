"""What black and ruff may change in Python."""

import ast
import contextlib
import re
import warnings

from tree_sitter import Node

from synapsed_shared.parsing.fingerprint.writer import (
    STRUCTURE,
    Dialect,
    Rule,
    Writer,
    children_of,
    listed,
    named,
    number,
    transparent,
)

_STRINGS = ("string", "concatenated_string")


def _string(writer: Writer, node: Node) -> None:
    """By its value, however it is quoted, escaped or split."""
    writer.tokens.append(STRUCTURE + "string")
    value = ""
    for string in named(node) if node.type == "concatenated_string" else [node]:
        if string.has_error or string.type != "string":
            writer.tokens.append(writer.text(string))
            continue
        opening, *inside, closing = string.children
        prefix = writer.text(opening).rstrip("\"'").lower()
        writer.tokens += [mark for mark in "bt" if mark in prefix and writer.tokens[-1] != mark]
        position = opening.end_byte
        for field in (child for child in inside if child.type == "interpolation"):
            value += _value(writer.between(position, field.start_byte), prefix)
            writer.tokens.append('"' + value)
            writer.write(field)
            value, position = "", field.end_byte
        value += _value(writer.between(position, closing.start_byte), prefix)
    writer.tokens += ('"' + value, STRUCTURE)


def _value(content: str, prefix: str) -> str:
    if "f" in prefix:
        content = content.replace("{{", "{").replace("}}", "}")
    if "r" in prefix or "\\" not in content:
        return content
    quoted = re.sub(r'(\\.)|"', lambda match: match[1] or '\\"', content, flags=re.DOTALL)
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(SyntaxError, ValueError):
        value = ast.literal_eval(f'{"b" * ("b" in prefix)}"""{quoted}"""')
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return content


def _interpolation(writer: Writer, node: Node) -> None:
    # f"{a = }" prints its own spacing.
    if any(child.type == "=" for child in node.children):
        writer.tokens.append(writer.text(node))
    else:
        writer.as_it_is(node)


def _string_or_docstring(writer: Writer, node: Node) -> None:
    """A string that stands alone is documentation, which formatters indent again."""
    if not node.parent or node.parent.type not in ("block", "module"):
        _string(writer, node)
    elif writer.docstrings:
        start = len(writer.tokens)
        _string(writer, node)
        words = " ".join(writer.tokens[start:]).replace('"', '" ').split()
        writer.tokens[start:] = [" ".join(words)]


def _tuple(writer: Writer, node: Node) -> None:
    items = named(node)
    if len(items) == 1 and not any(child.type == "," for child in node.children):
        writer.write(items[0])
    else:
        writer.group("tuple", items)


def _unwrapped(label: str) -> Rule:
    """`del (a, b)` is `del a, b`."""

    def rule(writer: Writer, node: Node) -> None:
        items = named(node)
        while len(items) == 1 and items[0].type in _WRAPPERS:
            items = named(items[0])
        writer.group(label, items)

    return rule


def _subscript(writer: Writer, node: Node) -> None:
    """Annotations are parsed with nodes of their own, unless they are in parentheses."""
    holder, *items = named(node)
    commas = children_of(node)
    if node.type == "generic_type":
        items, commas = named(items[0]), children_of(items[0])
    writer.tokens.append(STRUCTURE + "subscript")
    writer.write(holder)
    if any(child.type == "," for child in commas):
        writer.group("tuple", items)
    else:
        writer.each(items)
    writer.tokens.append(STRUCTURE)


def _operator(writer: Writer, node: Node) -> None:
    """A run of `|`, whose grouping differs between an annotation's nodes and an expression's."""
    if not _is_union(node):
        writer.as_it_is(node)
        return
    items, pending = [], [node]
    while pending:
        item = pending.pop()
        if item.type == "type" or _is_union(item):
            pending += named(item)[::-1]
        else:
            items.append(item)
    writer.group("union", items)


def _is_union(node: Node) -> bool:
    is_operator = node.type in ("union_type", "binary_operator")
    return is_operator and any(child.type == "|" for child in node.children)


def _arguments(writer: Writer, node: Node) -> None:
    items = named(node)
    if len(items) == 1 and items[0].type == "generator_expression":
        writer.write(items[0])
    elif items or not (node.parent and node.parent.type == "class_definition"):
        writer.group("arguments", items)


def _case(writer: Writer, node: Node) -> None:
    patterns = [child for child in node.children if child.type == "case_pattern"]
    writer.tokens.append(STRUCTURE + "case")
    if any(child.type == "," for child in node.children):
        writer.group("tuple", patterns)
    else:
        writer.each(patterns)
    writer.each(child for child in named(node) if child.type != "case_pattern")
    writer.tokens.append(STRUCTURE)


def _pattern(writer: Writer, node: Node) -> None:
    writer.each(children_of(node))


_TUPLES = ("tuple", "tuple_expression", "expression_list", "tuple_pattern", "pattern_list")
_WRAPPERS = (*_TUPLES, "parenthesized_expression", "with_item")

PYTHON = Dialect(
    rules={
        **dict.fromkeys(_STRINGS, _string_or_docstring),
        **dict.fromkeys(_TUPLES, _tuple),
        "interpolation": _interpolation,
        "integer": number,
        "float": number,
        "type": transparent,
        "with_item": transparent,
        "subscript": _subscript,
        "generic_type": _subscript,
        "binary_operator": _operator,
        "union_type": _operator,
        "attribute": lambda writer, node: writer.group("attribute", children_of(node)),
        "member_type": lambda writer, node: writer.group("attribute", children_of(node)),
        "argument_list": _arguments,
        "delete_statement": _unwrapped("del"),
        "with_clause": _unwrapped("with"),
        "import_from_statement": listed("from"),
        "case_clause": _case,
        "case_pattern": _pattern,
    },
    frames=(("if 1:\n", "\n"),),
    method_frames=(("if 1:\n", "\n"),),
    is_indented=True,
)
