"""Checks of an installation. They change nothing, and start nothing."""

import contextlib
import os
import re
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import Any, Literal

import msgspec

from synapsed import presence
from synapsed.clients import hook_entries, skill
from synapsed.clients.files import Config
from synapsed.clients.launch import arguments_of, can_start, option_in
from synapsed.clients.table import SERVER_NAME, Client, Place, all_clients, command_of
from synapsed.on_demand import attach, log_file
from synapsed_query import upkeep
from synapsed_query.memory.sqlite.upkeep import check_integrity, stored_version
from synapsed_shared import __version__
from synapsed_shared.embedder import load_embedder
from synapsed_shared.errors import SynapseError
from synapsed_shared.settings import Settings
from synapsed_shared.workspaces import read_records

_LOW_DISK_BYTES = 200 * 2**20
_STATUS_SECONDS = 10.0
# Not one that a client fills in from a variable, such as ${env:TOKEN}.
_LITERAL_TOKEN = re.compile(r"(Bearer |[?&]token=|SYNAPSE_TOKEN': ')\w")
_RESTART = "Run `synapsed stop`; the next client starts it afresh."


class Finding(msgspec.Struct):
    check: str
    level: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""


def examine(settings: Settings, root: Path | None) -> Iterator[Finding]:
    """``root`` is the project that the user is in."""
    yield from _guarded("model", lambda: _model(settings))
    yield from _guarded("store", lambda: _store(settings))
    if settings.database_url:
        yield from _guarded("postgresql", lambda: _postgres(settings))
    yield from _guarded("port", lambda: _service(settings))
    if not shutil.which("git"):
        detail = "git is not on the PATH, so worktrees and history are not recognised."
        yield Finding("git", "warning", detail, "Install git.")
    entries = [
        finding
        for client in all_clients()
        for place in dict.fromkeys([client.place(root), client.user])
        for finding in _client(settings, client, place, root)
    ]
    where = f"for {root} or for all projects" if root else "for all projects"
    yield from entries or [
        Finding("clients", "warning", f"None is set up {where}.", "Run `synapsed setup`.")
    ]


def _guarded(check: str, run: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from run()
    except SynapseError as error:  # these name their own remedy
        yield Finding(check, "problem", str(error))
    except OSError as error:
        yield Finding(check, "problem", f"{error}.", "Check that path and its permissions.")


def _model(settings: Settings) -> Iterator[Finding]:
    name = settings.embedding_model
    offline = msgspec.structs.replace(settings, no_remote_model=True)
    started = time.monotonic()
    try:
        width = load_embedder(offline).embed(["a test"]).shape[1]
    except SynapseError:
        is_local = settings.model_dir and not settings.allow_remote_model
        if settings.embedding_url or settings.no_remote_model or is_local:
            raise
        detail = f"{name} is not on this machine yet. Until it is, search has only words."
        remedy = "Run `synapsed index` while online, or point SYNAPSE_MODEL_DIR at a copy."
        yield Finding("model", "warning", detail, remedy)
    except Exception as error:
        detail = f"{name} does not load: {str(error).strip().partition(chr(10))[0]}"
        where = settings.model_dir or "the Hugging Face cache"
        yield Finding("model", "problem", detail, f"Delete it from {where}, and fetch it again.")
    else:
        seconds = time.monotonic() - started
        yield Finding("model", "ok", f"{name} loads in {seconds:.1f} s ({width} dimensions).")


def _store(settings: Settings) -> Iterator[Finding]:
    store = settings.store
    database = store.database
    nearest = next(path for path in database.parents if path.exists())
    present = [path for path in (database, store.folder) if path.exists()]
    if database.is_dir() or not nearest.is_dir():
        detail = f"No database can be made at {database}."
        yield Finding("store", "problem", detail, "Name a file with --db or SYNAPSE_DB_PATH.")
        return
    settings.refuse_second_memory()
    if locked := [path for path in (nearest, *present) if not os.access(path, os.W_OK)]:
        remedy = "Make it writable, or name another store with SYNAPSE_DB_PATH."
        yield Finding("store", "problem", f"{locked[0]} is read-only.", remedy)
    elif settings.database_url:
        yield Finding("store", "ok", f"Indexes are kept in {store.folder}.")
    elif database.exists():
        stored_version(database)
        check_integrity(database)
        yield Finding("store", "ok", f"{database} is sound.")
    else:
        yield Finding("store", "ok", f"{database} will be made at first use.")
    for path in present:
        if os.name == "posix" and path.stat().st_mode & 0o077:
            detail = f"Other accounts have access to {path}."
            yield Finding("store", "warning", detail, "Run `chmod go-rwx` on it.")
    if (free := shutil.disk_usage(nearest).free) < _LOW_DISK_BYTES:
        yield Finding("store", "warning", f"Its disk has {free >> 20} MiB left.", "Free some.")


def _postgres(settings: Settings) -> Iterator[Finding]:
    location, exists = upkeep.examine(settings)
    state = "holds the memory" if exists else "will be set up at first use"
    yield Finding("postgresql", "ok", f"{location} answers, and {state}.")
    if settings.store.database.is_file():
        yield Finding(
            "postgresql",
            "warning",
            f"The memories in {settings.db_path} are not read while SYNAPSE_DATABASE_URL is set.",
            f"Delete {settings.store.postgres_note}, export with the variable unset, import with "
            "it set, and move the SQLite file away.",
        )


def _service(settings: Settings) -> Iterator[Finding]:
    store = settings.store
    # Seeing who lives makes a lock file, so it is done only where a service has been.
    was_served = any(presence.announced_services(store))
    if not (services := presence.running_services(store) if was_served else []):
        yield _free_port(settings)
        yield from _unwatched(settings)
        return
    status = _status(settings)
    if status is None:
        detail = f"The service is running, but does not answer. See {log_file(store)}."
        yield Finding("port", "problem", detail, _RESTART)
        return
    service = services[0]
    yield Finding("port", "ok", f"The service answers at {service.url}.")
    if len(services) > 1:
        yield Finding("port", "ok", f"Replicas: {', '.join(each.url for each in services)}.")
    if not service.has_memory_of(settings):
        detail = "The service's SYNAPSE_DATABASE_URL is not this shell's, so it has another memory."
        yield Finding("port", "warning", detail, _RESTART)
    if service.version != __version__:
        detail = f"The service is version {service.version}, and this is {__version__}."
        yield Finding("port", "warning", detail, _RESTART)
    if not status["ingest_running"]:
        detail = f"The ingest worker is not running, so edits are missed. See {log_file(store)}."
        yield Finding("watcher", "problem", detail, _RESTART)
        return
    for workspace in status["workspaces"]:
        root, state, warnings = workspace["root"], workspace["state"], workspace["warnings"]
        detail = " ".join([f"{root}: {state}, watching by {workspace['watching']}.", *warnings])
        if state == "failed":
            yield Finding("watcher", "problem", detail)
        elif workspace["watching"] == "timer":
            remedy = "Keep it on a local disk; on Linux, raise fs.inotify.max_user_watches."
            yield Finding("watcher", "warning", detail, remedy)
        else:
            # That it is being indexed is itself one warning, and no fault.
            is_sound = len(warnings) <= (state == "indexing")
            yield Finding("watcher", "ok" if is_sound else "warning", detail)
    if not status["workspaces"]:
        yield Finding("watcher", "ok", "It runs, and has no project to watch yet.")


def _status(settings: Settings) -> Any:
    """None if the service does not answer in time."""
    answer: Future[Any] = Future()

    def ask() -> None:
        status = None
        with contextlib.suppress(SynapseError):
            if connection := attach(settings.store):
                with contextlib.closing(connection):
                    status = connection.call("GET /api/status", {}, {})
        answer.set_result(status)

    Thread(target=ask, daemon=True).start()
    with contextlib.suppress(TimeoutError):
        return answer.result(_STATUS_SECONDS)
    return None


def _free_port(settings: Settings) -> Finding:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        return Finding(
            "port",
            "warning",
            f"Cannot listen on port {settings.port}: {error.strerror}. "
            "`synapsed serve` would fail; a service that a client starts takes another port.",
            "End the program that has it, or set SYNAPSE_PORT or SYNAPSE_HOST.",
        )
    port = f"Port {settings.port} is free" if settings.port else "Any free port will do"
    return Finding("port", "ok", f"{port}. The service starts with its first client.")


def _unwatched(settings: Settings) -> Iterator[Finding]:
    records = read_records(settings.store)
    for record in records:
        if not os.path.isdir(record.root):
            remedy = "Restore it, or run `synapsed forget` with its path."
            yield Finding("watcher", "warning", f"The folder {record.root} is gone.", remedy)
    state = "It runs alone" if settings.store.ingest_is_running() else "It starts with the service"
    yield Finding("watcher", "ok", f"{state}. Workspaces: {len(records)}.")


def _client(settings: Settings, client: Client, place: Place, root: Path | None) -> list[Finding]:
    is_user = place == client.user
    setup = f"`synapsed setup {client.name}{' --user' * (is_user and bool(client.project))}`"
    folder = root or Path.home()

    def check() -> Iterator[Finding]:
        entry = Config(place.servers).get([client.key, SERVER_NAME])
        if entry is None:
            return
        faults = [*_entry_faults(settings, entry, folder, is_user), *_extras_faults(place, folder)]
        for level, detail, remedy in faults:
            detail = f"{place.servers}: {detail}"
            yield Finding(client.name, level, detail, remedy or f"Run {setup}.")
        if not faults:
            yield Finding(client.name, "ok", f"{place.servers} has a working entry.")

    return list(_guarded(client.name, check))


# How grave it is, what is wrong, and the remedy unless that is to run setup.
_Fault = tuple[Literal["warning", "problem"], str, str]


def _entry_faults(settings: Settings, entry: Any, folder: Path, is_user: bool) -> Iterator[_Fault]:
    afresh = "Run `synapsed setup` for it with --remove, and again without."
    command = command_of(entry)
    if not command and not (isinstance(entry, dict) and entry.keys() & {"url", "httpUrl"}):
        yield "problem", "its entry has neither a command nor a URL.", afresh
        return
    service = next(presence.announced_services(settings.store), None)
    if not is_user and _LITERAL_TOKEN.search(repr(entry)):
        yield "problem", "its entry holds a token, and the file may be committed.", afresh
    if entry.get("disabled") is True or entry.get("enabled") is False:
        yield "warning", "its entry is switched off.", "Switch it on in the client."
    if not command:
        if service is None or service.on_demand:
            remedy = "Keep `synapsed serve` running, or let setup write an entry that starts it."
            yield "warning", "its entry names a URL, and no lasting service is running.", remedy
        return
    arguments = arguments_of(command)
    if "${" not in command[0] and not can_start(command[0], folder):
        yield "problem", f"there is no program {command[0]}.", afresh * (arguments is None)
    if arguments is not None:
        variables = entry.get("env") or entry.get("environment")
        named = option_in(arguments, "--db") or (
            variables.get("SYNAPSE_DB_PATH") if isinstance(variables, dict) else None
        )
        database = (folder / Path(str(named or Settings().db_path)).expanduser()).resolve()
        if database != settings.store.database.resolve():
            remedy = "Pass that store to doctor with --db, or this one to setup."
            yield "warning", f"its entry uses another store, {database}.", remedy


def _extras_faults(place: Place, folder: Path) -> Iterator[_Fault]:
    """The skill and the hooks are optional, so only broken ones count."""
    if place.skills and skill.state_of(skill.skill_file(place.skills)) == "outdated":
        yield "warning", "its skill is from another version.", ""
    if place.hooks:
        config = Config(place.hooks)
        programs = {
            command[0]
            for event in hook_entries.EVENTS
            for _, command in hook_entries.find(config, event)
        }
        for program in sorted(programs):
            if not can_start(program, folder):
                yield "problem", f"its hooks run {program}, which is not there.", ""
