"""What prettier and biome may change in JavaScript and TypeScript."""

import re

from tree_sitter import Node

from synapsed_shared.parsing.fingerprint.writer import (
    BARE,
    IN_CLASS,
    STRUCTURE,
    Dialect,
    Writer,
    children_of,
    listed,
    named,
    number,
    parts,
    transparent,
    verbatim,
)

_IN_OBJECT = ("({\n", "\n})")
_CHAINS = ("member_expression", "subscript_expression", "call_expression")
_KEYED = ("pair", "pair_pattern", "property_signature", "method_definition", "enum_assignment")
_LINE_BREAK = re.compile(r"[ \t]*\n\s*")
_SPACES = re.compile(r"[ \t]+")


def _string(writer: Writer, node: Node) -> None:
    value = re.sub(r"""\\(["'])|(\\.)""", lambda m: m[1] or m[2], writer.text(node)[1:-1])
    parent = node.parent
    is_key = (
        parent
        and parent.type in _KEYED
        and node == (parent.child_by_field_name("key") or parent.child_by_field_name("name"))
    )
    if parent and parent.type == "jsx_attribute":
        value = value.replace("&quot;", '"').replace("&apos;", "'")
    writer.tokens.append(value if is_key else '"' + value)


def _number(writer: Writer, node: Node) -> None:
    number(writer, node)
    writer.tokens[-1] = re.sub(r"\.(?=e|$)", "", writer.tokens[-1])


def _parentheses(writer: Writer, node: Node) -> None:
    """`(a?.b).c` throws where `a?.b.c` does not."""
    inner = _bare(node)
    is_continued = node.parent and node.parent.type in _CHAINS and node.parent.child(0) == node
    while is_continued and inner.type in _CHAINS:
        if any(child.type in ("optional_chain", "?.") for child in inner.children):
            writer.tokens.append("(")
            break
        inner = inner.children[0]
    transparent(writer, node)


def _bare(node: Node) -> Node:
    while node.type in ("parenthesized_expression", "parenthesized_type") and len(named(node)) == 1:
        [node] = named(node)
    return node


def _run(writer: Writer, node: Node) -> None:
    """`a && (b && c)` is `a && b && c`, and a union may start with `|`."""
    if (operator := _joiner(node)) is None:
        writer.as_it_is(node)
        return
    items, pending = [], [node]
    while pending:
        item = _bare(pending.pop())
        if _joiner(item) == operator:
            pending += named(item)[::-1]
        else:
            items.append(item)
    if len(items) == 1:
        writer.write(items[0])
    else:
        writer.group(operator, items)


def _joiner(node: Node) -> str | None:
    if node.type in ("union_type", "intersection_type", "sequence_expression"):
        return node.type
    operator = node.child_by_field_name("operator") if node.type == "binary_expression" else None
    return operator.type if operator and operator.type in ("&&", "||", "??") else None


def _parameters(writer: Writer, node: Node) -> None:
    """`(x) => x` is `x => x`."""
    items = named(node)
    if len(items) == 1 and items[0].type == "required_parameter":
        items = children_of(items[0])
    is_arrow = node.parent and node.parent.type == "arrow_function"
    if is_arrow and len(items) == 1 and items[0].type == "identifier":
        writer.write(items[0])
    else:
        writer.as_it_is(node)


def _new(writer: Writer, node: Node) -> None:
    kept = [child for child in parts(node) if child.type != "arguments" or named(child)]
    writer.group("new", kept)


def _for(writer: Writer, node: Node) -> None:
    writer.tokens.append(STRUCTURE + "for")
    for part in ("initializer", "condition", "increment", "body"):
        nodes = node.children_by_field_name(part)
        writer.group(part, (n for n in nodes if n.type not in (";", "empty_statement")))
    writer.tokens.append(STRUCTURE)


def _element(writer: Writer, node: Node) -> None:
    """Text as JSX renders it: a line break next to a tag is nothing, and in a sentence a space."""
    writer.tokens.append(STRUCTURE + "element")
    text, position = "", node.start_byte
    for child in node.named_children:
        if child.type in ("jsx_text", "html_character_reference"):
            continue
        lines = _LINE_BREAK.split(writer.between(position, child.start_byte))
        text += " ".join(filter(None, lines))
        position = child.end_byte
        inside = named(child) if child.type == "jsx_expression" else [child]
        if [writer.text(each) for each in inside] in (['" "'], ["' '"]):
            text += " "
        elif inside:
            writer.tokens += ['"' + _SPACES.sub(" ", text)] if text else []
            writer.write(child)
            text = ""
    writer.tokens.append(STRUCTURE)


JAVASCRIPT = Dialect(
    rules={
        "string": _string,
        "template_string": verbatim,
        "number": _number,
        "regex_flags": lambda writer, node: writer.tokens.extend(sorted(writer.text(node))),
        "parenthesized_expression": _parentheses,
        "binary_expression": _run,
        "sequence_expression": _run,
        "union_type": _run,
        "intersection_type": _run,
        "formal_parameters": _parameters,
        "new_expression": _new,
        "for_statement": _for,
        "jsx_element": _element,
        "object_type": listed("members"),
        "interface_body": listed("members"),
        "class_body": listed("members"),
    },
    frames=(BARE, _IN_OBJECT, IN_CLASS, ("", "\n_"), ("var ", "\n"), ("var ", "\n_")),
    method_frames=(_IN_OBJECT, IN_CLASS, ("interface _ {\n", "\n}"), BARE),
)
