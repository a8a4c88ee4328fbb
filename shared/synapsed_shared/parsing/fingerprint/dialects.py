"""Each grammar's dialect. One that is not listed gets the rules that hold everywhere."""

import re
import textwrap

from tree_sitter import Node

from synapsed_shared.parsing.fingerprint.javascript import JAVASCRIPT
from synapsed_shared.parsing.fingerprint.python import PYTHON
from synapsed_shared.parsing.fingerprint.writer import (
    BARE,
    IN_CLASS,
    Dialect,
    Frame,
    Rule,
    Writer,
    children_of,
    either_quote,
    listed,
    lower_case,
    named,
    number,
    parts,
    transparent,
    verbatim,
)

# By extension: files with no symbols, which formatters rewrite all the same.
DATA_GRAMMARS = {"json": "json", "yaml": "yaml", "yml": "yaml", "toml": "toml", "css": "css"}

_JUMPS = ("return_expression", "break_expression", "continue_expression")
_MACRO_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\+\+|--|&&|##|[^\s\\]""")


def _rust_statement(writer: Writer, node: Node) -> None:
    """A semicolon discards a value, unless there is none."""
    if named(node)[0].type in _JUMPS or node.children[-1].type != ";":
        writer.each(named(node))
    else:
        verbatim(writer, node)


def _rust_block(writer: Writer, node: Node) -> None:
    """rustfmt adds and removes the braces around an arm or closure that is one expression."""
    items = [child for child in parts(node) if child.is_named]
    is_optional = node.parent and node.parent.type in ("match_arm", "closure_expression")
    if is_optional and len(items) == 1:
        writer.write(items[0])
    else:
        writer.as_it_is(node)


def _rust_alternatives(writer: Writer, node: Node) -> None:
    if len(named(node)) == 1:
        writer.each(named(node))
    else:
        writer.as_it_is(node)


def _rust_tuple(writer: Writer, node: Node) -> None:
    if len(named(node)) == 1:
        verbatim(writer, node)
    else:
        writer.as_it_is(node)


def _rust_parentheses(writer: Writer, node: Node) -> None:
    """`(a.b)()` calls a field, and `a.b()` a method."""
    is_called = node.parent and node.parent.child_by_field_name("function") == node
    if is_called and any(child.type == "field_expression" for child in node.children):
        writer.as_it_is(node)
    else:
        transparent(writer, node)


def _rust_tokens(writer: Writer, node: Node) -> None:
    """A macro's arguments are not parsed, so only a trailing comma is known to be idle."""
    children = children_of(node)
    if len(children) > 3 and children[-2].type == ",":
        # `(a,)` is a tuple, but `m!(a,)` is not.
        is_call = children[0].type != "(" or _follows_a_name(node)
        if is_call or sum(child.type == "," for child in children) > 1:
            del children[-2]
    writer.as_it_is(node, children)


def _follows_a_name(node: Node) -> bool:
    return bool(node.prev_sibling and node.prev_sibling.type in ("!", "identifier"))


def _go_parameters(writer: Writer, node: Node) -> None:
    """A lone result needs no parentheses."""
    items = named(node)
    is_result = node.parent and node.parent.child_by_field_name("result") == node
    if is_result and len(items) == 1 and len(named(items[0])) == 1:
        writer.each(named(items[0]))
    else:
        writer.as_it_is(node)


def _lua_parentheses(writer: Writer, node: Node) -> None:
    """They keep only the first of several values."""
    if any(child.type in ("function_call", "vararg_expression") for child in node.children):
        writer.as_it_is(node)
    else:
        transparent(writer, node)


def _macro_body(writer: Writer, node: Node) -> None:
    writer.tokens += _MACRO_TOKEN.findall(writer.text(node))


def _block_scalar(writer: Writer, node: Node) -> None:
    header, _, body = writer.text(node).partition("\n")
    writer.tokens += (header.strip(), textwrap.dedent(body).rstrip())


def _braced(*openers: str) -> tuple[Frame, ...]:
    return tuple((f"{opener}\n", "\n}" if opener.endswith("{") else "\n)") for opener in openers)


def _same_frames(rules: dict[str, Rule], *frames: Frame) -> Dialect:
    return Dialect(rules, frames, frames)


_C_RULES: dict[str, Rule] = {"preproc_arg": _macro_body}

DIALECTS = {
    "python": PYTHON,
    "javascript": JAVASCRIPT,
    "typescript": JAVASCRIPT,
    "tsx": JAVASCRIPT,
    "rust": _same_frames(
        {
            "expression_statement": _rust_statement,
            "block": _rust_block,
            "or_pattern": _rust_alternatives,
            "token_tree": _rust_tokens,
            "tuple_pattern": _rust_tuple,
            "tuple_type": _rust_tuple,
            "parenthesized_expression": _rust_parentheses,
            "match_arm": listed("arm"),
            "float_literal": number,
        },
        BARE,
    ),
    "go": _same_frames(
        {"parameter_list": _go_parameters, "int_literal": lower_case, "float_literal": number},
        *(BARE, *_braced("const (", "var (", "type (", "type _ interface {")),
    ),
    "c": _same_frames(_C_RULES, BARE),
    "cpp": Dialect(_C_RULES, method_frames=(BARE, IN_CLASS)),
    "java": _same_frames({}, IN_CLASS, *_braced("enum _ {")),
    "csharp": _same_frames({}, IN_CLASS, BARE),
    "php": _same_frames(
        {"string": either_quote, "encapsed_string": either_quote},
        *(("<?php\n", "\n"), *_braced("<?php class _ {")),
    ),
    "ruby": _same_frames(
        {
            "string": either_quote,
            "argument_list": listed("arguments"),
            "block_parameters": verbatim,
        },
        BARE,
    ),
    "lua": _same_frames(
        {"string": either_quote, "parenthesized_expression": _lua_parentheses},
        BARE,
        *_braced("_ = {"),
    ),
    "bash": _same_frames({"parenthesized_expression": verbatim}, BARE),
    "scala": Dialect(is_indented=True),
    "yaml": Dialect(
        {
            "single_quote_scalar": either_quote,
            "double_quote_scalar": either_quote,
            "block_scalar": _block_scalar,
        },
        is_indented=True,
    ),
    "toml": Dialect({"string": either_quote}),
    "css": Dialect(
        {
            "string_value": either_quote,
            "color_value": lower_case,
            "float_value": number,
        }
    ),
}
