"""The edges that start in one file."""

from collections import Counter
from functools import lru_cache
from itertools import count, takewhile

from synapsed_ingest.graph.overloads import choose_overloads, overrides
from synapsed_ingest.graph.resolver import Resolver, Steps
from synapsed_ingest.graph.storage import EdgeRow
from synapsed_ingest.graph.values import Is, Value
from synapsed_ingest.graph.workspace import File
from synapsed_shared.index_format import node_key
from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import CALL, OPERATORS, SEPARATOR, TYPE_KINDS, Uses, plain_name

_key = lru_cache(maxsize=8192)(node_key)


class FileEdges:
    def __init__(self, resolver: Resolver, file: File) -> None:
        self.unbound: Counter[str] = Counter()
        self._resolver = resolver
        self._file = file
        self._steps: Steps = {}
        # The file's own key comes last, where the position -1 finds it.
        self._sources = [_key(file.path, name) for name in (*file.declarations.kinds, "")]
        self._lines: dict[str, int] = {}
        # (source, relation, target, line) -> whether it is proven.
        self._edges: dict[tuple[int, str, int, int], bool] = {}
        # (source, relation, target) -> the first line. A local's type is met again at each use.
        self._mentions: dict[tuple[int, str, int], tuple[int, bool]] = {}

    def collect(self, uses: Uses) -> None:
        self._lines = dict(zip(self._file.declarations.kinds, uses.lines, strict=True))
        for chain, sites in uses.imports.items():
            self._import(chain, sites[1])
        for chain, sites in uses.calls.items():
            self._call(chain.split(SEPARATOR), sites)
        for chain, sites in uses.references.items():
            steps = chain.split(SEPARATOR)
            self._mention(steps, self._resolver.trace(self._file, steps, "", self._steps), sites)
        self._inheritance()

    def rows(self) -> list[EdgeRow]:
        rows = [(*edge, sure) for edge, sure in self._edges.items()]
        joined = {(source, target) for source, _, target, _ in self._edges}
        rows += [
            (source, relation, target, line, sure)
            for (source, relation, target), (line, sure) in self._mentions.items()
            if source != target and (source, target) not in joined
        ]
        rows.sort()
        return rows

    def _import(self, chain: str, line: int) -> None:
        values = self._resolver.trace(self._file, chain.split(SEPARATOR), "", self._steps)
        modules = [value for value in values if value.tag in (Is.MODULE, Is.PACKAGE)]
        found = modules[-1] if modules else values[-1]
        if found.tag == Is.PACKAGE and values[-1].tag == Is.PACKAGE:
            workspace, rules = self._resolver.workspace, self._file.rules
            paths = rules.imported_files(workspace.package_files(self._file.family, found.name))
        else:
            found = found if found.tag == Is.MODULE else values[-1]
            paths = [found.file.path] if found.tag in (Is.MODULE, Is.SYMBOL) else []
        for path in paths:
            if path != self._file.path:
                self._first((self._sources[-1], "IMPORTS", _key(path)), line, found.sure)

    def _call(self, steps: list[str], sites: list[int]) -> None:
        call = steps.pop()
        values = self._resolver.trace(self._file, steps, call, self._steps)
        callee = values[-1]
        if len(steps) > 1:
            self._mention(steps, values, sites, call)
        elif callee.tag == Is.INSTANCE and self._file.language.overloads:
            # `this(...)` runs another constructor.
            callee = callee.tagged(Is.SYMBOL)
        # What may be foreign, or may be something else, is not known to be foreign.
        may_be_ours = not callee.sure and callee.tag in (Is.OUTSIDE, Is.FOREIGN)
        if callee.tag == Is.UNBOUND or callee.tag == Is.UNKNOWN or may_be_ours:
            name = steps[-2] if steps[-1] == facts.DOUBT else steps[-1]
            if len(steps) > 1 and name[:1] not in OPERATORS:
                self.unbound[name] += len(sites) // 2
            return
        if callee.tag > Is.MODULE:
            return
        is_counted = not callee.sure and self._resolver.guesses.has_rivals(self._file, callee)
        if is_counted:
            self.unbound[plain_name(callee.name)] += len(sites) // 2
        for target in self._resolver.callees(callee, call):
            if target.tag != Is.SYMBOL or not target.kind:
                continue
            # Calling a type that is no class converts to it.
            relation = "REFERENCES" if target.kind == "type" else "CALLS"
            has_overloads = target.file.language.overloads and target.kind in TYPE_KINDS
            for reached in (
                [target, *self._constructors(target, call)] if has_overloads else [target]
            ):
                key = _key(reached.file.path, reached.name)
                for at in range(0, len(sites), 2):
                    source = self._sources[sites[at]]
                    # A method that calls its namesake on something else is delegating.
                    if callee.sure or source != key:
                        self._add((source, relation, key, sites[at + 1]), reached.sure)
                    elif not is_counted:
                        self.unbound[plain_name(reached.name)] += 1

    def _constructors(self, target: Value, call: str) -> list[Value]:
        """Where constructors are overloaded, the one that is meant is worth an edge of its own."""
        stem = f"{target.name}.{plain_name(target.name)}"
        numbered = (f"{stem}~{number}" if number > 1 else stem for number in count(1))
        names = list(takewhile(target.file.declarations.kinds.__contains__, numbered))
        if not names:
            return []
        found = choose_overloads([Value(Is.SYMBOL, target.file, name) for name in names], call)
        return [each.as_sure_as(target) for each in found]

    def _mention(
        self, steps: list[str], values: list[Value], sites: list[int], call: str = ""
    ) -> None:
        """Note the constants, types, properties and callbacks that a chain passes through."""
        for position, value in enumerate(values):
            if value.tag != Is.SYMBOL:
                continue
            following = steps[position + 1] if position + 1 < len(steps) else call
            if following[:1] in (CALL, facts.OUTPUT) or steps[position][:1] in OPERATORS:
                continue
            if value.kind in ("", "module") or (call and following == facts.DOUBT):
                continue
            is_property = value.name in value.file.declarations.properties
            relation = "CALLS" if is_property else "REFERENCES"
            target = _key(value.file.path, value.name)
            for at in range(0, len(sites), 2):
                self._first((self._sources[sites[at]], relation, target), sites[at + 1], value.sure)

    def _inheritance(self) -> None:
        file, resolver = self._file, self._resolver
        declarations = file.declarations
        for name, chains in declarations.bases.items():
            for chain in chains if name in declarations.kinds else ():
                self._link(name, "EXTENDS", resolver.hierarchy.base(file, chain))
        for chain, base in declarations.conformances:
            owner, target = resolver.evaluate(file, chain), resolver.hierarchy.base(file, base)
            if owner.tag == Is.INSTANCE and target.tag == Is.SYMBOL and owner.kind and target.kind:
                source, key = _key(owner.file.path, owner.name), _key(target.file.path, target.name)
                self._add((source, "EXTENDS", key, 1), owner.sure and target.sure)

        inherits = file.rules.methods_in_other_files
        for owner_name, members in declarations.members.items():
            if owner_name in declarations.bases or (inherits and owner_name in declarations.kinds):
                owner = Value(Is.SYMBOL, file, owner_name)
                methods = [
                    c[1:] for c in members.values() if declarations.kinds.get(c[1:]) == "method"
                ]
                self._overrides(
                    owner, [t for m in methods for t in (m, *declarations.twins.get(m, ()))]
                )
        for method, chain in declarations.attached.items():
            owner = resolver.evaluate(file, chain)
            if owner.tag == Is.INSTANCE:
                self._overrides(owner, [method])

    def _overrides(self, owner: Value, methods: list[str]) -> None:
        hierarchy = self._resolver.hierarchy
        bases = [base for base in hierarchy.bases(owner) if base.tag == Is.SYMBOL]
        inherited = None if self._file.rules.methods_in_other_files else hierarchy.inherited(owner)
        for method in methods:
            name = plain_name(method)
            self._resolver.workspace.reads.add(name)
            # Constructors replace those of their bases, but no call is ever dispatched to them.
            if name in facts.CONSTRUCTORS or (inherited is not None and name not in inherited):
                continue
            parameters = self._file.declarations.parameters.get(method)
            call = f"({','.join(parameters.types)})" if parameters else CALL
            for base in bases:
                found = hierarchy.member(base, name, call)
                if found and found.tag == Is.SYMBOL and found.kind == "method":
                    overloads = choose_overloads(self._resolver.twins(found), call)
                    if overrides(parameters, overloads[0]):
                        self._link(method, "OVERRIDES", overloads[0].as_sure_as(base))
            if self._file.rules.implicit_interfaces and owner.kind != "interface":
                self._implicit_interfaces(owner, method, name)

    def _implicit_interfaces(self, owner: Value, method: str, name: str) -> None:
        """Link a method to each interface whose methods its type has, going by their names."""
        resolver = self._resolver
        for interface, required in resolver.hierarchy.interfaces_with(self._file.family, name):
            if all(resolver.hierarchy.member(owner, each, CALL) for each in required):
                target = Value(Is.SYMBOL, interface.file, f"{interface.name}.{name}", sure=False)
                self._link(method, "OVERRIDES", target)
                if name == required[0]:
                    source = _key(owner.file.path, owner.name)
                    key = _key(interface.file.path, interface.name)
                    self._add((source, "EXTENDS", key, self._lines[method]), False)

    def _link(self, source: str, relation: str, target: Value) -> None:
        is_itself = target.file is self._file and target.name == source
        if target.tag == Is.SYMBOL and target.kind and not is_itself:
            key = _key(target.file.path, target.name)
            edge = (_key(self._file.path, source), relation, key, self._lines[source])
            self._add(edge, target.sure)

    def _add(self, edge: tuple[int, str, int, int], sure: bool) -> None:
        if sure or edge not in self._edges:
            self._edges[edge] = sure

    def _first(self, mention: tuple[int, str, int], line: int, sure: bool) -> None:
        known = self._mentions.get(mention)
        if known is None or (not sure, line) < (not known[1], known[0]):
            self._mentions[mention] = (line, sure)
