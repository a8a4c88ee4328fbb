"""What may be stored: text of a sane size that holds no credential."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from synapsed_shared.credentials import credential_kind
from synapsed_shared.errors import InvalidRequest

MAX_TEXT_CHARACTERS = 100_000
MAX_METADATA_CHARACTERS = 65_536
MAX_LABEL_CHARACTERS = 200

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


class HoldsCredential(InvalidRequest):
    def __init__(self, what: str, kind: str) -> None:
        super().__init__(
            f"The {what} holds {kind}, so nothing was stored. "
            "Leave the secret out, and say where it is kept instead."
        )
        self.what, self.kind = what, kind


def checked_text(text: str, what: str = "text", limit: int = MAX_TEXT_CHARACTERS) -> str:
    if not text.strip():
        raise InvalidRequest(f"The {what} is empty.")
    return checked_string(text, what, limit)


def checked_string(text: str, what: str, limit: int = MAX_TEXT_CHARACTERS) -> str:
    """It may be empty."""
    if len(text) > limit:
        raise InvalidRequest(
            f"The {what} has {len(text):,} characters, and at most {limit:,} are stored. "
            "Shorten or split it."
        )
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise InvalidRequest(f"The {what} holds a NUL or half a character. Send plain text.")
    if kind := credential_kind(text):
        raise HoldsCredential(what, kind)
    return text


def checked_tags(tags: Iterable[str]) -> tuple[str, ...]:
    distinct = dict.fromkeys(filter(None, map(str.strip, tags)))
    return tuple(checked_text(tag, "tag", MAX_LABEL_CHARACTERS) for tag in distinct)


def checked_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """As it will read back from JSON."""
    try:
        text = msgspec.json.encode(metadata).decode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequest(f"The metadata cannot be written as JSON: {error}.") from None
    return msgspec.json.decode(checked_json(text, "metadata", MAX_METADATA_CHARACTERS), type=dict)


def checked_json(text: str, what: str, limit: int = MAX_TEXT_CHARACTERS) -> str:
    """Its strings are also checked unescaped, or a key that starts a line would go unseen."""
    for string in _JSON_STRING.findall(checked_string(text, what, limit)):
        if "\\" in string and (kind := credential_kind(msgspec.json.decode(string))):
            raise HoldsCredential(what, kind)
    return text
