"""Scope URIs, such as ``proj:app/file:src/auth.py/sym:Session.refresh``."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

import msgspec

from synapsed_shared.errors import InvalidRequest

_SEGMENT_START = re.compile(r"/(?=(?:proj|pkg|dir|file|sym|commit):)")
# With ":" escaped, no value can look like the start of a segment.
_AWKWARD = re.compile(r"[%:\x00-\x1f\x7f]|[/\s]\Z")
_EXAMPLE = "proj:NAME/file:src/auth.py/sym:Session.refresh"


class Scope(msgspec.Struct, frozen=True):
    """A project, or one package, folder, file, symbol or commit in it."""

    project: str
    # From the workspace root, with "/".
    path: str = ""
    symbol: str = ""
    is_directory: bool = False
    package: str = ""
    commit: str = ""

    def __str__(self) -> str:
        return f"proj:{_escape(self.project)}{self.local}"

    @property
    def local(self) -> str:
        """The scope without its project: "" or text that starts with "/"."""
        local = f"/pkg:{_escape(self.package)}" if self.package else ""
        if self.path:
            local += f"/{'dir' if self.is_directory else 'file'}:{_escape(self.path)}"
        if self.symbol:
            local += f"/sym:{_escape(self.symbol)}"
        return f"{local}/commit:{_escape(self.commit)}" if self.commit else local

    def covers(self, other: "Scope") -> bool:
        """Whether ``other`` is this scope or lies below it. Only whole names match."""
        return (
            self.project == other.project
            and self.package in ("", other.package)
            and other.commit.startswith(self.commit)
            and _continues(other.path, self.path, "/")
            and _continues(other.symbol, self.symbol, ".~")
        )


def parse_scope(text: str) -> Scope:
    """Read a scope URI. A path may be one ``file:`` value or a ``dir:`` followed by ``file:``."""
    text = text.strip()
    if not text.startswith("proj:"):
        raise InvalidRequest(f"The scope {text!r} must start with 'proj:', as in {_EXAMPLE}.")
    values: dict[str, list[str]] = {}
    for segment in _SEGMENT_START.split(text):
        kind, _, value = segment.partition(":")
        value = value.rstrip("/")
        if not value or ":" in value:
            raise InvalidRequest(
                f"The scope {text!r} has a bad part, {segment!r}. Each part is proj:, pkg:, dir:, "
                f"file:, sym: or commit: and a name, with ':' written %3A, as in {_EXAMPLE}."
            )
        values.setdefault(kind, []).append(unquote(value))
    if len(values["proj"]) > 1:
        raise InvalidRequest(f"The scope {text!r} names two projects. Give each its own scope.")
    path = clean_path("/".join(values.get("dir", []) + values.get("file", [])))
    return Scope(
        project=values["proj"][0],
        path=path,
        symbol=".".join(values.get("sym", [])),
        is_directory=bool(path) and "file" not in values,
        # A path starts at the workspace root, so a package before it adds nothing.
        package="" if path else values.get("pkg", [""])[-1],
        commit=values.get("commit", [""])[-1],
    )


def scope_matches(scope: str, prefixes: Iterable[str]) -> bool:
    """Whether ``scope`` equals one of ``prefixes`` or lies below one."""
    parsed = parse_scope(scope)
    return any(parse_scope(prefix).covers(parsed) for prefix in prefixes)


def clean_path(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def _escape(value: str) -> str:
    if value.isprintable() and "%" not in value and ":" not in value and value[-1:] not in "/ ":
        return value
    return _AWKWARD.sub(lambda match: quote(match[0], safe=""), value)


def _continues(value: str, prefix: str, boundaries: str) -> bool:
    if not prefix or value == prefix:
        return True
    return value.startswith(prefix) and value[len(prefix)] in boundaries
