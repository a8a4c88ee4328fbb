"""The rules of C and C++: a file sees what it includes, and links to what others define."""

from __future__ import annotations

from posixpath import dirname
from typing import TYPE_CHECKING

from synapsed_ingest.graph.rules.base import Candidate, Place, Rules, closest, nearest, resolve_path

if TYPE_CHECKING:
    from synapsed_ingest.graph.values import Value
    from synapsed_ingest.graph.workspace import File, Workspace

_SOURCES = (".c", ".cc", ".cpp", ".cxx")
_LINKED_KINDS = ("function", "method", "variable")


class CRules(Rules):
    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        name = specifier.strip("<>")
        beside = resolve_path(dirname(importer), name)
        if name == specifier and workspace.exists(beside):
            return Place(beside)
        paths = workspace.ending_with(name.lstrip("./"))
        if name != specifier and "/" not in name:
            # `<time.h>` is the system's, even where the project has a `util/time.h`.
            paths = [path for path in paths if dirname(path).rpartition("/")[2] in ("", "include")]
        return Place(nearest(paths, importer)[0], sure=len(paths) == 1) if paths else None

    def is_global(self, kind: str, file: File) -> bool:
        return kind in _LINKED_KINDS or not file.path.endswith(_SOURCES)

    def choose(self, candidates: list[Candidate], user: str, *, is_announced: bool) -> Value | None:
        seen = [each.symbol for each in candidates if each.is_included]
        linked = [
            each.symbol
            for each in candidates
            if each.symbol.kind in _LINKED_KINDS
            and each.symbol.file.path.endswith(_SOURCES)
            and each.symbol.name not in each.symbol.file.declarations.private
        ]
        if is_announced and linked:
            # A header's macro of the same name stands in for the function in some builds.
            found = closest(linked, user)
            is_alone = len({*seen, *linked}) == 1
            return found if is_alone or found is None else found.doubted()
        if not seen:
            return None
        return seen[0] if len(seen) == 1 else (closest(seen, user) or seen[0]).doubted()

    def is_foreign(self, name: str) -> bool:
        return name.endswith("_cast")
