"""The rules of C#, Kotlin, Scala, PHP and Swift, whose files share names by package."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from synapsed_ingest.graph import keys
from synapsed_ingest.graph.rules.base import PackageRules, Place, Rules

if TYPE_CHECKING:
    from synapsed_ingest.graph.workspace import Workspace


class KotlinRules(PackageRules):
    guesses_free_names = False
    has_extensions = True


class NestedPackageRules(KotlinRules):
    """C# and Scala, where a file also sees the packages around its own."""

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        for package in _outwards(workspace.file(importer).package):
            if _has(workspace, importer, package, specifier.partition(".")[0]):
                return super().locate(f"{package}.{specifier}", importer, workspace)
        return super().locate(specifier.removeprefix("_root_."), importer, workspace)

    def locate_name(self, name: str, user: str, workspace: Workspace) -> Place | None:
        for package in (*_outwards(workspace.file(user).package), ""):
            if _has(workspace, user, package, name):
                return Place(package=package, names=(name,))
        return None


class PhpRules(PackageRules):
    separator = "\\"
    guesses_free_names = False
    methods_in_other_files = False

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        if "." in specifier:
            # What follows `__DIR__ .` starts with a slash.
            return Rules.locate(self, specifier.lstrip("/"), importer, workspace)
        return super().locate(specifier, importer, workspace) or self.locate_name(
            specifier.lstrip("\\"), importer, workspace
        )

    def locate_name(self, name: str, user: str, workspace: Workspace) -> Place | None:
        inner = self.join(workspace.file(user).package or "", name).lstrip("\\")
        if workspace.package_files("php", inner):
            return Place(package=inner)
        is_global = workspace.offered(keys.package_member("php", "", name))
        return Place(package="", names=(name,)) if is_global else None


class SwiftRules(Rules):
    """A module is a folder under Sources or Tests. Without those, the repository is one module."""

    has_extensions = True

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        module = specifier.partition(".")[0]
        return Place(package=module) if workspace.package_files("swift", module) else None

    def package_of(self, path: str, declared: str) -> str | None:
        pairs = pairwise(path.split("/")[:-1])
        return next((inner for outer, inner in pairs if outer in ("Sources", "Tests")), "")


def _outwards(package: str | None) -> Iterator[str]:
    while package:
        yield package
        package = package.rpartition(".")[0]


def _has(workspace: Workspace, user: str, package: str, name: str) -> bool:
    """Whether `package` holds a symbol or a package called `name`."""
    family = workspace.file(user).family
    return bool(
        workspace.offered(keys.package_member(family, package, name))
        or workspace.package_files(family, f"{package}.{name}".lstrip("."))
    )
