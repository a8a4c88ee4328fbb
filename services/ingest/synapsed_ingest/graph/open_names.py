"""Members that any file can add: to a namespace, a reopened or partial class, or a foreign type."""

from __future__ import annotations

from typing import TYPE_CHECKING

from synapsed_ingest.graph import keys
from synapsed_ingest.graph.overloads import fit
from synapsed_ingest.graph.rules.base import Candidate
from synapsed_ingest.graph.values import UNBOUND, Value
from synapsed_shared.parsing import facts

if TYPE_CHECKING:
    from synapsed_ingest.graph.resolver import Resolver
    from synapsed_ingest.graph.workspace import File


class OpenNames:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._workspace = resolver.workspace

    def member(self, user: File, owner: str, name: str, call: str) -> Value | None:
        """`owner.name` from whichever file defines it, as `user` sees it."""
        if not user.language.open_owners:
            return None
        qualified = f"{owner}.{name}" if owner else name
        key = keys.qualified(user.family, user.package, qualified)
        if not self._workspace.offered(key):
            return None
        return self._workspace.remember(self._choose, user, key, name, call)

    def extension(self, user: File, name: str) -> Value | None:
        """The method that the repository adds to some type, where the receiver has none."""
        offered = self._workspace.offered(keys.extension(user.family, name))
        if len(offered) != 1 or name in user.language.builtin_methods:
            return UNBOUND if offered else None
        path, symbol = offered[0]
        return self._resolver.symbol(self._workspace.file(path), symbol).doubted()

    def _choose(self, user: File, key: str, name: str, call: str) -> Value | None:
        resolver, workspace = self._resolver, self._workspace
        found = [resolver.symbol(workspace.file(p), s) for p, s in workspace.offered(key)]
        # Every part of a namespace leads to the same members.
        if all(each.kind == "module" for each in found) and not user.rules.modules_have_bases:
            return Value(found[0].tag, user, found[0].name)
        fitting = [f for f in found if any(fit(t, call) is not None for t in resolver.twins(f))]
        included, exports = workspace.remember(self._included, user) or self._included(user)
        workspace.reads.add(name)
        is_announced = any(name in table for table in exports)
        candidates = [Candidate(each, each.file in included) for each in fitting or found]
        chosen = user.rules.choose(candidates, user.path, is_announced=is_announced)
        # A macro that renames a function is for some platforms only.
        return chosen.doubted() if chosen and call and chosen.kind == "constant" else chosen

    def _included(self, user: File) -> tuple[set[File], list[dict[str, str]]]:
        """The files whose names `user` sees, and the names that they announce."""
        files = {user, *(module.file for module in self._resolver.modules.star_closure(user))}
        self._workspace.reads.update(file.path for file in files)
        tables = (file.declarations.members.get(facts.EXPORTS) for file in files)
        return files, list(filter(None, tables))
