"""Installing the agent skill, without ever overwriting a copy that someone has edited."""

import hashlib
import re
from pathlib import Path
from typing import Literal

from synapsed.clients.files import File
from synapsed.clients.table import SERVER_NAME

State = Literal["absent", "current", "outdated", "edited"]

_STAMP = re.compile(r"(.*)\n<!-- Installed by synapsed setup: (\w+) -->\n?", re.DOTALL)


def skill_file(folder: Path) -> File:
    return File(folder / SERVER_NAME / "SKILL.md")


def state_of(file: File) -> State:
    if file.text is None:
        return "absent"
    # git may have changed its line endings.
    stamped = _STAMP.fullmatch(file.text.replace("\r\n", "\n"))
    if not stamped or stamped[2] != _digest(stamped[1]):
        return "edited"
    return "current" if stamped[1] == shipped() else "outdated"


def install(file: File) -> None:
    if (state := state_of(file)) in ("absent", "outdated"):
        file.text = f"{shipped()}\n<!-- Installed by synapsed setup: {_digest(shipped())} -->\n"
        file.changes.append(f"{'+' if state == 'absent' else '~'} the agent skill")


def uninstall(file: File) -> None:
    if state_of(file) in ("current", "outdated"):
        file.text = None
        file.changes.append("- the agent skill")


def shipped() -> str:
    """A wheel has it inside the package, and a checkout beside it."""
    package = Path(__file__).parents[1]
    folder = package if (package / "skills").is_dir() else package.parent
    return (folder / "skills" / SERVER_NAME / "SKILL.md").read_text("utf-8")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
