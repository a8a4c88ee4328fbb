"""What stays out of the index although git lists it, and why."""

import re

from pathspec import GitIgnoreSpec

from synapsed_shared.errors import InvalidRequest
from synapsed_shared.roles import Role
from synapsed_shared.workspaces import IndexOptions

MAX_CODE_BYTES = 4 * 2**20
MAX_TEXT_BYTES = 2**20
BINARY = "it is a binary file"

_RESCUE = "; an exclude pattern that starts with ! brings it back"
_DATA = r"(?:json|ya?ml|toml|ini|cfg|conf|xml|txt|csv|properties|enc)"
_SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure", ".secrets"})
_SECRET_FILE = re.compile(
    r"\.env(?:rc|[._-].*)?|.*\.env|\.dev\.vars|\.flaskenv|\.vault[-_]?(?:token|pass.*)"
    r"|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|ovpn|tfvars|tfvars\.json|secrets?)"
    r"|.*\.tfstate(?:\..*)?|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^.]*)?|(?:.*\.)?kubeconfig"
    r"|[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|boto|my\.cnf)"
    rf"|\.?(?:credentials|secrets?)|(?:.*[._-])?(?:credentials?|secrets?)(?:\.\w+)?\.{_DATA}"
    r"|(?:service[-_]?account|client[-_]secret).*\.json|(?:auth|tokens?)\.json"
)
_SECRET_TEMPLATE = re.compile(r"[._-](?:example|sample|template|dist)\b")
_BULK_FOLDERS = frozenset(
    ".git .hg .svn node_modules bower_components __pycache__ site-packages .venv .tox .nox "  # noqa: SIM905
    ".mypy_cache .pytest_cache .ruff_cache .gradle .terraform .next .nuxt .svelte-kit .yarn".split()
)
_GENERATED_FILE = re.compile(
    r".*\.(?:lock|lockb|lockfile|po|pot|map|min\.(?:[cm]?js|css)|tsbuildinfo)"
    r"|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go(?:\.work)?\.sum"
    r"|packages\.lock\.json|package\.resolved|pylock(?:\..*)?\.toml"
)
# Only saves reading them: any other binary file is told by its content.
_BINARY_SUFFIXES = frozenset(
    "png jpg jpeg gif bmp ico webp avif svg tif tiff psd pdf zip gz bz2 xz zst 7z tar tgz jar whl "  # noqa: SIM905
    "so dll dylib exe o a class pyc wasm mo woff woff2 ttf otf eot mp3 mp4 mov wav ogg webm db "
    "db-wal db-shm sqlite sqlite3 onnx npy parquet".split()
)
_GENERATED_MARK = re.compile(r"@generated|generated.{0,200}do not edit", re.IGNORECASE | re.DOTALL)
# Small generated files are often the only definition of an API, so they stay.
_GENERATED_BULK_CHARACTERS = 200_000
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----).){0,20000}+)", re.DOTALL
)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16,}")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40}")


class PathRules:
    """Decides from a path alone. Each method gives the reason to skip, or None."""

    def __init__(self, options: IndexOptions, store_paths: frozenset[str] = frozenset()) -> None:
        self._depth = options.depth
        self._store_paths = store_paths
        self._include = _patterns(options.include)
        self._exclude = _patterns(options.exclude)

    def for_folder(self, path: str) -> str | None:
        name = path.rpartition("/")[2]
        if name.lower() in _SECRET_FOLDERS:
            return "it is a folder of credentials"
        if path in self._store_paths:
            return "it is Synapsed's own store"
        if path.count("/") >= self._depth:
            return f"it is over {self._depth} folders deep"
        if self._verdict(path + "/"):
            return "it matches an exclude pattern"
        if name in _BULK_FOLDERS and not self.is_rescued(path + "/"):
            return "it holds dependencies or a tool's output" + _RESCUE
        return None

    def for_file(self, path: str) -> str | None:
        name = path.rpartition("/")[2].lower()
        is_docker_login = path.endswith(".docker/config.json")
        if is_docker_login or (_SECRET_FILE.fullmatch(name) and not _SECRET_TEMPLATE.search(name)):
            return "it may hold secrets"
        if self._verdict(path):
            return "it matches an exclude pattern"
        if self._include and not self._include.match_file(path):
            return "it matches no include pattern"
        if "." in name and name.rpartition(".")[2] in _BINARY_SUFFIXES:
            return "it is an image or a binary file"
        if _GENERATED_FILE.fullmatch(name) and not self.is_rescued(path):
            return "it is a lock file or other generated bulk" + _RESCUE
        return None

    def is_rescued(self, path: str) -> bool:
        """Whether a "!" pattern asks for a path that would count as generated."""
        return self._verdict(path) is False

    def _verdict(self, path: str) -> bool | None:
        return self._exclude.check_file(path).include if self._exclude else None


def too_large(size: int, is_code: bool) -> str | None:
    limit = MAX_CODE_BYTES if is_code else MAX_TEXT_BYTES
    return f"it is larger than {limit // 2**20} MiB" if size > limit else None


def looks_generated(text: str, language: str | None, role: Role) -> str | None:
    # Prose has a paragraph to a line, and other languages' long lines are data amid real code.
    may_be_minified = language in (None, "javascript") and role != Role.PROSE
    if may_be_minified and len(text) > 5_000 and len(text) > 300 * (text.count("\n") + 1):
        return "it is minified" + _RESCUE
    if len(text) > _GENERATED_BULK_CHARACTERS and _GENERATED_MARK.search(text, 0, 2_000):
        return "it is generated bulk" + _RESCUE
    return None


def without_private_keys(text: str) -> str:
    """Blank out each private key, keeping its lines."""

    def blank(block: re.Match[str]) -> str:
        if not _KEY_LINE.search(block[1]):
            return block[0]
        return block[0].removesuffix(block[1]) + _KEY_MATERIAL.sub("REDACTED", block[1])

    return _PRIVATE_KEY.sub(blank, text) if "PRIVATE KEY" in text else text


def _patterns(lines: tuple[str, ...]) -> GitIgnoreSpec | None:
    try:
        return GitIgnoreSpec.from_lines(lines) if lines else None
    except ValueError as error:
        raise InvalidRequest(f"{error}. Write patterns as in a .gitignore file.") from None
