"""Python's row of the language table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.reader import Reader
    from synapsed_shared.parsing.scopes import Scope


class _Call(s.Call, frozen=True):
    """A call, of which a few built-in ones have the type of an argument."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        chain = super().value(node, reader, scope)
        if chain not in _TRANSPARENT:
            return chain
        argument = s.child(node, ("arguments", 0))
        step = _TRANSPARENT[chain]
        if step == facts.INSTANCE:
            return reader.instance(argument, scope)
        value = reader.value(argument, scope)
        return facts.extend(value, step) if step else value


# The call's chain -> the step from its first argument to its result.
_TRANSPARENT = {
    facts.SEPARATOR.join((*callee.split(), facts.CALL)): step
    for callees, step in (
        (("@typing cast",), facts.INSTANCE),
        (("* type",), facts.CLASS_OF),
        (("* next",), facts.EACH),
        (("* reversed", "* iter", "@copy copy", "@copy deepcopy"), ""),
    )
    for callee in callees
}
_LITERALS = words("""
    string concatenated_string integer float true false dictionary set tuple list
    list_comprehension dictionary_comprehension set_comprehension generator_expression
    comparison_operator not_operator
""")

PYTHON = Language(
    name="python",
    extensions=(".py", ".pyi", ".pyw"),
    grammar="python",
    queries=("python",),
    values={
        "identifier": s.NAME,
        "attribute": s.Attribute("object", "attribute"),
        "call": _Call("function"),
        "subscript": s.Step("value", facts.INDEX),
        "await": s.Step(0, facts.UNWRAP),
        "parenthesized_expression": s.Inner(),
        "list_splat": s.Inner(),
        "assignment": s.Inner("right"),
        "named_expression": s.Inner("value"),
        "boolean_operator": s.Either(),
        "conditional_expression": s.Either(),
        "none": s.NOTHING,
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
    types={
        "type": s.Inner(),
        "generic_type": s.Generic(0, 1),
        "subscript": s.Generic("value"),
        "member_type": s.Member(0, 1),
        "union_type": s.Either(),
        "binary_operator": s.Either(),
        "string": s.Quoted(),
    },
    self_names=words("self"),
    class_names=words("cls Self"),
    class_body_scope=True,
    wildcards_replace=True,
    wrappers=words("Optional Annotated Final ClassVar Required NotRequired InitVar"),
    sequences=words("""
        list List set Set frozenset FrozenSet tuple Tuple deque Deque Sequence MutableSequence
        Collection Iterable Iterator Generator AsyncIterable AsyncIterator AsyncGenerator Awaitable
    """),
    mappings=words("dict Dict Mapping MutableMapping defaultdict DefaultDict OrderedDict"),
    metatypes=words("type Type"),
    item_methods=words("get pop popleft setdefault"),
    view_methods=words("values copy"),
    builtin_methods=frozenset(
        name for kind in (str, bytes, list, dict, set, int) for name in dir(kind)
    )
    | words("""
        read readline readlines write writelines close flush seek tell open match search group
        groups sub send cancel done result wait put exists resolve debug info warning error
        exception start run
    """),
)
