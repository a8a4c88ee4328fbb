"""Go's row of the language table."""

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

_LITERALS = words("""
    interpreted_string_literal raw_string_literal int_literal float_literal rune_literal true false
""")

GO = Language(
    name="go",
    extensions=(".go",),
    grammar="go",
    queries=("go",),
    values={
        "identifier": s.NAME,
        "type_identifier": s.NAME,
        "package_identifier": s.NAME,
        "selector_expression": s.Attribute("operand", "field"),
        "qualified_type": s.Member("package", "name"),
        "generic_type": s.Inner("type"),
        "call_expression": s.Call("function", "arguments"),
        "composite_literal": s.Typed("type"),
        "type_assertion_expression": s.Typed("type"),
        "unary_expression": s.Inner("operand"),
        "parenthesized_expression": s.Inner(),
        "slice_expression": s.Inner("operand"),
        "index_expression": s.Step("operand", facts.INDEX),
        "nil": s.NOTHING,
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
    types={
        "pointer_type": s.Inner(),
        "parenthesized_type": s.Inner(),
        "parameter_list": s.Inner(),
        "parameter_declaration": s.Inner("type"),
        "type_constraint": s.Inner(),
        "type_elem": s.Inner(),
        "slice_type": s.Step("element", facts.LIST_OF),
        "array_type": s.Step("element", facts.LIST_OF),
        "map_type": s.Step("value", facts.LIST_OF),
        "channel_type": s.Inner("value"),
        "struct_type": s.Record(),
    },
    shadowing=True,
    builtin_methods=words("""
        Add Close Done Err Error Errorf Fatal Fatalf Get Len Lock Log Name Read Reset Run Set String
        Unlock Wait Write WriteString
    """),
)
