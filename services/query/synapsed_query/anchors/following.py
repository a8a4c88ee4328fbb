"""Finding where recorded code has gone. A wrong answer is worse than none."""

from collections.abc import Iterable
from typing import NamedTuple

from synapsed_query.anchors import storage
from synapsed_query.anchors.checkout import Checkout
from synapsed_query.anchors.likeness import as_indexed, closeness, is_trivial, probe, similarity
from synapsed_query.anchors.record import LookAlike, Piece, Place, Record
from synapsed_query.anchors.source import Source, holder_of, unnumbered
from synapsed_shared.index_format import folder_of
from synapsed_shared.parsing.facts import FUNCTION_KINDS, VALUE_KINDS

# How many namesakes, and how many search hits, are looked at. Recording looks twice as far, so
# that old code which later slips into view is still known to be old.
_BREADTH = 8
_WORTH_RECORDING = 0.4
_WORTH_SUGGESTING = 0.35
_SUGGESTIONS = 3
# With this many near copies about, a likeness alone says nothing.
_BOILERPLATE_COPIES, _NEAR_COPY = 5, 0.8
# How far the best must be ahead of the next.
_LEAD = 0.08
# Two similarities this close may well be those of one and the same code.
_NOISE = 0.02
_NEVER = 2.0


class Followed(NamedTuple):
    found: Piece | None
    # When none was found.
    candidates: list[Place]
    # The files that the answer rests on.
    paths: set[str]


class _Option(NamedTuple):
    piece: Piece
    similarity: float
    # What its name and place add to that.
    familiarity: float
    # The similarity that would make it the recorded code.
    needed: float
    # It is where the code was, or where the code's siblings went.
    in_company: bool

    @property
    def score(self) -> float:
        return self.similarity + self.familiarity


def at_home(record: Record, source: Source) -> Piece | None:
    """The recorded code under its own name in its own file, told from its overloads."""
    code = record.code
    pieces = [source.piece(symbol) for symbol in source.namesakes(code.symbol)]
    twins = [
        other.similarity
        for other in record.look_alikes
        if other.place.path == code.path
        and unnumbered(other.place.symbol) == unnumbered(code.symbol)
    ]
    if not pieces or (len(pieces) == 1 and not twins):
        return next(iter(pieces), None)
    best = max(
        pieces, key=lambda p: (p.text == code.text, similarity(code, p), p.symbol == code.symbol)
    )
    if similarity(code, best) > max(twins, default=0) + _NOISE or similarity(code, best) == 1:
        return best
    # It is no more like the record than its twin was. With as many as before, their order holds.
    same_number = (piece for piece in pieces if piece.symbol == code.symbol)
    return next(same_number, None) if len(pieces) == len(twins) + 1 else None


async def look_alikes(checkout: Checkout, code: Piece, home: Source) -> tuple[LookAlike, ...]:
    """What following would have to tell ``code`` from."""
    pieces, _ = await _candidates(checkout, code, home, 2 * _BREADTH)
    return tuple(
        LookAlike(piece.place, _name(piece), alike)
        for piece in pieces
        if (alike := similarity(code, piece)) >= _WORTH_RECORDING or _name(piece) == _name(code)
    )


async def follow(checkout: Checkout, record: Record) -> Followed:
    code = record.code
    home = await checkout.source(code.path)
    pieces, sources = await _candidates(checkout, code, home, _BREADTH)
    known = {other.place for other in record.look_alikes}
    remaining = await storage.present(checkout.index, known) if known else set()
    vanished = [other for other in record.look_alikes if other.place not in remaining]
    options = [_option(record, piece, home, sources[piece.path]) for piece in pieces]
    options.sort(key=lambda option: (-option.score, option.piece.place))
    eligible = [
        option
        for option in options
        if option.piece.place not in known
        and option.similarity >= option.needed - _LEAD
        and not any(_may_be(other, option, code) for other in vanished)
        and not any(_is_copy(option, old, code) for old in pieces if old.place in known)
    ]
    paths = {o.piece.path for o in eligible} | {place.path for place in known}
    if eligible and eligible[0].similarity >= eligible[0].needed and _is_clear(*eligible[:2]):
        return Followed(eligible[0].piece, [], paths)
    likely = [
        option.piece.place
        for option in options
        if option.similarity >= _WORTH_SUGGESTING or _name(option.piece) == _name(code)
    ][:_SUGGESTIONS]
    return Followed(None, likely, paths | {place.path for place in likely})


async def nearest_namesakes(checkout: Checkout, code: Piece, limit: int) -> list[Place]:
    if code.symbol:
        places = await storage.named(checkout.index, code.name)
    else:
        places = [Place(path) for path in checkout.paths if _basename(path) == _name(code)]
    own = unnumbered(code.symbol)
    places.sort(key=lambda p: (unnumbered(p.symbol) != own, -closeness(p.path, code.path), p))
    return places[:limit]


async def _candidates(
    checkout: Checkout, code: Piece, home: Source | None, breadth: int
) -> tuple[list[Piece], dict[str, Source]]:
    """Code of its sort with its name, with its words, or beside where it was."""
    hits = await storage.with_words(checkout.index, as_indexed(probe(code)), breadth)
    places = [*await nearest_namesakes(checkout, code, breadth), *hits]
    sources = await checkout.sources(place.path for place in places)
    if not code.symbol:
        places = [Place(place.path) for place in places]
    else:
        # The words of a class or function are indexed under the members that hold them.
        places += [outer for hit in hits for outer in _around(hit)]
    if home and code.symbol:
        sources[home.path] = home
        beside = home.members(holder_of(code.symbol, code.name))
        namesakes = [each for each in home.definitions.values() if each.name == code.name]
        places += [Place(home.path, each.symbol) for each in (*beside, *namesakes)]
    return list(_of_sort(code, dict.fromkeys(places), sources)), sources


def _around(place: Place) -> Iterable[Place]:
    while "." in place.symbol:
        yield (place := Place(place.path, place.symbol.rpartition(".")[0]))


def _of_sort(code: Piece, places: Iterable[Place], sources: dict[str, Source]) -> Iterable[Piece]:
    for place in places:
        if place == code.place or (source := sources.get(place.path)) is None:
            continue
        definition = source.definitions.get(place.symbol)
        if not code.symbol or (definition and _sort(definition.kind) == _sort(code.kind)):
            yield source.piece(place.symbol)


def _option(record: Record, piece: Piece, home: Source | None, source: Source) -> _Option:
    code = record.code
    same_name = _name(piece) == _name(code)
    same_holder = _holder(piece.place, piece.name) == _holder(code.place, code.name)
    in_company = _is_beside(code.place, code.name, piece) or _came_along(
        record, piece, home, source
    )
    copies = sum(other.similarity >= _NEAR_COPY for other in record.look_alikes)
    if same_name and in_company:
        needed = 0.0 if same_holder and code.symbol else 0.35
    elif same_name and same_holder:
        needed = 1.0 if is_trivial(code) or copies >= _BOILERPLATE_COPIES else 0.55
    elif is_trivial(code) or (in_company and not same_name and piece.name in record.siblings):
        needed = _NEVER
    elif in_company:
        needed = 0.62
    else:
        needed = _NEVER if copies >= _BOILERPLATE_COPIES else 0.7 if same_name else 0.75
    familiarity = _familiarity(code.place, _name(code), piece) + 0.1 * in_company
    return _Option(piece, similarity(code, piece), familiarity, needed, in_company)


def _familiarity(place: Place, name: str, piece: Piece) -> float:
    return (
        0.25 * (name == _name(piece))
        + 0.1 * (_holder(place, name) == _holder(piece.place, piece.name))
        + 0.1 * closeness(place.path, piece.path)
    )


def _is_beside(place: Place, name: str, piece: Piece) -> bool:
    if not place.symbol:
        return folder_of(place.path) == folder_of(piece.path)
    return place.path == piece.path and _holder(place, name) == _holder(piece.place, piece.name)


def _came_along(record: Record, piece: Piece, home: Source | None, source: Source) -> bool:
    """Whether its siblings went the same way, as when a file is moved or a class renamed."""
    code = record.code
    if not code.symbol:
        return False
    holder, new_holder = _holder(code.place, code.name), _holder(piece.place, piece.name)
    stayed = {each.name for each in home.members(holder)} if home else set()
    there = {each.name for each in source.members(new_holder)} - {piece.name}
    left = set(record.siblings) - stayed
    arrived = len(left & there)
    if stayed or (home and home.namesakes(holder) and holder and not record.siblings):
        return arrived >= 2 and 2 * arrived >= min(len(left), len(there))
    if not record.siblings:
        return not there and (piece.path == code.path or new_holder == holder != "")
    return arrived > 0 and 2 * arrived >= min(len(left), len(there))


def _may_be(other: LookAlike, option: _Option, code: Piece) -> bool:
    """Whether an option could as well be a look-alike that has also left its place."""
    is_in_its_place = _is_beside(other.place, other.name, option.piece)
    if is_in_its_place and not option.in_company and option.similarity < 1:
        return _name(option.piece) != _name(code) or other.name == _name(code)
    if option.similarity > other.similarity + _NOISE:
        return False
    ours = _familiarity(code.place, _name(code), option.piece)
    theirs = _familiarity(other.place, other.name, option.piece)
    # Between namesakes, as when a folder of them is moved, the nearer path decides.
    return ours <= theirs + (0 if other.name == _name(code) == _name(option.piece) else _LEAD)


def _is_copy(option: _Option, old: Piece, code: Piece) -> bool:
    """Whether something with a new name is more like other old code than like the recorded."""
    return _name(option.piece) != _name(code) and similarity(old, option.piece) > option.similarity


def _is_clear(best: _Option, second: _Option | None = None) -> bool:
    if second is None or best.score - second.score >= _LEAD:
        return True
    return best.similarity == 1 > second.similarity and best.familiarity >= second.familiarity


def _sort(kind: str) -> str:
    if kind in FUNCTION_KINDS or kind in VALUE_KINDS:
        return "function" if kind in FUNCTION_KINDS else "value"
    return kind if kind in ("section", "macro") else "type"


def _name(piece: Piece) -> str:
    return piece.name or _basename(piece.path)


def _holder(place: Place, name: str) -> str:
    return holder_of(place.symbol, name)


def _basename(path: str) -> str:
    return path.rpartition("/")[2]
