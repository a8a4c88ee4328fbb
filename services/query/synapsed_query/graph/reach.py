"""Everything that a change reaches, nearest first."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from synapsed_query.code.snapshot import Edge, Node, Snapshot
from synapsed_query.graph.calls import MAX_EDGES, edges_reaching
from synapsed_shared.roles import Role

_DIRECT = ("CALLS", "OVERRIDES", "EXTENDS", "REFERENCES", "IMPORTS")
_ONWARD = ("CALLS", "REFERENCES")
# No answer has room for what lies beyond more than this many.
_FOLLOWED_PER_STEP = 150
# Tests are looked for beyond the callers' depth, until there are enough of them.
_TEST_DISTANCE = 6
_ENOUGH_TESTS = 20


@dataclass
class Reached:
    node: Node
    distance: int
    # Whether every step of the way is proven.
    is_proven: bool
    relation: str
    # The name of what it calls.
    via: str
    lines: list[int]
    # Whether what it calls has been removed.
    is_dangling: bool = False
    # Whether some of its lines call something other than ``via``.
    has_other_targets: bool = False

    @property
    def is_test(self) -> bool:
        return self.node.role == Role.TEST

    def order(self) -> tuple[object, ...]:
        weakness = not self.is_dangling, _DIRECT.index(self.relation), not self.is_proven
        return self.distance, weakness, self.node.role, self.node.path, self.lines


@dataclass
class Reach:
    found: list[Reached] = field(default_factory=list)
    # False when there was too much to follow it all.
    is_complete: bool = True


async def reach_of(
    snapshot: Snapshot,
    changed: Collection[Node],
    depth: int,
    *,
    inside: Collection[int],
    known: Iterable[Reached] = (),
) -> Reach:
    """Walk back from ``changed``, leaving out ``inside``. ``known`` are further direct callers."""
    reach = Reach()
    seen = set(inside)
    frontier = {node.key: (node, True) for node in changed}
    for distance in range(1, max(depth, _TEST_DISTANCE) + 1):
        nodes = [node for node, _ in frontier.values()]
        edges = await edges_reaching(snapshot, nodes, _DIRECT if distance == 1 else _ONWARD)
        reach.is_complete &= len(edges) < MAX_EDGES
        edges = [e for e in edges if e.source not in seen and e.source != e.target]
        step = await _step(snapshot, edges, frontier, distance)
        if distance == 1:
            # What still uses a removed symbol is broken, whatever else it calls.
            step = list({each.node.key: each for each in (*step, *known)}.values())
            step = _without_plain_imports(step)
        step.sort(key=Reached.order)
        seen.update(each.node.key for each in step)
        reach.found += [each for each in step if distance <= depth or each.is_test]
        onward = list(filter(_leads_on, step))
        tests = sum(each.is_test for each in reach.found)
        if not onward or (distance >= depth and tests >= _ENOUGH_TESTS):
            break
        reach.is_complete &= len(onward) <= _FOLLOWED_PER_STEP
        frontier = {r.node.key: (r.node, r.is_proven) for r in onward[:_FOLLOWED_PER_STEP]}
    return reach


async def direct_callers(snapshot: Snapshot, node: Node) -> list[Reached]:
    """What uses one node: source before tests, and calls before other uses."""
    edges = [e for e in await edges_reaching(snapshot, [node], _DIRECT) if e.source != node.key]
    step = await _step(snapshot, edges, {node.key: (node, True)}, 1)
    return sorted(step, key=lambda r: (r.node.role, r.order()))


async def _step(
    snapshot: Snapshot, edges: list[Edge], frontier: dict[int, tuple[Node, bool]], distance: int
) -> list[Reached]:
    """One entry for each source, by its best edge, with the lines of all its edges of that kind."""

    def is_proven(edge: Edge) -> bool:
        return edge.resolved and frontier[edge.target][1]

    nodes = await snapshot.entities({edge.source for edge in edges})
    step: dict[int, Reached] = {}
    for edge in sorted(edges, key=lambda e: (_DIRECT.index(e.relation), not is_proven(e), e.line)):
        if edge.source not in nodes:
            continue
        if (known := step.get(edge.source)) is None:
            via = frontier[edge.target][0].label
            step[edge.source] = Reached(
                nodes[edge.source], distance, is_proven(edge), edge.relation, via, [edge.line]
            )
        elif known.relation == edge.relation and edge.line not in known.lines:
            known.lines.append(edge.line)
            known.has_other_targets |= frontier[edge.target][0].label != known.via
    return list(step.values())


def _without_plain_imports(step: list[Reached]) -> list[Reached]:
    """That a file imports something is no news once a use of it is listed."""
    using = {each.node.path for each in step if each.relation != "IMPORTS"}
    return [each for each in step if each.relation != "IMPORTS" or each.node.path not in using]


def _leads_on(reached: Reached) -> bool:
    is_test_case = reached.is_test and reached.node.name.lower().startswith("test")
    return reached.node.type == "symbol" and reached.relation != "OVERRIDES" and not is_test_case
