"""The package that a manifest declares."""

import contextlib
import json
import re
import tomllib

_GO_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)
_MANIFESTS = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml")


def package_name(file_name: str, text: str, path: str) -> str | None:
    """Its declared name, else its folder's. None if it is no manifest, or a nameless root one."""
    if file_name not in _MANIFESTS:
        return None
    declared = None
    # A manifest in the middle of an edit still marks a package.
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        declared = _declared_name(file_name, text)
    if isinstance(declared, str) and declared.isprintable() and declared.strip(" /"):
        return declared.strip(" /")
    return path.split("/")[-2] if "/" in path else None


def _declared_name(file_name: str, text: str) -> object:
    if file_name == "go.mod":
        return _GO_MODULE.findall(text)[0]
    if file_name == "package.json":
        return json.loads(text)["name"]
    tables = tomllib.loads(text)
    return (tables.get("project") or tables.get("package") or tables["tool"]["poetry"])["name"]
