"""What one file tells the call graph, with everything that the file alone can settle settled.

Values and types are written as *chains*: a root and then steps, joined by tabs. With `x: Store`
in scope and `from app.db import Store`, the call `x.save()` is `@app.db  Store  :  save  (`.
Chains name no local variable and no position, so they survive unrelated edits.
"""

from typing import Final

import msgspec
import zstandard

SEPARATOR: Final = "\t"

# Roots. The first four are followed at once by a qualified name or a module specifier.
SYMBOL: Final = "#"
SELF: Final = "%"
MODULE: Final = "@"
# A bare name inside classes (joined by commas) whose members are in scope. It is the next step.
WITHIN: Final = "$"
# A name that the file does not bind. The name is the next step.
FREE: Final = "*"
UNKNOWN: Final = "?"
# Certainly not of this repository, such as a string literal.
FOREIGN: Final = "-"
NULL: Final = "0"

# Steps. Any other step is a member's name.
CALL: Final = "("  # in languages that overload, the arguments' types follow: "(int,?)"
INSTANCE: Final = ":"
INDEX: Final = "["
EACH: Final = "<"
UNWRAP: Final = "!"
ENTER: Final = "&"  # what `with` gives
LIST_OF: Final = ">"
MAP_OF: Final = "}"
SUPER: Final = "^"
# Then a slot: "0" and "1" are the parameters of a callback that is the callee's first argument,
# and "first" and "second" are parts of its result.
OUTPUT: Final = "|"
CLASS_OF: Final = "."
SCOPE: Final = "/"  # it qualifies the next name, as in `a::b`
DOUBT: Final = "~"
SHARED: Final = ";"  # behind a pointer that has a `clone` of its own
OPERATORS: Final = frozenset((
    CALL, INSTANCE, INDEX, EACH, UNWRAP, ENTER, LIST_OF, MAP_OF, SUPER, OUTPUT, CLASS_OF, SCOPE,
    DOUBT, SHARED,
))  # fmt: skip

# Owners in `Declarations.members` that are not symbols.
TOP_LEVEL: Final = ""
EXPORTS: Final = "<exports>"
# The export that stands for the module itself, as in `module.exports = f`.
WHOLE_MODULE: Final = "="

# Ends the key of a field or module that shares its name with a function.
FIELD: Final = " "

TYPE_KINDS: Final = frozenset(("class", "interface", "struct", "enum", "trait", "type"))
FUNCTION_KINDS: Final = frozenset(("function", "method"))
VALUE_KINDS: Final = frozenset(("constant", "variable"))
# The names of constructors that are not named after their class.
CONSTRUCTORS: Final = frozenset(("__init__", "__new__", "constructor", "initialize", "__construct"))


class Parameters(msgspec.Struct, array_like=True, gc=False):
    fewest: int
    most: int
    # Their plain type names, or "?".
    types: list[str]


class Declarations(msgspec.Struct, array_like=True, gc=False):
    """All that other files can learn from this one. Keys are qualified names."""

    # Every symbol's kind, in the order of the file's symbols.
    kinds: dict[str, str] = {}
    # Owner -> name -> chain.
    members: dict[str, dict[str, str]] = {}
    # What a variable holds, a function returns, or a type stands for.
    types: dict[str, str] = {}
    bases: dict[str, list[str]] = {}
    # Later definitions of the same name in the same scope: overloads, or a type and a value.
    twins: dict[str, list[str]] = {}
    # Only in languages that overload.
    parameters: dict[str, Parameters] = {}
    # What a function hands out, other than as a whole result: slot (see OUTPUT) -> chain.
    outputs: dict[str, dict[str, str]] = {}
    # Methods that run when they are read.
    properties: list[str] = []
    # Methods whose owner is defined in another file -> that owner.
    attached: dict[str, str] = {}
    # (type, base) pairs for types that are defined in another file.
    conformances: list[tuple[str, str]] = []
    # Modules whose names are all imported, or all re-exported.
    stars: list[str] = []
    package: str = ""
    # Symbols that other files cannot reach by name, such as C's `static` functions.
    private: list[str] = []
    # Static methods that are called as if on their first argument.
    extensions: list[str] = []
    # An import that a wildcard may replace -> its name, and the first of `stars` that follows it.
    replaceable: dict[str, tuple[str, int]] = {}


class Uses(msgspec.Struct, array_like=True, gc=False):
    """Chain -> flat pairs of (position of the using symbol or -1, line)."""

    calls: dict[str, list[int]] = {}
    references: dict[str, list[int]] = {}
    imports: dict[str, list[int]] = {}
    # The line of each symbol's name.
    lines: list[int] = []


class Facts(msgspec.Struct, array_like=True, gc=False):
    """The two halves, packed apart because most readers want only the first."""

    declarations: bytes
    uses: bytes


_FACTS = msgspec.msgpack.Decoder(Facts)
_DECLARATIONS = msgspec.msgpack.Decoder(Declarations)
_USES = msgspec.msgpack.Decoder(Uses)


def encode_facts(declarations: Declarations, uses: Uses) -> bytes:
    encode = msgspec.msgpack.encode
    halves = (zstandard.compress(encode(half), 1) for half in (declarations, uses))
    return encode(Facts(*halves))


def decode_facts(encoded: bytes) -> Facts:
    return _FACTS.decode(encoded) if encoded else Facts(b"", b"")


def decode_declarations(packed: bytes) -> Declarations:
    return _DECLARATIONS.decode(zstandard.decompress(packed)) if packed else Declarations()


def decode_uses(packed: bytes) -> Uses:
    return _USES.decode(zstandard.decompress(packed)) if packed else Uses()


def extend(chain: str, step: str) -> str:
    """`chain` with one more step."""
    if chain == FOREIGN:
        return chain
    if chain == NULL or not step or (chain == UNKNOWN and step[:1] in OPERATORS):
        return UNKNOWN
    return f"{chain}\t{step or UNKNOWN}"


def merge(chains: list[str]) -> str:
    """One chain for a value that may be any of `chains`: the first known one, in doubt."""
    distinct = [chain for chain in dict.fromkeys(chains) if chain != NULL]
    if len(distinct) < 2:
        return distinct[0] if distinct else NULL
    known = next((chain for chain in distinct if chain not in (UNKNOWN, FOREIGN)), UNKNOWN)
    return extend(known, DOUBT)


def last_name(chain: str) -> str:
    """The last name in a chain: `Store` for an instance of `db.Store`."""
    names = [step for step in chain.split(SEPARATOR) if step[:1] not in OPERATORS]
    return "".join(names[-1:]).rpartition(".")[2].lstrip(SYMBOL + SELF + MODULE)


def plain_name(qualified_name: str) -> str:
    """The name as written: `save` for `Disk.save~2`."""
    name = qualified_name.rpartition(".")[2]
    return (name.rpartition("~")[0] or name) if "~" in name else name
