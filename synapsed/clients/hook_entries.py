"""Our hooks' entries in Claude Code's settings."""

import contextlib
import shlex
from collections.abc import Iterator

from synapsed.clients.files import Config
from synapsed.clients.json_text import Keys
from synapsed.clients.launch import arguments_of

# Each event, and what narrows it. A note given on Edit would arrive after the edit.
EVENTS = {"SessionStart": {}, "UserPromptSubmit": {}, "PostToolUse": {"matcher": "Read"}}
_TIMEOUT_SECONDS = 2


def install(config: Config, command: list[str]) -> None:
    # Claude Code runs it in a POSIX shell, on Windows too. Even uninstalled, it must not fail.
    line = f"{shlex.join(command)} || true"
    for event, matcher in EVENTS.items():
        if ours := next(find(config, event), None):
            config.put([*ours[0], "command"], line)
        else:
            hook = {"type": "command", "command": line, "timeout": _TIMEOUT_SECONDS}
            end = len(config.get(["hooks", event]) or ())
            config.put(["hooks", event, end], {**matcher, "hooks": [hook]})


def uninstall(config: Config) -> None:
    for event in EVENTS:
        while ours := next(find(config, event), None):
            keys = ours[0]
            is_alone = len(config.get(keys[:-1])) == 1
            config.remove(keys[:-2] if is_alone else keys)


def find(config: Config, event: str) -> Iterator[tuple[Keys, list[str]]]:
    """Where each of our hooks for an event is, and its command line."""
    for group in _items(config, ["hooks", event]):
        for keys in _items(config, [*group, "hooks"]):
            with contextlib.suppress(ValueError):  # someone else's, in another shell's quoting
                command = shlex.split(str(config.get([*keys, "command"])))
                if (arguments_of(command) or [])[:1] == ["hook"]:
                    yield keys, command


def _items(config: Config, keys: Keys) -> list[Keys]:
    config.get([*keys, 0])  # refuses anything but a list
    return [[*keys, index] for index in range(len(config.get(keys) or ()))]
