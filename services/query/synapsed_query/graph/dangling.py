"""The code that still names a symbol which has been removed. The index has no edge for it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from synapsed_query.code.links import edges_at, files_with_words, lines_bound_to
from synapsed_query.code.snapshot import Snapshot
from synapsed_query.graph.calls import MAX_EDGES, family_of
from synapsed_query.graph.reach import Reached
from synapsed_shared.index_format import node_key
from synapsed_shared.parsing import facts
from synapsed_shared.words import index_words

_MAX_FILES = 2_000
_MAX_NAMES = 500


class Removed(NamedTuple):
    path: str
    qualified_name: str


class _Use(NamedTuple):
    path: str
    # The qualified name of the symbol that it is in, or "".
    source: str
    relation: str
    line: int
    removed: Removed


async def dangling_uses(snapshot: Snapshot, removed: Collection[Removed]) -> list[Reached]:
    """As direct callers, never proven: they rest on the name."""
    by_name: dict[str, list[Removed]] = defaultdict(list)
    for each in sorted(removed, key=lambda each: each.qualified_name.count("."))[:_MAX_NAMES]:
        by_name[facts.plain_name(each.qualified_name)].append(each)
    # The last word of a name's is the whole name.
    words = {word for name in by_name for word in index_words(name).split()[-1:]}
    if not words:
        return []
    importers = await _importers(snapshot, {each.path for each in removed})
    uses = [
        use
        for path, encoded in await files_with_words(snapshot, words, _MAX_FILES)
        for use in _uses_in(path, encoded, by_name, importers)
    ]
    # An index that has yet to see the removal still has edges to what is gone.
    gone = {node_key(*each) for each in removed}
    files = {node_key(use.path) for use in uses}
    bound = await lines_bound_to(snapshot, files, by_name)
    taken = {(file, line, name) for file, line, name, target in bound if target not in gone}
    # An import has no edge to a symbol. It is sound if it leads to another file.
    homes = {node_key(each.path) for each in removed}
    imports = [
        edge for edge in await snapshot.edges_from(files, MAX_EDGES) if edge.relation == "IMPORTS"
    ]
    sound = {(edge.source, edge.line) for edge in imports if edge.target not in homes}
    uses = [u for u in uses if u.relation != "IMPORTS" or (node_key(u.path), u.line) not in sound]
    nodes = await snapshot.entities({node_key(use.path, use.source) for use in uses} - gone)
    found: dict[int, Reached] = {}
    for use in uses:
        name, key = use.removed.qualified_name, node_key(use.path, use.source)
        if key in nodes and (node_key(use.path), use.line, facts.plain_name(name)) not in taken:
            reached = found.setdefault(
                key, Reached(nodes[key], 1, False, use.relation, name, [], True)
            )
            reached.lines = sorted({*reached.lines, use.line})
            reached.has_other_targets |= name != reached.via
    return list(found.values())


async def _importers(snapshot: Snapshot, paths: set[str]) -> set[tuple[int, int]]:
    edges = await edges_at(snapshot, map(node_key, paths), ["IMPORTS"], MAX_EDGES)
    return {(edge.source, edge.target) for edge in edges}


def _uses_in(
    path: str, encoded: bytes, by_name: dict[str, list[Removed]], importers: set[tuple[int, int]]
) -> Iterator[_Use]:
    halves = facts.decode_facts(encoded)
    uses = facts.decode_uses(halves.uses)
    declarations = facts.decode_declarations(halves.declarations)
    sources = [*declarations.kinds, ""]
    bases = {
        chain: [at, uses.lines[at]]
        for at, name in enumerate(declarations.kinds)
        for chain in declarations.bases.get(name, ())
    }
    kinds = {"CALLS": uses.calls, "EXTENDS": bases, "REFERENCES": uses.references}
    kinds["IMPORTS"] = uses.imports
    for relation, chains in kinds.items():
        for chain, sites in chains.items():
            steps = chain.split(facts.SEPARATOR)
            named = [(at, each) for at, s in enumerate(steps) for each in by_name.get(s, ())]
            for at, each in named:
                is_near = path == each.path or (node_key(path), node_key(each.path)) in importers
                if family_of(path) == family_of(each.path) and _may_mean(steps[:at], each, is_near):
                    for source, line in zip(sites[::2], sites[1::2], strict=True):
                        yield _Use(path, sources[source], relation, line, each)
                    break


def _may_mean(before: list[str], removed: Removed, is_near: bool) -> bool:
    """Whether a name that follows these steps could have been the removed symbol."""
    root = before[0][:1] if before else ""
    owner = facts.plain_name(removed.qualified_name.rpartition(".")[0])
    if root == facts.FOREIGN:
        return False
    if root == facts.MODULE:
        # What comes from a module that has no name in common with its path is another's.
        place = set(index_words(f"{removed.path.rpartition('.')[0]} {owner}").split())
        written = index_words(" ".join(before)).split()
        return before[0].startswith(f"{facts.MODULE}.") or not place.isdisjoint(written)
    if len(before) == 1 and root in (facts.FREE, facts.WITHIN):
        return is_near or not owner or root == facts.WITHIN
    return bool(owner) and (
        is_near or any(step.endswith(owner) for step in before) or root != facts.UNKNOWN
    )
