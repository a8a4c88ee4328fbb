"""A diff short enough for an agent to read with every memory."""

import difflib
import os
import re

from synapsed_query.anchors.record import Piece

_COMMENT = re.compile(r"\s*(?://|/\*|\*/|[*#](?:\s|$))")
_CONTEXT = 1
_SHOWN_LINES = 24
_SHOWN_WIDTH = 160
# difflib's time grows with the square of this.
_COMPARED_LINES = 300


def short_diff(before: Piece, after: Piece) -> str:
    """Unified hunks, with "@@" between them. Blank lines and a common margin are left out."""
    old, new = (_lines(piece.without_secrets().text) for piece in (before, after))
    shown = _shown(old, new)
    if len(shown) > _SHOWN_LINES and before.kind != "section":
        # A rewritten comment must not crowd out the change itself.
        code = ([line for line in lines if not _COMMENT.match(line)] for lines in (old, new))
        shown = _shown(*code) or shown
    return "\n".join(shown)


def _shown(old: list[str], new: list[str]) -> list[str]:
    start = max(len(os.path.commonprefix([old, new])) - _CONTEXT, 0)  # noqa: RUF071
    old, new = old[start:], new[start:]
    end = max(len(os.path.commonprefix([old[::-1], new[::-1]])) - _CONTEXT, 0)  # noqa: RUF071
    old, new = old[: len(old) - end], new[: len(new) - end]
    diff = difflib.unified_diff(
        old[:_COMPARED_LINES], new[:_COMPARED_LINES], n=_CONTEXT, lineterm=""
    )
    lines = ["@@" if line.startswith("@@") else line for line in list(diff)[3:]]
    shown = [line[:_SHOWN_WIDTH] + "…" * (len(line) > _SHOWN_WIDTH) for line in lines]
    if len(lines) > _SHOWN_LINES or max(len(old), len(new)) > _COMPARED_LINES:
        shown[_SHOWN_LINES:] = ["… and more"]
    return shown


def _lines(text: str) -> list[str]:
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    margin = lines[0].removesuffix(lines[0].lstrip()) if lines else ""
    return [line.removeprefix(margin) for line in lines]
