"""Types: their bases, and the members that they have or inherit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_ingest.graph import keys
from synapsed_ingest.graph.overloads import fit
from synapsed_ingest.graph.values import FOREIGN, UNKNOWN, Is, Value
from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import FUNCTION_KINDS, last_name, plain_name

if TYPE_CHECKING:
    from synapsed_ingest.graph.resolver import Resolver
    from synapsed_ingest.graph.workspace import File

# Foreign bases that add no method worth thinking of.
_EMPTY_BASES = frozenset(("object", "ABC", "Generic", "Protocol"))


class Hierarchy:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._workspace = resolver.workspace

    def member(self, owner: Value, name: str, call: str) -> Value | None:
        """The member of a type or of an instance, its own or inherited."""
        inherited = owner.tag == Is.SUPER
        return self._workspace.remember(self._member, owner.file, owner.name, name, call, inherited)

    def _member(
        self, file: File, owner: str, name: str, call: str, inherited: bool
    ) -> Value | None:
        # The type's own members come first, so that its bases can name them without a cycle.
        own = None if inherited else self._own(Value(Is.SYMBOL, file, owner), name, call)
        if own and self._accepts(own, call):
            return own
        sure = True
        for ancestor in self._lineage(file, owner)[1:]:
            if ancestor.tag != Is.SYMBOL:
                # A base that we cannot see may have the member too.
                sure = sure and not file.rules.first_base_wins
            elif found := self._own(ancestor, name, call):
                if self._accepts(found, call):
                    return found if sure and ancestor.sure else found.doubted()
                own = own or found
        return own.doubted() if own and self.is_complete(Value(Is.SYMBOL, file, owner)) else None

    def _own(self, owner: Value, name: str, call: str) -> Value | None:
        resolver = self._resolver
        held = resolver.held(owner.file, owner.name, name, call)
        is_field = held is not None and held.kind not in FUNCTION_KINDS
        if (held and not (call and is_field)) or not owner.file.rules.methods_in_other_files:
            return held
        for path, symbol in self._workspace.offered(keys.attached(plain_name(owner.name), name)):
            method = resolver.symbol(self._workspace.file(path), symbol)
            if self._same(method.file, method.file.declarations.attached[symbol], owner):
                return method
        return held

    def bases(self, owner: Value) -> list[Value]:
        """Its direct bases. One that is not a symbol of the repository has another tag."""
        self._resolver.symbol(owner.file, owner.name)
        written = [(owner.file, base) for base in owner.file.declarations.bases.get(owner.name, ())]
        if owner.file.rules.methods_in_other_files:
            for path, _ in self._workspace.offered(keys.conformance(plain_name(owner.name))):
                file = self._workspace.file(path)
                conformances = file.declarations.conformances
                written += [(file, b) for t, b in conformances if self._same(file, t, owner)]
        found = [
            self.base(file, chain)
            for file, chain in written
            if last_name(chain) not in _EMPTY_BASES or chain[0] == facts.SYMBOL
        ]
        return [base for base in found if (base.file, base.name) != (owner.file, owner.name)]

    def base(self, file: File, chain: str) -> Value:
        named = self._resolver.as_type(self._resolver.evaluate(file, chain))
        if named.tag in (Is.SYMBOL, Is.INSTANCE):
            return named.tagged(Is.SYMBOL)
        return Value(Is.FOREIGN, file, chain)

    def underlying(self, instance: Value) -> Value:
        """What an instance of a type alias also is."""
        if instance.kind != "type":
            return UNKNOWN
        return self._workspace.remember(self._underlying, instance.file, instance.name) or UNKNOWN

    def _underlying(self, file: File, alias: str) -> Value:
        self._resolver.symbol(file, alias)
        value = self._resolver.evaluate(file, file.declarations.types.get(alias, facts.UNKNOWN))
        further = self.underlying(value) if value.tag == Is.INSTANCE else UNKNOWN
        return further if further.tag in (Is.LIST, Is.MAP, Is.FOREIGN) else value

    def is_complete(self, owner: Value) -> bool:
        """Whether all of its ancestors are in the repository."""
        return all(each.tag == Is.SYMBOL for each in self._lineage(owner.file, owner.name))

    def _lineage(self, file: File, name: str) -> tuple[Value, ...]:
        return self._workspace.remember(self._linearize, file, name) or (FOREIGN,)

    def _linearize(self, file: File, name: str) -> tuple[Value, ...]:
        """The type and its ancestors, depth first, with a shared one after all that share it."""
        owner = self._resolver.symbol(file, name)
        bases = self.bases(owner)
        aliased = self.underlying(owner)
        if aliased.tag <= Is.INSTANCE and (aliased.file, aliased.name) != (file, name):
            bases.insert(0, aliased.tagged(Is.SYMBOL))
        ancestors: list[Value] = []
        for base in bases:
            above = self._lineage(base.file, base.name) if base.tag == Is.SYMBOL else (base,)
            ancestors += above if base.sure else [each.doubted() for each in above]
        return (owner, *reversed(dict.fromkeys(reversed(ancestors))))

    def _same(self, file: File, chain: str, owner: Value) -> bool:
        found = self._resolver.evaluate(file, chain)
        return found.file is owner.file and found.name == owner.name

    def _accepts(self, member: Value, call: str) -> bool:
        if len(call) < 2 or member.name not in member.file.declarations.parameters:
            return True
        return any(fit(each, call) is not None for each in self._resolver.twins(member))

    def interfaces_with(self, family: str, name: str) -> tuple[tuple[Value, list[str]], ...]:
        """The interfaces that declare a method `name`, each with the names of all it requires."""
        return self._workspace.remember(self._interfaces_with, family, name) or ()

    def _interfaces_with(self, family: str, name: str) -> tuple[tuple[Value, list[str]], ...]:
        found = []
        for path, symbol in self._workspace.offered(keys.interface_method(family, name)):
            interface = self._resolver.symbol(self._workspace.file(path), symbol.rpartition(".")[0])
            required: list[str] = []
            for each in self._lineage(interface.file, interface.name):
                self._workspace.reads.add(keys.member_names(each.name))
                required += sorted(each.file.declarations.members.get(each.name, ()))
            found.append((interface, required))
        return tuple(found)
