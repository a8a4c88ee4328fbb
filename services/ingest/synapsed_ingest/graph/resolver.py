"""Following a chain, step by step, to the value that it stands for."""

from collections.abc import Hashable

from msgspec.structs import replace

from synapsed_ingest.graph.guesses import Guesses
from synapsed_ingest.graph.hierarchy import Hierarchy
from synapsed_ingest.graph.modules import Modules
from synapsed_ingest.graph.open_names import OpenNames
from synapsed_ingest.graph.overloads import choose_overloads, fit, may_mean_built_in
from synapsed_ingest.graph.values import FOREIGN, FOREIGN_RESULT, LOST, UNBOUND, UNKNOWN, Is, Value
from synapsed_ingest.graph.workspace import File, Workspace
from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import (
    CALL,
    FUNCTION_KINDS,
    OPERATORS,
    SEPARATOR,
    TYPE_KINDS,
    VALUE_KINDS,
    plain_name,
)

# Foreign types that say nothing about a value.
_ANYTHING = frozenset(("Any", "any", "object", "Object", "dynamic"))
_NOT_OURS = (Is.FOREIGN, Is.OUTSIDE, Is.UNBOUND)
# The `item` of an instance that is behind a shared pointer.
_POINTER = Value(Is.FOREIGN, FOREIGN.file, facts.SHARED)
_RECEIVER_STEPS = ("", "\t:", "\t.\t:", "\t.\t(")
# More definitions of one name than this are generated code. Each call would get an edge to each.
MAX_TWINS = 100
# A wildcard import's path may use a name from another, whose own path may not.
_NESTED_WILDCARDS = 2

Steps = dict[Hashable, Value]


class Resolver:
    """Wherever a method takes `call`, it is the call step that follows, or "" if none does."""

    def __init__(self, workspace: Workspace, wildcards: int = _NESTED_WILDCARDS) -> None:
        self.workspace = workspace
        self.modules = Modules(self, Resolver(workspace, wildcards - 1) if wildcards else None)
        self.hierarchy = Hierarchy(self)
        self.guesses = Guesses(self)
        self.open_names = OpenNames(self)

    def evaluate(self, file: File, chain: str, call: str = "") -> Value:
        if SEPARATOR not in chain:
            return self.root(file, chain)
        return self.workspace.remember(self._evaluate, file, chain, call) or UNKNOWN

    def _evaluate(self, file: File, chain: str, call: str) -> Value:
        return self.trace(file, chain.split(SEPARATOR), call)[-1]

    def trace(
        self, file: File, steps: list[str], call: str = "", known: Steps | None = None
    ) -> list[Value]:
        """The value after each of `steps`, the first of which is a root.

        One file's chains share most of their steps. Pass them all one `known` to take each once.
        """
        known = {} if known is None else known
        previous = steps[0]
        value = known.get(previous) or known.setdefault(previous, self.root(file, previous))
        values = [value]
        last = len(steps) - 1
        for position in range(1, last + 1):
            step = steps[position]
            following = steps[position + 1] if position < last else call
            mark = following[:1]
            called = following if mark == CALL else mark if mark == facts.OUTPUT else ""
            key = (value, previous, step, called)
            if (found := known.get(key)) is None:
                if step[:1] in OPERATORS:
                    found = self._operate(value, step, file)
                else:
                    if position == 1 and previous[:1] in (facts.FREE, facts.WITHIN):
                        found = self._bare(file, previous[1:], step, called)
                    else:
                        found = self._member(value, step, called, file, previous)
                        if position == 1 and file.declarations.replaceable:
                            chain = previous + SEPARATOR + step
                            found = self.modules.after_wildcards(file, chain, found, called)
                    if called and found.tag in _NOT_OURS and file.rules.has_extensions:
                        found = self.open_names.extension(file, step) or found
                known[key] = found
            value, previous = found, step
            values.append(value)
        return values

    def follow(self, value: Value, names: tuple[str, ...], file: File, call: str = "") -> Value:
        for name in names:
            value = self._member(value, name, call, file, "")
        return value

    def root(self, file: File, root: str) -> Value:
        mark = root[0]
        if mark == facts.SYMBOL:
            return self.symbol(file, root[1:])
        if mark == facts.SELF:
            return self.symbol(file, root[1:], Is.INSTANCE)
        if mark == facts.MODULE:
            return self.modules.locate(file, root[1:])
        return FOREIGN if mark == facts.FOREIGN else UNKNOWN

    def symbol(self, file: File, name: str, tag: int = Is.SYMBOL) -> Value:
        reads = self.workspace.reads
        reads.add(file.path)
        reads.add(plain_name(name))
        return Value(tag, file, name)

    def held(self, file: File, owner: str, name: str, call: str) -> Value | None:
        """The member `name` that `file` itself gives to `owner`."""
        reads = self.workspace.reads
        reads.add(file.path)
        reads.add(name)
        members = file.declarations.members.get(owner)
        if not members:
            return None
        chain = (not call and members.get(name + facts.FIELD)) or members.get(name)
        return self.evaluate(file, chain, call) if chain else None

    def twins(self, symbol: Value) -> list[Value]:
        """The symbol, and the others of its name in its scope."""
        later = symbol.file.declarations.twins.get(symbol.name, ())[:MAX_TWINS]
        return [
            symbol,
            *(Value(Is.SYMBOL, symbol.file, n, symbol.item, symbol.sure) for n in later),
        ]

    def settle(self, value: Value, call: str = "") -> Value:
        """What a variable or a property holds. Anything else is itself."""
        if value.tag != Is.SYMBOL:
            return value
        declarations = value.file.declarations
        if value.name in declarations.properties:
            return self._returned(value)
        if value.name in declarations.twins and value.kind in ("interface", "type"):
            value = next((v for v in self.twins(value) if v.kind in VALUE_KINDS), value)
        if value.kind in VALUE_KINDS:
            return self.workspace.remember(self._settle, value, call) or UNKNOWN
        return value

    def _settle(self, variable: Value, call: str) -> Value:
        chain = variable.file.declarations.types.get(variable.name, facts.UNKNOWN)
        return self.settle(self.evaluate(variable.file, chain, call), call).as_sure_as(variable)

    def as_type(self, value: Value) -> Value:
        """The type that `value` names, where a type and a value may share a name."""
        if value.tag == Is.MODULE:
            value = self.modules.whole(value)
        if value.tag == Is.SYMBOL and value.name in value.file.declarations.twins:
            value = next((v for v in self.twins(value) if v.kind in TYPE_KINDS), value)
        return value if value.kind in TYPE_KINDS else self.settle(value)

    def callees(self, value: Value, call: str) -> list[Value]:
        """The symbols that calling `value` may run."""
        if value.tag == Is.SUPER:
            return self.hierarchy.bases(value)[:1]
        if value.tag == Is.MODULE:
            value = self.modules.whole(value)
        elif value.tag == Is.INSTANCE:
            value = (self.hierarchy.member(value, "__call__", CALL) or UNKNOWN).as_sure_as(value)
        if value.tag != Is.SYMBOL or not value.kind:
            return []
        if value.name in value.file.declarations.twins:
            found = choose_overloads(self.twins(value), call)
            if len(found) > 1:
                return found
            value = found[0]
        if fit(value, call) is None or may_mean_built_in(value, call):
            # Another file has an overload, or the declaration with the default arguments.
            value = value.doubted()
        if value.kind in VALUE_KINDS:
            aliased = self.settle(value, call)
            if aliased.tag == Is.SYMBOL and aliased.kind and aliased.kind not in VALUE_KINDS:
                return [aliased]
        return [value]

    def _bare(self, file: File, classes: str, name: str, call: str) -> Value:
        """A name that no scope of the file binds."""
        complete = True
        for key in classes.split(",") if classes else ():
            owner = file.declarations.attached.get(key)
            holder = self.evaluate(file, owner or facts.SELF + key)
            if holder.tag == Is.INSTANCE:
                if found := self.hierarchy.member(holder, name, call):
                    # An inner class may inherit a common name from a base that we cannot see.
                    is_hidden = not complete and name in file.language.builtin_methods
                    return found.doubted() if is_hidden else found
                complete = complete and self.hierarchy.is_complete(holder)
        if found := self.modules.free(file, name, call):
            return found
        if file.rules.is_foreign(name):
            return Value(Is.OUTSIDE, file, name)
        if classes and call and complete and file.rules.guesses_free_names:
            guess = self.guesses.free(file, name)
            return guess if guess.tag == Is.SYMBOL else self.guesses.method(file, name, "")
        if file.rules.guesses_free_names:
            guess = self.guesses.free(file, name)
            if guess.tag == Is.SYMBOL or call or not file.rules.unfound_names_are_foreign:
                return guess
        return Value(Is.OUTSIDE, file, name)

    def _member(self, owner: Value, name: str, call: str, file: File, hint: str) -> Value:
        # JavaScript hangs methods on variables.
        if owner.tag == Is.SYMBOL:
            is_variable = owner.kind in VALUE_KINDS
            if is_variable and (found := self.held(owner.file, owner.name, name, call)):
                return found.as_sure_as(owner)
            owner = self.settle(owner)
        tag = owner.tag
        if tag == Is.SYMBOL and owner.file.language.open_owners:
            # A namespace or a mixin has members in other files, as a class has.
            if found := self.hierarchy.member(owner, name, call):
                return found.as_sure_as(owner)
            return UNBOUND
        if tag in (Is.MODULE, Is.PACKAGE, Is.OUTSIDE) or (
            tag == Is.SYMBOL and owner.kind == "module"
        ):
            return self.modules.member(owner, name, call).as_sure_as(owner)
        if tag <= Is.SUPER:
            if name in ("__class__", "__dict__"):
                return owner.tagged(Is.SYMBOL) if name == "__class__" else FOREIGN
            if found := self.hierarchy.member(owner, name, call):
                if owner.item is _POINTER and name == "clone":
                    found = found.doubted()
                if call and found.tag == Is.SYMBOL:
                    found = Value(Is.SYMBOL, found.file, found.name, owner, found.sure)
                return found.as_sure_as(owner)
            underlying = self.hierarchy.underlying(owner)
            if underlying.tag in (Is.LIST, Is.MAP, Is.FOREIGN):
                return self._member(underlying, name, call, file, hint)
            if not call:
                return UNKNOWN
            if (
                file.rules.derefs
                and name in file.language.item_methods | file.language.view_methods
            ):
                return Value(Is.GETTER, file, item=owner)
            if tag != Is.INSTANCE or not self.hierarchy.is_complete(owner):
                return UNBOUND
        elif tag in (Is.LIST, Is.MAP):
            if call == facts.OUTPUT:
                is_given = tag == Is.LIST and name in file.language.callback_methods
                return Value(Is.GETTER, file, item=owner.item) if is_given else UNKNOWN
            if name in file.language.item_methods:
                return Value(Is.GETTER, file, item=owner.item, sure=owner.sure)
            if name in file.language.view_methods:
                viewed = Value(tag if name == "copy" else Is.LIST, file, item=owner.item)
                return Value(Is.GETTER, file, item=viewed, sure=owner.sure)
            return FOREIGN
        elif tag in (Is.FOREIGN, Is.GETTER) and owner.sure:
            return FOREIGN
        elif tag == Is.FOREIGN_RESULT and owner.sure:
            return UNBOUND if call else FOREIGN_RESULT
        elif tag == Is.LOST:
            return self.guesses.free(file, name)
        if not call:
            return UNKNOWN
        return self.guesses.method(file, name, hint, tag in (Is.FOREIGN, Is.FOREIGN_RESULT))

    def _operate(self, value: Value, step: str, file: File) -> Value:
        mark = step[0]
        if mark == CALL:
            return self._result(value, step)
        if mark == facts.OUTPUT:
            return self._output(value, step[1:])
        if mark == facts.DOUBT:
            return value.doubted()
        if mark == facts.SHARED:
            return replace(value, item=_POINTER) if value.tag == Is.INSTANCE else value
        if mark == facts.SCOPE:
            # A namespace that is not found may have been opened by a macro.
            return LOST if value.tag == Is.UNBOUND else value
        if mark == facts.INSTANCE:
            return self._instance(value)
        value = self.settle(value)
        if mark in (facts.LIST_OF, facts.MAP_OF):
            return Value(Is.LIST if mark == facts.LIST_OF else Is.MAP, file, item=value)
        if mark in (facts.SUPER, facts.CLASS_OF):
            tag = Is.SUPER if mark == facts.SUPER else Is.SYMBOL
            return value.tagged(tag) if value.tag <= Is.SUPER else UNKNOWN
        if mark == facts.ENTER:
            return self._entered(value)
        container = self.hierarchy.underlying(value) if value.tag == Is.INSTANCE else value
        if container.item and (
            container.tag == Is.LIST or (container.tag == Is.MAP and mark == facts.INDEX)
        ):
            return container.item.as_sure_as(value)
        if mark == facts.UNWRAP or (mark == facts.INDEX and value.tag == Is.SYMBOL and value.kind):
            return value
        return UNKNOWN

    def _output(self, callee: Value, slot: str) -> Value:
        if callee.tag == Is.GETTER:
            return (callee.item or UNKNOWN) if slot == "0" else UNKNOWN
        for target in self.callees(callee, CALL):
            if chain := target.file.declarations.outputs.get(target.name, {}).get(slot):
                return self.evaluate(target.file, chain).as_sure_as(target)
        return UNKNOWN

    def _instance(self, value: Value) -> Value:
        named = self.as_type(value)
        if named.tag == Is.SYMBOL:
            return named.tagged(Is.INSTANCE)
        if named.tag in (Is.OUTSIDE, Is.FOREIGN) and plain_name(named.name) not in _ANYTHING:
            return FOREIGN.as_sure_as(named)
        # A type parameter is bound to an instance of its bound.
        return named if named.tag in (Is.INSTANCE, Is.LIST, Is.MAP) else UNKNOWN

    def _result(self, callee: Value, call: str) -> Value:
        if callee.tag == Is.GETTER:
            return (callee.item or UNKNOWN).as_sure_as(callee)
        targets = self.callees(callee, call)
        if not targets:
            if callee.tag == Is.OUTSIDE and callee.name in callee.file.rules.passes_through:
                return UNKNOWN
            foreign = callee.tag in (Is.OUTSIDE, Is.FOREIGN)
            return FOREIGN_RESULT.as_sure_as(callee) if foreign else UNKNOWN
        if not targets[0].sure and callee.sure and callee.kind in FUNCTION_KINDS:
            # It does not matter which overload runs if they all return the same.
            types = callee.file.declarations.types
            if len({types.get(twin.name) for twin in self.twins(callee)}) == 1:
                return self._returned(callee)
        return self._returned(targets[0])

    def _returned(self, callee: Value) -> Value:
        kind = callee.kind
        if kind in TYPE_KINDS:
            return callee.tagged(Is.INSTANCE)
        chain = callee.file.declarations.types.get(callee.name)
        if chain is None or kind not in FUNCTION_KINDS:
            return UNKNOWN
        if callee.item and chain[0] == facts.SELF:
            # A method that returns its receiver returns the subclass that it was called on.
            _, separator, steps = chain.partition(SEPARATOR)
            if separator + steps in _RECEIVER_STEPS:
                return callee.item.tagged(Is.INSTANCE).as_sure_as(callee)
        return self.evaluate(callee.file, chain).as_sure_as(callee)

    def _entered(self, manager: Value) -> Value:
        if manager.tag != Is.INSTANCE:
            return manager if manager.tag == Is.FOREIGN_RESULT else UNKNOWN
        for name in ("__enter__", "__aenter__"):
            found = self.hierarchy.member(manager, name, CALL)
            if found and found.tag == Is.SYMBOL:
                entered = self._returned(Value(Is.SYMBOL, found.file, found.name, manager))
                if entered.tag != Is.UNKNOWN:
                    return entered.as_sure_as(manager)
        return manager.doubted()
