"""From a file in a repository to the text that may be kept of it."""

import io
import os
import re
from pathlib import Path
from typing import BinaryIO

MAX_CODE_BYTES = 4 * 2**20

# A file may have become a link or a pipe since it was listed.
_OPEN_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK"))
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----).){0,20000}+)", re.DOTALL
)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16,}")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40}")


def open_file(path: Path) -> BinaryIO:
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | _OPEN_FLAGS))


def decoded(content: bytes) -> str | None:
    """With "\\n" for each line end. None for a binary file."""
    # Slow to import, and only parser processes need it.
    import chardet

    # Among all it knows, a short file is taken for DOS Arabic or Mac Roman, and ASCII for HZ.
    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    encoding = chardet.detect(content, encoding_era=era, max_bytes=len(content) or 1)["encoding"]
    if encoding is None:
        return None
    return io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace").read()


def without_private_keys(text: str) -> str:
    """Blank out each private key, keeping its lines."""

    def blank(block: re.Match[str]) -> str:
        if not _KEY_LINE.search(block[1]):
            return block[0]
        return block[0].removesuffix(block[1]) + _KEY_MATERIAL.sub("REDACTED", block[1])

    return _PRIVATE_KEY.sub(blank, text) if "PRIVATE KEY" in text else text
