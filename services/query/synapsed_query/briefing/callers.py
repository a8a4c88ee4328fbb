"""Callers and tests as an impact answer lists them: by distance and certainty, then by file."""

from collections.abc import Mapping, Sequence

import msgspec

from synapsed_query.briefing.allowance import Allowance, size_of
from synapsed_query.code.snapshot import Snapshot
from synapsed_query.graph.calls import lines_at
from synapsed_query.graph.reach import Reached
from synapsed_query.search.budget import cut

TOP_LEVEL = "(top level)"
_LINES_EACH = 8
_CODE_CHARACTERS = 100
_MAX_QUOTED = 200


class Caller(msgspec.Struct, omit_defaults=True):
    name: str
    # Where it calls.
    lines: list[int]
    more_lines: int = 0
    # Unless it is CALLS.
    relation: str = ""
    # What it calls, where that is not simply the target.
    via: str = ""
    # True when that has been removed, so that this is probably broken.
    dangling: bool = False
    # The text of the first of its lines.
    code: str = ""


class FileCallers(msgspec.Struct):
    distance: int
    certainty: str
    path: str
    symbols: list[Caller]


async def direct_lines(snapshot: Snapshot, found: Sequence[Reached]) -> dict[tuple[int, int], str]:
    """The text of the direct calls that an answer may have room to quote."""
    direct = [each for each in found if each.distance == 1 and not each.is_test][:_MAX_QUOTED]
    return await lines_at(snapshot, [(each.node, min(each.lines[:_LINES_EACH])) for each in direct])


class Listing:
    """Grows from the front of ``reached``, as far as each call's room allows."""

    def __init__(self, reached: Sequence[Reached], target: str, allowance: Allowance) -> None:
        self._reached = reached
        self._target = target
        self._allowance = allowance
        self._groups: dict[tuple[int, bool, str], FileCallers] = {}
        self._shown: list[Caller] = []

    @property
    def groups(self) -> list[FileCallers]:
        return list(self._groups.values())

    @property
    def unshown(self) -> Sequence[Reached]:
        return self._reached[len(self._shown) :]

    def extend(self, floor: int, max_distance: int = 99) -> None:
        for each in self.unshown:
            place = each.distance, each.is_proven, each.node.path
            certainty = "resolved" if each.is_proven else "likely"
            group = self._groups.get(place) or FileCallers(each.distance, certainty, place[2], [])
            caller = self._caller(each)
            size = size_of(caller) + (0 if group.symbols else size_of(group))
            if each.distance > max_distance or not self._allowance.spend(size, floor):
                return
            self._groups[place] = group
            group.symbols.append(caller)
            self._shown.append(caller)

    def quote(self, lines: Mapping[tuple[int, int], str], floor: int) -> None:
        """Add the text of their calls, from direct_lines, to the callers so far.

        A mere reference says less, and is quoted only while ``floor`` is left.
        """
        for caller, each in zip(self._shown, self._reached, strict=False):
            code = cut(lines.get((each.node.file_id, caller.lines[0]), ""), _CODE_CHARACTERS)
            is_reference = bool(caller.relation) and not caller.dangling
            if code and self._allowance.spend(size_of({"code": code}), floor * is_reference):
                caller.code = code

    def _caller(self, each: Reached) -> Caller:
        via = f"{each.via}, …" if each.has_other_targets else each.via
        return Caller(
            name=each.node.qualified_name or TOP_LEVEL,
            lines=sorted(each.lines[:_LINES_EACH]),
            more_lines=len(each.lines[_LINES_EACH:]),
            relation="" if each.relation == "CALLS" else each.relation,
            dangling=each.is_dangling,
            via="" if via == self._target else via,
        )
