"""Rust's row of the language table."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing import shapes as s
from synapsed_shared.parsing.languages.row import Language, words

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.reader import Reader
    from synapsed_shared.parsing.scopes import Scope

_MAX_SEGMENTS = 8
_PATH_STARTS = ("crate", "super")
_LITERALS = words("""
    string_literal raw_string_literal integer_literal float_literal boolean_literal char_literal
""")
_EXPRESSION_MACRO = re.compile(
    rb"//.*|\b((?:debug_)?assert(?:_eq|_ne)?|e?print(?:ln)?|format|write(?:ln)?|panic|ready|dbg)!(?=\()"
)
_ITEM_MACRO = re.compile(
    rb"^([ \t]*)(?!macro_rules)[\w:]+! \{(?=\n(?:\s*(?://|#!?\[).*\n)*\s*"
    rb"(?:pub|use|mod|fn|impl|struct|enum|trait|type|const|static|async fn|unsafe (?:fn|impl))\b)",
    re.MULTILINE,
)


def open_macros(source: bytes) -> bytes:
    """Make macros that hold ordinary expressions or items parse as such, and not as tokens."""
    opened = bytearray(_EXPRESSION_MACRO.sub(lambda m: m[1] + b"_" if m[1] else m[0], source))
    unclosed: set[bytes] = set()
    for macro in _ITEM_MACRO.finditer(source):
        closer = b"\n" + macro[1] + b"}"
        if closer in unclosed or (end := source.find(closer, macro.end())) < 0:
            unclosed.add(closer)
            continue
        opened[macro.start() : macro.end()] = b" " * len(macro[0])
        opened[end + len(closer) - 1] = ord(" ")
    return bytes(opened)


class _TokenCall(s.Shape, frozen=True):
    """The brackets after a name among a macro's tokens. Only the macro knows if that is a call."""

    def value(self, node: Node, reader: Reader, scope: Scope) -> str:
        names: list[Node] = []
        before: Node | None = node
        while before and len(names) < _MAX_SEGMENTS:
            name = before.prev_sibling
            if not name or name.type not in ("identifier", "self", *_PATH_STARTS):
                break
            names.insert(0, name)
            before = name.prev_sibling
            if s.text_of(before) not in (".", "::"):
                break
        lead = s.text_of(before)
        if not names or lead in ("fn", "struct") or _is_in_attribute(node):
            return facts.UNKNOWN
        if lead in (".", "::"):
            chain = facts.UNKNOWN
        else:
            chain = facts.extend(reader.value(names[0], scope), facts.DOUBT)
            del names[0]
        for step in (*map(s.text_of, names), facts.CALL):
            chain = facts.extend(chain, step)
        return chain


def _is_in_attribute(tokens: Node) -> bool:
    holder = tokens.parent
    for _ in range(_MAX_SEGMENTS):
        if holder and holder.type == "token_tree":
            holder = holder.parent
    return holder is not None and holder.type == "attribute"


RUST = Language(
    name="rust",
    extensions=(".rs",),
    grammar="rust",
    queries=("rust",),
    prepare=open_macros,
    values={
        "identifier": s.NAME,
        "type_identifier": s.NAME,
        "self": s.This(),
        "crate": s.OwnModule(),
        "super": s.OwnModule(),
        "field_expression": s.Member("value", "field"),
        "scoped_identifier": s.Member("path", "name"),
        "scoped_type_identifier": s.Member("path", "name"),
        "generic_function": s.Inner("function"),
        "generic_type": s.Generic("type", "type_arguments"),
        "generic_type_with_turbofish": s.Inner("type"),
        "call_expression": s.Call("function", "arguments"),
        "token_tree": _TokenCall(),
        "struct_expression": s.Typed("name"),
        "type_cast_expression": s.Typed("type"),
        "reference_expression": s.Inner("value"),
        "unary_expression": s.Inner(),
        "parenthesized_expression": s.Inner(),
        "unsafe_block": s.Inner(),
        "try_expression": s.Step(0, facts.UNWRAP),
        "await_expression": s.Inner(),
        "index_expression": s.Step(0, facts.INDEX),
    }
    | dict.fromkeys(_LITERALS, s.LITERAL),
    types={
        "reference_type": s.Inner("type"),
        "pointer_type": s.Inner("type"),
        "dynamic_type": s.Inner("trait"),
        "abstract_type": s.Inner("trait"),
        "bounded_type": s.Inner(),
        "trait_bounds": s.Inner(),
        "array_type": s.Step("element", facts.LIST_OF),
        "primitive_type": s.LITERAL,
    },
    class_names=words("Self"),
    shadowing=True,
    separate_fields=True,
    import_groups={"scoped_use_list": "path"},
    wrappers=words("Box Pin Cow Ref RefMut MutexGuard ManuallyDrop"),
    shared_pointers=words("Rc Arc"),
    sequences=words("Option Result Vec VecDeque HashSet BTreeSet Mutex RwLock RefCell"),
    mappings=words("HashMap BTreeMap"),
    item_methods=words(
        "unwrap expect lock borrow borrow_mut unwrap_or unwrap_or_else unwrap_or_default"
    ),
    view_methods=words("""
        iter iter_mut into_iter as_ref as_mut as_deref take clone cloned values values_mut get
        get_mut first last pop pop_front pop_back next ok ok_or ok_or_else map_err filter rev drain
    """),
    callback_methods=words("map and_then for_each filter filter_map find any all retain"),
    builtin_methods=words("""
        and_then as_mut as_ptr as_ref as_str borrow borrow_mut clear clone cmp collect contains
        default deref drop eq expect extend filter find flush fmt from get get_mut insert into
        into_inner into_iter is_empty is_err is_none is_ok is_some iter iter_mut join len load lock
        map map_err max min new next ok parse poll pop push read recv remove replace send set store
        swap take to_owned to_string try_from try_into unwrap with write
    """),
)
