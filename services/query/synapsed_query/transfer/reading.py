"""Reading a file or database of any kind that import knows."""

import asyncio
import json
import re
from pathlib import Path

import msgspec

from synapsed_query.memory.postgres import require_driver
from synapsed_query.memory.sqlite.foreign import MukiRows, owner_of, read_foreign
from synapsed_query.transfer.batch import Batch, Malformed
from synapsed_query.transfer.other_servers import add_memory_server, add_muki, add_wrongsynapse
from synapsed_query.transfer.records import Line
from synapsed_shared.errors import InvalidRequest
from synapsed_shared.redaction import without_passwords

# Not str.splitlines, which also splits at characters that JSON strings hold unescaped.
_LINE_END = re.compile(r"\r\n?|\n")
_DECODER: msgspec.json.Decoder[Line] = msgspec.json.Decoder(Line)
_CONFLICT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")


def read_file(path: Path, graph: str, project: str) -> Batch:
    """``graph`` and ``project`` take what names none of its own. Blocks."""
    owner = owner_of(path)
    if owner == "synapsed":
        raise InvalidRequest(
            f"{path} is a Synapsed store. Import what `synapsed export --db {path}` gives "
            "with SYNAPSE_DATABASE_URL unset."
        )
    try:
        if owner is None:
            return read_lines(path.read_bytes(), str(path), graph)
        rows = read_foreign(path)
    except OSError as error:
        # It may be a mistyped connection string.
        shown = without_passwords(str(path))
        raise InvalidRequest(f"Cannot read {shown}: {error.strerror}. Check the path.") from None
    batch = Batch(graph)
    if isinstance(rows, MukiRows):
        add_muki(batch, rows, str(path), project)
    elif rows:
        add_wrongsynapse(batch, rows, str(path))
    return batch


async def read_database(url: str, graph: str) -> Batch:
    """The graph that the PostgreSQL memory server keeps there."""
    require_driver()
    from synapsed_query.memory.postgres.upkeep import read_memory_server

    batch = Batch(graph)
    await asyncio.to_thread(add_memory_server, batch, await read_memory_server(url))
    return batch


def read_lines(content: bytes, name: str, graph: str) -> Batch:
    """An export, or server-memory's file."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise Malformed(f"{name}, line {number}", "this is not UTF-8. Save it as UTF-8") from None
    batch = Batch(graph)
    for number, line in enumerate(_LINE_END.split(text), 1):
        if line.strip():
            where = f"{name}, line {number}"
            batch.add(where, _decode(line, where))
    return batch


def _decode(line: str, where: str) -> Line:
    if line.startswith(_CONFLICT_MARKERS):
        raise Malformed(where, "a merge conflict is marked here. Remove the marks; keep both sides")
    try:
        return _DECODER.decode(line)
    except msgspec.ValidationError as error:
        problem = f"{error}. Each line is one object, of type entity, relation, memory or the like"
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        problem = f"each line must be one JSON object ({error})"
    raise Malformed(where, problem)
