"""Choosing among the definitions that share a name."""

from synapsed_ingest.graph.values import Value
from synapsed_shared.parsing import facts
from synapsed_shared.parsing.facts import Parameters


def choose_overloads(twins: list[Value], call: str) -> list[Value]:
    """The twins that `call` could mean. Never none, and in doubt unless it is one."""
    callable_twins = [each for each in twins if each.kind not in ("interface", "type", "module")]
    twins = callable_twins or twins
    if call == facts.CALL and twins[0].name in twins[0].file.declarations.properties:
        return twins[:1]
    fits = [(fit(each, call), each) for each in twins]
    best = max((score for score, _ in fits if score is not None), default=None)
    fitting = [each for score, each in fits if score == best]
    if len(fitting) == 1:
        return fitting
    agreement = [_agreement(each, call) for each in fitting]
    closest = max(agreement)
    return [each.doubted() for each, n in zip(fitting, agreement, strict=True) if n == closest]


def _agreement(function: Value, call: str) -> int:
    """How many arguments have the very type of their parameter."""
    parameters = function.file.declarations.parameters.get(function.name)
    pairs = zip(call[1:-1].split(","), parameters.types if parameters else (), strict=False)
    return sum(given == wanted for given, wanted in pairs)


def fit(function: Value, call: str) -> int | None:
    """How well the arguments of `call` suit the function, or None if it cannot take them."""
    parameters = function.file.declarations.parameters.get(function.name)
    if parameters is None or len(call) < 2:
        return 0
    arguments = call[1:-1].split(",") if len(call) > 2 else []
    if not parameters.fewest <= len(arguments) <= parameters.most:
        return None
    # In Swift, labels such as "for:" stand in for types.
    if any(each[-1] == ":" and each not in parameters.types for each in arguments):
        return None
    pairs = list(zip(arguments, parameters.types, strict=False))
    # An argument of the very type wins only if no other argument could decide otherwise.
    exact = len(pairs) == len(arguments) and all(a == b != facts.UNKNOWN for a, b in pairs)
    clashes = sum(_clash(given, wanted) for given, wanted in pairs)
    return 4 * exact + (parameters.most == len(parameters.types)) - 2 * clashes


def may_mean_built_in(function: Value, call: str) -> bool:
    """Whether the call may run the `equals(Object)` of every class, and not this overload."""
    if not function.name.endswith((".equals", ".Equals")):
        return False
    parameters = function.file.declarations.parameters.get(function.name)
    types = parameters.types if parameters else []
    return len(types) == 1 and types[0] not in (*_TOP_TYPES, facts.UNKNOWN, call[1:-1])


_TOP_TYPES = ("Object", "object", "Any")
_SCALARS = {
    name: group
    for group, names in {
        "text": "string",
        "truth": "bool boolean",
        "number": "int integer long short byte float double",
        "letter": "char character uint ulong ushort sbyte decimal",
    }.items()
    for name in names.split()
}
_SUPERTYPES = {"Number": "number", "CharSequence": "text"}


def _clash(given: str, wanted: str) -> bool:
    """Whether an argument of type `given` is evidently no `wanted`."""
    if given == facts.UNKNOWN or wanted in _TOP_TYPES or len(wanted) == 1:
        return False
    if given.endswith("[]") != wanted.endswith("[]"):
        return True
    groups = _SCALARS.get(given.lower()), _SCALARS.get(wanted.lower())
    if wanted in _SUPERTYPES:
        return groups[0] not in (None, _SUPERTYPES[wanted])
    return groups[0] != groups[1] and wanted not in ("Comparable", "Serializable")


def overrides(parameters: Parameters | None, inherited: Value) -> bool:
    """Whether a method with these parameters replaces `inherited`, and does not overload it."""
    others = inherited.file.declarations.parameters.get(inherited.name)
    if parameters is None or others is None:
        return True
    return len(parameters.types) == len(others.types) and all(
        # A short name in capitals is a type parameter, which the subclass has filled in.
        own == other or facts.UNKNOWN in (own, other) or (len(other) < 3 and other.isupper())
        for own, other in zip(parameters.types, others.types, strict=True)
    )
