"""Go's import rules: a package is a folder, found through go.mod."""

from __future__ import annotations

import re
from posixpath import dirname
from typing import TYPE_CHECKING

from synapsed_ingest.graph.rules.base import Place, Rules, nearest, resolve_path

if TYPE_CHECKING:
    from synapsed_ingest.graph.workspace import Workspace

_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)


class GoRules(Rules):
    guesses_free_names = False
    implicit_interfaces = True
    nearest_base_wins = True
    passes_through = frozenset(("new", "make", "append"))

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        modules = workspace.remember(_modules, workspace) or {}
        for module in sorted(modules, key=len, reverse=True):
            if f"{specifier}/".startswith(f"{module}/"):
                manifest = nearest(modules[module], importer)[0]
                inside = specifier[len(module) :].lstrip("/")
                return Place(package=resolve_path(dirname(manifest), inside))
        # Without a go.mod, the end of the path may still be a folder here.
        parts = specifier.split("/")
        if not modules and "." in parts[0]:
            for folder in ("/".join(parts[start:]) for start in range(1, len(parts))):
                if workspace.package_files("go", folder):
                    return Place(package=folder, sure=False)
        return None

    def package_of(self, path: str, declared: str) -> str | None:
        return dirname(path) + (" test" if declared.endswith("_test") else "")

    def imported_files(self, package_files: list[str]) -> list[str]:
        return [path for path in package_files if not path.endswith("_test.go")]


def _modules(workspace: Workspace) -> dict[str, list[str]]:
    modules: dict[str, list[str]] = {}
    for path in workspace.ending_with("go.mod"):
        if declared := workspace.parsed(path, _MODULE.search):
            modules.setdefault(declared[1], []).append(path)
    return modules
