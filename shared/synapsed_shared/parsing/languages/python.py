"""Python's row of the language table."""

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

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
        "attribute": s.Member("object", "attribute"),
        "call": s.Call("function"),
        "subscript": s.Step("value", facts.INDEX),
        "await": s.Step(0, facts.UNWRAP),
        "parenthesized_expression": s.Inner(),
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
