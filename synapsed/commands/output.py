"""Printing. Text from a repository or a memory is never allowed to steer the terminal."""

import contextlib
import re
import sys
from collections.abc import Iterable

import msgspec

# Control characters but tab and newline, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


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
    print(printable(text), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def log_to_stderr(timestamps: bool = True) -> None:
    """Show our own progress, and only the warnings of libraries."""
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            # A closed terminal must not take the service down with it.
            with contextlib.suppress(OSError):
                notice(self.format(record))

    handler = Handler()
    layout = "%(asctime)s %(levelname)s %(message)s" if timestamps else "%(message)s"
    handler.setFormatter(logging.Formatter(layout, "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("synapsed", "synapsed_ingest", "synapsed_query", "synapsed_shared"):
        logging.getLogger(package).setLevel(logging.INFO)
