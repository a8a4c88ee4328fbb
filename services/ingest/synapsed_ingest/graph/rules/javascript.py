"""The import rules of JavaScript and TypeScript: paths, tsconfig.json and package.json."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from posixpath import dirname
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from synapsed_ingest.graph.rules.base import (
    NOT_FOUND,
    Place,
    Rules,
    enclosing_folders,
    nearest,
    resolve_path,
)
from synapsed_shared.parsing import facts

if TYPE_CHECKING:
    from synapsed_ingest.graph.workspace import File, Workspace

_TYPED = (".ts", ".tsx", ".mts", ".cts")
_UNTYPED = (".js", ".jsx", ".mjs", ".cjs")
_OTHERS = (".d.ts", ".vue", ".svelte", ".json")
_COMPILED = re.compile(r"(\.d\.[cm]?ts|\.[cm]?jsx?)$")
_BUILD_FOLDER = re.compile(r"^(\./)?(dist|lib|build|out)(/(esm|cjs|es|types|commonjs))?/")
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")
_CONFIG_NAMES = ("tsconfig.json", "jsconfig.json")


class _Options(msgspec.Struct, rename="camel"):
    base_url: str | None = None
    paths: dict[str, list[str]] | None = None


class _Reference(msgspec.Struct):
    path: str = ""


class _Config(msgspec.Struct, rename="camel"):
    extends: str | list[str] = []
    compiler_options: _Options = msgspec.field(default_factory=_Options)
    references: list[_Reference] = []


class _Package(msgspec.Struct):
    name: str = ""
    source: Any = None
    module: Any = None
    main: Any = None
    types: Any = None
    exports: Any = None
    imports: Any = None


class _Mapping(NamedTuple):
    """A config's options, once those it inherits are counted in."""

    base_url: str | None = None
    paths: dict[str, list[str]] | None = None
    paths_folder: str = ""


class JavaScriptRules(Rules):
    unfound_names_are_foreign = True

    def locate(self, specifier: str, importer: str, workspace: Workspace) -> Place | None:
        typed = not importer.endswith(_UNTYPED)
        return workspace.remember(_locate, specifier, dirname(importer), typed, workspace)

    def is_global(self, kind: str, file: File) -> bool:
        is_script = file.path.endswith((".js", ".d.ts"))
        return is_script and facts.EXPORTS not in file.declarations.members


def _locate(specifier: str, folder: str, typed: bool, workspace: Workspace) -> Place | None:
    specifier = specifier.partition("?")[0]
    relative = specifier.startswith(".")
    stems = [resolve_path(folder, specifier)] if relative else _mapped(specifier, folder, workspace)
    for stem in stems:
        if path := _file_at(stem, typed, workspace) or _entry_of(stem, ".", typed, workspace):
            return Place(path)
    if relative:
        return NOT_FOUND

    parts = specifier.split("/")
    length = 2 if specifier.startswith("@") else 1
    manifests = (workspace.remember(_packages, workspace) or {}).get("/".join(parts[:length]))
    if manifests:
        package = dirname(nearest(manifests, f"{folder}/")[0])
        path = _entry_of(package, "/".join((".", *parts[length:])), typed, workspace)
        return Place(path) if path else NOT_FOUND
    # Bundlers define these aliases in code, nearly always as the source folder.
    if parts[0] in ("@", "~", "$lib"):
        inside = "/".join(["lib"] * (parts[0] == "$lib") + parts[1:])
        for above in enclosing_folders(resolve_path(folder, "_")):
            for stem in (resolve_path(above, "src", inside), resolve_path(above, inside)):
                if path := _file_at(stem, typed, workspace):
                    return Place(path, sure=False)
        return NOT_FOUND
    return None


def _file_at(stem: str, typed: bool, workspace: Workspace) -> str | None:
    endings = (*_TYPED, *_UNTYPED, *_OTHERS) if typed else (*_UNTYPED, *_TYPED, *_OTHERS)
    bare = _COMPILED.sub("", stem)
    # TypeScript imports "./a.js" to mean a.ts.
    candidates = [] if typed and bare != stem else [stem]
    candidates += [bare + ending for ending in endings] if bare else []
    candidates += [resolve_path(stem, "index" + ending) for ending in endings]
    return next(filter(workspace.exists, [*candidates, stem]), None)


def _mapped(specifier: str, folder: str, workspace: Workspace) -> list[str]:
    """The paths that the nearest tsconfig.json or package.json gives to a bare specifier."""
    above = list(enclosing_folders(resolve_path(folder, "_")))
    if specifier.startswith("#"):
        for each in above:
            if package := workspace.parsed(resolve_path(each, "package.json"), _read_package):
                if targets := _targets(package.imports, specifier):
                    return [resolve_path(each, target) for target in targets]
                break
    configs = (resolve_path(each, name) for each in above for name in _CONFIG_NAMES)
    config = next(filter(workspace.exists, configs), None)
    if config is None:
        return []
    base_url, paths, paths_folder = workspace.remember(_mapping, config, workspace) or _Mapping()
    start = paths_folder if base_url is None else base_url
    stems = [resolve_path(start, target) for target in _targets(paths, specifier)]
    return stems if base_url is None else [*stems, resolve_path(base_url, specifier)]


def _mapping(path: str, workspace: Workspace) -> _Mapping:
    config = workspace.parsed(path, _read_config) or _Config()
    folder, mapping = dirname(path), _Mapping()
    parents = [config.extends] if isinstance(config.extends, str) else config.extends
    # A solution file often leaves the paths to the tsconfig.app.json that it refers to.
    siblings = [each.path for each in config.references if each.path.endswith(".json")]
    for name in (*siblings, *parents):
        other = resolve_path(folder, name if name.endswith(".json") else f"{name}.json")
        inherited = workspace.remember(_mapping, other, workspace) or _Mapping()
        if inherited.base_url is not None:
            mapping = mapping._replace(base_url=inherited.base_url)
        if inherited.paths is not None:
            mapping = inherited._replace(base_url=mapping.base_url)
    options = config.compiler_options
    if options.base_url is not None:
        mapping = mapping._replace(base_url=resolve_path(folder, options.base_url))
    if options.paths is not None:
        mapping = mapping._replace(paths=options.paths, paths_folder=folder)
    return mapping


def _entry_of(folder: str, subpath: str, typed: bool, workspace: Workspace) -> str | None:
    """The source file behind a package's entry point, whose built file is seldom indexed."""
    package = workspace.parsed(resolve_path(folder, "package.json"), _read_package)
    if package is None:
        return None
    targets = _targets(package.exports, subpath)
    if subpath == ".":
        is_map = isinstance(package.exports, dict) and any(k[:1] == "." for k in package.exports)
        plain = None if is_map else package.exports
        targets += _strings([package.source, plain, package.module, package.main, package.types])
    # Declarations come last: a call should lead to the code.
    targets.sort(key=lambda target: ".d." in target)
    guesses = [_BUILD_FOLDER.sub("src/", target) for target in targets]
    for target in (*targets, *guesses, subpath, f"src/{subpath}"):
        path = _file_at(resolve_path(folder, target), typed, workspace)
        if path and not path.endswith(".json"):
            return path
    return None


def _targets(patterns: object, specifier: str) -> list[str]:
    """What a map with `*` patterns gives for `specifier`, the most specific pattern first."""
    if not isinstance(patterns, dict):
        return []
    found = list(_strings(patterns.get(specifier)))
    for pattern in sorted(patterns, key=lambda pattern: -pattern.find("*")):
        head, star, tail = pattern.partition("*")
        if star and specifier.startswith(head) and specifier.endswith(tail):
            matched = specifier[len(head) : len(specifier) - len(tail)]
            found += [target.replace("*", matched) for target in _strings(patterns[pattern])]
    return found


def _strings(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)


def _packages(workspace: Workspace) -> dict[str, list[str]]:
    packages: dict[str, list[str]] = {}
    for path in workspace.ending_with("package.json"):
        if (package := workspace.parsed(path, _read_package)) and package.name:
            packages.setdefault(package.name, []).append(path)
    return packages


def _read_package(text: str) -> _Package:
    return msgspec.json.decode(text, type=_Package)


def _read_config(text: str) -> _Config:
    plain = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))
    return msgspec.convert(json.loads(plain), _Config)
