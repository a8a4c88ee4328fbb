"""Reading one thing in full."""

import contextlib
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Annotated

import msgspec

from synapsed_query.code.snapshot import Node, Snapshot
from synapsed_query.context import Context
from synapsed_query.knowledge.beside_code import entity_lines, find_entity
from synapsed_query.knowledge.model import ENTITY_TYPE, ID_PREFIX, scope_of
from synapsed_query.memory.model import Change
from synapsed_query.memory.outage import without_memory
from synapsed_query.memory.reading import read_memory
from synapsed_query.memory.replies import MemoryFacts
from synapsed_query.operation import Request, operation
from synapsed_query.targets import entity_id, resolve_code
from synapsed_query.workspace_state import as_requested, warnings_about
from synapsed_shared.errors import InvalidRequest, NotFound, Unavailable
from synapsed_shared.index_format import folder_of

# Some clients cut a reply at 10 KiB.
MAX_CHARACTERS = 8_000
_LATEST_CHANGES = 10
_COMMIT_FILES = 10_000
# As search results and compilers print a place: src/auth.py:7-9.
_PATH_AND_LINES = re.compile(r"([^:]+|[A-Za-z]:[^:]+):([1-9]\d{0,8})(?:-([1-9]\d{0,8}))?")
Line = Annotated[int, msgspec.Meta(ge=1)]


class ReadRequest(Request):
    target: Annotated[
        str, msgspec.Meta(min_length=1, description="An id, scope, path, path::Symbol or symbol")
    ]
    start_line: Line | None = None
    end_line: Line | None = None


class Member(msgspec.Struct, omit_defaults=True):
    name: str
    kind: str
    start_line: int | None = None
    end_line: int | None = None
    signature: str = ""


class Reading(msgspec.Struct, kw_only=True, omit_defaults=True):
    entity_id: str
    type: str
    scope_path: str
    name: str
    kind: str = ""
    path: str | None = None
    # Of ``content`` when there is any.
    start_line: int | None = None
    end_line: int | None = None
    signature: str = ""
    doc: str = ""
    content: str | None = None
    outline: list[Member] | None = None
    # A memory's other fields, and its latest changes.
    memory: MemoryFacts | None = None
    history: list[Change] | None = None
    # Where to go on from, when ``content`` was cut.
    next_line: int | None = None
    warnings: list[str] = []


async def _read_entity(context: Context, request: ReadRequest) -> Reading | None:
    if (entity := await find_entity(context, request.target)) is None:
        return None
    reading = Reading(
        entity_id=ID_PREFIX + entity.name,
        type=ENTITY_TYPE,
        scope_path=scope_of(context.caller.graph),
        name=entity.name,
        kind=entity.type,
    )
    lines = await entity_lines(context, entity)
    first, last = request.start_line or 1, min(request.end_line or len(lines), len(lines))
    if first > last:
        raise InvalidRequest(f"There are no such lines: {entity.name} has {len(lines)}.")
    _fill_content(reading, lines, first, last)
    return reading


async def _read_memory(context: Context, request: ReadRequest) -> Reading | None:
    async with context.service.memories.store.read() as reads:
        memory = (await reads.get([request.target])).get(request.target)
    if memory is None:
        return None
    reply, history = await read_memory(context, memory)
    return Reading(
        entity_id=reply.id,
        type=reply.type,
        scope_path=reply.scope_path,
        name=reply.name,
        kind=reply.memory_kind,
        content=reply.content,
        memory=msgspec.convert(msgspec.structs.asdict(reply), MemoryFacts),
        history=history[-_LATEST_CHANGES:],
        warnings=[] if reply.status == "live" else [f"This memory is {reply.status}."],
    )


# Each gives None for a target that is not its own. Code is tried last.
READERS: list[Callable[[Context, ReadRequest], Awaitable[Reading | None]]] = [
    _read_entity,
    _read_memory,
]


@operation("GET /api/read", tool="synapse_read", groups=("core",), needs="read")
async def read(context: Context, request: ReadRequest) -> Reading:
    """Read a symbol's source, a file's outline (or its lines, given start_line), a folder's
    entries or a memory's full text."""
    outages: list[str] = []
    with without_memory(outages):
        for reader in READERS:
            if reading := await reader(context, request):
                return reading
    with unless_unsearched(outages):
        return await _read_code(context, request)


@contextlib.contextmanager
def unless_unsearched(outages: list[str]) -> Iterator[None]:
    """What was not found may be a memory, if those could not be reached."""
    try:
        yield
    except NotFound as error:
        if outages:
            raise Unavailable(f"{outages[0]} {error}") from None
        raise


async def _read_code(context: Context, request: ReadRequest) -> Reading:
    try:
        workspace, found = await resolve_code(context, request.target)
    except NotFound:
        if not (place := _PATH_AND_LINES.fullmatch(request.target)):
            raise
        workspace, found = await resolve_code(context, place[1])
        first, last = request.start_line or int(place[2]), request.end_line or int(place[3] or 0)
        request = ReadRequest(place[1], first, last or None)
    async with workspace.index.snapshot() as snapshot:
        node = await snapshot.entity(found.key)
        if node is None:
            raise NotFound(f"{request.target} has just been removed.")
        progress = as_requested(workspace, await snapshot.progress())
        reading = Reading(
            entity_id=entity_id(workspace, node.key),
            type=node.type,
            scope_path=str(node.scope(workspace.project.name)),
            name=node.name or workspace.project.name,
            kind=node.kind,
            path=node.path,
            signature=node.signature,
            doc=node.doc,
            warnings=warnings_about(context.service.settings.store, workspace, progress),
        )
        await _fill(reading, snapshot, node, request)
    return reading


async def _fill(reading: Reading, snapshot: Snapshot, node: Node, request: ReadRequest) -> None:
    if node.type == "commit":
        changed = await snapshot.edges_into([node.key], _COMMIT_FILES)
        files = (await snapshot.entities(edge.source for edge in changed)).values()
        _fill_outline(reading, [Member(path, "file") for path in sorted(f.path for f in files)], [])
    elif node.type not in ("file", "symbol"):
        folder = folder_of(node.stored_path) if node.type == "package" else node.stored_path
        entries = await snapshot.in_folder(folder)
        return _fill_outline(reading, [Member(e.path, e.type) for e in entries], [])
    wants_lines = request.start_line or request.end_line or node.type == "symbol"
    if not wants_lines and (symbols := await snapshot.symbols_in(node.path)):
        reading.start_line, reading.end_line = node.start_line, node.end_line
        full = [Member(s.label, s.kind, s.start_line, s.end_line, s.signature) for s in symbols]
        brief = [msgspec.structs.replace(member, signature="") for member in full]
        top_level = [m for m, s in zip(brief, symbols, strict=True) if s.parent == node.key]
        return _fill_outline(reading, full, [("signatures", brief), ("members", top_level)])
    lines = await snapshot.lines(node)
    first = request.start_line or node.start_line
    last = min(request.end_line or max(node.end_line, first), len(lines))
    if first > last:
        raise InvalidRequest(
            f"There are no lines from {first} to {request.end_line or 'the end'}: {node.path} has "
            f"{len(lines)}, and start_line comes before end_line."
        )
    return _fill_content(reading, lines, first, last)


def _fill_content(reading: Reading, lines: list[str], first: int, last: int) -> None:
    text = "\n".join(lines[first - 1 : min(last, first + MAX_CHARACTERS)])
    if len(text) > MAX_CHARACTERS:
        whole_lines, newline, _ = text[: MAX_CHARACTERS + 1].rpartition("\n")
        text = whole_lines if newline else text[:MAX_CHARACTERS]
        if not newline:
            reading.warnings.append(f"Line {first} was cut at {MAX_CHARACTERS:,} characters.")
    reading.content, reading.start_line, reading.end_line = text, first, first + text.count("\n")
    if reading.end_line < last:
        reading.next_line = reading.end_line + 1
        reading.warnings.append(
            f"Lines {reading.next_line} to {last} are left. Read on with start_line."
        )


def _fill_outline(
    reading: Reading, members: list[Member], shorter: list[tuple[str, list[Member]]]
) -> None:
    """Give the fullest outline that fits. Each of ``shorter`` says what more it leaves out."""
    left_out = []
    for what, fewer in shorter:
        if len(msgspec.json.encode(members)) > MAX_CHARACTERS:
            members = fewer
            left_out.append(what)
    size = 0
    for count, member in enumerate(members):
        size += len(msgspec.json.encode(member)) + 1
        if size > MAX_CHARACTERS:
            left_out.append(f"the last {len(members) - count} entries")
            members = members[:count]
            break
    reading.outline = members
    if left_out:
        reading.warnings.append(
            f"Left out to keep this short: {', '.join(left_out)}. Read an entry or a line range, "
            "or search within this scope."
        )
