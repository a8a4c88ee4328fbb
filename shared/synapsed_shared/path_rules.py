"""Which paths stay out of the index, and so out of every answer, although git lists them."""

import re

from synapsed_shared.index_format import RESCUE
from synapsed_shared.patterns import compile_patterns
from synapsed_shared.workspaces import SECRET_FOLDERS, IndexOptions

_DATA = r"(?:json|ya?ml|toml|ini|cfg|conf|xml|txt|csv|properties|enc)"
_SECRET_FILE = re.compile(
    r"\.env(?:rc|[._-].*)?|.*\.env|\.dev\.vars|\.flaskenv|\.vault[-_]?(?:token|pass.*)"
    r"|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|ovpn|tfvars|tfvars\.json|secrets?)"
    r"|.*\.tfstate(?:\..*)?|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^.]*)?|(?:.*\.)?kubeconfig"
    r"|[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|boto|my\.cnf)"
    rf"|\.?(?:credentials|secrets?)|(?:.*[._-])?(?:credentials?|secrets?)(?:\.\w+)?\.{_DATA}"
    r"|(?:service[-_]?account|client[-_]secret).*\.json|(?:auth|tokens?)\.json"
    r"|env\.(?:local|dev|development|prod|production|staging)|\.renviron|local\.settings\.json"
    r"|\.(?:authinfo|databrickscfg|ftpconfig|sentryclirc|terraformrc|token|\w+_history)"
    r"|terraform\.rc|rclone\.conf|sftp(?:-config)?\.json|wp-config\.php|.*\.(?:har|publishsettings)"
    r"|key(?:store)?\.properties|.*accesskeys\.csv"
    r"|(?:.*[._-])?(?:(?:api|secret)[_-]?keys?|password|token)\.txt|(?:passwords|cookies)\.txt"
)
_SECRET_PATHS = (".docker/config.json", ".config/gh/hosts.yml")
# What editors and people add to the name of a copy.
_COPY = re.compile(
    r"(?:~|\.(?:bak|backup|old|orig|save|swp|tmp|\d+)| copy(?: \d+)?| \(\d+\))(?=\.|$)"
)
# Translations, design tokens, workflows and type declarations share names with credential files.
_ONLY_NAMED_SO = re.compile(
    r"(?:^|/)(?:locales?|i18n|l10n|langs?|translations)/.*\.(?:json|ya?ml)$"
    r"|(?:^|/)(?:design[^/]*|themes?|styles?)/(?:.*/)?tokens\.json$"
    r"|(?:^|/)\.github/workflows/[^/]*\.ya?ml$|\.d\.ts$|\.schema\.json$"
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


class PathRules:
    """Decides from a path alone. Each method gives the reason to skip, or None."""

    def __init__(self, options: IndexOptions, store_paths: frozenset[str] = frozenset()) -> None:
        self._depth = options.depth
        self._store_paths = store_paths
        self._include = compile_patterns(options.include)
        self._exclude = compile_patterns(options.exclude)

    def admits(self, path: str) -> bool:
        """Whether nothing speaks against a file, or against any folder that it is in."""
        folders = (path[:end] for end, character in enumerate(path) if character == "/")
        return not (self.for_file(path) or any(map(self.for_folder, folders)))

    def for_folder(self, path: str) -> str | None:
        name = path.rpartition("/")[2]
        if name.lower() in SECRET_FOLDERS:
            return "it is a folder of credentials"
        if path in self._store_paths:
            return "it is Synapsed's own store"
        if path.count("/") >= self._depth:
            return f"it is over {self._depth} folders deep"
        if self._verdict(path + "/"):
            return "it matches an exclude pattern"
        if name in _BULK_FOLDERS and not self.is_rescued(path + "/"):
            return "it holds dependencies or a tool's output" + RESCUE
        return None

    def for_file(self, path: str) -> str | None:
        name = path.rpartition("/")[2].lower()
        if _may_hold_secrets(path, name):
            return "it may hold secrets"
        if self._verdict(path):
            return "it matches an exclude pattern"
        if self._include and not self._include.match_file(path):
            return "it matches no include pattern"
        if "." in name and name.rpartition(".")[2] in _BINARY_SUFFIXES:
            return "it is an image or a binary file"
        if _GENERATED_FILE.fullmatch(name) and not self.is_rescued(path):
            return "it is a lock file or other generated bulk" + RESCUE
        return None

    def is_rescued(self, path: str) -> bool:
        """Whether a "!" pattern asks for a path that would count as generated."""
        return self._verdict(path) is False

    def _verdict(self, path: str) -> bool | None:
        return self._exclude.check_file(path).include if self._exclude else None


def _may_hold_secrets(path: str, name: str) -> bool:
    if path.endswith(_SECRET_PATHS):
        return True
    return bool(_SECRET_FILE.fullmatch(_COPY.sub("", name))) and not (
        _SECRET_TEMPLATE.search(name) or _ONLY_NAMED_SO.search(path)
    )
