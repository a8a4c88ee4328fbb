"""What git knows of a change to recorded code."""

import asyncio
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from synapsed_query.anchors.record import Piece
from synapsed_query.anchors.source import Source
from synapsed_query.anchors.syntax import Syntax
from synapsed_query.anchors.verdict import Difference
from synapsed_shared.errors import InvalidRequest
from synapsed_shared.git import git_line, run_git
from synapsed_shared.index_format import hash64

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_COMMITS_READ = 30
_CACHED_SOURCES = 64
_SUBJECT_CHARACTERS = 100


class Commit(msgspec.Struct, frozen=True):
    id: str
    author: str
    date: str
    subject: str


class History:
    def __init__(self, root: Path, syntax: Syntax) -> None:
        self._root = root
        self._syntax = syntax
        self._folder: Path | None = None
        self._stamp: object = None
        self._head = ""
        # Both hold for as long as the same commit is checked out.
        self._blamed: dict[tuple[str, int], Commit | None] = {}
        self._logs: dict[tuple[str, ...], list[Commit]] = {}
        self._sources: dict[tuple[str, int], Source | None] = {}

    async def head(self) -> str:
        """The commit that is checked out, or "". Git is run only when its files have changed."""
        if (stamp := self._current_stamp()) != self._stamp:
            folder = await self._line("rev-parse", "--absolute-git-dir")
            if folder and Path(folder) != self._folder:
                self._folder = Path(folder)
                stamp = self._current_stamp()
            head = folder and await self._line("rev-parse", "--verify", "--quiet", "HEAD")
            if head != self._head:
                self._blamed, self._logs = {}, {}
            self._stamp, self._head = stamp, head
        return self._head

    async def responsible(self, since: str, change: Difference) -> Commit | None:
        """The commit after which the code was no longer as recorded. None if it is uncommitted."""
        head = await self.head()
        if not head or head == since:
            return None
        key = since, hash64(msgspec.msgpack.encode((change.before, change.place)))
        if key not in self._blamed:
            self._blamed[key] = await self._blame(since, head, change)
        return self._blamed[key]

    async def branch_point(self, revision: str) -> str:
        """Where the checked-out commit parted from a revision."""
        commit = await self._line(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
        )
        if not commit:
            raise InvalidRequest(
                f"git knows no commit {revision[:100]!r} in {self._root}. Check the name, or fetch "
                "it: a shallow clone has only the latest."
            )
        return await self._line("merge-base", commit, "HEAD") or commit

    async def has_changed_since(self, commit: str, change: Difference) -> bool:
        """Whether the code that differs from its record was any different at a commit."""
        then = await self._versions(commit, change)
        if change.after is None:
            return bool(then)
        return not await self._has(then, change.after)

    async def _blame(self, since: str, head: str, change: Difference) -> Commit | None:
        if await self._has(await self._versions(head, change), change.before):
            return None
        oldest = None
        for commit in await self._log(since, head, change):
            parent = await self._versions(commit.id + "^", change)
            own = await self._versions(commit.id, change)
            if await self._has(parent, change.before):
                if not await self._has(own, change.before):
                    return commit
            elif own and parent and not await self._has(parent, own[0]):
                # What was recorded may never have been committed.
                oldest = commit
        return oldest

    async def _log(self, since: str, head: str, change: Difference) -> list[Commit]:
        """The commits to its files, newest first."""
        paths = sorted({change.before.path, change.place.path})
        if (key := (since, *paths)) not in self._logs:
            # The recorded commit may have been rebased away, or be in someone else's clone.
            excluded = ["--ignore-missing", f"^{since}"] if _COMMIT_ID.fullmatch(since) else []
            output = await asyncio.to_thread(
                run_git,
                *(self._root, "--literal-pathspecs", "log", "--no-show-signature"),
                *("--no-merges", "--no-follow", f"-{_COMMITS_READ}", "--encoding=UTF-8", "-z"),
                *("--format=%H%n%an%n%as%n%s", *excluded, head, "--", *paths),
            )
            entries = filter(None, (output or b"").decode(errors="replace").split("\0"))
            self._logs[key] = [
                Commit(commit, author, date, subject[:_SUBJECT_CHARACTERS])
                for commit, author, date, subject in (entry.split("\n", 3) for entry in entries)
            ]
        return self._logs[key]

    async def _versions(self, revision: str, change: Difference) -> list[Piece]:
        """The code at a revision: where it is now, or else where it was recorded."""
        for place in dict.fromkeys((change.place, change.before.place)):
            source = await self._source(revision, place.path)
            if source and (symbols := source.namesakes(place.symbol)):
                return [source.piece(symbol, change.before.extent) for symbol in symbols]
        return []

    async def _has(self, versions: Sequence[Piece], wanted: Piece) -> bool:
        for version in versions:
            if await self._syntax.is_same(wanted, version):
                return True
        return False

    async def _source(self, revision: str, path: str) -> Source | None:
        content = await asyncio.to_thread(
            run_git, self._root, "cat-file", "blob", f"{revision}:./{path}"
        )
        if content is None:
            return None
        if (key := (path, hash64(content))) not in self._sources:
            source = await self._syntax.source(path, content)
            if len(self._sources) >= _CACHED_SOURCES:
                self._sources.clear()
            self._sources[key] = source
        return self._sources[key]

    async def _line(self, *arguments: str) -> str:
        return await asyncio.to_thread(git_line, self._root, *arguments)

    def _current_stamp(self) -> object:
        """Changes with each commit, checkout or reset, and when a repository is made."""
        folder = self._folder or self._root / ".git"
        return [_stamp(os.path.join(folder, name)) for name in ("HEAD", "logs/HEAD", "index")]


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
