"""Keeping secrets out of text that is logged or shown."""

import re
from urllib.parse import quote, unquote

from synapsed_shared.settings import Settings

# A password may hold an "@" that nobody escaped, so the last one ends it.
_URL_PASSWORD = r"(://[^\s/:@]{0,256}:)(\S{1,1024})(?=@)"
_NAMED = r"((?:token|session_id|password|api[_-]?key)=|bearer )([^\s&\"'`]+)"
_OUR_TOKEN = r"synapsed_[0-9a-f]{48}"
_SECRET = re.compile(f"{_URL_PASSWORD}|{_NAMED}|{_OUR_TOKEN}", re.IGNORECASE)
# A shorter one, such as "test", would blot out ordinary words.
_SHORTEST_LITERAL = 8

_literals: set[str] = set()


def redact(text: str) -> str:
    """Hide this process's own secrets, and whatever has the form of one."""
    for literal in _literals:
        text = text.replace(literal, "***")
    return without_passwords(text)


def without_passwords(text: str) -> str:
    return _SECRET.sub(r"\1\3***", text)


def keep_secret(settings: Settings, *others: str) -> None:
    """Have :func:`redact` know these secrets in whatever form a library quotes them."""
    global _literals
    urls = f"{settings.database_url} {settings.redis_url} {settings.embedding_url}"
    passwords = [match[2] or match[4] or "" for match in _SECRET.finditer(urls)]
    secrets = [settings.token, settings.embedding_api_key, *passwords, *others]
    forms = {form for s in secrets for form in (s, unquote(s), quote(s, "", errors="replace"))}
    # Replaced, not changed, since another thread may be logging.
    _literals = _literals | {form for form in forms if len(form) >= _SHORTEST_LITERAL}
