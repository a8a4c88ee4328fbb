"""The rows for JavaScript, TypeScript and TSX."""

import re
from dataclasses import replace

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, blank, words

_NAMES = words("""
    identifier type_identifier shorthand_property_identifier import
""")
_LITERALS = words("string template_string number true false regex array")
_DEFINITIONS = words("""
    arrow_function function_expression generator_function class function_declaration
    generator_function_declaration class_declaration abstract_class_declaration
    interface_declaration
""")
_GENERIC_IMPORT = re.compile(rb"""import\(["'][^"'.\n][^"'\n]*["']\)(?=(?:\.\w+)*\.[A-Z]\w*<)""")
_TYPE_WILDCARD = re.compile(rb"(?<=export )type(?= \*)")


def _repair_types(source: bytes) -> bytes:
    """Make `import("library").Type<T>` start with a plain name, and `export type *` untyped."""
    source = _GENERIC_IMPORT.sub(lambda found: b"_" * len(found[0]), source)
    return _TYPE_WILDCARD.sub(lambda found: blank(found[0]), source)


JAVASCRIPT = Language(
    name="javascript",
    extensions=(".js", ".jsx", ".mjs", ".cjs"),
    grammar="javascript",
    queries=("ecmascript", "javascript", "jsx"),
    family="javascript",
    values={
        "member_expression": s.Member("object", "property"),
        "nested_type_identifier": s.Member("module", "name"),
        "nested_identifier": s.Member(0, -1),
        "call_expression": s.Call("function", "arguments"),
        "new_expression": s.Typed("constructor"),
        "as_expression": s.Cast(0, 1),
        "satisfies_expression": s.Inner(),
        "non_null_expression": s.Inner(),
        "parenthesized_expression": s.Inner(),
        "instantiation_expression": s.Inner(),
        "assignment_expression": s.Inner("right"),
        "await_expression": s.Step(0, facts.UNWRAP),
        "subscript_expression": s.Step("object", facts.INDEX),
        "ternary_expression": s.Either("consequence", "alternative"),
        "binary_expression": s.Either("left", "right"),
        "object": s.Record(),
        "this": s.This(),
        "super": s.Super(),
        "null": s.NOTHING,
        "undefined": s.NOTHING,
    }
    | dict.fromkeys(_NAMES, s.NAME)
    | dict.fromkeys(_LITERALS, s.LITERAL)
    | dict.fromkeys(_DEFINITIONS, s.Definition()),
    types={
        "type_annotation": s.Inner(),
        "parenthesized_type": s.Inner(),
        "readonly_type": s.Inner(),
        "constraint": s.Inner(),
        "literal_type": s.Inner(),
        "generic_type": s.Generic("name", "type_arguments"),
        "array_type": s.Step(0, facts.LIST_OF),
        "union_type": s.Either(),
        "intersection_type": s.Inner(),
        "object_type": s.Record(),
        "this_type": s.This(),
        "type_query": s.TypeOf(),
        "predefined_type": s.Builtin(words("any unknown object")),
    },
    explicit_exports=True,
    import_functions=words("require import"),
    wrappers=words("Readonly Partial Required NonNullable Omit Pick Awaited"),
    sequences=words("Array ReadonlyArray Set ReadonlySet Iterable IterableIterator Promise"),
    mappings=words("Map ReadonlyMap WeakMap Record"),
    item_methods=words("get pop shift find at"),
    view_methods=words("values filter slice concat sort reverse"),
    callback_methods=words("forEach map flatMap filter find findIndex some every sort then"),
    builtin_methods=words("""
        add addEventListener all apply assign at bind call catch charAt charCodeAt clear close
        concat create debug delete emit end endsWith entries error every exec fill filter finally
        find findIndex flat flatMap forEach from get has hasOwnProperty includes indexOf info
        isArray join json keys lastIndexOf log map match next now off on once padEnd padStart parse
        pipe pop push reduce reject removeEventListener removeListener repeat replace replaceAll
        resolve reverse search send set shift slice some sort splice split startsWith stringify
        substr substring test text then toFixed toISOString toJSON toLowerCase toString
        toUpperCase trim unshift valueOf values warn write
    """),
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    extensions=(".ts", ".mts", ".cts"),
    grammar="typescript",
    queries=("ecmascript", "typescript"),
    repair=_repair_types,
)
TSX = replace(
    TYPESCRIPT,
    name="tsx",
    extensions=(".tsx",),
    grammar="tsx",
    queries=(*TYPESCRIPT.queries, "jsx"),
)
