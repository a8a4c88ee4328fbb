"""The source releases that are scored."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple


class Repository(NamedTuple):
    language: str
    package: str
    version: str
    # The folders that are kept, beside the manifest.
    folders: tuple[str, ...]
    # First run after the resolver was finished.
    held_out: bool = False

    @property
    def name(self) -> str:
        return self.package.rpartition("/")[2]

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}" + " (held out)" * self.held_out


REPOSITORIES = (
    Repository("Python", "flask", "3.1.2", ("src", "tests")),
    Repository("Python", "requests", "2.32.3", ("src", "tests")),
    Repository("Python", "rich", "13.9.4", ("rich",)),
    Repository("Python", "tornado", "6.4.2", ("tornado",)),
    Repository("Python", "mkdocs", "1.6.1", ("mkdocs",), held_out=True),
    Repository("TypeScript", "zod", "3.25.76", ("src",)),
    Repository("TypeScript", "rxjs", "7.8.1", ("src",)),
    Repository("TypeScript", "@tanstack/query-core", "5.62.0", ("src",)),
    Repository("TypeScript", "@trpc/server", "10.45.2", ("src",)),
    Repository("TypeScript", "mobx", "6.13.5", ("src",), held_out=True),
)


def fetch(repository: Repository, work: Path) -> Path:
    root = work / "repositories" / repository.name
    if root.exists():
        return root
    package, version = repository.package, repository.version
    if repository.language == "Python":
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", package]
        command = [*pip, f"{package}=={version}"]
    else:
        command = ["npm", "pack", "--silent", "--ignore-scripts", f"{package}@{version}"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        (archive,) = Path(scratch).iterdir()
        with tarfile.open(archive) as tar:
            tar.extractall(Path(scratch, "unpacked"), filter="data")
        (unpacked,) = Path(scratch, "unpacked").iterdir()
        for folder in repository.folders:
            shutil.copytree(unpacked / folder, root / folder)
        if (unpacked / "package.json").exists():
            shutil.copy(unpacked / "package.json", root)
    return root
