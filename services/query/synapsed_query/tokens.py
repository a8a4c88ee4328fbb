"""Named tokens: a file each in the store's folder, called by the token's hash.

So every replica sees a new or revoked one at once, by one ``stat``, and with no database.
"""

import contextlib
import hashlib
import logging
import os
import re
import secrets
import sys
import time
from pathlib import Path

import msgspec
from filelock import FileLock

from synapsed_query.grant import Claim, Grant
from synapsed_shared.errors import Conflict, InvalidRequest, NotFound
from synapsed_shared.store import Store, write_atomically

logger = logging.getLogger(__name__)

# Lets people and secret scanners tell what one is.
_PREFIX = "synapsed_"
_SECRET = re.compile(_PREFIX + "[0-9a-f]{48}")
_NAME = re.compile(r"\w[\w.@+-]{0,63}")


class Token(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is stored. With a field missing or unknown it is refused, never read as unlimited."""

    name: str
    write: bool
    projects: tuple[Claim, ...] | None
    graphs: tuple[str, ...] | None
    # Unix milliseconds.
    created_at: int


class Tokens:
    def __init__(self, store: Store) -> None:
        self._folder = store.folder / "tokens"
        # A token's file never changes, so only whether it is still there has to be asked again.
        self._grants: dict[str, Grant] = {}

    def find(self, secret: str) -> Grant | None:
        return self.with_digest(_digest(secret))

    def with_digest(self, digest: str) -> Grant | None:
        if not os.access(self._file(digest), os.F_OK):
            self._grants.pop(digest, None)
        elif digest not in self._grants and (token := _read(Path(self._file(digest)))):
            self._grants[digest] = Grant(
                level="write" if token.write else "read",
                name=token.name,
                digest=digest,
                projects=token.projects,
                graphs=token.graphs,
            )
        return self._grants.get(digest)

    def create(
        self,
        name: str,
        *,
        write: bool = False,
        projects: tuple[Claim, ...] | None = None,
        graphs: tuple[str, ...] | None = None,
    ) -> tuple[Token, str]:
        """Gives the secret too, which cannot be had again."""
        if not _NAME.fullmatch(name):
            raise InvalidRequest(
                f"{name!r} cannot name a token. Use up to 64 letters, digits and . _ - + @, "
                "starting with a letter or a digit."
            )
        token = Token(name, write, projects, graphs, time.time_ns() // 1_000_000)
        # With 192 random bits there is nothing to guess, so a slow hash would add nothing.
        secret = _PREFIX + secrets.token_hex(24)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._folder / ".lock", mode=0o600):
            if any(other.name == name for other in self.all()):
                raise Conflict(
                    f"There is already a token {name!r}. Revoke it, or use another name."
                )
            file = Path(self._file(_digest(secret)))
            write_atomically(file, msgspec.json.encode(token))
            _flush(file, self._folder)
        return token, secret

    def revoke(self, name: str) -> Token:
        stored = self._stored()
        for file, token in stored.items():
            if token.name == name:
                file.unlink(missing_ok=True)
                _flush(self._folder)
                return token
        names = ", ".join(sorted(token.name for token in stored.values())) or "none"
        raise NotFound(f"There is no token {name!r}. The tokens are: {names}.")

    def all(self) -> list[Token]:
        return sorted(self._stored().values(), key=lambda token: token.name)

    def _stored(self) -> dict[Path, Token]:
        return {file: token for file in self._folder.glob("*.json") if (token := _read(file))}

    def _file(self, digest: str) -> str:
        return f"{self._folder}{os.sep}{digest}.json"


def is_named(secret: str) -> bool:
    """Whether it has the form of a named token, be it valid or not."""
    return bool(_SECRET.fullmatch(secret))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _read(file: Path) -> Token | None:
    try:
        with contextlib.suppress(FileNotFoundError):
            return msgspec.json.decode(file.read_bytes(), type=Token)
    except ValueError as error:
        logger.warning("%s is damaged, so its token is refused: %s. Delete it.", file, error)
    return None


def _flush(*paths: Path) -> None:
    """A power cut must not bring a revoked token back. Windows cannot flush a folder."""
    for path in paths if sys.platform != "win32" else ():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
