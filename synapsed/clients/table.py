"""Where each client keeps its configuration, and how it spells a server's entry."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

SERVER_NAME = "synapsed"


@dataclass(frozen=True)
class Place:
    """A client's files for one project, or for the user."""

    servers: Path
    skills: Path | None = None
    hooks: Path | None = None
    # Whether the server must be told the open folder, in a variable that the client expands.
    names_workspace: bool = False


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    user: Place
    # With paths from the project's root.
    project: Place | None
    # Signs that it is in use: a program on the PATH, or a folder that it makes.
    program: str
    folder: Path
    key: str = "mcpServers"
    fixed_fields: dict[str, str] = field(default_factory=dict)
    takes_one_list: bool = False
    project_note: str = ""

    def place(self, root: Path | None) -> Place:
        """The project's files, or the user's without a ``root`` or if it has no others."""
        own = self.project
        if root is None or own is None:
            return self.user
        skills, hooks = (path and root / path for path in (own.skills, own.hooks))
        return Place(_either_spelling(root / own.servers), skills, hooks, own.names_workspace)

    def is_in_use(self, root: Path | None) -> bool:
        return bool(shutil.which(self.program)) or any(
            path.exists() for path in (self.folder, self.user.servers, self.place(root).servers)
        )

    def fields_for(self, command: list[str]) -> dict[str, Any]:
        if self.takes_one_list:
            return self.fixed_fields | {"command": command}
        return self.fixed_fields | {"command": command[0], "args": command[1:]}


def command_of(entry: Any) -> list[str]:
    """The command line in any client's entry. Empty if it has none, as when it names a URL."""
    if not isinstance(entry, dict):
        return []
    command, arguments = entry.get("command"), entry.get("args", [])
    if isinstance(command, str) and isinstance(arguments, list):
        command = [command, *arguments]
    return command if isinstance(command, list) and all(type(w) is str for w in command) else []


def all_clients() -> list[Client]:
    home, shared_skills = Path.home(), Path(".agents/skills")
    claude = _folder_in("CLAUDE_CONFIG_DIR")
    claude_folder = claude or home / ".claude"
    codex = _folder_in("CODEX_HOME") or home / ".codex"
    opencode = (_folder_in("XDG_CONFIG_HOME") or home / ".config") / "opencode"
    desktop, code = (
        platformdirs.user_config_path(name, appauthor=False, roaming=True)
        for name in ("Claude", "Code")
    )
    return [
        Client(
            "claude-code",
            "Claude Code",
            Place(
                (claude or home) / ".claude.json",
                claude_folder / "skills",
                claude_folder / "settings.json",
            ),
            Place(Path(".mcp.json"), Path(".claude/skills"), Path(".claude/settings.json")),
            "claude",
            claude_folder,
            project_note="Claude Code asks once before it starts a project's server.",
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            Place(desktop / "claude_desktop_config.json"),
            None,
            "claude-desktop",
            desktop,
            project_note="Claude Desktop reads every project added with `synapsed index PATH`.",
        ),
        Client(
            "cursor",
            "Cursor",
            Place(home / ".cursor/mcp.json", home / shared_skills, names_workspace=True),
            Place(Path(".cursor/mcp.json"), shared_skills, names_workspace=True),
            "cursor",
            home / ".cursor",
        ),
        Client(
            "vscode",
            "VS Code",
            # A window with no folder could not expand the variable, and would start nothing.
            Place(code / "User/mcp.json", home / ".copilot/skills"),
            Place(Path(".vscode/mcp.json"), shared_skills, names_workspace=True),
            "code",
            code,
            key="servers",
            fixed_fields={"type": "stdio"},
        ),
        Client(
            "codex",
            "Codex",
            Place(codex / "config.toml", home / shared_skills),
            Place(Path(".codex/config.toml"), shared_skills),
            "codex",
            codex,
            key="mcp_servers",
            project_note="Codex reads a project's configuration only once you trust the project.",
        ),
        Client(
            "gemini",
            "Gemini CLI",
            Place(home / ".gemini/settings.json", home / shared_skills),
            Place(Path(".gemini/settings.json"), shared_skills),
            "gemini",
            home / ".gemini",
        ),
        Client(
            "opencode",
            "opencode",
            Place(_either_spelling(opencode / "opencode.json"), home / shared_skills),
            Place(Path("opencode.json"), shared_skills),
            "opencode",
            opencode,
            key="mcp",
            fixed_fields={"type": "local"},
            takes_one_list=True,
        ),
    ]


def _folder_in(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def _either_spelling(path: Path) -> Path:
    """opencode also reads opencode.jsonc."""
    other = path.with_suffix(".jsonc")
    return other if path.name == "opencode.json" and other.exists() else path
