"""Working out what setting up or removing one client changes. Nothing here writes."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from synapsed.clients import hook_entries, skill
from synapsed.clients.files import Config, File
from synapsed.clients.launch import arguments_of, launcher, option_in, with_options
from synapsed.clients.table import SERVER_NAME, Client, all_clients, command_of
from synapsed_shared.errors import InvalidRequest


@dataclass(frozen=True)
class Wishes:
    # The project, or None for all of the user's.
    root: Path | None
    # None for the default store and the default group.
    database: str | None
    tools: str | None
    skill: bool
    hooks: bool


@dataclass
class Plan:
    files: list[File]
    notes: list[str] = field(default_factory=list)


def plan_setup(client: Client, wishes: Wishes) -> Plan:
    place = client.place(wishes.root)
    servers = Config(place.servers)
    plan, keys = Plan([servers]), [client.key, SERVER_NAME]
    start = launcher(shared=place != client.user)
    store = {"--db": wishes.database} if wishes.database else {}
    options = store | ({"--tools": wishes.tools} if wishes.tools else {})
    if place.names_workspace:
        options["--workspace"] = "${workspaceFolder}"

    entry = servers.get(keys)
    arguments = [] if entry is None else arguments_of(command_of(entry))
    if arguments is None:
        plan.notes.append(
            f"Its {SERVER_NAME!r} entry is of your own making, and stays. To replace it, run this "
            "with --remove first."
        )
    else:
        arguments = with_options(arguments, options)
        fields = client.fields_for([*start, *arguments])
        if entry is None:
            servers.put(keys, fields)
        for name, value in fields.items():
            servers.put([*keys, name], value)

    if place.skills and wishes.skill:
        plan.files.append(file := skill.skill_file(place.skills))
        skill.install(file)
        if skill.state_of(file) == "edited":
            plan.notes.append(f"{file.path} was edited, and stays. Delete it to get ours.")
    if place.hooks and wishes.hooks:
        plan.files.append(settings := Config(place.hooks))
        # The hooks must read the store that the server uses.
        database = option_in(arguments or [], "--db") or wishes.database
        hook_entries.install(settings, [*start, "hook", *(["--db", database] if database else [])])
    if servers.changes and wishes.root and client.project_note:
        plan.notes.append(client.project_note)
    return plan


def plan_removal(client: Client, root: Path | None, leaving: Collection[Client]) -> Plan:
    """``leaving`` are all the clients that are being removed."""
    place = client.place(root)
    servers = Config(place.servers)
    plan, keys = Plan([servers]), [client.key, SERVER_NAME]
    others = all_clients()
    if servers.get(keys) is not None:
        servers.remove(keys)
        others = [other for other in others if other not in leaving]
    if place.skills and not any(_uses(other, root, place.skills) for other in others):
        plan.files.append(file := skill.skill_file(place.skills))
        skill.uninstall(file)
        if skill.state_of(file) == "edited":
            plan.notes.append(f"{file.path} was edited, and stays.")
    if place.hooks:
        plan.files.append(settings := Config(place.hooks))
        hook_entries.uninstall(settings)
    return plan


def _uses(client: Client, root: Path | None, skills: Path) -> bool:
    place = client.place(root)
    if place.skills is None or place.skills.resolve() != skills.resolve():
        return False
    with contextlib.suppress(InvalidRequest):
        return Config(place.servers).get([client.key, SERVER_NAME]) is not None
    return True
