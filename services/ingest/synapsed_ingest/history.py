"""Keeping an index's commits equal to the latest of its branch. It runs on the writer's thread."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from synapsed_ingest.history_log import Commit, history_state, list_commits, read_commits
from synapsed_ingest.rows import Analysis, FileUpdate, NodeRow
from synapsed_ingest.writer import IndexWriter
from synapsed_shared.credentials import credential_kind
from synapsed_shared.index_format import COMMITS, hash64, node_key, pack_text, scope_key
from synapsed_shared.roles import Role
from synapsed_shared.scopes import Scope
from synapsed_shared.words import index_words

_MESSAGE_CHARACTERS = 8_000
_SUBJECT_CHARACTERS = 200
_NAME_CHARACTERS = 7


class History:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._stored_state: str | None = None

    def forget(self) -> None:
        """Have the next update compare the index with git, even if the branch has not moved."""
        self._stored_state = None

    def update(self, writer: IndexWriter, is_wanted: bool) -> None:
        """Should git fail, what is stored stays until the next update."""
        state = history_state(self._root) if is_wanted else ""
        if state == self._stored_state:
            return
        listed = list_commits(self._root) if state else {}
        if listed is None:
            return
        # A commit's digest says whether its changes were known: deepening a clone reveals them.
        stored = writer.stored_commits()
        changes = {h: stored[h][1] for h in listed if h in stored and stored[h][0] == listed[h]}
        commits = read_commits(self._root, [each for each in listed if each not in changes])
        if commits is None:
            return
        updates = []
        for commit in commits:
            is_known = listed[commit.hash]
            changes[commit.hash] = msgspec.msgpack.encode(commit.changes if is_known else [])
            analysis = _analyse(commit, changes[commit.hash])
            updates.append(FileUpdate(COMMITS + commit.hash, None, int(is_known), analysis))
        gone = [COMMITS + each for each in stored if each not in listed]
        if updates or gone:
            writer.apply_commits(updates, gone, _links((h, changes[h]) for h in listed))
        self._stored_state = state


def _links(newest_first: Iterable[tuple[str, bytes]]) -> Iterator[tuple[int, int]]:
    """The keys of each commit and of each file that it changed, under the file's latest path."""
    latest: dict[str, str] = {}
    for commit, encoded in newest_first:
        key = scope_key(Scope("", commit=commit))
        changes = msgspec.msgpack.decode(encoded, type=list[tuple[str, str]])
        yield from ((key, node_key(latest.get(path, path))) for path, _ in changes)
        latest |= {before: latest.get(path, path) for path, before in changes if before}


def _analyse(commit: Commit, changes: bytes) -> Analysis:
    message = _without_credentials(commit.message)
    subject = message.partition("\n")[0][:_SUBJECT_CHARACTERS]
    byline = f"{commit.author}, {commit.date}"
    text = f"{message}\n\n{byline}"
    name = commit.hash[:_NAME_CHARACTERS]
    node = NodeRow(
        key=scope_key(Scope("", commit=commit.hash)),
        type="commit",
        kind="commit",
        name=name,
        signature=subject,
        doc=byline,
        start_line=1,
        end_line=text.count("\n") + 1,
        card=hash64(subject.encode()) if subject else None,
        card_text=subject,
        context_words=index_words(commit.author),
        body_words=index_words(message),
    )
    return Analysis(role=Role.OTHER, text=pack_text(text), facts=changes, nodes=[node])


def _without_credentials(message: str) -> str:
    # A credential that lies across the cut is still seen whole.
    message = message[: 2 * _MESSAGE_CHARACTERS].replace("\r\n", "\n")
    if kind := credential_kind(message):
        # Only the subject can be kept: a key runs over many lines, and its end is hard to tell.
        subject = message.partition("\n")[0]
        withheld = f"[Withheld: it holds {kind}.]"
        is_clean = not credential_kind(subject) and "PRIVATE KEY" not in subject
        return f"{subject[:_SUBJECT_CHARACTERS]}\n\n{withheld}" if is_clean else withheld
    return message[:_MESSAGE_CHARACTERS]
