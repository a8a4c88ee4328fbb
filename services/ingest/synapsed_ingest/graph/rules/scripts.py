"""The rules of Ruby and Lua, which load files from a search path that is set at run time."""

from __future__ import annotations

from posixpath import dirname
from typing import TYPE_CHECKING

from synapsed_ingest.graph.rules.base import Place, Rules, nearest, resolve_path
from synapsed_shared.parsing.languages.row import words

if TYPE_CHECKING:
    from synapsed_ingest.graph.workspace import File, Workspace

_KERNEL = words("""
    alias_method attr_accessor attr_reader attr_writer autoload block_given? extend format include
    lambda loop open p print private private_constant proc protected public puts raise require
    require_relative sleep warn
""")
_LUA_LIBRARIES = words("coroutine debug io math os package string table utf8")


class RubyRules(Rules):
    modules_have_bases = True

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        name = specifier.removesuffix(".rb") + ".rb"
        if name.startswith("."):
            beside = resolve_path(dirname(importer), name)
            return Place(beside) if workspace.exists(beside) else None
        return _on_search_path([name], ("", "lib", "test", "spec"), importer, workspace)

    def is_foreign(self, name: str) -> bool:
        return name[0].isupper() or name in _KERNEL

    def is_global(self, kind: str, file: File) -> bool:
        return kind != "method"


class LuaRules(Rules):
    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        stem = specifier.replace(".", "/")
        names = [f"{stem}.lua", f"{stem}/init.lua"]
        return _on_search_path(names, ("", "lua", "lib", "src"), importer, workspace)

    def is_foreign(self, name: str) -> bool:
        return name in _LUA_LIBRARIES


def _on_search_path(
    names: list[str], roots: tuple[str, ...], importer: str, workspace: Workspace
) -> Place | None:
    """The file at one of `names` below a folder called one of `roots`, or else below any."""
    found = {path: name for name in names for path in workspace.ending_with(name)}
    usual = [
        path
        for path, name in found.items()
        if path.removesuffix(name).rstrip("/").rpartition("/")[2] in roots
    ]
    # A one-word name elsewhere, such as `json`, is more likely a library's namesake.
    paths = usual or [path for path, name in found.items() if "/" in name]
    return Place(nearest(paths, importer)[0], sure=len(usual) == 1) if paths else None
