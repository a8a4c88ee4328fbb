"""What a caller may do. Each operation declares what it needs, and a token carries a grant."""

import dataclasses
from typing import TYPE_CHECKING, Literal

import msgspec

from synapsed_shared.errors import Forbidden, Unauthorized

if TYPE_CHECKING:
    from synapsed_query.context import Caller
    from synapsed_query.projects import Project

Need = Literal["read", "write", "owner"]
Level = Literal["none", Need]

_RANKS: dict[Level, int] = {"none": 0, "read": 1, "write": 2, "owner": 3}


class Claim(msgspec.Struct, frozen=True):
    """A project as it was when it was granted. Its name may pass to another, so is only shown."""

    id: int
    key: str
    name: str
    # The database that gave the id. Tokens made before 0.2.1 do not say.
    database: int | None = None

    def is_of(self, project: "Project", database: int) -> bool:
        """Whether the project that its key leads to is this one, not one it was linked to."""
        if self.database is None:
            return (project.id, project.name) == (self.id, self.name)
        return (project.id, database) == (self.id, self.database)


class Grant(msgspec.Struct, frozen=True, kw_only=True):
    level: Level
    # The token's name, and the hash that it is stored under. The owner's has neither.
    name: str = ""
    digest: str = ""
    # None is all of them, those made later too.
    projects: tuple[Claim, ...] | None = None
    graphs: tuple[str, ...] | None = None

    def allows(self, need: Need) -> bool:
        return _RANKS[self.level] >= _RANKS[need]

    def allows_graph(self, namespace: str) -> bool:
        return self.graphs is None or namespace in self.graphs

    def require(self, need: Need, action: str) -> None:
        if self.allows(need):
            return
        if self.level == "none":
            raise Unauthorized(f"{action} needs a token.")
        if need == "owner":
            raise Forbidden(
                f"{action} is for the store's owner alone, and {self.name!r} is a named token. "
                "Ask the owner to do it."
            )
        raise Forbidden(
            f"{action} changes the store, and the token {self.name!r} is read-only. "
            "Ask the store's owner for one made with --write."
        )

    def require_graph(self, namespace: str) -> None:
        if not self.allows_graph(namespace):
            choices = f"Use ?graph= with one of: {', '.join(self.graphs or ())}."
            raise Forbidden(
                f"The token {self.name!r} may not use the knowledge graph {namespace[:200]!r}. "
                + (choices if self.graphs else "Ask the store's owner for one made with --graph.")
            )

    def applied(self, caller: "Caller", asked_graph: str) -> "Caller":
        """The caller under this grant. ``asked_graph`` is empty if the request names none."""
        if asked_graph:
            self.require_graph(asked_graph)
        elif self.graphs and caller.graph not in self.graphs:
            caller = dataclasses.replace(caller, graph=self.graphs[0])
        return dataclasses.replace(caller, grant=self)


OWNER = Grant(level="owner")
NOBODY = Grant(level="none", projects=(), graphs=())
