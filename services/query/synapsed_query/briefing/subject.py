"""What an impact answer is about: a symbol, a file or folder, or a diff."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

import msgspec

from synapsed_query.briefing.callers import TOP_LEVEL
from synapsed_query.catalog import Workspace
from synapsed_query.code.links import nodes_below
from synapsed_query.code.snapshot import Node, Snapshot
from synapsed_query.context import Context
from synapsed_query.graph.calls import MAX_EDGES
from synapsed_query.graph.dangling import Removed
from synapsed_query.graph.diff import FileDiff, compare
from synapsed_query.graph.worktree import changed_files
from synapsed_shared.errors import InvalidRequest
from synapsed_shared.index_format import folder_of, node_key
from synapsed_shared.parsing.facts import CONSTRUCTORS, plain_name
from synapsed_shared.path_rules import PathRules
from synapsed_shared.roles import role_of
from synapsed_shared.scopes import Scope

_MAX_NODES = 5_000
_NAMES_PER_CHANGE = 12


class Change(msgspec.Struct, omit_defaults=True):
    """How one file differs. The lists name its symbols."""

    path: str
    change: str
    removed: list[str] = []
    modified: list[str] = []
    added: list[str] = []
    # How many more names the lists would have.
    more: int = 0


@dataclass
class Subject:
    nodes: list[Node] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)
    scopes: list[Scope] = field(default_factory=list)
    # Only of a diff.
    changes: list[Change] | None = None
    removed: list[Removed] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


async def subject_at(snapshot: Snapshot, node: Node) -> Subject:
    """A node with all that it holds."""
    if node.type == "commit":
        raise InvalidRequest(f"For what has changed since {node.name}, give it as `since`.")
    scope = extent_of(node)
    if node.type in ("symbol", "file"):
        symbols = await snapshot.symbols_in(node.path)
        nodes = [node, *(s for s in symbols if s != node and _holds(node, s))]
        return Subject(nodes, {node.path}, [scope])
    nodes = await nodes_below(snapshot, scope.path and f"{scope.path}/", _MAX_NODES + 1)
    if len(nodes) > _MAX_NODES:
        raise InvalidRequest(
            f"{scope.path or 'The project'} has over {_MAX_NODES:,} files and symbols. Name a "
            "smaller folder, a file or a symbol."
        )
    return Subject(nodes, {each.path for each in nodes}, [scope])


def extent_of(node: Node) -> Scope:
    """Its scope, with no project. A package reaches as far as the folder of its manifest."""
    if node.type == "package":
        return Scope("", folder_of(node.path).rstrip("/"), is_directory=True)
    return node.scope("")


def _holds(owner: Node, symbol: Node) -> bool:
    return owner.type == "file" or symbol.qualified_name.startswith(f"{owner.qualified_name}.")


async def diff_since(
    context: Context, workspace: Workspace, revision: str, within: Scope
) -> list[FileDiff]:
    """Of the files that the index may hold: no other is opened, or even named."""
    rules = PathRules(workspace.record.options.under(context.service.settings))
    area = Scope("", within.path)
    old_ids = {
        path: old_id
        for path, old_id in (
            await asyncio.to_thread(changed_files, workspace.root, revision)
        ).items()
        if path.isprintable() and area.covers(Scope("", path)) and rules.admits(path)
    }
    async with workspace.index.snapshot() as snapshot:
        for state in await snapshot.file_states(old_ids):
            if state.skipped:
                del old_ids[state.path]
    diffs = await asyncio.to_thread(compare, workspace.root, old_ids)
    if within.symbol:
        for diff in diffs:
            kept = (name for name in diff.symbols if within.covers(Scope("", diff.path, name)))
            diff.symbols = {name: diff.symbols[name] for name in kept}
        diffs = [diff for diff in diffs if diff.symbols]
    return sorted(diffs, key=lambda diff: role_of(diff.path, "code" if diff.has_symbols else None))


async def subject_of(snapshot: Snapshot, diffs: list[FileDiff]) -> Subject:
    subject = Subject(paths={diff.path for diff in diffs}, changes=list(map(_change, diffs)))
    places = []
    for diff in diffs:
        names = [name for name in diff.symbols if name]
        # A changed import says little about a file's users when its symbols say more.
        is_whole = not diff.has_symbols or (bool(diff.symbols) and not names)
        places += [(diff.path, name) for name in ([""] if is_whole else names)]
        removed = [name for name in names if diff.symbols[name] == "removed"]
        subject.removed += [Removed(diff.path, name) for name in removed]
        # No call names a constructor, so its removal is felt by the callers of its class.
        members = (name.rpartition(".") for name in removed)
        places += [
            (diff.path, owner) for owner, _, name in members if owner and name in CONSTRUCTORS
        ]
    places = list(dict.fromkeys(places))[:_MAX_NODES]
    subject.scopes = [Scope("", *place) for place in places]
    nodes = await snapshot.entities(node_key(*place) for place in places)
    subject.nodes = list((nodes | await _inherited_instead(snapshot, subject.removed)).values())
    if len(places) == _MAX_NODES or any(diff.is_too_much for diff in diffs):
        subject.warnings.append("The diff is too large to follow every symbol. Add a target.")
    return subject


async def _inherited_instead(snapshot: Snapshot, removed: list[Removed]) -> dict[int, Node]:
    """The methods that now take the calls of removed overrides."""
    wanted: set[tuple[int, str]] = set()
    for path, qualified_name in removed[:_MAX_NODES]:
        owner, _, name = qualified_name.rpartition(".")
        if owner and name not in CONSTRUCTORS:
            wanted.add((node_key(path, owner), plain_name(name)))
    found: dict[int, Node] = {}
    seen = set(wanted)
    while wanted:
        edges = await snapshot.edges_from({owner for owner, _ in wanted}, MAX_EDGES)
        edges = [edge for edge in edges if edge.relation == "EXTENDS"]
        nodes = await snapshot.entities({edge.target for edge in edges})
        bases = defaultdict(list)
        for edge in edges:
            if edge.target in nodes:
                bases[edge.source].append(nodes[edge.target])
        candidates = {
            node_key(base.path, f"{base.qualified_name}.{name}"): (base.key, name)
            for owner, name in wanted
            for base in bases[owner]
        }
        found |= await snapshot.entities(candidates)
        wanted = {place for key, place in candidates.items() if key not in found} - seen
        seen |= wanted
    return found


def _change(diff: FileDiff) -> Change:
    change = Change(diff.path, diff.change)
    lists = {"removed": change.removed, "modified": change.modified, "added": change.added}
    for name, kind in diff.symbols.items():
        # Members come and go with their owner.
        with_owner = kind != "modified" and diff.symbols.get(name.rpartition(".")[0]) == kind
        if with_owner and ("." in name or not name):
            continue
        if len(lists[kind]) < _NAMES_PER_CHANGE:
            lists[kind].append(name or TOP_LEVEL)
        else:
            change.more += 1
    return change
