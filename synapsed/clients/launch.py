"""The command line by which a client starts this installation."""

import itertools
import os
import shutil
import sys
import sysconfig
from pathlib import Path, PureWindowsPath

_AS_MODULE = ["-P", "-m", "synapsed"]


def launcher(shared: bool) -> list[str]:
    """A desktop program may have no PATH, so only a file that a team shares names no folder."""
    found = shutil.which("synapsed")
    script = shutil.which("synapsed", path=sysconfig.get_path("scripts"))
    # An activated environment is on the PATH of this shell alone.
    is_activated = any(map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    if shared and found and script and os.path.samefile(found, script) and not is_activated:
        return ["synapsed"]
    return [script] if script else [sys.executable, *_AS_MODULE]


def arguments_of(command: list[str]) -> list[str] | None:
    """What follows a launcher of any installation; None if the command starts some other way."""
    if command and PureWindowsPath(command[0]).stem.lower() == "synapsed":
        return command[1:]
    return command[4:] if command[1:4] == _AS_MODULE else None


def option_in(arguments: list[str], name: str) -> str | None:
    words = _split_options(arguments)
    return next((value for word, value in itertools.pairwise(words) if word == name), None)


def with_options(arguments: list[str], options: dict[str, str]) -> list[str]:
    """``arguments`` with these options set, and the user's others as they were."""
    for name, value in options.items():
        if option_in(arguments, name) is None:
            arguments = [*arguments, name, value]
        elif option_in(arguments, name) != value:
            arguments = _split_options(arguments)
            arguments[arguments.index(name) + 1] = value
    return arguments


def can_start(program: str, folder: Path) -> bool:
    return bool(shutil.which(program) or shutil.which(folder / program))


def _split_options(arguments: list[str]) -> list[str]:
    return [part for word in arguments for part in word.split("=", int(word.startswith("--")))]
