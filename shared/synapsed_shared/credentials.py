"""Recognising a credential in text, so that it is not stored. Talk about credentials passes."""

import hashlib
import re

_START = r"(?<![A-Za-z0-9_-])"
_JWT = "a JSON Web Token"
# Formats whose issuers give them a prefix. The group is the random part.
_FORMATS = {
    "an AWS access key": r"(?:AKIA|ASIA)([A-Z0-9]{16})\b",
    "a GitHub token": r"(?:gh[pousr]_|github_pat_)(\w{30,})",
    "a GitLab token": r"glpat-([\w-]{20,})",
    "a Slack token": r"(?:xox[abeprs]|xapp)-(\d[\w-]{15,})",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w{1,20}/B\w{1,20}/(\w{20,})",
    "a Stripe key": r"(?:[rs]k_(?:live|test)|whsec)_([A-Za-z0-9]{20,})",
    "an Anthropic API key": r"sk-ant-([\w-]{24,})",
    "an OpenAI API key": r"sk-(?:(?:proj|svcacct|admin)-|(?=[A-Za-z0-9]{32}))([\w-]{32,})",
    "a Google API key": r"(?:AIza|GOCSPX-|ya29\.)([\w-]{28,})",
    "an npm token": r"npm_([A-Za-z0-9]{36,})",
    "a PyPI token": r"pypi-(AgE[\w-]{40,})",
    "a Hugging Face token": r"hf_([A-Za-z0-9]{34,})",
    "a SendGrid key": r"SG\.([\w-]{22}\.[\w-]{40,})",
    "a Synapsed token": r"synapsed_([0-9a-f]{48})",
    _JWT: r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.([\w-]{16,})",
}
_TOKENS = {kind: re.compile(_START + form, re.ASCII) for kind, form in _FORMATS.items()}
_MASKED = re.compile(r"[xX_.-]+|.*(?:YOUR|your)[_-].*")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\r?\n|\\[rn])\s{0,40}[A-Za-z0-9+/]{4}|\s{0,4}[A-Za-z0-9+/]{16})"
)
_URL_PASSWORD = re.compile(r"://([^\s:/@]{0,100}):([^\s/@]{3,200})@[\w\[]")
_AUTHORIZATION = re.compile(r"\b(?:Bearer|Authorization: *(?:Basic|[Tt]oken)) +([\w.~+/=-]{20,})")
_ASSIGNMENT = re.compile(
    r"(passw(?:or)?d|passphrase|secret|token|(?:api|access|account|secret|private)[ _-]?key)"
    r"""["'`]?(?: {0,3}[:=] {0,3}| is )["'`]?([^\s"'`,;]{8,200})""",
    re.IGNORECASE,
)
# However it is spaced, wrapped or quoted, so that a formatter has no say in what is masked.
_QUOTED_ASSIGNMENT = re.compile(
    r"""(passw(?:or)?d|passphrase|secret|token|(?:api|access|account|secret|private)[_-]?key)"""
    r"""["']?\]?\s{0,80}(?::\s{0,80}\w{1,20}\s{0,80}=|:=|=>|[:=])[\s(]{0,200}"""
    r"""b?["'`]([^\s"'`\\]{8,200})["'`]""",
    re.IGNORECASE,
)
_IN_SECRET_NAMES = ("pass", "secret", "token", "key")
# One pass, for the usual text that holds none of them.
_ANY_TOKEN = re.compile("|".join(_FORMATS.values()), re.ASCII)
_PLACEHOLDER = re.compile(
    r"example|x{4}|\*{3}|\.{3}|…|your|changeme|redacted|placeholder|dummy|^[$%]|[<{(\[]",
    re.IGNORECASE,
)
_STOCK_PASSWORDS = frozenset({"pass", "passwd", "password", "pwd", "secret", "token", "test"})
_KIND_CHANGE = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|(?<![A-Za-z0-9])[A-Z]{3,}(?![a-z])")


def credential_kind(text: str) -> str | None:
    """The kind of secret that ``text`` evidently holds, such as "a GitHub token", or None."""
    if _PRIVATE_KEY.search(text):
        return "a private key"
    for kind, pattern in _TOKENS.items():
        if any(not _MASKED.fullmatch(value) for value in pattern.findall(text)):
            return kind
    for user, password in _URL_PASSWORD.findall(text):
        if _is_real_password(user, password):
            return "a password in a URL"
    if any(map(_looks_random, _AUTHORIZATION.findall(text))):
        return "an authorization token"
    for name, value in _ASSIGNMENT.findall(text):
        if name.lower().startswith("pass"):
            if _looks_like_password(value.rstrip(".")):
                return "a password"
        elif _looks_random(value):
            return "a secret key or token"
    return None


def issued_key_kind(text: str) -> str | None:
    """Only what cannot be mistaken: a key in its issuer's format. Sample JWTs are everywhere."""
    for kind, pattern in _TOKENS.items():
        keys = pattern.findall(text) if kind != _JWT else ()
        if not all(_MASKED.fullmatch(key) or _is_placeholder(key) for key in keys):
            return kind
    return None


def masked(code: str) -> str:
    """With a digest in place of each evident credential, so that a change to one still shows."""
    for pattern in _TOKENS.values() if _ANY_TOKEN.search(code) else ():
        code = pattern.sub(lambda found: _mask(found, not _is_placeholder(found[1])), code)
    code = _URL_PASSWORD.sub(_mask_url, code)
    # Far quicker than the pattern, which has to ignore case.
    if not any(map(code.casefold().__contains__, _IN_SECRET_NAMES)):
        return code
    return _QUOTED_ASSIGNMENT.sub(lambda found: _mask(found, _is_secret(*found.groups())), code)


def _mask_url(found: re.Match[str]) -> str:
    is_joined_by_code = any(quote in found[0] for quote in "\"'`")
    return _mask(found, not is_joined_by_code and _is_real_password(*found.groups()))


def _mask(found: re.Match[str], is_secret: bool) -> str:
    """Its last group is the secret. A short one's digest is too short to confirm a guess."""
    if not is_secret:
        return found[0]
    start, end = found.span(found.re.groups)
    digest = hashlib.sha256(ascii(found.string[start:end]).encode()).hexdigest()
    mask = "redacted_" + digest[: 4 if end - start < 20 else 8]
    return found.string[found.start() : start] + mask + found.string[end : found.end()]


def _is_secret(name: str, value: str) -> bool:
    return _looks_like_password(value) if name.lower().startswith("pass") else _looks_random(value)


def _is_real_password(user: str, password: str) -> bool:
    is_stock = password.lower() in {user.lower(), *_STOCK_PASSWORDS}
    return not is_stock and not _is_placeholder(password)


def _is_placeholder(value: str) -> bool:
    return len(set(value)) < 3 or bool(_PLACEHOLDER.search(value))


def _looks_random(value: str) -> bool:
    """Unlike a name or a path, it keeps switching between cases and digits, and has few words."""
    return (
        len(value) >= 16
        and not _is_placeholder(value)
        and len(_KIND_CHANGE.findall(value)) >= max(4, len(value) / 8)
        and sum(map(len, _WORD.findall(value))) < len(value) * 0.6
    )


def _looks_like_password(value: str) -> bool:
    # "argon2id-hashed", "settings.DB_PASSWORD2" and "vault/db1" say how or where it is kept.
    describes = re.search(r"[./_:]|-[a-z]+$|^(?:argon|pbkdf|sha|base)\d", value, re.IGNORECASE)
    mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return _looks_random(value) or bool(mixed and not describes and not _is_placeholder(value))
