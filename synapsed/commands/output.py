"""Printing. Text from a repository or a memory is never allowed to steer the terminal."""

import re
import sys
from collections.abc import Callable, Iterable

import msgspec

# Control characters but tab and newline, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_notices: list[Callable[[str], None]] = []


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{printable(line)}\n" for line in lines))
    sys.stdout.flush()


def print_json(value: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    escaped = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    sys.stdout.buffer.write(f"{escaped}\n".encode())
    sys.stdout.flush()


def notice(text: str) -> None:
    """Tell the user something that is not the command's result."""
    if _notices:
        _notices[-1](text)
    else:
        print(printable(text), file=sys.stderr, flush=True)


def divert_notices(take: Callable[[str], None]) -> None:
    """A service's stderr is its log, where every line has to keep the log's format."""
    _notices.append(take)


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
