"""Other programs' files: edited in memory, checked, and only then replaced."""

import contextlib
import copy
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from synapsed.clients import json_text, toml_text
from synapsed.clients.json_text import Keys
from synapsed_shared.errors import Conflict, InvalidRequest

# ~/.claude.json keeps each project's history, and reaches a few megabytes.
MAX_BYTES = 32 * 2**20
_BOM = "\ufeff"


class File:
    """A text file, with the changes that are planned for it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # One line a change. They never quote the rest of the file, which may hold secrets.
        self.changes: list[str] = []
        self._original = self._read()
        # None when it does not exist, or is to be deleted.
        self.text: str | None = None
        self._bom = ""
        if self._original is not None:
            try:
                text = self._original.decode()
            except UnicodeDecodeError:
                raise self.refusal("it is not UTF-8 text", "Save it as UTF-8") from None
            self._bom, self.text = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)

    @property
    def existed(self) -> bool:
        return self._original is not None

    def check_writable(self) -> None:
        target = self.path.resolve()
        folder = next(folder for folder in target.parents if folder.exists())
        if not folder.is_dir():
            raise self.refusal(f"{folder} is not a folder", "Move that away")
        if not all(os.access(path, os.W_OK) for path in [folder, target][: 1 + self.existed]):
            raise self.refusal("it or its folder is read-only", "Make it writable")

    def save(self) -> None:
        """Write through any link, keeping permissions and owner."""
        if self._read() != self._original:
            raise Conflict(f"Another program has just changed {self.path}. Run this again.")
        if self.text is None:
            self.path.unlink()
            return
        target, content = self.path.resolve(), (self._bom + self.text).encode()
        target.parent.mkdir(parents=True, exist_ok=True)
        # Replacing a file would part it from its other names.
        if not self.existed or target.stat().st_nlink > 1:
            target.write_bytes(content)
            return
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".synapsed-") as folder:
            draft, status = Path(folder, target.name), target.stat()
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if hasattr(os, "chown"):
                with contextlib.suppress(PermissionError):
                    os.chown(draft, status.st_uid, status.st_gid)
            shutil.copystat(target, draft)
            draft.touch()
            os.replace(draft, target)

    def refusal(self, cause: str, remedy: str = "Mend it") -> InvalidRequest:
        return InvalidRequest(f"Cannot use {self.path}: {cause}. {remedy}, then run this again.")

    def _read(self) -> bytes | None:
        try:
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise self.refusal("it is not a file", "Move it away")
            if status.st_size > MAX_BYTES:
                raise self.refusal(f"it is over {MAX_BYTES // 2**20} MiB", "Trim it")
            return self.path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self.refusal(str(error.strerror).lower()) from None


class Config(File):
    """A JSON or TOML file. An edit stands only if the result reads back as was meant."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._syntax = toml_text if path.suffix == ".toml" else json_text
        with self._refusing():
            self._data = self._syntax.load(self.text or "")

    def get(self, keys: Keys) -> Any:
        """None if it is not there."""
        value = self._data
        for depth, key in enumerate(keys):
            kind, noun = (list, "a list") if isinstance(key, int) else (dict, "a table of settings")
            if not isinstance(value, kind):
                raise self.refusal(f"{_name(keys[:depth]) or 'its top level'} is not {noun}")
            value = (dict(enumerate(value)) if isinstance(value, list) else value).get(key)
            if value is None:
                break
        return value

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value, making what should hold it. The index after a list's last appends."""
        old = self.get(keys)
        if old == value:
            return
        self.changes.append(
            f"{'+' if old is None else '~'} {_name(keys)} = {json.dumps(value, ensure_ascii=False)}"
        )
        while self.get(keys[:-1]) is None:
            keys, value = keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value}
        parent = self.get(keys[:-1])
        if isinstance(parent, list) and keys[-1] == len(parent):
            parent.append(None)
        parent[keys[-1]] = copy.deepcopy(value)
        with self._refusing():
            self._adopt(self._syntax.put(self.text or "", keys, value), keys)

    def remove(self, keys: Keys) -> None:
        """Take a value out, and with it each container, or the file, that then holds nothing."""
        self.changes.append(f"- {_name(keys)}")
        with self._refusing():
            while keys:
                del self.get(keys[:-1])[keys[-1]]
                self._adopt(text := self._syntax.remove(self.text or "", keys), keys)
                keys = keys[:-1]
                if self.get(keys) or self._syntax.has_comments(text, keys):
                    return
                if not self._data:
                    break
        if not self.path.is_symlink():
            self.text = None

    def _adopt(self, text: str, keys: Keys) -> None:
        data = self._syntax.load(text)
        # A TOML table that has no header of its own goes with its last member.
        if keys[0] not in data and self._data.get(keys[0]) == {}:
            del self._data[keys[0]]
        # Compared as text, since nan is equal to nothing.
        if _canonical(data) != _canonical(self._data):
            raise ValueError("an edit would change more than was meant")
        self.text = text

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            raise self.refusal("it is nested too deeply") from None
        except ValueError as error:
            raise self.refusal(str(error)) from None


def _canonical(data: Any) -> str:
    return json.dumps(data, sort_keys=True, default=repr)


def _name(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
