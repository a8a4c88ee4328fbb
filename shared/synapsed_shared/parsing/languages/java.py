"""Java's row of the language table."""

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

_LITERALS = words("""
    string_literal character_literal decimal_integer_literal decimal_floating_point_literal true
    false class_literal integral_type floating_point_type boolean_type void_type
""")

JAVA = Language(
    name="java",
    extensions=(".java",),
    grammar="java",
    queries=("java",),
    values={
        "identifier": s.NAME,
        "type_identifier": s.NAME,
        "field_access": s.Member("object", "field"),
        "scoped_type_identifier": s.Member(0, -1),
        "method_reference": s.Member(0, -1),
        "generic_type": s.Generic(0, 1),
        "method_invocation": s.Call("name", "arguments", receiver="object"),
        "object_creation_expression": s.Typed("type"),
        "cast_expression": s.Typed("type"),
        "parenthesized_expression": s.Inner(),
        "array_access": s.Step("array", facts.INDEX),
        "ternary_expression": s.Either("consequence", "alternative"),
        "this": s.This(),
        "super": s.Super(),
        "null_literal": s.NOTHING,
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
    types={
        "array_type": s.Step("element", facts.LIST_OF),
        "annotated_type": s.Inner(-1),
        "wildcard": s.Inner(-1),
        "type_bound": s.Inner(),
        "catch_type": s.Inner(),
    },
    implicit_self=True,
    shadowing=True,
    overloads=True,
    separate_fields=True,
    sequences=words("""
        List ArrayList LinkedList Set HashSet Collection Iterable Iterator Queue Deque Optional
        Supplier
    """),
    mappings=words("Map HashMap LinkedHashMap TreeMap ConcurrentMap ConcurrentHashMap"),
    item_methods=words("get next poll peek pop remove orElse orElseThrow getOrDefault"),
    view_methods=words("values iterator subList stream filter sorted"),
    builtin_methods=words("""
        add addAll append apply build clear close collect compareTo contains containsKey equals
        filter flush forEach format get getClass getKey getMessage getName getValue hasNext hashCode
        isEmpty iterator length map next of put read remove run set size stream toString valueOf
        write start cancel interrupt join
    """),
)
