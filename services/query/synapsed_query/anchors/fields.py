"""The fields that a class's body gives a value. The index has no symbol for them."""

import re
from collections.abc import Sequence

# Modifiers and a type, the name and an annotation. Not a line with several statements.
_FIELD = re.compile(r"\s*(?:[\w<>\[\],.?@]+\s+)*#?([\w$]+)[?!]?\s*(?::[^=]*)?=(?!=|.*;\s*\S)")
_STRING_OR_COMMENT = re.compile(
    r"""("{3}|\'{3}|`)[\s\S]*?(?:\1|\Z)|(["'])(?:\\.|[^\\\n])*?(?:\2|$)"""
    r"|/\*[\s\S]*?(?:\*/|\Z)|(?://|#(?!\w)).*",
    re.MULTILINE,
)


def fields_in(shell: Sequence[str]) -> dict[str, list[str]]:
    """The lines of each, by name, from those of a class without its methods."""
    bare = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), "\n".join(shell))
    lines = bare.split("\n")
    margins = sorted({_margin(line) for line in lines if re.match(r"\s*[\w#@$]", line)})
    if len(margins) < 2:
        return {}
    fields: dict[str, list[str]] = {}
    current: list[str] | None = None
    depth = 0
    for line, code in zip(shell, lines, strict=True):
        if depth <= 0 and re.match(r"\s*[\w#@$}]", code) and _margin(code) <= margins[1]:
            field = _FIELD.match(code) if _margin(code) == margins[1] else None
            current, depth = (fields.setdefault(field[1], []) if field else None), 0
        if current is not None:
            current.append(line)
            depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
    return fields


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip())
