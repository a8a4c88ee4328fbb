"""Editing TOML so that the rest of the file stays as it is."""

import contextlib
import difflib
import itertools
import tomllib
from collections.abc import Sequence
from typing import Any

import tomlkit

Keys = Sequence[str | int]

load = tomllib.loads


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a key of a table that exists."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if isinstance(value, dict):
        # A new table goes at the end, unless its parent is written in a way that forbids that.
        table = value
        for key in reversed(keys):
            table = {key: table}
        gap = newline if text else ""
        rendered = tomlkit.dumps(table).replace("\n", newline)
        # A file with no final newline is given none.
        if text and not text.endswith("\n"):
            rendered = newline + rendered.removesuffix(newline)
        with contextlib.suppress(tomllib.TOMLDecodeError):
            load(appended := text + gap + rendered)
            return appended
        inline = tomlkit.inline_table()
        inline.update(value)
        value = inline
    document = _document(text)
    _table(document, keys[:-1])[keys[-1]] = value
    edited = document.as_string()
    uses_only_crlf = newline == "\r\n" and text.count("\n") == text.count("\r\n")
    return edited.replace("\r\n", "\n").replace("\n", newline) if uses_only_crlf else edited


def remove(text: str, keys: Keys) -> str:
    document = _document(text)
    del _table(document, keys[:-1])[keys[-1]]
    old, new = text.splitlines(keepends=True), document.as_string().splitlines(keepends=True)
    lines: list[str] = []
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        lines += new[new_start:new_end]
        if tag == "delete":
            # To tomlkit, comments after a table's last key are the table's. They are the next's.
            after = [*itertools.takewhile(_is_no_setting, reversed(old[start:end]))][::-1]
            if (after or end == len(old)) and lines and not lines[-1].strip():
                lines.pop()
            lines += after
    edited = "".join(lines)
    return edited if text.endswith("\n") else edited.removesuffix("\n").removesuffix("\r")


def has_comments(text: str, keys: Keys) -> bool:
    """An emptied table is kept whenever it is written at all, so the answer only has to be safe."""
    return bool(text.strip())


def _document(text: str) -> tomlkit.TOMLDocument:
    document = tomlkit.parse(text)
    if document.as_string() != text:
        raise ValueError("its tables are in an order that an edit would not keep")
    return document


def _table(document: Any, keys: Keys) -> Any:
    for key in keys:
        document = document[key]
    return document


def _is_no_setting(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")
