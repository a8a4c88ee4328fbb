"""A map of a repository, or of some of its folders: the most central files and signatures."""

from collections.abc import Sequence

import msgspec

from synapsed_query.briefing.allowance import Allowance, size_of
from synapsed_query.catalog import Workspace
from synapsed_query.code.snapshot import Node, Snapshot
from synapsed_query.code.table import NodeTable
from synapsed_query.graph.centrality import centrality
from synapsed_query.search.budget import cut
from synapsed_shared.index_format import COMMITS, node_key
from synapsed_shared.parsing.facts import VALUE_KINDS
from synapsed_shared.roles import Role

_BYTES_PER_FILE = 330
_SIGNATURE_CHARACTERS = 110
_DOC_CHARACTERS = 80


class MappedFile(msgspec.Struct, omit_defaults=True):
    path: str
    # Only when the answer covers several projects.
    project: str = ""
    doc: str = ""
    # Each its first line, its owner if it has one, and its signature; in the file's order.
    symbols: list[str] = []


async def draw_map(
    workspace: Workspace, folders: Sequence[str], allowance: Allowance, share: float, project: str
) -> list[MappedFile]:
    floor = allowance.floor(share)
    room = max((allowance.left - floor) // _BYTES_PER_FILE, 1)
    async with workspace.index.snapshot() as snapshot:
        table = await workspace.index.table(snapshot)
        paths = await _central_files(snapshot, table, folders)
        nodes = await snapshot.entities(map(node_key, paths[:room]))
        ranked = [await by_centrality(snapshot, table, path) for path in paths[:room]]
    files = []
    for path in paths[:room]:
        doc = nodes[node_key(path)].doc.partition("\n")[0]
        file = MappedFile(path, project, cut(doc, _DOC_CHARACTERS))
        if not allowance.spend(size_of(file) + size_of({"symbols": []}), floor):
            break
        files.append(file)
    # The best files get more, but each gets some.
    offers = sorted(
        ((rank + 1) * (position + 6), position, symbol.id, symbol)
        for position, symbols in enumerate(ranked[: len(files)])
        for rank, symbol in enumerate(symbols)
    )
    chosen = []
    for _, position, _, symbol in offers:
        if not allowance.spend(size_of(heading(symbol)), floor):
            break
        chosen.append((position, symbol))
    for position, symbol in sorted(chosen, key=lambda pair: pair[1].id):
        files[position].symbols.append(heading(symbol))
    allowance.leave_out("files", len(paths) - len(files))
    allowance.leave_out("signatures", len(offers) - len(chosen))
    return files


def heading(symbol: Node, within: Node | None = None) -> str:
    is_member = within is not None and symbol.parent == within.key
    owner = "" if is_member else symbol.qualified_name.rpartition(".")[0]
    signature = cut(" ".join(symbol.signature.split()) or symbol.name, _SIGNATURE_CHARACTERS)
    return f"{symbol.start_line} {owner and owner + ': '}{signature}"


async def by_centrality(snapshot: Snapshot, table: NodeTable, path: str) -> list[Node]:
    """A file's symbols, the most used first. Those local to a function are left out."""
    symbols = await snapshot.symbols_in(path)
    functions = {symbol.key for symbol in symbols if symbol.kind in ("function", "method")}
    symbols = [symbol for symbol in symbols if symbol.parent not in functions]
    used = (await centrality(snapshot, table)).nodes[table.slots_of([s.id for s in symbols])]
    weights = {}
    for symbol, votes in zip(symbols, used.tolist(), strict=True):
        is_minor = symbol.kind in VALUE_KINDS or symbol.name.startswith("_")
        weights[symbol.key] = (votes + 0.05) * (0.3 if is_minor else 1)
    # A class comes before its members.
    for symbol in reversed(symbols):
        if symbol.parent in weights:
            weights[symbol.parent] = max(weights[symbol.parent], weights[symbol.key])
    return sorted(symbols, key=lambda symbol: -weights[symbol.key])


async def _central_files(snapshot: Snapshot, table: NodeTable, folders: Sequence[str]) -> list[str]:
    scores = (await centrality(snapshot, table)).files.tolist()
    below = tuple(folder and f"{folder}/" for folder in folders)
    roles, alive = table.file_role.tolist(), table.file_alive.tolist()
    ranked = sorted(
        (roles[slot] != Role.SOURCE, -scores[slot], roles[slot], path)
        for slot, path in enumerate(table.paths)
        if alive[slot] and path.startswith(below) and path[-1:] not in "/"
        if not path.startswith(COMMITS)
    )
    return [path for *_, path in ranked]
