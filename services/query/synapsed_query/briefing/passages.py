"""The code in a briefing: each piece with its source, and its nearest callers and callees."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from synapsed_query.briefing.allowance import Allowance, size_of
from synapsed_query.briefing.callers import TOP_LEVEL
from synapsed_query.briefing.outline import by_centrality, heading
from synapsed_query.catalog import Workspace
from synapsed_query.code.snapshot import Node, Snapshot
from synapsed_query.graph.calls import MAX_EDGES, count_unbound
from synapsed_query.graph.reach import direct_callers
from synapsed_query.search.budget import cut
from synapsed_shared.parsing.facts import TYPE_KINDS

_LEADING = 3
_LINKS = 4
_SIGNATURE_CHARACTERS = 160
# A longer class or file is better told by its members.
_SHORT_LINES = 30
_MAX_LINES = 2_000


class Passage(msgspec.Struct, omit_defaults=True):
    name: str
    path: str
    start_line: int
    end_line: int
    # Only when the answer covers several projects.
    project: str = ""
    # Whichever there was room for: all its source, or else its signature, with its most used
    # members or the lines that matched. Those lines come each after its number.
    source: str = ""
    signature: str = ""
    excerpt: str = ""
    members: list[str] = []
    # Each as "name path:line": the line of the call for a caller, of the definition for a callee.
    callers: list[str] = []
    more_callers: int = 0
    unbound: int = 0
    callees: list[str] = []
    more_callees: int = 0


@dataclass
class Piece:
    """All that could be said of one node."""

    workspace: Workspace
    node: Node
    excerpt: str = ""
    lines: list[str] = field(default_factory=list)
    members: list[Node] = field(default_factory=list)
    callers: list[str] = field(default_factory=list)
    callees: list[str] = field(default_factory=list)
    unbound: int = 0


async def study(piece: Piece) -> None:
    node, index = piece.node, piece.workspace.index
    async with index.snapshot() as snapshot:
        # The file may have been saved since it was found.
        if (current := await snapshot.entity(node.key)) is None:
            return
        piece.node = node = current
        piece.lines = (await snapshot.lines(node))[node.start_line - 1 : node.end_line]
        if len(piece.lines) > _SHORT_LINES and (node.type == "file" or node.kind in TYPE_KINDS):
            symbols = await by_centrality(snapshot, await index.table(snapshot), node.path)
            piece.members = [s for s in symbols if node.type == "file" or s.parent == node.key]
        piece.callers = [
            _link(each.node, each.lines[0], each.is_proven)
            for each in await direct_callers(snapshot, node)
        ]
        piece.callees = await _callees(snapshot, node)
        piece.unbound = (await count_unbound(snapshot, [node])).calls


async def _callees(snapshot: Snapshot, node: Node) -> list[str]:
    edges = await snapshot.edges_from([node.key], MAX_EDGES)
    edges = [e for e in edges if e.relation in ("CALLS", "IMPORTS") and e.target != node.key]
    edges.sort(key=lambda edge: (not edge.resolved, edge.line))
    nodes = await snapshot.entities({edge.target for edge in edges})
    links: dict[int, str] = {}
    for edge in edges:
        if callee := nodes.get(edge.target):
            link = _link(callee, callee.start_line, edge.resolved)
            links.setdefault(edge.target, callee.path if callee.type == "file" else link)
    return list(links.values())


def _link(node: Node, line: int, is_proven: bool) -> str:
    doubt = "" if is_proven else " (likely)"
    return f"{node.qualified_name or TOP_LEVEL} {node.path}:{line}{doubt}"


def write_passages(
    pieces: Sequence[Piece], allowance: Allowance, name_projects: bool
) -> list[Passage]:
    """The leading pieces are told in depth before the others are named at all."""
    drafts = [_Draft(piece, allowance, name_projects) for piece in pieces]
    leading = [draft for draft in drafts[:_LEADING] if draft.begin()]
    for_the_rest = min(len(drafts[_LEADING:]) * 150, allowance.total // 6)
    for draft in leading:
        draft.add_links(_LINKS, max(for_the_rest, allowance.floor(0.4 / _LEADING)))
    for position, draft in enumerate(leading):
        # Each leaves something for those after it.
        after = (len(leading) - position - 1) * allowance.total // 10
        draft.add_body(for_the_rest + after)
    others = [draft for draft in drafts[_LEADING:] if draft.begin()]
    for draft in others:
        draft.add_body(allowance.floor(0.1))
        draft.add_links(_LINKS // 2, 0)
    passages = [draft.passage for draft in leading + others]
    allowance.leave_out("code", len(pieces) - len(passages))
    allowance.leave_out("sources", sum(not passage.source for passage in passages))
    return passages


class _Draft:
    def __init__(self, piece: Piece, allowance: Allowance, name_project: bool) -> None:
        node = piece.node
        self._piece = piece
        self._allowance = allowance
        self.passage = Passage(
            *(node.label, node.path, node.start_line, node.end_line),
            project=piece.workspace.project.name if name_project else "",
            signature=cut(" ".join(node.signature.split()), _SIGNATURE_CHARACTERS),
            more_callers=len(piece.callers),
            unbound=piece.unbound,
            more_callees=len(piece.callees),
        )

    def begin(self) -> bool:
        return self._allowance.spend(size_of(self.passage))

    def add_links(self, most: int, floor: int) -> None:
        callers, callees = self._piece.callers, self._piece.callees
        for count in range(1, most + 1):
            self._try(floor, callers=callers[:count], more_callers=len(callers[count:]))
            self._try(floor, callees=callees[:count], more_callees=len(callees[count:]))

    def add_body(self, floor: int) -> None:
        piece = self._piece
        is_readable = piece.lines and not piece.members and len(piece.lines) < _MAX_LINES
        if is_readable and self._try(floor, source="\n".join(piece.lines), signature=""):
            return
        self._try(floor, excerpt=piece.excerpt)
        if piece.excerpt:
            floor = max(floor, self._allowance.floor(0.1))
        for count in range(1, len(piece.members) + 1):
            members = sorted(piece.members[:count], key=lambda member: member.id)
            if not self._try(floor, members=[heading(m, piece.node) for m in members]):
                self._allowance.leave_out("signatures", len(piece.members) - count + 1)
                return

    def _try(self, floor: int, **changes: object) -> bool:
        changed = msgspec.structs.replace(self.passage, **changes)
        fits = self._allowance.spend(size_of(changed) - size_of(self.passage), floor)
        self.passage = changed if fits else self.passage
        return fits
