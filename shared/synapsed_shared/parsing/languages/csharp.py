"""C#'s row of the language table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.preprocessor import without_conditionals
from synapsed_shared.parsing.languages.row import Language, words

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.reader import Reader
    from synapsed_shared.parsing.scopes import Scope


class Conditional(s.Shape, frozen=True):
    """The `.b` of `a?.b`, whose owner the grammar keeps further out."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        outer = node.parent
        if outer and outer.type == "invocation_expression":
            outer = outer.parent
        owner = reader.value(s.child(outer, "condition"), scope) if outer else facts.UNKNOWN
        return facts.extend(owner, s.name_of(s.child(node, "name")))


_LITERALS = words("""
    string_literal verbatim_string_literal raw_string_literal interpolated_string_expression
    character_literal integer_literal real_literal boolean_literal typeof_expression
""")

CSHARP = Language(
    name="csharp",
    extensions=(".cs", ".csx"),
    grammar="csharp",
    queries=("csharp",),
    prepare=without_conditionals,
    values={
        "identifier": s.NAME,
        "generic_name": s.Generic(0, 1),
        "argument": s.Inner(-1),
        "qualified_name": s.GenericMember("qualifier", "name"),
        "member_access_expression": s.GenericMember("expression", "name"),
        "member_binding_expression": Conditional(),
        "conditional_access_expression": s.Inner(-1),
        "invocation_expression": s.Call("function", "arguments"),
        "object_creation_expression": s.Typed("type"),
        "cast_expression": s.Typed("type"),
        "as_expression": s.Typed("right"),
        "await_expression": s.Step(0, facts.UNWRAP),
        "element_access_expression": s.Step("expression", facts.INDEX),
        "parenthesized_expression": s.Inner(),
        "postfix_unary_expression": s.Inner(),
        "conditional_expression": s.Either("consequence", "alternative"),
        # A name rather than a literal, as an extension method can follow it.
        "predefined_type": s.NAME,
        "this": s.This(),
        "base": s.Super(),
        "null_literal": s.NOTHING,
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
    types={
        "nullable_type": s.Inner("type"),
        "ref_type": s.Inner("type"),
        "array_type": s.Step("type", facts.LIST_OF),
        "primary_constructor_base_type": s.Inner("type"),
    },
    implicit_self=True,
    shadowing=True,
    overloads=True,
    open_owners=True,
    sequences=words("""
        List IList IReadOnlyList IEnumerable ICollection IReadOnlyCollection HashSet ISet Queue
        Stack Task ValueTask
    """),
    mappings=words("Dictionary IDictionary IReadOnlyDictionary ConcurrentDictionary"),
    item_methods=words("First FirstOrDefault Last Single SingleOrDefault Peek Pop Dequeue"),
    view_methods=words("Where OrderBy ToList ToArray ConfigureAwait"),
    builtin_methods=words("""
        Add AddRange Any Append Clear Close CompareTo Contains ContainsKey CopyTo Count Dispose
        Equals First Flush Format GetEnumerator GetHashCode GetType IndexOf Insert Invoke MoveNext
        Parse Read Remove RemoveAt Replace Select ToArray ToList ToString TryGetValue Where Write
        WriteLine
    """),
)
