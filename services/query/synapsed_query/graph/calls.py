"""What reaches a symbol: the index's own edges, and the calls that run it without naming it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import msgspec

from synapsed_query.code.links import edges_at, unbound_calls
from synapsed_query.code.snapshot import Edge, Node, Snapshot
from synapsed_shared.index_format import node_key
from synapsed_shared.parsing import language_of
from synapsed_shared.parsing.facts import CONSTRUCTORS, plain_name
from synapsed_shared.parsing.languages import LANGUAGES

MAX_EDGES = 50_000
_NAMED_FILES = 3
# There a class may have several constructors, and a call of the class does not say which it runs.
_OVERLOADED = ("kotlin", "swift")


class Unbound(msgspec.Struct, omit_defaults=True):
    """Calls of the same name that could be bound to no symbol, and so may be further callers."""

    calls: int
    # The first few that hold them.
    files: list[str] = []


async def edges_reaching(
    snapshot: Snapshot, nodes: Collection[Node], relations: Sequence[str]
) -> list[Edge]:
    """The edges that end at ``nodes``. CALLS includes dispatch and the making of an instance."""
    edges = await edges_at(snapshot, [node.key for node in nodes], relations, MAX_EDGES)
    methods = [node for node in nodes if node.kind == "method"]
    if methods and "CALLS" in relations:
        edges += await _dispatched(snapshot, methods)
        for constructor in filter(_is_constructor, methods):
            edges += await _constructing(snapshot, constructor)
    return edges


async def count_unbound(snapshot: Snapshot, nodes: Iterable[Node]) -> Unbound:
    wanted = {(called_as(node), family_of(node.path)) for node in nodes if node.type == "symbol"}
    rows = await unbound_calls(snapshot, {name for name, _ in wanted}) if wanted else []
    rows = [row for row in rows if (row[0], family_of(row[1])) in wanted]
    paths = list(dict.fromkeys(path for _, path, _ in rows))
    return Unbound(sum(calls for *_, calls in rows), paths[:_NAMED_FILES])


def called_as(node: Node) -> str:
    """The name that a call of it has in it."""
    return _owner_name(node) if _is_constructor(node) else node.name


def family_of(path: str) -> str:
    """The same for files that can call each other, and empty for what is not code."""
    language = LANGUAGES.get(language_of(path) or "")
    return (language.family or language.name) if language else ""


async def _dispatched(snapshot: Snapshot, methods: list[Node]) -> list[Edge]:
    """A call of a method that these override may run them."""
    overriders: dict[int, set[int]] = defaultdict(set)
    reached = {(method.key, method.key) for method in methods}
    while reached:
        bases = defaultdict(list)
        for edge in await snapshot.edges_from({key for key, _ in reached}, MAX_EDGES):
            if edge.relation == "OVERRIDES":
                bases[edge.source].append(edge.target)
        reached = {
            (base, method)
            for key, method in reached
            for base in bases[key]
            if base != method and method not in overriders[base]
        }
        for base, method in reached:
            overriders[base].add(method)
    calls = await edges_at(snapshot, overriders, ["CALLS"], MAX_EDGES) if overriders else []
    return [
        Edge(call.source, "CALLS", method, call.line, resolved=False)
        for call in await _without_super_calls(snapshot, calls)
        for method in overriders[call.target]
    ]


async def _without_super_calls(snapshot: Snapshot, calls: list[Edge]) -> list[Edge]:
    """An override's call of its base is never dispatched. A wrapper's call of what it wraps is."""
    if not calls:
        return []
    nodes = await snapshot.entities({key for call in calls for key in (call.source, call.target)})
    calls = [call for call in calls if call.source in nodes and call.target in nodes]
    namesakes = {call for call in calls if nodes[call.source].name == nodes[call.target].name}
    lines = await lines_at(snapshot, [(nodes[call.source], call.line) for call in namesakes])

    def is_super_call(call: Edge) -> bool:
        base = re.escape(_owner_name(nodes[call.target]))
        named = rf"\bsuper\b|\bbase\.|\bparent::|\b{base}(?:\.|::)"
        return bool(re.search(named, lines[nodes[call.source].file_id, call.line]))

    return [call for call in calls if call not in namesakes or not is_super_call(call)]


async def lines_at(
    snapshot: Snapshot, sites: Collection[tuple[Node, int]]
) -> dict[tuple[int, int], str]:
    """The text of these lines of the nodes' files, by file id and line."""
    texts = await snapshot.texts({node.file_id for node, _ in sites}) if sites else {}
    lines = {file_id: text.split("\n") for file_id, text in texts.items()}
    return {
        (node.file_id, line): "".join(lines[node.file_id][line - 1 : line]).strip()
        for node, line in sites
    }


async def _constructing(snapshot: Snapshot, constructor: Node) -> list[Edge]:
    """Calls of its class, and of the subclasses that have no constructor of their own."""
    assert constructor.parent is not None
    classes = level = {constructor.parent}
    while level:
        extending = await edges_at(snapshot, level, ["EXTENDS"], MAX_EDGES)
        heirs = await snapshot.entities({edge.source for edge in extending} - classes)
        own = {node_key(h.path, f"{h.label}.{constructor.name}"): h.key for h in heirs.values()}
        level = heirs.keys() - {own[key] for key in await snapshot.entities(own)}
        classes = classes | level
    is_only_one = language_of(constructor.path) not in _OVERLOADED
    return [
        Edge(
            *(call.source, "CALLS", constructor.key, call.line),
            resolved=call.resolved and is_only_one and call.target == constructor.parent,
        )
        for call in await edges_at(snapshot, classes, ["CALLS"], MAX_EDGES)
    ]


def _is_constructor(node: Node) -> bool:
    """One named after its class, as in Java, is not counted: it has edges of its own."""
    is_swift_init = node.name == "init" and language_of(node.path) == "swift"
    return node.kind == "method" and (node.name in CONSTRUCTORS or is_swift_init)


def _owner_name(node: Node) -> str:
    return plain_name(node.qualified_name.rpartition(".")[0])
