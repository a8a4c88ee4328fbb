"""Filters as SQL conditions."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from synapsed_query.memory.sql.dialect import Dialect
from synapsed_query.memory.store import Area, Filter
from synapsed_shared.scopes import Scope

Condition = tuple[str, list[Any]]


def memory_condition(where: Filter, dialect: Dialect) -> Condition:
    """For the table ``memories``, named ``m``."""
    in_list, listed = dialect.in_list, dialect.listed
    parts: list[Condition] = []
    if where.areas is not None:
        parts.append(_in_areas(where.areas, dialect))
    if where.anchored_at:
        anchored = f"m.entry IN (SELECT entry FROM memory_anchors WHERE scope {in_list})"
        parts.append((anchored, [listed(where.anchored_at)]))
    if where.entries is not None:
        parts.append((f"m.entry {in_list}", [listed(where.entries)]))
    if where.kinds:
        parts.append((f"m.kind {in_list}", [listed(where.kinds)]))
    parts += [(dialect.has_tag, [tag]) for tag in where.tags]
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


def candidate_condition(areas: Sequence[Area] | None, unplaced: bool) -> Condition:
    if areas is None:
        return "true" if unplaced else "project_id IS NOT NULL", []
    parts: list[Condition] = []
    for area in areas:
        if area.scope.local:
            parts.append(_join("AND", [("project_id = ?", [area.project_id]), _below(area.scope)]))
        else:
            parts.append(
                ("project_id = ?" + " OR project_id IS NULL" * unplaced, [area.project_id])
            )
    return _join("OR", parts)


def _in_areas(areas: Sequence[Area], dialect: Dialect) -> Condition:
    parts: list[Condition] = []
    if whole := [area.project_id for area in areas if not area.scope.local]:
        # Spelt out, so that with one project its index also gives the order.
        parts.append((f"m.project_id IN ({', '.join('?' * len(whole))})", whole))
    for area in areas:
        if area.arrived:
            parts.append((f"m.entry {dialect.in_list}", [dialect.listed(area.arrived)]))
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
