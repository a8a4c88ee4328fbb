"""Turning expressions and types into chains, through the scopes of one file."""

from __future__ import annotations

from bisect import bisect_right
from typing import TYPE_CHECKING

from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import UNKNOWN, extend, merge
from synapsed_shared.parsing.overloads import literal_type, type_name
from synapsed_shared.parsing.scopes import Binding, Scope, outwards
from synapsed_shared.parsing.shapes import NAME, Typed, child, module_chain, parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

    from synapsed_shared.parsing.outline import Outline

# Past these, an expression counts as unknown. They bound the stack and the size of the facts.
MAX_DEPTH = 60
MAX_CHAIN = 400


class Reader:
    def __init__(self, outline: Outline) -> None:
        self.language = outline.language
        self._outline = outline
        self._values = outline.language.values
        self._types = {**outline.language.values, **outline.language.types}
        self._depth = 0
        self._calls: dict[int, str] = {}
        self._receivers: dict[Scope, str] = {}
        # Keyed by the identity of a name's list of bindings.
        self._agreed: dict[int, str | None] = {}

    def value(self, node: Node | None, scope: Scope) -> str:
        if node is None or self._depth > MAX_DEPTH or not (shape := self._values.get(node.type)):
            return UNKNOWN
        self._depth += 1
        chain = shape.value(node, self, scope)
        self._depth -= 1
        return chain if len(chain) < MAX_CHAIN else UNKNOWN

    def instance(self, node: Node | None, scope: Scope) -> str:
        """The chain for a value of the type `node`."""
        if node is None or self._depth > MAX_DEPTH or not (shape := self._types.get(node.type)):
            return UNKNOWN
        self._depth += 1
        chain = shape.instance(node, self, scope)
        self._depth -= 1
        return chain if len(chain) < MAX_CHAIN else UNKNOWN

    def member(self, owner: Node | None, name: Node | None, scope: Scope) -> str:
        if owner is None or owner == name:
            return self.value(name, scope)
        if name is None:
            return UNKNOWN
        chain = self.value(owner, scope)
        if chain == UNKNOWN and self._values.get(owner.type) is NAME:
            # The name of a variable is a hint at its type.
            chain = extend(chain, text_of(owner) or UNKNOWN)
        return extend(chain, text_of(name) or UNKNOWN)

    def call(
        self, callee: Node | None, receiver: Node | None, arguments: Node | None, scope: Scope
    ) -> str:
        """The chain for the result of a call."""
        if callee is None:
            return UNKNOWN
        # Each link of `a.b().c()` is asked for again by the next.
        if known := self._calls.get(callee.id):
            return known
        chain = self.member(receiver, callee, scope) if receiver else self.value(callee, scope)
        if self.language.implicit_self and self.language.separate_fields and not receiver:
            chain = self._method_named(callee, scope) or chain
        step = facts.CALL
        if chain[0] == facts.FREE and (special := self._special_call(chain[2:], arguments, scope)):
            return special
        if arguments and self.language.read_arguments:
            step += ",".join(self.language.read_arguments(arguments)) + ")"
        elif arguments and self.language.overloads:
            step += ",".join(self._type_name(each, scope) for each in parts_of(arguments)) + ")"
        chain = self._calls[callee.id] = extend(chain, step)
        return chain

    def named(self, name: str, position: int, scope: Scope) -> str:
        """The chain for a bare name used at `position`."""
        language = self.language
        if not name:
            # The parser made it up, to get past a syntax error.
            return UNKNOWN
        if name in language.self_names or name in language.class_names:
            chain = self.this(scope)
            if chain != UNKNOWN and self._is_receiver(name, position, scope):
                return chain if name in language.self_names else extend(chain, facts.CLASS_OF)
        if bindings := self.lookup(name, position, scope):
            chain = self._chosen(name, bindings, position, scope)
            if self._outline.closed and self._is_shut_out(name, chain, scope):
                return extend(chain, facts.DOUBT)
            return chain
        if language.implicit_self and (holders := self._classes_around(scope)):
            return f"{facts.WITHIN}{holders}\t{name}"
        return f"{facts.FREE}\t{name}"

    def lookup(self, name: str, position: int, scope: Scope) -> list[Binding] | None:
        language = self.language
        current: Scope | None = scope
        while current is not None:
            if bindings := current.names.get(name):
                kind = current.kind
                if kind == "module":
                    return bindings
                if kind == "class":
                    if language.implicit_self or bindings[0].lexical:
                        return bindings
                    in_body = current is scope and language.class_body_scope
                    if in_body and bindings[0].start <= position:
                        return bindings
                elif kind != "object" and (not language.shadowing or bindings[0].start <= position):
                    return bindings
            current = current.parent
        return None

    def is_variable(self, name: Node, scope: Scope) -> bool:
        bindings = self.lookup(text_of(name), name.start_byte, scope)
        return bool(bindings and not bindings[0].declared)

    def path(self, segments: list[str], position: int, scope: Scope) -> str:
        chain = self.named(segments[0], position, scope)
        for segment in segments[1:]:
            chain = extend(chain, segment)
        return chain

    def this(self, scope: Scope) -> str:
        """The receiver of the method around `scope`."""
        if scope not in self._receivers:
            self._receivers[scope] = UNKNOWN
            self._receivers[scope] = self._receiver(scope)
        return self._receivers[scope]

    def record(self, node: Node) -> str:
        scope = self._outline.records.get(node.end_byte)
        return facts.SYMBOL + self.key_of(scope) if scope else self.defined_by(node)

    def key_of(self, scope: Scope) -> str:
        """The key of a scope's members. An anonymous one is published once it is asked for."""
        if scope.key is None:
            scope.key = f"{{{len(self._outline.tables)}}}"
            self._outline.tables.append(scope)
        return scope.key

    def defined_by(self, node: Node) -> str:
        qualified = self._outline.ends.get(node.end_byte)
        return facts.SYMBOL + qualified if qualified else UNKNOWN

    def bound(self, binding: Binding) -> str:
        if binding.chain is None:
            binding.chain = UNKNOWN  # until it is known, so that a cycle ends
            if self._depth <= MAX_DEPTH:
                self._depth += 1
                binding.chain = self._evaluate(binding)
                self._depth -= 1
        return binding.chain

    def merged(self, bindings: list[Binding]) -> str:
        """One chain for a name that all of `bindings` bind."""
        if len(bindings) == 1:
            return self.bound(bindings[0])
        deciding = [b for b in bindings if b.declared] or [b for b in bindings if b.type]
        chains = [self.bound(binding) for binding in deciding or bindings]
        if deciding and deciding[0].declared:
            # A fallback defined here is certainly ours, which the import that it backs may not be.
            chains.sort(key=lambda chain: chain[0] != facts.SYMBOL)
            # A variable's own type already takes in all that is assigned to it.
            is_variable = self._outline.declarations.kinds.get(chains[0][1:]) in facts.VALUE_KINDS
            is_member = deciding[0].scope.kind == "class" or self.language.separate_fields
            if not (is_variable or is_member):
                chains += [self.bound(b) for b in bindings if b.value and not b.declared]
        return merge(chains)

    def _chosen(self, name: str, bindings: list[Binding], position: int, scope: Scope) -> str:
        """The chain at `position`: certain if all bindings agree, else the nearest one above."""
        first = bindings[0]
        if len(bindings) == 1:
            return first.chain or self.bound(first)
        if first.scope.kind in ("module", "class"):
            if self.language.separate_fields and first.scope.key is not None:
                # Which of them is meant depends on what follows, so the resolver chooses.
                holder = facts.SYMBOL + first.scope.key if first.scope.key else facts.FREE
                return extend(holder, name)
            return self._once(bindings) or UNKNOWN
        at = bisect_right(bindings, position, key=lambda binding: binding.start)
        nearest = bindings[max(at - 1, 0)]
        if self.language.shadowing:
            return self.bound(nearest)
        if first.type:
            return self.bound(first)
        chain = self.bound(nearest)
        if at == 1 and first.scope is scope and first.value is None:
            return chain
        agreed = self._once(bindings)
        if agreed and not agreed.endswith(facts.DOUBT) and agreed != UNKNOWN:
            return agreed
        return extend(chain, facts.DOUBT) if chain != facts.FOREIGN else UNKNOWN

    def _is_shut_out(self, name: str, chain: str, scope: Scope) -> bool:
        """Whether the name is bound only beyond a closed module, which just macros get into."""
        for each in outwards(scope):
            if name in each.names:
                break
            if each in self._outline.closed:
                return self._outline.declarations.kinds.get(chain[1:]) != "macro"
        return False

    def _once(self, bindings: list[Binding]) -> str | None:
        key = id(bindings)
        if key not in self._agreed:
            self._agreed[key] = None
            self._agreed[key] = self.merged(bindings)
        return self._agreed[key]

    def _evaluate(self, binding: Binding) -> str:
        if binding.path:
            return self._imported(binding.path, binding)
        chain = self.instance(binding.type, binding.scope) if binding.type else UNKNOWN
        if chain == UNKNOWN and binding.value:
            chain = self.value(binding.value, binding.scope)
        for step in binding.steps:
            chain = extend(chain, step)
        return chain

    def _imported(self, path: list[str], binding: Binding) -> str:
        found = self.lookup(path[0], 0, binding.scope)
        others = [each for each in found or () if each is not binding and each.chain != UNKNOWN]
        if path[0] in ("crate", "self", "super"):
            chain = self.module(path[0], binding.scope)
        else:
            chain = self.bound(others[0]) if others else extend(facts.FREE, path[0])
        for segment in path[1:]:
            chain = extend(chain, segment)
        return chain

    def module(self, name: str, scope: Scope) -> str:
        """The module that a path starts from. In an inline module, `super` is in this file."""
        modules = [each for each in outwards(scope) if each.kind == "module"]
        if name == "super" and len(modules) > 1:
            name, modules = "self", modules[1:]
        if name == "self" and modules[0].key:
            return facts.SYMBOL + modules[0].key
        return facts.MODULE + name

    def _method_named(self, callee: Node, scope: Scope) -> str | None:
        """Where variables are never called, a bare call means a method whatever else is bound."""
        if callee.type != "identifier":
            return None
        return f"{facts.WITHIN}{self._classes_around(scope)}\t{text_of(callee)}"

    def _type_name(self, argument: Node, scope: Scope) -> str:
        if argument.type == "argument" and argument.named_child_count == 1:
            argument = argument.named_children[0]
        shape = self._values.get(argument.type)
        if isinstance(shape, Typed):
            return type_name(child(argument, shape.part))
        if shape is NAME:
            bindings = self.lookup(text_of(argument), argument.start_byte, scope)
            return type_name(bindings[0].type) if bindings and len(bindings) == 1 else UNKNOWN
        return literal_type(argument)

    def _special_call(self, name: str, arguments: Node | None, scope: Scope) -> str | None:
        if name == "super":
            return extend(self.this(scope), facts.SUPER)
        if name in self.language.import_functions and arguments:
            first = child(arguments, 0)
            return module_chain(first) if first and "string" in first.type else UNKNOWN
        return None

    def _is_receiver(self, name: str, position: int, scope: Scope) -> bool:
        """False for another variable of that name, as in `for cls in classes`."""
        bindings = scope.names.get(name) or self.lookup(name, position, scope)
        if not bindings or bindings[0].declared:
            return True
        method = bindings[0].scope
        if method.is_static:
            return False
        in_type = method.owner or (method.parent and method.parent.kind in ("class", "extension"))
        return bool(in_type) and bindings[0].value is None and len(bindings) == 1

    def _receiver(self, scope: Scope) -> str:
        rebinds = not self.language.self_names
        for each in outwards(scope):
            if each.owner and each.parent:
                chain = self.instance(each.owner, each if each.kind == "extension" else each.parent)
                chain = chain.removesuffix(facts.SEPARATOR + facts.SHARED)
                root, _, steps = chain.partition("\t")
                own = root[0] == facts.SYMBOL and steps == facts.INSTANCE
                return facts.SELF + root[1:] if own else chain
            if each.kind == "class":
                return facts.SELF + self.key_of(each)
            if each.kind == "function" and each.parent:
                if each.parent.kind == "object":
                    return facts.SYMBOL + self.key_of(each.parent)
                if rebinds and each.parent.kind not in ("class", "extension"):
                    break
        return UNKNOWN

    def _classes_around(self, scope: Scope) -> str:
        """Their keys, innermost first. A method written outside its type stands for the type."""
        keys = []
        for each in outwards(scope):
            if each.kind == "class":
                keys.append(self.key_of(each))
            elif each.owner and (owner := self.this(each))[0] == facts.SELF:
                keys.append(owner[1:])
            elif each.owner and scope.symbol >= 0:
                keys.append(self._outline.symbols[scope.symbol].qualified_name)
            if self.language.open_owners and each.kind == "module":
                name = each.key
                while name:
                    keys.append(name)
                    name = name.rpartition(".")[0]
                break
        return ",".join(keys)
