"""Rust's import rules: the module tree follows the folders, and crates are found by name."""

from __future__ import annotations

import tomllib
from posixpath import dirname
from typing import TYPE_CHECKING

import msgspec

from synapsed_ingest.graph.rules.base import (
    NOT_FOUND,
    Place,
    Rules,
    enclosing_folders,
    resolve_path,
)

if TYPE_CHECKING:
    from synapsed_ingest.graph.workspace import File, Workspace

_ROOTS = ("lib.rs", "main.rs")
# Each file directly in one of these folders is a crate of its own.
_TARGET_FOLDERS = ("bin", "tests", "examples", "benches")


class _Target(msgspec.Struct):
    name: str = ""
    path: str = "src/lib.rs"


class _Manifest(msgspec.Struct):
    package: _Target = msgspec.field(default_factory=_Target)
    lib: _Target = msgspec.field(default_factory=_Target)


class RustRules(Rules):
    derefs = True
    unfound_names_are_foreign = True
    wildcards_never_clash = True

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        if specifier == "self":
            return Place(importer)
        if specifier == "crate":
            path = _crate_root(importer, workspace)
        else:
            path = self.submodule(importer, specifier, workspace)
        return Place(path) if path else NOT_FOUND

    def locate_name(self, name: str, user: str, workspace: Workspace) -> Place | None:
        path = (workspace.remember(_crates, workspace) or {}).get(name)
        return Place(path) if path else None

    def submodule(self, path: str, name: str, workspace: Workspace) -> str | None:
        if name == "super":
            return _parent(path, workspace)
        owns_folder = path.rpartition("/")[2] in (*_ROOTS, "mod.rs") or _is_target(path)
        stem = resolve_path(dirname(path) if owns_folder else path.removesuffix(".rs"), name)
        return next(filter(workspace.exists, (f"{stem}.rs", f"{stem}/mod.rs")), None)

    def is_global(self, kind: str, file: File) -> bool:
        return kind == "macro"


def _is_target(path: str) -> bool:
    folders = path.split("/")[:-1]
    return (
        bool(folders)
        and folders[-1] in _TARGET_FOLDERS
        and ("src" not in folders or folders[-1] == "bin")
    )


def _parent(path: str, workspace: Workspace) -> str | None:
    folder = dirname(path.removesuffix("/mod.rs"))
    candidates = (f"{folder}.rs", *(resolve_path(folder, name) for name in ("mod.rs", *_ROOTS)))
    return next(filter(workspace.exists, candidates), None)


def _crate_root(path: str, workspace: Workspace) -> str | None:
    if path.rpartition("/")[2] in _ROOTS or _is_target(path):
        return path
    candidates = (
        resolve_path(folder, name) for folder in enclosing_folders(path) for name in _ROOTS
    )
    return next(filter(workspace.exists, candidates), None)


def _crates(workspace: Workspace) -> dict[str, str]:
    crates = {}
    for path in workspace.ending_with("Cargo.toml"):
        if manifest := workspace.parsed(path, _read_manifest):
            root = resolve_path(dirname(path), manifest.lib.path)
            if workspace.exists(root):
                crates[(manifest.lib.name or manifest.package.name).replace("-", "_")] = root
    return crates


def _read_manifest(text: str) -> _Manifest:
    return msgspec.convert(tomllib.loads(text), _Manifest)
