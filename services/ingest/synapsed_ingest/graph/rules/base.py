"""What the resolver asks of a language, with answers that suit most."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from posixpath import dirname
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from synapsed_ingest.graph.values import Value
    from synapsed_ingest.graph.workspace import File, Workspace


class Place(NamedTuple):
    """Where an import leads: a file or a package, and then `names` inside it."""

    path: str = ""
    package: str | None = None
    names: tuple[str, ...] = ()
    sure: bool = True


# The module is probably in the repository, but was not found. Its names are then guessed.
NOT_FOUND = Place()


class Candidate(NamedTuple):
    """One definition of a name that any file may define."""

    symbol: Value
    # It is in the user's own file, or in one whose names the user takes in.
    is_included: bool


class Rules:
    """Read files only through `workspace`, so that a change to them is noticed."""

    # What joins the parts of a module's name, where a longer name can be a module too.
    separator = ""
    # A name that is neither bound nor imported may be any file's top-level symbol.
    guesses_free_names = True
    # Failing that, it is built in or from a dependency.
    unfound_names_are_foreign = False
    # A type can be given methods and bases by other files.
    methods_in_other_files = True
    # A type implements an interface just by having its methods.
    implicit_interfaces = False
    # An earlier base's member hides a later base's.
    first_base_wins = False
    # A direct base's member hides one that an earlier base only inherits.
    nearest_base_wins = False
    # Methods such as `clone` and `as_ref` give back the value they are called on.
    derefs = False
    # The repository can add methods to types that are not its own.
    has_extensions = False
    # A module is mixed in like a class, so it matters which file defines it.
    modules_have_bases = False
    # No wildcard import replaces what another gives, so their order means nothing.
    wildcards_never_clash = False
    # Built-in functions that may well return one of the repository's own objects.
    passes_through: frozenset[str] = frozenset()

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        """Where `importer` gets `specifier` from, or None if it is not in the repository."""
        extension = posixpath.splitext(importer)[1]
        for name in (specifier, specifier + extension, specifier.replace(".", "/") + extension):
            beside = resolve_path(dirname(importer), name)
            if workspace.exists(beside):
                return Place(beside)
            if paths := nearest(workspace.ending_with(name.lstrip("./")), importer):
                return Place(paths[0], sure=len(paths) == 1)
        return None

    def locate_name(self, name: str, user: str, workspace: Workspace) -> Place | None:
        """The module that a bare name means without any import."""
        return None

    def submodule(self, path: str, name: str, workspace: Workspace) -> str | None:
        """The file of the module `name` inside the module at `path`."""
        return None

    def package_of(self, path: str, declared: str) -> str | None:
        """A name for the files that share their top-level names with this one."""
        return declared or None

    def hides_from_wildcard(self, name: str, module: File) -> bool:
        """Whether importing all of `module` seems to leave this name of it out."""
        return False

    def imported_files(self, package_files: list[str]) -> list[str]:
        """The files that get an IMPORTS edge when their whole package is imported."""
        return []

    def is_foreign(self, name: str) -> bool:
        """Whether a free name that was not found is a library's, and so not worth a guess."""
        return False

    def is_global(self, kind: str, file: File) -> bool:
        """Whether a top-level symbol of this kind and file can be used without an import."""
        return True

    def prefer(self, candidates: list[tuple[str, str]], user: str) -> list[tuple[str, str]]:
        """Narrow the (path, symbol) pairs that a free name could mean."""
        closest = nearest([path for path, _ in candidates], user)
        return [each for each in candidates if each[0] in closest]

    def choose(self, candidates: list[Candidate], user: str, *, is_announced: bool) -> Value | None:
        """The definition that `user` means. It `is_announced` if `user` sees a prototype."""
        symbols = [each.symbol for each in candidates]
        if len(symbols) == 1:
            return symbols[0]
        if all(each.kind in ("class", "module") for each in symbols):
            # They are parts of one class. The main one is named for it, or states its bases.
            return max(symbols, key=_is_main_part)
        return (closest(symbols, user) or symbols[0]).doubted()

    def join(self, module: str, name: str) -> str:
        return module + self.separator + name


class PackageRules(Rules):
    """For languages whose files declare a package, and import by qualified name."""

    separator = "."

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        parts = specifier.strip(self.separator).split(self.separator)
        family = workspace.file(importer).family
        for length in range(len(parts), 0, -1):
            package = self.separator.join(parts[:length])
            if workspace.package_files(family, package):
                return Place(package=package, names=tuple(parts[length:]))
        return None

    def package_of(self, path: str, declared: str) -> str | None:
        return declared


def resolve_path(folder: str, *relative: str) -> str:
    """A path from the root, where the root itself is ""."""
    path = posixpath.normpath(posixpath.join(folder, *relative))
    return "" if path == "." else path


def enclosing_folders(path: str) -> Iterator[str]:
    """From the file's own folder up to the root."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def closest(symbols: list[Value], user: str) -> Value | None:
    """The one of `symbols` that is nearest to `user`, if there is no tie."""
    paths = nearest([each.file.path for each in symbols], user)
    return next(each for each in symbols if each.file.path in paths) if len(paths) == 1 else None


def _is_main_part(part: Value) -> tuple[bool, bool]:
    stem = posixpath.basename(part.file.path).partition(".")[0].replace("_", "").lower()
    return part.name in part.file.declarations.bases, stem == part.name.rpartition(".")[2].lower()


def nearest(paths: list[str], user: str) -> list[str]:
    """Those of `paths` that share the most leading folders with `user`."""
    if len(paths) < 2:
        return paths
    shared = [posixpath.commonprefix((path, user)).count("/") for path in paths]
    most = max(shared)
    return [path for path, count in zip(paths, shared, strict=True) if count == most]
