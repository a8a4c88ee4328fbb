"""Queries, symbols and edits, all drawn from the repository that is being measured."""

import itertools
import random
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

_DEFINITIONS = {
    ".py": "\n\ndef {0}():\n    return 1\n",
    ".go": "\n\nfunc {0}() int {{ return 1 }}\n",
    ".rs": "\n\nfn {0}() -> i32 {{ 1 }}\n",
    ".ts": "\n\nexport function {0}() {{ return 1 }}\n",
}
_FUNCTION = re.compile(
    r"^([ \t]*)(?:(?:pub\S*|export|async) )*(?:def|func|fn|function) (\w+)", re.M
)
_PHRASE = re.compile(r"(?:\b[a-z]{2,} ){4,7}[a-z]{3,}\b")
_GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
_LOCK_ATTEMPTS = 100


class Symbol(NamedTuple):
    path: str
    name: str

    @property
    def scope(self) -> str:
        return f"{self.path}::{self.name}"


class Workload:
    """The files of a repository's main language, and what an agent might ask about them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        found = [path for path in root.rglob("*") if path.suffix in _DEFINITIONS and path.is_file()]
        if not found:
            raise SystemExit(f"{root} has no file that ends in {', '.join(_DEFINITIONS)}.")
        [(suffix, _)] = Counter(file.suffix for file in found).most_common(1)
        self._code = sorted(file for file in found if file.suffix == suffix)
        self.files = [file for file in self._code if 2_000 < file.stat().st_size < 500_000]

    @cached_property
    def phrases(self) -> list[str]:
        """Distinct runs of words from comments and docs, shuffled."""
        rng = random.Random(2)
        sample = rng.sample(self.files, min(len(self.files), 2_000))
        phrases = {phrase for file in sample for phrase in _PHRASE.findall(_text(file))}
        return rng.sample(sorted(phrases), len(phrases))

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Top-level functions whose names are their own, so that a search has one right answer."""
        found = [
            (file, indent, name)
            for file in self._code
            for indent, name in _FUNCTION.findall(_text(file))
        ]
        uses = Counter(name.strip("_").lower() for _, _, name in found)
        usable = set(self.files)
        symbols = [
            Symbol(self.path(file), name)
            for file, indent, name in found
            if not indent and file in usable and len(name) >= 12
            if uses[name.strip("_").lower()] == 1
        ]
        return random.Random(3).sample(symbols, len(symbols))

    def queries(self) -> Iterator[str]:
        return itertools.cycle(self.phrases)

    def path(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()


def define(file: Path, name: str) -> None:
    """Save a file with one more function."""
    with file.open("a") as stream:
        stream.write(_DEFINITIONS[file.suffix].format(name))


def working_copy(source: Path, root: Path) -> Path:
    """A git repository with the source's files. One that is there already loses its edits."""
    if not (root / ".git/refs/heads/main").exists():
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(source, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        git(root, "init", "-qb", "main")
        git(root, "add", "-Af")
        git(root, "commit", "-qm", "Start")
    git(root, "checkout", "-q", ".")
    return root


def git(root: Path, *arguments: str) -> float:
    """Run git once no watcher holds its lock. Returns the ``perf_counter`` at which it began."""
    for _ in range(_LOCK_ATTEMPTS):
        started = time.perf_counter()
        done = subprocess.run([*_GIT, *arguments], cwd=root, capture_output=True, text=True)
        if done.returncode == 0:
            return started
        if "index.lock" not in done.stderr:
            break
        time.sleep(0.1)
    raise RuntimeError(f"git {' '.join(arguments)} failed in {root}: {done.stderr}")


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace")
