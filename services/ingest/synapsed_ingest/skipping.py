"""What stays out of the index for its size or content, and why."""

import re

from synapsed_shared.credentials import issued_key_kind
from synapsed_shared.index_format import RESCUE
from synapsed_shared.roles import Role
from synapsed_shared.source_text import MAX_CODE_BYTES

MAX_TEXT_BYTES = 2**20
BINARY = "it is a binary file, or over 1% of it is raw control characters"

_GENERATED_MARK = re.compile(r"@generated|generated.{0,200}do not edit", re.IGNORECASE | re.DOTALL)
# Small generated files are often the only definition of an API, so they stay.
_GENERATED_BULK_CHARACTERS = 200_000
_SETTINGS_FILE = re.compile(
    r"(?:\.(?:jsonc?|ya?ml|toml|ini|cfg|conf|config|properties)|(?:^|/)\.[^./]+)$", re.IGNORECASE
)
# Anything longer is data, and slow to search for keys.
_SETTINGS_CHARACTERS = 50_000


def too_large(size: int, is_code: bool) -> str | None:
    limit = MAX_CODE_BYTES if is_code else MAX_TEXT_BYTES
    return f"it is larger than {limit // 2**20} MiB" if size > limit else None


def holds_key(path: str, text: str) -> str | None:
    """A settings file with a live key in it is a credential file, whatever its name."""
    is_settings = len(text) <= _SETTINGS_CHARACTERS and _SETTINGS_FILE.search(path)
    kind = issued_key_kind(text) if is_settings else None
    return kind and f"it holds {kind}"


def looks_generated(text: str, language: str | None, role: Role) -> str | None:
    # Prose has a paragraph to a line, and other languages' long lines are data amid real code.
    may_be_minified = language in (None, "javascript") and role != Role.PROSE
    if may_be_minified and len(text) > 5_000 and len(text) > 300 * (text.count("\n") + 1):
        return "it is minified" + RESCUE
    if len(text) > _GENERATED_BULK_CHARACTERS and _GENERATED_MARK.search(text, 0, 2_000):
        return "it is generated bulk" + RESCUE
    return None
