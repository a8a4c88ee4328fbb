"""Projects: which repository a folder belongs to, and what it is called."""

import asyncio
import contextlib
import itertools
import os
import re
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

import msgspec

from synapsed_shared.git import git_line, repository_root, run_git

_SCP_ADDRESS = re.compile(r"(?:[^@/]+@)?([^:/]{2,}):(?!//)(.+)")
_URL = re.compile(r"[a-z][\w+.-]*://(?:[^/]*@)?([^:/]*)(?::\d*)?(/[^?#]*)", re.IGNORECASE)


class Project(msgspec.Struct, frozen=True):
    # Only this store's own handle. The key is what stays the same between stores.
    id: int
    key: str
    name: str


class Checkout(msgspec.Struct, frozen=True):
    """A git common directory or a plain folder."""

    location: str
    project_id: int
    # What it says its key is: the explicit setting or the origin. "" when it has neither.
    key: str
    head: str


class ProjectEdits(Protocol):
    """The registry inside one transaction."""

    async def projects(self) -> list[Project]: ...
    async def checkouts(self) -> list[Checkout]:
        """This store's own."""

    async def checkouts_elsewhere(self) -> list[Checkout]:
        """Those of the other stores that share its memory. Their locations mean nothing here."""

    async def database_id(self) -> int:
        """A random number, made at first use. A project's id means nothing in another database."""

    async def by_key(self, key: str) -> Project | None: ...
    async def create(self, key: str, name: str) -> Project: ...
    async def rename(self, project: Project, name: str) -> None: ...
    async def set_key(self, project: Project, key: str) -> None:
        """Make ``key`` the project's own. Its earlier keys still lead to it."""

    async def drop_key(self, key: str) -> None: ...
    async def put_checkout(self, checkout: Checkout) -> None: ...
    async def join(self, source: Project, target: Project) -> None:
        """Give all that ``source`` has to ``target``, and remove it."""


class ProjectStore(Protocol):
    async def revision(self) -> int: ...
    async def projects(self) -> list[Project]: ...
    async def checkouts(self) -> list[Checkout]: ...
    async def checkouts_elsewhere(self) -> list[Checkout]: ...
    def edit(self) -> contextlib.AbstractAsyncContextManager[ProjectEdits]: ...


class Identity(msgspec.Struct, frozen=True):
    """What the disk says about a workspace."""

    location: str
    key: str
    head: str
    name: str
    # Changes when the origin does.
    config: Path


def identify(root: Path, explicit_key: str = "") -> Identity:
    """Ask git about a folder. Blocks."""
    top = repository_root(root)
    if top is None:
        return Identity(str(root), explicit_key, "", _name_of(root), root / ".git")
    common = (root / git_line(root, "rev-parse", "--git-common-dir")).resolve()
    # Paths in a subfolder's index start at that folder, so it cannot share the repository's notes.
    part = "" if top == root else "#" + root.relative_to(top).as_posix()
    origin = normalize_origin(git_line(root, "config", "--get", "remote.origin.url"), top)
    return Identity(
        location=f"{common}{part}",
        key=explicit_key or (origin and origin + part),
        head=git_line(root, "rev-parse", "--verify", "--quiet", "HEAD"),
        name=_name_of(root),
        config=common / "config",
    )


def normalize_origin(url: str, top: Path, hops: int = 5) -> str:
    """One spelling for the SSH and HTTPS addresses of a repository, with no credentials."""
    if not url:
        return ""
    if (match := _URL.match(url) or _SCP_ADDRESS.fullmatch(url)) and match[1]:
        return f"{match[1]}/{match[2].strip('/')}".lower().removesuffix(".git")
    # A clone of a folder on this machine is the same project as that folder.
    source = (top / url.removeprefix("file://")).resolve()
    common = git_line(source, "rev-parse", "--git-common-dir")
    its_origin = git_line(source, "config", "--get", "remote.origin.url") if common else ""
    if its_origin and hops:
        return normalize_origin(its_origin, source, hops - 1)
    return _local_key(str((source / common).resolve()))


async def register(
    store: ProjectStore, root: Path, identity: Identity, former: Project | None
) -> None:
    """Give a workspace its project. One that gains or changes its origin keeps its memories.

    ``former`` is its project in a database used before, whose export may be imported here.
    """
    async with store.edit() as edits:
        checkouts = {checkout.location: checkout for checkout in await edits.checkouts()}
        elsewhere = await edits.checkouts_elsewhere()
        projects = {project.id: project for project in await edits.projects()}
        known = checkouts.pop(identity.location, None)
        others, key = [*checkouts.values(), *elsewhere], identity.key
        if known and known.key != key and not await _holds_commit(root, known.head):
            known, former = None, None  # another repository now stands in the same place
        elif known is None:
            known = await _moved_from(root, identity, checkouts.values())
        # A local clone and its source find each other by the source's location.
        if source := await _source_of(root, key, checkouts, elsewhere):
            claimant: Project | None = projects[source.project_id]
        else:
            claimant = await edits.by_key(key or _local_key(identity.location))
            if claimant and not key and await _is_foreign(root, claimant, checkouts, elsewhere):
                claimant = None
        if known is None:
            in_use = {checkout.project_id for checkout in others}
            # One store's links are not made for a whole team.
            if former and elsewhere and key not in ("", former.key):
                former = None
            new_key = former.key if former else key or f"id:{uuid.uuid4()}"
            name = former.name if former else identity.name
            namesakes = [p for p in projects.values() if p.name == name == identity.name]
            project = (
                claimant
                or await edits.by_key(new_key)
                or await _give_code(edits, new_key, namesakes, in_use)
                or await edits.create(new_key, free_name(name, list(projects.values())))
            )
            if not claimant and key not in ("", new_key):  # it had been linked to another
                await _add_key(edits, project, key)
        else:
            project = projects[known.project_id]
            if key and key != known.key:
                is_shared = any(c.project_id == project.id and c.key != key for c in elsewhere)
                project = await _rekey(edits, project, key, claimant, is_shared)
                if known.key and all(other.key != known.key for other in others):
                    await edits.drop_key(known.key)
        await edits.put_checkout(Checkout(identity.location, project.id, key, identity.head))


async def create_without_code(edits: ProjectEdits, name: str) -> Project:
    return await edits.create(f"{NO_CODE}{uuid.uuid4()}", name)


def free_name(wanted: str, projects: list[Project]) -> str:
    taken = {project.name for project in projects}
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


NO_CODE = "name:"


async def _give_code(
    edits: ProjectEdits, key: str, namesakes: list[Project], in_use: set[int]
) -> Project | None:
    """The project, if any, in which notes were written under a folder's name before indexing."""
    for project in namesakes:
        if project.key.startswith(NO_CODE) and project.id not in in_use:
            await edits.set_key(project, key)
            return Project(project.id, key, project.name)
    return None


async def _add_key(edits: ProjectEdits, project: Project, key: str) -> None:
    """Make ``key`` lead to the project, which keeps its own."""
    await edits.set_key(project, key)
    await edits.set_key(project, project.key)


async def _rekey(
    edits: ProjectEdits, project: Project, key: str, claimant: Project | None, is_shared: bool
) -> Project:
    """Where a checkout belongs once it has a new key. What teammates share stays as it is."""
    if claimant is None and is_shared:
        await _add_key(edits, project, key)
    elif claimant is None:
        await edits.set_key(project, key)
    elif claimant != project and not is_shared:
        await edits.join(project, claimant)
    return claimant or project


async def _source_of(
    root: Path, key: str, checkouts: dict[str, Checkout], elsewhere: list[Checkout]
) -> Checkout | None:
    """The checkout that a local clone was made from. Another store's must prove it by a commit."""
    if not key.startswith(_local_key("")):
        return None
    location = key.partition(":")[2]
    alike = [checkout for checkout in elsewhere if checkout.location == location]
    return checkouts.get(location) or await _sharing_history(root, alike)


async def _is_foreign(
    root: Path, project: Project, checkouts: dict[str, Checkout], elsewhere: list[Checkout]
) -> bool:
    """Whether a project that is known by this folder's path is another machine's."""
    theirs = [checkout for checkout in elsewhere if checkout.project_id == project.id]
    if not theirs or any(checkout.project_id == project.id for checkout in checkouts.values()):
        return False
    return await _sharing_history(root, theirs) is None


async def _sharing_history(root: Path, checkouts: list[Checkout]) -> Checkout | None:
    for checkout in checkouts:
        if checkout.head and await _holds_commit(root, checkout.head):
            return checkout
    return None


async def _moved_from(
    root: Path, identity: Identity, checkouts: Iterable[Checkout]
) -> Checkout | None:
    """With no origin, only its history shows that a repository is one that has left its place."""
    for old in checkouts:
        folder, _, part = old.location.rpartition(".git")
        if (
            identity.head
            and old.head
            and not (identity.key or old.key)
            and identity.location.endswith(f".git{part}")
            and not await asyncio.to_thread(os.path.exists, f"{folder}.git")
            and await _holds_commit(root, old.head)
        ):
            return old
    return None


async def _holds_commit(root: Path, commit: str) -> bool:
    return not commit or await asyncio.to_thread(run_git, root, "cat-file", "-e", commit) == b""


def _local_key(location: str) -> str:
    return f"path:{location}"


def _name_of(root: Path) -> str:
    class Manifest(msgspec.Struct):
        name: str = ""

    with contextlib.suppress(OSError, ValueError):
        text = (root / "package.json").read_text("utf-8-sig")
        if name := msgspec.json.decode(text, type=Manifest).name.strip(" /"):
            return name
    return root.name
