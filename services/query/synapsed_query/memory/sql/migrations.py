"""The scripts that bring a database from one format to the next."""

from functools import cache
from importlib import resources

import msgspec

from synapsed_shared.errors import InvalidRequest


class Migration(msgspec.Struct):
    database: str
    from_version: int
    to_version: int
    # The copy made first. None when there was nothing to change or nothing to lose.
    backup: str | None = None


@cache
def migration_scripts(package: str) -> list[str]:
    """The nth takes a database from version n - 1 to version n."""
    files = (resources.files(package) / "migrations").iterdir()
    scripts = sorted((file for file in files if file.name.endswith(".sql")), key=lambda f: f.name)
    return [script.read_text("utf-8") for script in scripts]


def check_version(location: object, version: int, scripts: list[str]) -> int:
    if version > len(scripts):
        raise InvalidRequest(
            f"{location} was written by a newer Synapsed (format {version}; this one knows up to "
            f"{len(scripts)}), and was left as it is. Upgrade Synapsed to use it."
        )
    return version
