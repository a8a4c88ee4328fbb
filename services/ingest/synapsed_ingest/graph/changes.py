"""What a file offers to others, and which readers a change to it affects."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from zlib import crc32

from synapsed_ingest.graph import keys
from synapsed_ingest.graph.rules import family_of, rules_for
from synapsed_ingest.graph.storage import Offer
from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import Declarations, plain_name
from synapsed_shared.parsing.languages import LANGUAGES

Declared = tuple[str, Declarations]


def offers_of(path: str, language: str, declarations: Declarations) -> set[Offer]:
    offers = {(keys.file_ending(path), ""), (keys.file_ending(path.rpartition("/")[2]), "")}
    family, rules = family_of(language), rules_for(language)
    package = rules.package_of(path, declarations.package)
    if package is not None:
        offers.add((keys.package(family, package), ""))
    private = set(declarations.private)
    has_open_owners = language in LANGUAGES and LANGUAGES[language].open_owners
    for symbol in (
        (*declarations.extensions, *declarations.attached) if rules.has_extensions else ()
    ):
        if "~" not in symbol:
            offers.add((keys.extension(family, plain_name(symbol)), symbol))
    for symbol, kind in declarations.kinds.items():
        if has_open_owners and "~" not in symbol:
            offers.add((keys.qualified(family, package, symbol), symbol))
        if "~" in symbol or symbol in private:
            continue
        owner, _, name = symbol.rpartition(".")
        if kind == "method":
            offers.add((keys.method(family, name), symbol))
            if rules.implicit_interfaces and declarations.kinds.get(owner) == "interface":
                offers.add((keys.interface_method(family, name), symbol))
        if symbol in declarations.attached:
            offers.add((keys.attached(plain_name(owner), name), symbol))
        elif not owner or declarations.kinds.get(owner) == "module":
            if kind not in facts.VALUE_KINDS or rules.guesses_free_names:
                offers.add((keys.top_level(family, name), symbol))
            if package is not None and not owner:
                offers.add((keys.package_member(family, package, name), symbol))
    for owner, _ in declarations.conformances:
        offers.add((keys.conformance(facts.last_name(owner)), ""))
    return offers


def fingerprints(read: Iterable[str]) -> bytes:
    """A collision costs only a needless resolve."""
    return array("I", _hashes(read)).tobytes()


class Changes:
    def __init__(self) -> None:
        # Whoever read one of these is affected.
        self._keys: set[int] = set()
        # Whoever read one of these paths is affected if they read one of its changed names too.
        self._names: dict[int, set[int]] = {}

    def add(
        self, path: str, before: Declared | None, after: Declared | None, offers: set[Offer]
    ) -> None:
        self._keys |= _hashes(key for key, _ in offers)
        if before is None or after is None or _differs_throughout(before, after):
            self._keys |= _hashes([path])
        elif names := _changed_names(before[1], after[1]):
            self._names.setdefault(crc32(path.encode()), set()).update(_hashes(names))

    def __bool__(self) -> bool:
        return bool(self._keys or self._names)

    def affected(self, readers: Iterable[tuple[int, bytes]]) -> Iterator[int]:
        """Of (file, fingerprints) pairs, the files that must be resolved again."""
        wanted = self._keys | self._names.keys()
        # A save changes few keys, and searching the bytes rules most files out ten times faster.
        needles = [array("I", [key]).tobytes() for key in wanted] if len(wanted) < 16 else None
        for file, reads in readers:
            if needles and not any(map(reads.__contains__, needles)):
                continue
            read = set(memoryview(reads).cast("I"))
            paths = read.intersection(self._names)
            if not read.isdisjoint(self._keys) or any(read & self._names[p] for p in paths):
                yield file


def _differs_throughout(before: Declared, after: Declared) -> bool:
    (old_language, old), (language, new) = before, after
    # A file that is not code is read as text, like tsconfig.json.
    return (
        language == "text"
        or (old_language, old.stars, old.package) != (language, new.stars, new.package)
        or (old.conformances, old.replaceable) != (new.conformances, new.replaceable)
        or (facts.EXPORTS in old.members) != (facts.EXPORTS in new.members)
    )


def _changed_names(old: Declarations, new: Declarations) -> set[str]:
    symbols = set(old.properties) ^ set(new.properties)
    symbols |= set(old.private) ^ set(new.private)
    for table in ("kinds", "types", "bases", "twins", "parameters", "outputs", "attached"):
        symbols |= _changed_keys(getattr(old, table), getattr(new, table))
    names = set(map(plain_name, symbols))
    for owner in _changed_keys(old.members, new.members):
        before, after = old.members.get(owner, {}), new.members.get(owner, {})
        names.update(name.rstrip(facts.FIELD) for name in _changed_keys(before, after))
        names.add(keys.member_names(owner))
    return names


def _changed_keys(old: Mapping[str, object], new: Mapping[str, object]) -> set[str]:
    return {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}


def _hashes(read: Iterable[str]) -> set[int]:
    return set(map(crc32, map(str.encode, read)))
