"""Source releases from the Python package index, unpacked without running any of their code."""

import shutil
import tempfile
from pathlib import Path

from unearth import PackageFinder


def source_release(folder: Path, package: str, version: str) -> Path:
    root = folder / f"{package}-{version}"
    if not root.exists():
        folder.mkdir(parents=True, exist_ok=True)
        finder = PackageFinder(no_binary=[":all:"], ignore_compatibility=True)
        best = finder.find_best_match(f"{package}=={version}", allow_yanked=True).best
        if best is None:
            raise SystemExit(f"The package index has no source release of {package} {version}.")
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            shutil.move(finder.download_and_unpack(best.link, Path(scratch, "release")), root)
    return root
