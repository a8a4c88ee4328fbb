"""A realistic request for each operation, and the command that makes it, if there is one."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.workload import Workload
from synapsed.client import Connection

_MEMORIES = 300
_CANDIDATES = 100
_ENTITIES = 1_000


class Case(NamedTuple):
    arguments: dict[str, Any]
    command: list[str] | None = None


class Scene:
    """A store in use. Whatever a request needs or uses up is made for it, outside the timing."""

    def __init__(self, workload: Workload, connection: Connection, scratch: Path) -> None:
        self.root, self._connection, self._scratch = workload.root, connection, scratch
        self._phrases, self._symbols = workload.queries(), itertools.cycle(workload.symbols)
        self._numbers = itertools.count()
        for _ in range(_MEMORIES):
            self.memory()
        for _ in range(_CANDIDATES):
            self.candidate()
        entities = [self.new_entity() for _ in range(_ENTITIES)]
        self._entities = itertools.cycle([entity["name"] for entity in entities])
        self.call("POST /api/knowledge/entities", entities=entities)
        self.stored("relations", [self.new_relation() for _ in range(_ENTITIES)])

    def call(self, route: str, **arguments: Any) -> Any:
        return self._connection.call(route, arguments, {"workspace": str(self.root)})

    def phrase(self) -> str:
        return next(self._phrases)

    def symbol(self) -> str:
        return next(self._symbols).scope

    def file(self) -> str:
        return next(self._symbols).path

    def name(self) -> str:
        return f"name{next(self._numbers)}"

    def text(self) -> str:
        return f"Note {next(self._numbers)}: {self.phrase()}, and {self.phrase()}."

    def memory(self, scope: str = "") -> str:
        arguments = {"text": self.text(), "target_scope": scope or self.symbol()}
        return str(self.call("POST /api/memory", **arguments)["entity_id"])

    def candidate(self) -> str:
        arguments = {"content": self.text(), "scope_path": self.symbol()}
        return str(self.call("POST /api/candidates", **arguments)["candidate_id"])

    def project(self) -> str:
        self.memory(f"proj:{(name := self.name())}")
        return name

    def workspace(self) -> str:
        (folder := self._scratch / self.name()).mkdir()
        (folder / "main.py").write_text("def main(): ...\n")
        self.call("POST /api/workspaces", workspace_path=str(folder))
        return str(folder)

    def entity(self) -> str:
        return str(next(self._entities))

    def new_entity(self) -> dict[str, Any]:
        return {"name": self.name(), "entityType": "topic", "observations": [self.text()]}

    def new_relation(self) -> dict[str, Any]:
        return {"from": self.entity(), "to": self.entity(), "relationType": self.name()}

    def stored(self, kind: str, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
        self.call(f"POST /api/knowledge/{kind}", **{kind: items})
        return items


def _typed(command: str, /, **arguments: str) -> Case:
    """A request whose arguments follow the command's name in the same order."""
    return Case(arguments, [*command.split(), *arguments.values()])


def _noted(command: str, scene: Scene, text: str, scope: str) -> Case:
    note, symbol = scene.text(), scene.symbol()
    return Case({text: note, scope: symbol}, [*command.split(), note, "--scope", symbol])


def _recall(scene: Scene) -> Case:
    file = scene.file()
    return Case({"scopes": [file]}, ["recall", file])


def _delete_observations(scene: Scene) -> Case:
    [entity] = scene.stored("entities", [scene.new_entity()])
    deletion = {"entityName": entity["name"], "observations": entity["observations"]}
    return Case({"deletions": [deletion]})


# By operation. Those that add projects come last, so that they slow nothing else.
CASES: dict[str, Callable[[Scene], Case]] = {
    "hybrid_query": lambda s: _typed("search", query=s.phrase()),
    "search_by_url": lambda s: Case({"q": s.phrase()}),
    "read": lambda s: _typed("read", target=s.symbol()),
    "read_source": lambda s: Case({"target": s.file()}),
    "graph_neighbors": lambda s: _typed("neighbors", entity_id=s.symbol()),
    "impact": lambda s: _typed("impact", target=s.symbol()),
    "brief": lambda s: _typed("context", task=s.phrase()),
    "status": lambda s: _typed("status"),
    "stats": lambda s: Case({}),
    "skipped_files": lambda s: Case({}),
    "store_revision": lambda s: Case({}),
    "remember": lambda s: _noted("remember", s, "text", "target_scope"),
    "anchor_memory": lambda s: Case({"content": s.text(), "target_scope": s.symbol()}),
    "get_memory": lambda s: _typed("memory show", id=s.memory()),
    "memory_diff": lambda s: Case({"id": s.memory()}),
    "update_memory": lambda s: _typed("memory edit", id=s.memory(), text=s.text()),
    "link_memories": lambda s: _typed("memory link", source_id=s.memory(), target_id=s.memory()),
    "delete_memory": lambda s: _typed("memory delete", id=s.memory()),
    "recall": _recall,
    "reminders": lambda s: Case({"scope": [s.file()]}),
    "memory_search": lambda s: Case({"query": s.phrase()}),
    "list_memories": lambda s: Case({}),
    "memory_graph": lambda s: Case({}),
    "similar_pairs": lambda s: Case({}),
    "check_memories": lambda s: _typed("check"),
    "purge_expired": lambda s: _typed("memory purge"),
    "collect_memories": lambda s: _typed("gc"),
    "record_observation": lambda s: _noted("candidate add", s, "content", "scope_path"),
    "promote_candidate": lambda s: _typed("candidate promote", candidate_id=s.candidate()),
    "discard_candidate": lambda s: _typed("candidate discard", candidate_id=s.candidate()),
    "list_candidates": lambda s: Case({}),
    "page_candidates": lambda s: _typed("candidate list"),
    "create_entities": lambda s: Case({"entities": [s.new_entity()]}),
    "create_relations": lambda s: Case({"relations": [s.new_relation()]}),
    "add_observations": lambda s: Case(
        {"observations": [{"entityName": s.entity(), "contents": [s.text()]}]}
    ),
    "delete_entities": lambda s: Case(
        {"entityNames": [s.stored("entities", [s.new_entity()])[0]["name"]]}
    ),
    "delete_observations": _delete_observations,
    "delete_relations": lambda s: Case({"relations": s.stored("relations", [s.new_relation()])}),
    "read_graph": lambda s: Case({}),
    "search_nodes": lambda s: Case({"query": s.phrase()}),
    "open_nodes": lambda s: Case({"names": [s.entity(), s.entity()]}),
    "index_workspace": lambda s: _typed("index", workspace_path=str(s.root)),
    "list_projects": lambda s: _typed("project list"),
    "rename_project": lambda s: _typed("project rename", name=s.project(), new_name=s.name()),
    "link_projects": lambda s: _typed("project link", name=s.project(), into=s.project()),
    "forget_workspace": lambda s: _typed("forget", workspace_path=s.workspace()),
}
