"""The graph's values, spelt as clients of server-memory know them, and what may be stored."""

import itertools
import time
from collections.abc import Iterator

import msgspec

from synapsed_query.memory.checks import checked_string
from synapsed_shared.errors import InvalidRequest

DEFAULT_GRAPH = "default"
MAX_NAMESPACE_CHARACTERS = 200
MAX_NAME_CHARACTERS = 2_000
# Outside the nine tools an entity stands beside code and memories, and this tells its id apart.
ID_PREFIX = "entity:"
ENTITY_TYPE = "knowledge_entity"


class Entity(msgspec.Struct, rename="camel"):
    name: str
    entity_type: str
    observations: list[str]


class Relation(msgspec.Struct, frozen=True, order=True, rename="camel"):
    source: str = msgspec.field(name="from")
    target: str = msgspec.field(name="to")
    relation_type: str


def scope_of(namespace: str) -> str:
    return f"graph:{namespace}"


def stamps() -> Iterator[int]:
    """Rising times in microseconds. No two are equal, so an export can keep the order written."""
    return itertools.count(time.time_ns() // 1000)


def checked_namespace(name: str) -> str:
    if not 0 < len(name) <= MAX_NAMESPACE_CHARACTERS or not name.isprintable():
        raise InvalidRequest(
            f"A graph's name must be 1 to {MAX_NAMESPACE_CHARACTERS} printable characters. "
            "Choose another with --graph or ?graph=."
        )
    return name


def check_names(*names: str) -> None:
    """For the names and types of entities and relations."""
    for name in names:
        checked_string(name, "name or type", MAX_NAME_CHARACTERS)


def check_observations(*texts: str) -> None:
    for text in texts:
        checked_string(text, "observation")
