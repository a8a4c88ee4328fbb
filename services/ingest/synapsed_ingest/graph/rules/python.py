"""Python's import rules."""

from __future__ import annotations

import sys
from posixpath import dirname
from typing import TYPE_CHECKING

from synapsed_ingest.graph.rules.base import (
    Place,
    Rules,
    nearest,
    resolve_path,
)
from synapsed_shared.parsing import facts

if TYPE_CHECKING:
    from synapsed_ingest.graph.workspace import File, Workspace

_ENDINGS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")


class PythonRules(Rules):
    separator = "."
    guesses_free_names = False
    methods_in_other_files = False
    first_base_wins = True
    passes_through = frozenset(("getattr", "min", "max", "list", "tuple", "sorted"))

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        name = specifier.lstrip(".")
        relative = name.replace(".", "/")
        if dots := len(specifier) - len(name):
            stem = resolve_path(dirname(importer), "../" * (dots - 1), relative)
            path = _module_at(stem, _ENDINGS if name else _ENDINGS[::2], workspace)
            return Place(path) if path else None
        return workspace.remember(_absolute, relative, dirname(importer), workspace)

    def submodule(self, path: str, name: str, workspace: Workspace) -> str | None:
        if not path.rpartition("/")[2].startswith("__init__."):
            return None
        return _module_at(resolve_path(dirname(path), name), _ENDINGS, workspace)

    def hides_from_wildcard(self, name: str, module: File) -> bool:
        listed = module.declarations.members.get(facts.EXPORTS)
        return name not in listed if listed else name.startswith("_")

    def join(self, module: str, name: str) -> str:
        return module + name if module.endswith(".") else f"{module}.{name}"


def _module_at(stem: str, endings: tuple[str, ...], workspace: Workspace) -> str | None:
    paths = ((stem + ending).lstrip("/") for ending in endings)
    return next(filter(workspace.exists, paths), None)


def _absolute(relative: str, folder: str, workspace: Workspace) -> Place | None:
    """Search every folder that could be on `sys.path`, the importer's own first."""
    roots = workspace.remember(_roots_holding, relative, workspace) or {}
    if not roots:
        return None
    top = relative.partition("/")[0]
    is_standard = top in sys.stdlib_module_names
    above = sorted((root for root in roots if f"{folder}/".startswith(root)), reverse=True)
    for root in above:
        if not _is_package(root, workspace) and (not is_standard or root == f"{folder}/"):
            return Place(roots[root])
    if is_standard:
        return None
    # A lone module somewhere else is more often a namesake of a dependency than the real thing.
    elsewhere = [
        path
        for root, path in roots.items()
        if not _is_package(root, workspace)
        and (path != f"{root}{top}.py" or root.endswith(("src/", "lib/")))
    ]
    if paths := nearest(elsewhere, f"{folder}/"):
        return Place(paths[0], sure=len(paths) == 1)
    # The root may be a package too, as when a script beside it puts it on the path.
    if "" in roots or f"{folder}/" in roots:
        return Place(roots.get(f"{folder}/") or roots[""], sure=False)
    return None


def _roots_holding(relative: str, workspace: Workspace) -> dict[str, str]:
    """Folder (with its closing slash) -> the module's file under it."""
    roots: dict[str, str] = {}
    for ending in _ENDINGS:
        for path in workspace.ending_with(relative + ending):
            roots.setdefault(path.removesuffix(relative + ending), path)
    return roots


def _is_package(root: str, workspace: Workspace) -> bool:
    return bool(root) and not root.endswith("src/") and workspace.exists(root + "__init__.py")
