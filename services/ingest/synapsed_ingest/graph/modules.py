"""Finding modules, and names in them: imports, re-exports, wildcards and packages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from synapsed_ingest.graph import keys
from synapsed_ingest.graph.rules.base import Place, nearest
from synapsed_ingest.graph.values import FOREIGN, LOST, UNBOUND, UNKNOWN, Is, Value
from synapsed_shared.parsing import facts

if TYPE_CHECKING:
    from synapsed_ingest.graph.resolver import Resolver
    from synapsed_ingest.graph.workspace import File


class Modules:
    def __init__(self, resolver: Resolver, for_wildcards: Resolver | None) -> None:
        """The paths of wildcard imports are left to a resolver that sees one level less of them.

        Otherwise `use a::*` would depend on itself, and no answer in a cycle can be kept.
        """
        self._resolver = resolver
        self._for_wildcards = for_wildcards
        self._workspace = resolver.workspace

    def locate(self, file: File, specifier: str) -> Value:
        return self._workspace.remember(self._locate, file, specifier) or UNKNOWN

    def _locate(self, file: File, specifier: str) -> Value:
        self._workspace.reads.add(file.path)
        overruns = self._workspace.overruns
        place = file.rules.locate(specifier, file.path, self._workspace)
        if not place and self._workspace.overruns > overruns:
            # The search was cut short, so the module is not known to be foreign.
            return UNKNOWN
        return self._value_at(place, file) if place else Value(Is.OUTSIDE, file, specifier)

    def _value_at(self, place: Place, importer: File) -> Value:
        if place.package is not None:
            value = Value(Is.PACKAGE, importer, place.package)
        elif place.path:
            value = Value(Is.MODULE, self._workspace.file(place.path))
        else:
            return LOST
        if place.names:
            value = self._resolver.follow(value, place.names, importer)
        return value if place.sure else value.doubted()

    def whole(self, module: Value) -> Value:
        """What the module stands for, where it can be one value: `module.exports = f`."""
        found = self._resolver.held(module.file, facts.EXPORTS, facts.WHOLE_MODULE, "")
        return found.as_sure_as(module) if found else UNKNOWN

    def member(self, owner: Value, name: str, call: str) -> Value:
        if owner.tag == Is.OUTSIDE:
            # Part of a longer name may yet be ours, as in a namespace package.
            rules = owner.file.rules
            if rules.separator and not (call and name.islower()):
                return self.locate(owner.file, rules.join(owner.name, name))
            return FOREIGN
        return self._workspace.remember(self._member, owner, name, call) or UNKNOWN

    def _member(self, owner: Value, name: str, call: str) -> Value:
        found = self._own(owner, name, call)
        # In a package's `__init__.py`, `from . import x` binds x to itself, which says nothing.
        if found and found.tag != Is.UNKNOWN:
            return found
        file = owner.file
        if owner.tag == Is.PACKAGE:
            inner = file.rules.separator and self.locate(file, file.rules.join(owner.name, name))
            return inner if inner and inner.tag != Is.OUTSIDE else UNBOUND
        if path := file.rules.submodule(file.path, name, self._workspace):
            return Value(Is.MODULE, self._workspace.file(path))
        if found := found or (name != "default" and self._starred(file, name, call)) or None:
            return found
        if file.language.explicit_exports and owner.tag == Is.MODULE:
            whole = self.whole(owner)
            if name == "default":
                return owner if whole.tag == Is.UNKNOWN else whole
            if whole.tag != Is.UNKNOWN:
                return self._resolver.follow(whole, (name,), file, call)
        return UNBOUND

    def free(self, file: File, name: str, call: str) -> Value | None:
        """A name from outside the file's scopes: from its package, or a wildcard import."""
        return self._workspace.remember(self._free, file, name, call)

    def _free(self, file: File, name: str, call: str) -> Value | None:
        self._workspace.reads.update((file.path, name))
        if not _is_bound_to_itself(file, name) and (
            found := self._resolver.held(file, facts.TOP_LEVEL, name, call)
        ):
            return found
        if file.package is not None and (found := self._in_package(file, file.package, name)):
            return found
        if file.package is None and (
            found := self._resolver.open_names.member(file, "", name, call)
        ):
            return found
        if not file.language.explicit_exports and (found := self._starred(file, name, call)):
            return found
        place = file.rules.locate_name(name, file.path, self._workspace)
        return self._value_at(place, file) if place else None

    def _own(self, owner: Value, name: str, call: str) -> Value | None:
        file = owner.file
        if owner.tag == Is.PACKAGE:
            return self._in_package(file, owner.name, name)
        if owner.tag == Is.MODULE:
            table = facts.EXPORTS if file.language.explicit_exports else facts.TOP_LEVEL
            return self._resolver.held(file, table, name, call)
        if owner.tag == Is.SYMBOL:
            found = (
                self._resolver.held(file, t.name, name, call) for t in self._resolver.twins(owner)
            )
            first = next(filter(None, found), None)
            return first or self._resolver.open_names.member(file, owner.name, name, call)
        return None

    def _in_package(self, user: File, package: str, name: str) -> Value | None:
        offered = dict(self._workspace.offered(keys.package_member(user.family, package, name)))
        if not offered:
            return None
        paths = nearest(list(offered), user.path)
        found = self._resolver.symbol(self._workspace.file(paths[0]), offered[paths[0]])
        return found if len(paths) == 1 else found.doubted()

    def _starred(self, file: File, name: str, call: str) -> Value | None:
        self._workspace.reads.add(file.path)
        if not file.declarations.stars:
            return None
        hidden = None
        for module in self._wildcards_with(file, name):
            if found := self._own(module, name, call):
                if not file.rules.hides_from_wildcard(name, module.file):
                    return found.as_sure_as(module)
                # The list of public names may be added to as the program runs.
                hidden = hidden or found.doubted()
        return hidden

    def _wildcards_with(self, file: File, name: str) -> Sequence[Value]:
        """The modules in which to look for a name, in order."""
        closure = self.star_closure(file)
        if not file.rules.wildcards_never_clash:
            return closure
        # A prelude brings in hundreds of modules, and some import the name from that very prelude.
        # Looking first where it is declared keeps out of such circles.
        self._workspace.reads.add(name)
        declaring, others = [], []
        for module in closure:
            if module.tag != Is.MODULE:
                others.append(module)
            elif chain := module.file.top_level.get(name):
                if chain[0] in (facts.SYMBOL, facts.MODULE) and facts.SEPARATOR not in chain:
                    declaring.append(module)
                elif not _is_bound_to_itself(module.file, name):
                    others.append(module)
        return declaring + others

    def after_wildcards(self, file: File, chain: str, imported: Value, call: str) -> Value:
        """What an import's name means once the wildcard imports below it have run."""
        name, first = file.declarations.replaceable.get(chain, ("", 0))
        if not name or imported.tag == Is.MODULE:
            return imported
        for star in reversed(file.declarations.stars[first:]):
            module = self._resolver.evaluate(file, star)
            if module.tag != Is.MODULE:
                continue
            rival = self._own(module, name, call) or self._starred(module.file, name, call)
            if rival and not file.rules.hides_from_wildcard(name, module.file):
                is_same = (rival.file, rival.name) == (imported.file, imported.name)
                return imported if is_same or rival.tag != Is.SYMBOL else rival.doubted()
        return imported

    def star_closure(self, file: File) -> tuple[Value, ...]:
        return self._workspace.remember(self._star_closure, file) or ()

    def _star_closure(self, file: File) -> tuple[Value, ...]:
        """Every module whose names `file` takes in. A later wildcard comes first, as it wins."""
        found: dict[Value, None] = {}
        waiting = list(self._wildcards_in(file))
        while waiting:
            module = waiting.pop()
            if module not in found:
                found[module] = None
                if module.tag == Is.MODULE and module.file is not file:
                    waiting += self._wildcards_in(module.file)
        return tuple(found)

    def _wildcards_in(self, file: File) -> Sequence[Value]:
        return self._workspace.remember(self._evaluate_wildcards, file) or ()

    def _evaluate_wildcards(self, file: File) -> list[Value]:
        if not self._for_wildcards:
            return []
        self._workspace.reads.add(file.path)
        modules = [self._for_wildcards.evaluate(file, chain) for chain in file.declarations.stars]
        return [module for module in modules if module.tag <= Is.PACKAGE]


def _is_bound_to_itself(file: File, name: str) -> bool:
    """As by Rust's `use serde;`, which says nothing of where the name is from."""
    return file.top_level.get(name) == facts.extend(facts.FREE, name)
