"""Lua's row of the language table."""

from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

LUA = Language(
    name="lua",
    extensions=(".lua",),
    grammar="lua",
    queries=("lua",),
    values={
        "identifier": s.NAME,
        "dot_index_expression": s.Member("table", "field"),
        "method_index_expression": s.Member("table", "method"),
        "function_call": s.Call("name", "arguments"),
        "parenthesized_expression": s.Inner(),
        "table_constructor": s.Record(),
        "function_definition": s.Definition(),
        "string": s.LITERAL,
        "number": s.LITERAL,
        "nil": s.NOTHING,
    },
    self_names=words("self"),
    shadowing=True,
    explicit_exports=True,
    import_functions=words("require"),
    builtin_methods=words("""
        byte close find flush format gmatch gsub len lines lower match read rep seek sub upper write
    """),
)
