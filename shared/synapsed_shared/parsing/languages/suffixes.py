"""The arguments of a Kotlin or Swift call, which may go on after its brackets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_shared.parsing.shapes import parts_of

if TYPE_CHECKING:
    from tree_sitter import Node

_LAMBDAS = ("annotated_lambda", "lambda_literal")


def arguments_of(suffix: Node) -> list[Node | None]:
    """The arguments in a call's suffix, with None for each trailing lambda."""
    parts = parts_of(suffix)
    # `f(x) { ... }` is sometimes parsed as a call of the result of `f(x)`.
    following = suffix.parent.next_named_sibling if suffix.parent else None
    if following and following.type == "call_suffix":
        parts += [each for each in parts_of(following) if each.type in _LAMBDAS]
    arguments: list[Node | None] = []
    for part in parts:
        if part.type == "value_arguments":
            arguments += parts_of(part)
        elif part.type in _LAMBDAS:
            arguments.append(None)
    return arguments
