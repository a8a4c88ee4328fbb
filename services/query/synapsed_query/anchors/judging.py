"""From a record and an index to a verdict. Nothing else has a say, and nothing is stored."""

from collections.abc import Sequence

from msgspec.structs import replace

from synapsed_query.anchors.checkout import Checkout
from synapsed_query.anchors.diffs import short_diff
from synapsed_query.anchors.following import at_home, follow, nearest_namesakes
from synapsed_query.anchors.likeness import probe, similarity
from synapsed_query.anchors.record import Piece, Place, Record
from synapsed_query.anchors.source import Source, holder_of, unnumbered
from synapsed_query.anchors.syntax import Syntax
from synapsed_query.anchors.verdict import Difference, Seen, Verdict
from synapsed_query.workspace_state import explain_path, progress_of

_NAMESAKES = 6
# Below this similarity, a dependency's namesake elsewhere is something else.
_STILL_ITSELF = 0.5
_NAMED_IN_REASON = 3
_NOT_YET = "Its project is still being indexed."


async def judge(checkout: Checkout, syntax: Syntax, place: Place, record: Record | None) -> Verdict:
    trial = _Trial(checkout, syntax)
    trial.paths.add(place.path)
    verdict = await (trial.of_record(record) if record else trial.of_place(place))
    rests_on_absence = trial.probes or not trial.is_plain or not verdict.place
    if checkout.is_partial and rests_on_absence:
        if verdict.place == place and verdict.status != "unchecked":
            verdict = Verdict("unchecked", place, verdict.lines, _NOT_YET)
        elif verdict.status != "unchecked":
            verdict = Verdict("unchecked", reason=_NOT_YET)
        return replace(verdict, paths=frozenset(trial.paths), is_provisional=True)
    is_plain = record and record.code.symbol and trial.is_plain and not trial.probes
    seen = tuple(trial.seen) if is_plain and verdict.place else ()
    return replace(verdict, paths=frozenset(trial.paths), probes=tuple(trial.probes), seen=seen)


def carried_over(verdict: Verdict, source: Source) -> Verdict | None:
    """The same verdict, if a new version of a file differs in nothing that it was based on."""
    for path, symbol, extent, text_hash in verdict.seen:
        if path == source.path and (
            source.namesakes(symbol) != [symbol]
            or hash(source.text_of(symbol, extent)) != text_hash
        ):
            return None
    if verdict.place and verdict.place.path == source.path:
        verdict = replace(verdict, lines=_lines(source, verdict.place.symbol))
    return verdict if verdict.seen else None


class _Trial:
    """Keeps track of what a verdict rests on."""

    def __init__(self, checkout: Checkout, syntax: Syntax) -> None:
        self._checkout = checkout
        self._syntax = syntax
        self.paths: set[str] = set()
        self.probes: list[tuple[str, ...]] = []
        self.seen: list[Seen] = []
        # False once it has had to do without a file.
        self.is_plain = True

    async def of_place(self, place: Place) -> Verdict:
        """A folder, or a place that had no code when the memory was written."""
        if place.path in self._checkout.paths and place.path.endswith("/"):
            return Verdict("unchecked", place)
        source = await self._checkout.source(place.path)
        if source and source.has(place.symbol):
            reason = "Its code was not recorded when it was written. Confirm it to record it."
            return Verdict("unchecked", place, _lines(source, place.symbol), reason)
        if place.symbol and not place.path:
            return Verdict("missing", reason=f"{place.symbol} matched no code. Re-anchor it.")
        if not source and f"{place.path}/" in self._checkout.paths:
            return Verdict("unchecked", place)
        if not source and _is_file(self._checkout, place.path):
            return await self._not_indexed(place)
        return Verdict("missing", reason=_gone(place))

    async def of_record(self, record: Record) -> Verdict:
        code = record.code
        home = (await self._sources(code)).get(code.path)
        found = home and at_home(record, home)
        if not found:
            if not home and (verdict := await self._unreadable(code.place)):
                return verdict
            found, candidates, paths = await follow(self._checkout, record)
            self.paths |= paths
            self.probes += [(code.name or code.path.rpartition("/")[2],), tuple(probe(code))]
            if not found:
                gone = (Difference(code, None),)
                reason = _gone(code.place)
                return Verdict("missing", reason=reason, changes=gone, candidates=tuple(candidates))
            home = await self._checkout.source(found.path)
        verdict = Verdict("fresh", found.place, _lines(home, found.symbol) if home else None)
        if record.mentions:
            return await self._by_mentions(verdict, record.mentions)
        self._see(found)
        if not await self._syntax.is_same(code, found):
            change = Difference(code, found, short_diff(code, found))
            if code.symbol:
                return _doubted(verdict, [change], [])
            reason = "The file has changed, though perhaps not in what this is about."
            return replace(verdict, status="suspect", reason=reason, changes=(change,))
        sources = await self._sources(*record.dependencies)
        changed = [
            await (
                self._field(each, found, home)
                if each.is_field
                else self._dependency(each, sources.get(each.path))
            )
            for each in record.dependencies
        ]
        return _doubted(verdict, [], list(filter(None, changed)))

    async def _by_mentions(self, verdict: Verdict, mentions: Sequence[Record]) -> Verdict:
        each = [await self.of_record(mention) for mention in mentions]
        dependencies = {(d.before.place, d.label): d for one in each for d in one.dependencies}
        changes = [change for one in each for change in one.changes]
        return _doubted(verdict, changes, list(dependencies.values()))

    async def _field(self, before: Piece, method: Piece, home: Source | None) -> Difference | None:
        """In the class that now has the method. One that it no longer sets may be inherited."""
        holder = holder_of(method.symbol, method.name)
        if not home or holder not in home.definitions:
            return None
        self._see(after := home.piece(holder, before.extent))
        if not after.text or await self._syntax.is_same(before, after, docstrings=False):
            return None
        return Difference(before, after, short_diff(before, after))

    async def _dependency(self, before: Piece, source: Source | None) -> Difference | None:
        """None if it is as it was, wherever it now lives. Its documentation may change freely."""
        symbols = source.namesakes(before.symbol) if source else []
        pieces = [source.piece(symbol, before.extent) for symbol in symbols if source]
        for piece in pieces:
            self._see(piece)
        if not pieces:
            self.is_plain = False
            if not source and await self._unreadable(before.place):
                return None
            pieces = await self._namesakes(before)
        for piece in pieces:
            if await self._syntax.is_same(before, piece, docstrings=False):
                return None
        own = [piece for piece in pieces if unnumbered(piece.symbol) == unnumbered(before.symbol)]
        after = max(own or pieces, key=lambda piece: similarity(before, piece), default=None)
        if after is None or (not symbols and similarity(before, after) < _STILL_ITSELF):
            return Difference(before, None)
        return Difference(before, after, short_diff(before, after))

    async def _namesakes(self, before: Piece) -> list[Piece]:
        self.probes.append((before.name,))
        places = await nearest_namesakes(self._checkout, before, _NAMESAKES)
        sources = await self._sources(*places)
        return [
            source.piece(place.symbol, before.extent)
            for place in places
            if (source := sources.get(place.path)) and place.symbol in source.definitions
        ]

    def _see(self, piece: Piece) -> None:
        self.seen.append(Seen(piece.path, piece.symbol, piece.extent, hash(piece.text)))

    async def _sources(self, *wanted: Piece | Place) -> dict[str, Source]:
        paths = {each.path for each in wanted}
        self.paths |= paths
        return await self._checkout.sources(paths)

    async def _unreadable(self, place: Place) -> Verdict | None:
        """For a file that is on disk but not in the index, of which nothing can be said."""
        workspace = self._checkout.workspace
        if not workspace.root.is_dir() and not self._checkout.paths:
            return Verdict("unchecked", reason=f"The folder {workspace.root} is gone.")
        if await self._checkout.source(place.path) or not _is_file(self._checkout, place.path):
            return None
        # Once indexing is done, a file that is not even listed is no part of the workspace.
        is_listed = place.path in self._checkout.paths
        if is_listed or (await progress_of(workspace)).state in ("indexing", "failed"):
            return await self._not_indexed(place)
        return None

    async def _not_indexed(self, place: Place) -> Verdict:
        _, why = await explain_path(self._checkout.workspace, place.path)
        return Verdict("unchecked", reason=f"{place.path} is not indexed: {why}.")


def _doubted(
    verdict: Verdict, changes: Sequence[Difference], dependencies: Sequence[Difference]
) -> Verdict:
    if changes:
        return replace(verdict, status="stale", reason=_told(changes), changes=tuple(changes))
    if not dependencies:
        return verdict
    reason = f"It is unchanged, but of what it uses, {_told(dependencies)}"
    return replace(verdict, status="suspect", reason=reason, dependencies=tuple(dependencies))


def _told(differences: Sequence[Difference]) -> str:
    told = [
        f"{each.label} {'has changed' if each.after else 'is gone'}"
        for each in differences[:_NAMED_IN_REASON]
    ]
    more = len(differences) - len(told)
    return ", ".join(told) + (f" (and {more} more)." if more else ".")


def _gone(place: Place) -> str:
    return f"{place.label} is not in this workspace."


def _is_file(checkout: Checkout, path: str) -> bool:
    try:
        return (checkout.workspace.root / path).is_file()
    except (OSError, ValueError):
        return False


def _lines(source: Source, symbol: str) -> tuple[int, int]:
    if definition := source.definitions.get(symbol):
        return definition.start_line, definition.end_line
    return 1, len(source.lines)
