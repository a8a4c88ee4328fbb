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
        # The type's own members come first, so that its bases can name them without a cycle.
        own = None if owner.tag == Is.SUPER else self._own(owner, name, call)
        if own and self._accepts(own, call):
            return own
        # Sibling classes have the same ancestors, and so share the answer.
        ancestors = self._lineage(owner.file, owner.name)[1:]
        found = (
            self._workspace.remember(self._inherited, ancestors, name, call) if ancestors else None
        )
        return found or (own.doubted() if own and self.is_complete(owner) else None)

    def _inherited(self, ancestors: tuple[Value, ...], name: str, call: str) -> Value | None:
        sure = True
        for ancestor in ancestors:
            if ancestor.tag != Is.SYMBOL:
                # A base that we cannot see may have the member too.
                sure = sure and not ancestor.file.rules.first_base_wins
            elif (found := self._own(ancestor, name, call)) and self._accepts(found, call):
                return found if sure and ancestor.sure else found.doubted()
        return None

    def _own(self, owner: Value, name: str, call: str) -> Value | None:
        resolver = self._resolver
        held = resolver.held(owner.file, owner.name, name, call)
        if not owner.file.rules.methods_in_other_files:
            return held
        is_field = held is not None and held.kind not in FUNCTION_KINDS
        language = owner.file.language
        # Inside a class, its name means the class and not a constructor.
        is_constructor = language.overloads and name == plain_name(owner.name)
        if is_constructor:
            return held
        is_found = held is not None and not (call and is_field) and self._accepts(held, call)
        if is_found and not owner.file.rules.has_extensions:
            return held
        added = []
        for path, symbol in self._workspace.offered(keys.attached(plain_name(owner.name), name)):
            method = resolver.symbol(self._workspace.file(path), symbol)
            if self._same(method.file, method.file.declarations.attached[symbol], owner):
                added.append(method)
        fitting = [each for each in added if self._accepts(each, call)]
        if held and is_found:
            # What an extension adds to a protocol is a default, and no rival.
            return held.doubted() if fitting and call and owner.kind != "interface" else held
        added = fitting or added
        if added:
            return added[0] if len(added) == 1 else added[0].doubted()
        return held or resolver.open_names.member(owner.file, owner.name, name, call)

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

    def inherited(self, owner: Value) -> set[str]:
        """The names of the members that its ancestors declare in their own files."""
        ancestors = self._lineage(owner.file, owner.name)[1:]
        return set().union(*(a.file.declarations.members.get(a.name, ()) for a in ancestors))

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
        if file.rules.nearest_base_wins:
            return (owner, *dict.fromkeys((*bases, *ancestors)))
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
