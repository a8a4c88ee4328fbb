"""Making anchors: recording code as it is when a memory is written or confirmed."""

import asyncio
import contextlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from synapsed_query.anchors import storage
from synapsed_query.anchors.following import look_alikes
from synapsed_query.anchors.ledger import key_of
from synapsed_query.anchors.likeness import tokens_in
from synapsed_query.anchors.reading import verdicts_on
from synapsed_query.anchors.record import Extent, Piece, Place, Record, encode
from synapsed_query.anchors.saved import as_saved, wait_for_index
from synapsed_query.anchors.source import Definition, Source, holder_of, unnumbered
from synapsed_query.catalog import Workspace
from synapsed_query.context import Context
from synapsed_query.memory.checks import MAX_LABEL_CHARACTERS, checked_text
from synapsed_query.memory.lifecycle import merged_anchors
from synapsed_query.memory.model import ANCHORED_TO, Anchor, Memory, snapshot_digest
from synapsed_query.targets import Target, resolve_target, why_missing
from synapsed_shared.errors import InvalidRequest, Unavailable
from synapsed_shared.parsing.facts import FUNCTION_KINDS, TYPE_KINDS
from synapsed_shared.words import query_words

_MAX_DEPENDENCIES = 50
# A dependency longer than this is a table of data, and would be copied into every record.
_DEPENDENCY_CHARACTERS = 50_000
_MAX_MENTIONS = 10
_NEAREST_SIBLINGS = 60
# How long the worker needs to notice a save.
_NOTICE_SECONDS = 0.25
# A name whose member is read, or that starts a struct literal.
_OPENED = re.compile(r"\b(\w+)(?:\.|::|\{| \{\s+\w+[:,])")
_OWN_FIELD = re.compile(r"\b(?:self|this|cls)\s*\.#?([\w$]+)(?![\w$]|\s*=[^=])")
_NAME = re.compile(r"[\w$]+(?:(?:\.|::|#)[\w$]+)*")


@dataclass
class Recorder:
    """Makes anchors, and gathers the records that must be stored with them."""

    context: Context
    codes: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    async def targets(self, texts: Sequence[str | None]) -> list[Target]:
        """What a write names, all in one project."""
        targets = [await self._target(text) for text in texts]
        for target in targets[1:]:
            if target.project != targets[0].project:
                raise InvalidRequest(
                    f"A memory belongs to one project, but {target.scope} is not in "
                    f"proj:{targets[0].project.name}. Store one for each."
                )
        return targets

    async def anchors(
        self, targets: Sequence[Target], note: str, relation: str = ""
    ) -> tuple[Anchor, ...]:
        """``note`` is the memory's text, which may name symbols of a file that it is about."""
        relation = checked_text(relation.strip() or ANCHORED_TO, "relation", MAX_LABEL_CHARACTERS)
        anchors = []
        for target in targets:
            scope = target.scope
            place = None if scope.is_directory else Place(scope.path, scope.symbol)
            anchor = await self._anchor(target.workspace, place, note, relation)
            if target.workspace and scope.local and not (anchor or target.node):
                self.warnings.append(f"Stored, but tied to no code. {await why_missing(target)}")
            anchors.append(anchor or Anchor(scope.local, relation))
        return merged_anchors((), anchors)

    async def renewed(self, memory: Memory, note: str) -> tuple[Anchor, ...]:
        """Its anchors with the code as and where it now is. A missing one keeps its record."""
        view = await self.context.service.catalog.view(self.context.caller.workspace)
        [project] = [each for each in view.projects.values() if each.id == memory.project_id]
        workspace = view.workspace_of(project)
        # Its code may have been renamed a moment ago.
        with contextlib.suppress(Unavailable):
            for key in map(key_of, memory.anchors):
                if key and workspace:
                    await wait_for_index(self.context, workspace, key.place.path)
        [verdicts] = await verdicts_on(self.context, [memory], view)
        anchors = []
        for old, verdict in zip(memory.anchors, verdicts, strict=True):
            anchors.append(await self._anchor(workspace, verdict.place, note, old.relation) or old)
            if verdict.status == "missing":
                self.warnings.append(f"{verdict.reason} Re-anchor the memory with target_scope.")
            elif verdict.is_provisional and not verdict.place:
                self.warnings.append(f"{verdict.reason} Confirm the memory again afterwards.")
        return merged_anchors((), anchors)

    async def _target(self, text: str | None) -> Target:
        """It may have been saved a moment ago."""
        context = self.context
        target = await resolve_target(context, text, create=True)
        if target.node or not target.workspace or not (target.scope.path or target.scope.symbol):
            return target
        if not context.service.settings.store.ingest_is_running():
            return target
        await asyncio.sleep(0 if target.scope.path else _NOTICE_SECONDS)
        await wait_for_index(context, target.workspace, target.scope.path, may_be_new=True)
        return await resolve_target(context, text, create=True)

    async def _anchor(
        self, workspace: Workspace | None, place: Place | None, note: str, relation: str
    ) -> Anchor | None:
        if not (workspace and place and place.path):
            return None
        # A damaged index must not cost the memory.
        with contextlib.suppress(Unavailable):
            is_current = await wait_for_index(self.context, workspace, place.path)
            if record := await _record(self.context, workspace, place, note):
                if not is_current:
                    self.warnings.append(
                        f"{place.label} is recorded as saved, but the index is behind. Until it "
                        "catches up the memory may read as stale, and some of what it calls may "
                        "have been missed: confirm it afterwards."
                    )
                self.codes.add(snapshot := encode(record))
                commit = await self.context.service.anchors.history(workspace).head()
                local = record.code.place.scope("").local
                return Anchor(local, relation, snapshot_digest(snapshot), commit)
        return None


async def _record(context: Context, workspace: Workspace, place: Place, note: str) -> Record | None:
    source = (await as_saved(context, workspace, [place.path])).get(place.path)
    symbol = source and _symbol_meant(source, place.symbol)
    if source is None or symbol is None:
        return None
    if symbol:
        return await _of_symbol(context, workspace, source, symbol)
    code = source.piece("")
    async with context.service.anchors.ledger(workspace).current() as checkout:
        alike = await look_alikes(checkout, code, source)
    mentions = [await _of_symbol(context, workspace, source, s) for s in _mentioned(source, note)]
    return Record(code=code.without_secrets(), look_alikes=alike, mentions=tuple(mentions))


async def _of_symbol(context: Context, workspace: Workspace, source: Source, symbol: str) -> Record:
    code, own = source.piece(symbol), source.definitions[symbol]
    async with context.service.anchors.ledger(workspace).current() as checkout:
        alike = await look_alikes(checkout, code, source)
    beside = sorted(
        source.members(holder_of(symbol, code.name)),
        key=lambda other: abs(other.start_line - own.start_line),
    )
    return Record(
        code=code.without_secrets(),
        dependencies=await _dependencies(context, workspace, source, code),
        siblings=tuple(sorted({each.name for each in beside[:_NEAREST_SIBLINGS]} - {code.name})),
        look_alikes=alike,
    )


async def _dependencies(
    context: Context, workspace: Workspace, source: Source, code: Piece
) -> tuple[Piece, ...]:
    inside = source.inside(code.symbol)
    uses = dict(await storage.uses(workspace.index, code.path, inside))
    sources = await as_saved(context, workspace, {place.path for place in uses} - {code.path})
    sources[code.path] = source
    if source.digest is None:
        uses = _uses_by_name(source, code, uses)
    pieces, opened = [], set(_OPENED.findall(code.text))
    for place, is_call in uses.items():
        used = sources[place.path].definitions.get(place.symbol) if place.path in sources else None
        if used is None or (place.path == code.path and _overlaps(used, code, inside)):
            continue
        extent: Extent = "whole"
        if used.kind in TYPE_KINDS:
            # A type that is only named, as in an annotation, is neither called nor read.
            if not (is_call or used.name in opened):
                continue
            extent = "constructed" if is_call else "shell"
        pieces.append(sources[place.path].piece(place.symbol, extent))
    pieces += _fields_read(source, code)
    kept = [piece for piece in pieces if len(piece.text) <= _DEPENDENCY_CHARACTERS]
    return tuple(piece.without_secrets() for piece in kept[:_MAX_DEPENDENCIES])


def _fields_read(source: Source, code: Piece) -> list[Piece]:
    """Those of a method's own class, which the call graph leaves out."""
    holder = source.definitions.get(holder_of(code.symbol, code.name))
    if holder is None or holder.kind not in TYPE_KINDS:
        return []
    names = dict.fromkeys(_OWN_FIELD.findall(code.text))
    fields = (name for name in names if not source.has(f"{holder.symbol}.{name}"))
    return [piece for name in fields if (piece := source.piece(holder.symbol, f".{name}")).text]


def _uses_by_name(source: Source, code: Piece, old: dict[Place, bool]) -> dict[Place, bool]:
    """For code that is not indexed yet: its old uses that remain, and what it names in its file."""
    names = tokens_in(code.text)
    near = [*source.members(""), *source.members(holder_of(code.symbol, code.name))]
    uses = {Place(code.path, each.symbol): True for each in near if each.name in names} | old
    return {p: call for p, call in uses.items() if unnumbered(p.symbol).rpartition(".")[2] in names}


def _overlaps(used: Definition, code: Piece, inside: Sequence[str]) -> bool:
    """Whether it is part of the code, or a function that the code is part of."""
    is_around = used.kind in FUNCTION_KINDS and code.symbol.startswith(used.symbol + ".")
    return is_around or used.symbol in inside


def _symbol_meant(source: Source, written: str) -> str | None:
    """A symbol that the index does not know yet may be given without its owners."""
    if source.has(written):
        return written
    matching = [symbol for symbol in source.definitions if symbol.endswith("." + written)]
    return matching[0] if len(matching) == 1 else None


def _mentioned(source: Source, note: str) -> list[str]:
    """The symbols that a note names. `Session.refresh` names the method, and not all its class."""
    symbols: list[str] = []
    by_name = defaultdict(list)
    for each in source.definitions.values():
        by_name[each.name].append(each.symbol)
    for written in dict.fromkeys(_NAME.findall(note)):
        parts = re.split(r"\.|::|#", written)
        is_the_file = written == source.path.rpartition("/")[2]
        if parts[-1] not in by_name or is_the_file or not _may_be_a_name(written, note):
            continue
        # The longest reading wins: `auth.Session.refresh`, then `Session.refresh`, then `refresh`.
        for start in range(len(parts)):
            name = "." + ".".join(parts[start:])
            if found := [s for s in by_name[parts[-1]] if f".{unnumbered(s)}".endswith(name)]:
                symbols += found
                break
    return list(dict.fromkeys(symbols))[:_MAX_MENTIONS]


def _may_be_a_name(word: str, note: str) -> bool:
    """A function may be called `a` or `then`, but the English word is likelier."""
    is_filler = len(word) < 3 or query_words(f"{word} _x_") == query_words("_x_")
    return not is_filler or f"`{word}" in note or f"{word}(" in note
