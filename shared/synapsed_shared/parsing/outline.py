"""One pass over a file's matches, in source order, that builds its symbols and scopes."""

import re
from collections import Counter

from tree_sitter import Node

from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import FUNCTION_KINDS, TYPE_KINDS, VALUE_KINDS, Declarations
from synapsed_shared.parsing.imports import read_import
from synapsed_shared.parsing.languages.row import Language
from synapsed_shared.parsing.matches import Event, Matches, one
from synapsed_shared.parsing.model import Symbol
from synapsed_shared.parsing.overloads import read_parameters, type_name
from synapsed_shared.parsing.prose import Lead, Prose
from synapsed_shared.parsing.scopes import Binding, Scope, ScopeKind, Spans, outwards
from synapsed_shared.parsing.shapes import text_of

_SCOPE_KINDS: dict[str, ScopeKind] = {
    "": "block",
    "closure": "closure",
    "function": "function",
    "object": "object",
    "class": "class",
    "extension": "extension",
}
_NESTING = re.compile(r" ?:: ?(?=\w+(?:$| ?::))")
_DERIVED_VALUES = (
    ("each", facts.EACH),
    ("unwrap", facts.UNWRAP),
    ("enter", facts.ENTER),
    *((f"callee.{slot}", facts.OUTPUT + slot) for slot in ("0", "1", "first", "second")),
)


class Outline:
    """The symbols of a file, and what is bound where. Nothing is evaluated yet."""

    def __init__(self, language: Language, prose: Prose, matches: Matches, size: int) -> None:
        self.language = language
        self.doc = ""
        self.symbols: list[Symbol] = []
        self.name_lines: list[int] = []
        self.declarations = Declarations()
        self.top = Scope("module", size, None, key=facts.TOP_LEVEL)
        self.exports = Scope("object", size, self.top, key=facts.EXPORTS)
        self.scopes = Spans(self.top)
        # The symbol that a use belongs to. Unlike scopes, these ranges take in decorators.
        self.sources = Spans(-1)
        # Scopes whose names other files can see.
        self.tables = [self.top, self.exports]
        # Object literals and anonymous classes, by last byte.
        self.records: dict[int, Scope] = {}
        # Functions and classes, by last byte.
        self.ends: dict[int, str] = {}
        self.name_starts: set[int] = set()
        # What variables hold, functions declare they return, and types stand for.
        self.values: dict[str, list[Binding]] = {}
        self.returns: dict[str, list[Binding]] = {}
        self.outputs: list[tuple[str, str, Binding]] = []
        self.bases: list[tuple[Scope, Node]] = []
        # Methods written outside their type, with the scope that names it.
        self.attached: list[tuple[str, Scope]] = []
        # Assignments to a member of something: (object, name, binding).
        self.fields: list[tuple[Node | None, str, Binding]] = []
        self.assignments: list[tuple[str, Binding]] = []
        # Names that a function assigns in a scope around it.
        self.outer_names: list[tuple[str, Scope]] = []
        # Names that an operator such as `+=` assigns.
        self.updated_names: list[tuple[str, Scope]] = []
        self.imports: list[tuple[Binding, int]] = []
        self.stars: list[Binding] = []
        # Modules that do not see the names around them.
        self.closed: set[Scope] = set()

        self._prose = prose
        self._positions: dict[str, int] = {}
        self._namesakes: Counter[str] = Counter()
        self._exported_until = self._private_until = 0
        self._openings: dict[str, Scope] = {}
        self._overload_result: Binding | None = None
        self._overload: tuple[Scope, str, Lead] | None = None
        handlers = {
            "definition": self._definition,
            "scope": self._scope,
            "local": self._local,
            "assign": self._assign,
            "field": self._field,
            "member": self._member,
            "export": self._export,
            "exported": self._exported,
            "private": self._private,
            "import": self._import,
            "doc": self._doc,
            "base": self._base,
            "return": self._return,
            "package": self._package,
        }
        for event in matches.events:
            handlers[event.role](event, self.scopes.advance(event.start))
        self.scopes.advance(size)
        self.sources.advance(size)

    def _definition(self, event: Event, scope: Scope) -> None:
        captures, kind = event.captures, event.variant
        name_node = one(captures, "name")
        name = text_of(name_node) if name_node else "default"
        if not name.isidentifier():
            name = " ".join(name.strip("\"':").split())
        if not name:
            return
        self.name_starts.add(name_node.start_byte if name_node else -1)
        if kind in VALUE_KINDS:
            if scope.kind == "value" and scope.parent and event.node == name_node:
                # A later name of `const A, B = ...`, which lies inside the first one's definition.
                scope = scope.parent
            if kind == "variable" and name.isupper() and len(name) > 1:
                kind = "constant"
            if "owner" not in captures and not self._is_symbol(name, kind, scope):
                binding = _binding(event, scope)
                if "hoisted" in captures:
                    scope = _outside_blocks(scope)
                scope.bind(name, binding)
                if scope.kind == "module":
                    first = scope.names[name][0].chain or ""
                    if self.declarations.kinds.get(first[1:]) in VALUE_KINDS:
                        self.values[first[1:]].append(binding)
                return
        elif kind == "function" and (scope.kind in ("class", "extension") or "owner" in captures):
            kind = "method"

        lead = self._prose.lead(event.node)
        pending, self._overload = self._overload, None
        if pending and pending[:2] == (scope, name):
            # Overload signatures and their implementation are one symbol.
            comments = lead.comments or pending[2].comments
            lead = Lead(pending[2].byte, pending[2].row, comments, lead.flags)
        is_overload = "overload" in captures or "overload" in lead.flags
        if is_overload and self._prose.is_repeated(event.node, name):
            self._overload = (scope, name, lead)
            self.scopes.open(event.start, -event.negated_end, self._inner("closure", event, scope))
            return
        symbol = self._add_symbol(event, scope, name, kind, lead)
        if pending and self._overload_result:
            self.values[symbol.qualified_name] = [self._overload_result]
        self._overload_result = None
        self._declare(event, scope, symbol, lead)

    def _is_symbol(self, name: str, kind: str, scope: Scope) -> bool:
        """Whether a variable is a symbol, rather than a local, a field or a reassignment."""
        if scope.kind != "module" and not (kind == "constant" and scope.key):
            return False
        earlier = scope.names.get(name)
        if not earlier:
            return name != "_"
        kinds = self.declarations.kinds
        return len(earlier) == 1 and kinds.get((earlier[0].chain or "")[1:]) in TYPE_KINDS

    def _add_symbol(self, event: Event, scope: Scope, name: str, kind: str, lead: Lead) -> Symbol:
        node, parent = event.node, scope.symbol
        prefix = self.symbols[parent].qualified_name + "." if parent >= 0 else ""
        # What is opened again has a symbol of its own, but no members of its own.
        prefix = scope.key + "." if scope.key else prefix
        if self.language.open_owners:
            *owners, name = _NESTING.split(name if kind in FUNCTION_KINDS else name.split("<")[0])
            prefix += "".join(each + "." for each in owners)
        owner = scope.owner if scope.kind == "extension" else one(event.captures, "owner")
        if owner:
            prefix += type_name(owner).removesuffix("[]") + "."
            parent = self._positions.get(prefix[:-1], parent)
        qualified = prefix + name
        while qualified in self._positions:
            self._namesakes[prefix + name] += 1
            qualified = f"{prefix}{name}~{self._namesakes[prefix + name] + 1}"
        body = one(event.captures, "body") or node.child_by_field_name("body")
        last_row, last_column = node.end_point
        symbol = Symbol(
            name=name,
            qualified_name=qualified,
            kind=kind,
            signature=self._prose.signature(node, body),
            doc=self._prose.doc(lead.comments) if lead.comments else "",
            start_line=lead.row + 1,
            end_line=max(lead.row + 1, last_row + (last_column > 0)),
            parent=parent,
        )
        self._positions[qualified] = len(self.symbols)
        self.sources.open(lead.byte, node.end_byte, len(self.symbols))
        self.symbols.append(symbol)
        self.name_lines.append((one(event.captures, "name") or node).start_point[0] + 1)
        self.declarations.kinds[qualified] = kind
        return symbol

    def _declare(self, event: Event, scope: Scope, symbol: Symbol, lead: Lead) -> None:
        """Bind the symbol's name, and open its scope."""
        captures, qualified, kind = event.captures, symbol.qualified_name, symbol.kind
        if kind in FUNCTION_KINDS or kind == "macro":
            inner = self._inner("closure" if "closure" in captures else "function", event, scope)
        elif kind in VALUE_KINDS:
            inner = self._inner("value", event, scope)
        else:
            is_class = kind in TYPE_KINDS or "mixin" in captures
            inner = self._inner("class" if is_class else "module", event, scope)
            inner.key = qualified
            if "reopens" in captures:
                first = self._openings.setdefault(qualified.partition("~")[0], inner)
                inner.key, inner.names = first.key, first.names
            self.tables.append(inner)
            if "closed" in captures:
                self.closed.add(inner)
        inner.symbol = len(self.symbols) - 1
        inner.owner = one(captures, "owner")
        inner.is_static = "static" in lead.flags
        self.scopes.open(event.start, inner.end, inner)

        if kind in VALUE_KINDS:
            self.values[qualified] = [_binding(event, scope)]
        else:
            self.ends[inner.end] = qualified
            if "type" in captures:
                self.values[qualified] = [Binding(inner, 0, type=captures["type"][0])]
        if "property" in captures or "property" in lead.flags:
            self.declarations.properties.append(qualified)
        if self.language.overloads and (parameters := one(captures, "parameters")):
            read = self.language.read_parameters or read_parameters
            self.declarations.parameters[qualified] = read(parameters)

        if event.start < self._private_until:
            self.declarations.private.append(qualified)
        if "extension" in captures:
            self.declarations.extensions.append(qualified)

        binding = Binding(scope, 0, facts.SYMBOL + qualified, declared=True)
        if "exported" in captures:
            self.exports.bind(symbol.name, binding)
        elif inner.owner or scope.kind == "extension":
            self.attached.append((qualified, inner if inner.owner else scope))
        elif self._is_bound(event, scope, inner, symbol):
            self.bind_symbol(scope, symbol.name, binding)
            if scope is self.top and event.start < self._exported_until:
                self.exports.names[symbol.name] = scope.names[symbol.name]

    def _is_bound(self, event: Event, scope: Scope, inner: Scope, symbol: Symbol) -> bool:
        """Whether the definition gives its name a meaning in the scope where it stands."""
        captures = event.captures
        if "unbound" in captures or ("reopens" in captures and inner.key != symbol.qualified_name):
            return False
        if symbol.kind not in FUNCTION_KINDS:
            return "::" not in text_of(one(captures, "name"))
        # Inside a class, its name means the class and not a constructor.
        in_class = self.language.overloads and scope.kind == "class"
        return not (in_class and symbol.name == facts.plain_name(scope.key or ""))

    def bind_symbol(self, scope: Scope, name: str, binding: Binding) -> None:
        """Bind a definition, or note it as the twin of an earlier one of that name."""
        for earlier in scope.names.get(name, ()):
            if earlier.declared and earlier.chain and earlier.chain[0] == facts.SYMBOL:
                twins = self.declarations.twins.setdefault(earlier.chain[1:], [])
                twins.append((binding.chain or "")[1:])
                return
        scope.bind(name, binding)

    def _inner(self, kind: ScopeKind, event: Event, scope: Scope) -> Scope:
        return Scope(kind, -event.negated_end, scope, scope.symbol)

    def _scope(self, event: Event, scope: Scope) -> None:
        if event.variant == "outer":
            self._step_outside(event, scope)
            return
        kind = _SCOPE_KINDS[event.variant]
        # The body or value of a definition shares that definition's scope.
        is_body = scope.end == -event.negated_end and scope.end in self.ends
        alike = kind == scope.kind or (kind, scope.kind) == ("object", "class")
        if is_body and (alike or kind in ("block", "closure")) and "nested" not in event.captures:
            return
        inner = self._inner(kind, event, scope)
        inner.owner = one(event.captures, "owner")
        if kind in ("object", "class"):
            self.records[inner.end] = inner
        if base := one(event.captures, "extends"):
            self.bases.append((inner, base))
        self.scopes.open(event.start, inner.end, inner)

    def _step_outside(self, event: Event, scope: Scope) -> None:
        """Open a range that is written in `scope` but does not see its names."""
        outer = scope.parent or scope
        self.scopes.open(event.start, -event.negated_end, outer)
        for bindings in scope.names.values() if scope.kind == "block" else ():
            if bindings[0].value == event.node:
                bindings[0].scope = outer

    def _local(self, event: Event, scope: Scope) -> None:
        name, binding = text_of(event.node), _binding(event, scope)
        binding.lexical = True
        self.name_starts.add(event.start)
        if "hoisted" in event.captures:
            scope = _outside_blocks(scope)
        scope.bind(name, binding)
        if "property" in event.captures and scope.parent:
            scope.parent.bind(name, _binding(event, scope))
        elif event.start < self._exported_until and scope is self.top:
            self.exports.bind(name, binding)

    def _assign(self, event: Event, scope: Scope) -> None:
        if event.variant == "outer":
            self.outer_names.append((text_of(event.node), scope))
        elif event.variant == "update":
            self.updated_names.append((text_of(event.node), scope))
        else:
            self.assignments.append((text_of(event.node), _binding(event, scope)))

    def _field(self, event: Event, scope: Scope) -> None:
        self.fields.append(
            (one(event.captures, "object"), text_of(event.node), _binding(event, scope))
        )

    def _member(self, event: Event, scope: Scope) -> None:
        if scope.kind in ("class", "object"):
            scope.bind(event.variant or text_of(event.node), _binding(event, scope))

    def _export(self, event: Event, scope: Scope) -> None:
        if event.variant:
            name = "default" if event.variant == "default" else facts.WHOLE_MODULE
            self.exports.bind(name, Binding(scope, scope.end, value=event.node))
        elif "import.module" in event.captures:
            self.exports.bind(text_of(event.node), self._imported(event, scope)[1])
        else:
            binding = _binding(event, scope)
            binding.start = scope.end
            self.exports.bind(text_of(event.node), binding)

    def _exported(self, event: Event, scope: Scope) -> None:
        self._exported_until = max(self._exported_until, -event.negated_end)

    def _private(self, event: Event, scope: Scope) -> None:
        if scope.kind == "module":
            self._private_until = max(self._private_until, -event.negated_end)

    def _import(self, event: Event, scope: Scope) -> None:
        name, binding = self._imported(event, scope)
        if "import.star" in event.captures:
            self.stars.append(binding)
            if binding.path and binding.path[-1] in ("super", "crate"):
                self.closed.difference_update(outwards(scope))
        elif name:
            scope.bind(name, binding)
            if self.language.wildcards_replace and scope is self.top and binding.chain:
                self.declarations.replaceable[binding.chain] = (name, len(self.stars))

    def _imported(self, event: Event, scope: Scope) -> tuple[str, Binding]:
        name, bound, loaded = read_import(event.captures, self.language, scope)
        self.imports.append((loaded, event.node.start_point[0] + 1))
        return name, bound

    def _doc(self, event: Event, scope: Scope) -> None:
        if scope is self.top:
            self.doc = self._prose.docstring(event.node)
        elif scope.end in self.ends:
            self.symbols[scope.symbol].doc = self._prose.docstring(event.node)

    def _base(self, event: Event, scope: Scope) -> None:
        self.bases.insert(0 if event.variant == "first" else len(self.bases), (scope, event.node))

    def _return(self, event: Event, scope: Scope) -> None:
        if not (qualified := self.ends.get(_outside_blocks(scope).end)):
            if self._overload and event.variant == "type":
                self._overload_result = Binding(scope, 0, type=event.node, steps=(facts.DOUBT,))
            return
        if event.variant == "type":
            self.values[qualified] = [Binding(scope, 0, type=event.node)]
        elif event.variant:
            self.outputs.append((qualified, event.variant, _binding(event, scope)))
        else:
            self.returns.setdefault(qualified, []).append(Binding(scope, 0, value=event.node))

    def _package(self, event: Event, scope: Scope) -> None:
        outer, name = self.declarations.package, text_of(event.node)
        is_nested = outer and event.variant == "nested"
        self.declarations.package = f"{outer}.{name}" if is_nested else outer or name


def _outside_blocks(scope: Scope) -> Scope:
    while scope.kind == "block" and scope.parent:
        scope = scope.parent
    return scope


def _binding(event: Event, scope: Scope) -> Binding:
    captures = event.captures
    binding = Binding(scope, event.start)
    if len(captures) == 1:
        return binding
    if "type" in captures:
        binding.type = captures["type"][0]
    if "value" in captures:
        binding.value = captures["value"][0]
    else:
        for capture, step in _DERIVED_VALUES:
            if capture in captures:
                binding.value, binding.steps = captures[capture][0], (step,)
    if event.role == "definition" and not (binding.type or binding.value):
        binding.chain = facts.NULL
    if "key" in captures:
        binding.steps += (text_of(captures["key"][0]),)
    if binding.value and binding.value.start_byte > event.start:
        binding.start = binding.value.end_byte
    return binding
