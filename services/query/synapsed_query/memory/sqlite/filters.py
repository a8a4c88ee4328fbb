"""Filters as SQL conditions."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from synapsed_query.memory.store import Area, Filter
from synapsed_shared.scopes import Scope

# True of a value in the JSON array that is its parameter.
IN_LIST = "IN (SELECT value FROM json_each(?))"

Condition = tuple[str, list[Any]]


def memory_condition(where: Filter) -> Condition:
    """For the table ``memories``, named ``m``."""
    parts: list[Condition] = []
    if where.areas is not None:
        parts.append(_in_areas(where.areas))
    if where.anchored_at:
        anchored = f"m.entry IN (SELECT entry FROM memory_anchors WHERE scope {IN_LIST})"
        parts.append((anchored, [json.dumps(list(where.anchored_at))]))
    if where.entries is not None:
        parts.append((f"m.entry {IN_LIST}", [json.dumps(where.entries)]))
    if where.kinds:
        parts.append((f"m.kind {IN_LIST}", [json.dumps(list(where.kinds))]))
    parts += [
        ("EXISTS (SELECT 1 FROM json_each(m.tags) WHERE value = ? COLLATE NOCASE)", [tag])
        for tag in where.tags
    ]
    if where.importance_min:
        parts.append(("m.importance >= ?", [where.importance_min]))
    if where.unexpired_at is not None:
        parts.append(("m.expires_at IS NULL OR m.expires_at > ?", [where.unexpired_at]))
    if where.expired_at is not None:
        parts.append(("m.expires_at <= ?", [where.expired_at]))
    if where.superseded is not None:
        parts.append(("m.superseded = ?", [where.superseded]))
    if where.archived is not None:
        parts.append(("(m.archived_at IS NOT NULL) = ?", [where.archived]))
    return _join("AND", parts) if parts else ("true", [])


def candidate_condition(areas: Sequence[Area] | None) -> Condition:
    if areas is None:
        return "true", []
    parts: list[Condition] = []
    for area in areas:
        if area.scope.local:
            parts.append(_join("AND", [("project_id = ?", [area.project_id]), _below(area.scope)]))
        else:
            parts.append(("project_id = ? OR project_id IS NULL", [area.project_id]))
    return _join("OR", parts)


def _in_areas(areas: Sequence[Area]) -> Condition:
    parts: list[Condition] = []
    if whole := [area.project_id for area in areas if not area.scope.local]:
        # Spelt out, so that with one project its index also gives the order.
        parts.append((f"m.project_id IN ({', '.join('?' * len(whole))})", whole))
    for area in areas:
        if area.arrived:
            parts.append((f"m.entry {IN_LIST}", [json.dumps(area.arrived)]))
        if area.scope.local:
            below, values = _below(area.scope)
            # The "+" starts the search from the few anchors, not from the project's many memories.
            parts.append(
                (
                    "+m.project_id = ? AND "
                    f"m.entry IN (SELECT entry FROM memory_anchors WHERE {below})",
                    [area.project_id, *values],
                )
            )
    return _join("OR", parts)


def _below(scope: Scope) -> Condition:
    """Scope.covers, for a column named ``scope``, in a form that its index serves."""
    if scope.commit:
        names, prefixes = [], [scope.local]
    elif scope.symbol:
        names, prefixes = [scope.local], [scope.local + ".", scope.local + "~"]
    else:
        names = [replace(scope, is_directory=flag).local for flag in (False, True)]
        prefixes = [name + "/" for name in names]
    return _join(
        "OR",
        [("scope = ?", [name]) for name in names]
        + [("scope >= ? AND scope < ?", [p, p[:-1] + chr(ord(p[-1]) + 1)]) for p in prefixes],
    )


def _join(operator: str, parts: Sequence[Condition]) -> Condition:
    sql = f" {operator} ".join(f"({sql})" for sql, _ in parts)
    return sql or "false", [value for _, values in parts for value in values]
