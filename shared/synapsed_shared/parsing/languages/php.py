"""PHP's row of the language table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.reader import Reader
    from synapsed_shared.parsing.scopes import Scope


class Qualified(s.Shape, frozen=True):
    r"""`\A\B` from the root, or `A\B` from an imported name or the file's namespace."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        first, *rest = s.text_of(node).split("\\")
        if first:
            return reader.path([first, *rest], node.start_byte, scope)
        if len(rest) == 1:
            return facts.extend(facts.FREE, rest[0])
        return facts.MODULE + "\\".join(rest)


class RelativeScope(s.Shape, frozen=True):
    """`self`, `static` and `parent`."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        this = reader.this(scope)
        return facts.extend(this, facts.SUPER) if s.text_of(node) == "parent" else this


_LITERALS = words("string encapsed_string heredoc integer float boolean")

PHP = Language(
    name="php",
    extensions=(".php", ".phtml"),
    grammar="php",
    queries=("php",),
    values={
        "name": s.NAME,
        "variable_name": s.NAME,
        "qualified_name": Qualified(),
        "relative_scope": RelativeScope(),
        "member_access_expression": s.Member("object", "name"),
        "nullsafe_member_access_expression": s.Member("object", "name"),
        "scoped_property_access_expression": s.Member("scope", ("name", 0)),
        "class_constant_access_expression": s.Member(0, -1),
        "function_call_expression": s.Call("function"),
        "member_call_expression": s.Call("name", receiver="object"),
        "nullsafe_member_call_expression": s.Call("name", receiver="object"),
        "scoped_call_expression": s.Call("name", receiver="scope"),
        "object_creation_expression": s.Typed(0),
        "parenthesized_expression": s.Inner(),
        "clone_expression": s.Inner(),
        "assignment_expression": s.Inner("right"),
        "conditional_expression": s.Either("body", "alternative"),
        "null": s.NOTHING,
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
    types={
        "named_type": s.Inner(),
        "optional_type": s.Inner(),
        "type_list": s.Either(),
        "union_type": s.Either(),
    },
    separate_fields=True,
    self_names=words("$this"),
    class_names=words("self static"),
    builtin_methods=words("count current format getCode getMessage key next rewind valid"),
)
