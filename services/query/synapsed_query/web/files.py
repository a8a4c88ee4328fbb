"""The files of the web UI by their addresses. They hold no data, so they need no token."""

from dataclasses import dataclass
from pathlib import Path

PAGES = ("search", "memory", "review", "graph", "statistics")

_FOLDER = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows may take JavaScript for plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class File:
    content: bytes
    media_type: str


def web_files() -> dict[str, File]:
    """Read once, so that no address reaches the disk and an upgrade never mixes two versions."""
    files = {
        f"/static/{path.relative_to(_FOLDER).as_posix()}": File(path.read_bytes(), media_type)
        for path in _FOLDER.rglob("*")
        if (media_type := _MEDIA_TYPES.get(path.suffix))
    }
    shell = files.pop("/static/index.html")
    return files | {f"/{page}": shell for page in ("", *PAGES)}
