"""Commands that search and read."""

import os
import re
from collections.abc import Iterator
from typing import Any

import click

from synapsed.commands.anchors import anchor_lines
from synapsed.commands.session import Session, with_session

_LINE_RANGE = re.compile(r"(.*[^:]):(\d+)(?:-(\d+))?", re.DOTALL)


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY...")
@click.option("-s", "--scope", "scopes", multiple=True, help="A path or scope. Repeatable.")
@click.option("-t", "--type", "types", multiple=True, help="Such as symbol or file. Repeatable.")
@click.option("-n", "--limit", type=int, help="How many hits (10).")
@click.option("--lexical-weight", type=float, help="From 0, which turns it off, to 10 (1).")
@click.option("--vector-weight", type=float, help="The same, for meaning.")
@click.option("--graph-weight", type=float, help="The same, for the graph.")
@click.option("--graph-depth", type=int, help="From 1 to 3 (1).")
@with_session
def search(
    session: Session, /, words: tuple[str, ...], scopes: tuple[str, ...], **arguments: Any
) -> None:
    """Search code and memories by words, meaning and the call graph."""
    enter_unless_named(session, *scopes)
    result = session.call(
        "POST /api/query",
        query=" ".join(words),
        scopes=tuple(map(session.target, scopes)),
        **arguments,
    )

    def lines(result: Any) -> Iterator[str]:
        for number, hit in enumerate(result["results"]):
            yield from [""] if number else []
            yield _heading(session, hit, hit["scope_path"])
            yield from indented(hit["content"] or hit.get("signature") or "")
            yield from anchor_lines(hit["anchor"]) if "anchor" in hit else ()
        if not result["results"]:
            yield "No results."

    session.show(result, lines)


@click.command()
@click.argument("target")
@with_session
def read(session: Session, target: str) -> None:
    """Print a symbol, a file's outline or a memory. Lines are written auth.py:10-40."""
    first = last = None
    # A scope such as proj:app/commit:1234 only looks like a range.
    is_literal = os.path.lexists(target) or target.startswith("proj:")
    if not is_literal and (match := _LINE_RANGE.fullmatch(target)):
        target, first, last = match.groups()
    enter_unless_named(session, target)
    arguments = {"target": session.target(target), "end_line": last}
    result = session.call("GET /api/read", start_line=first, **arguments)
    # Replies are cut to suit an agent. A person gets all of it.
    while not session.as_json and result.get("next_line"):
        more = session.call("GET /api/read", start_line=result["next_line"], **arguments)
        text = f"{result['content']}\n{more['content']}"
        cuts = [warning for warning in result["warnings"] if " was cut " in warning]
        warnings = cuts + more.get("warnings", [])
        result = more | {"start_line": result["start_line"], "content": text, "warnings": warnings}

    def lines(result: Any) -> Iterator[str]:
        scope = result["scope_path"]
        yield _heading(session, result, scope)
        if (content := result.get("content")) is not None:
            if start := result.get("start_line"):
                yield from (f"{n:>5}  {line}" for n, line in enumerate(content.split("\n"), start))
            else:
                yield content
        for member in result.get("outline") or ():
            if "start_line" in member:
                span = f"{member['start_line']}-{member['end_line']}"
                yield f"{span:>11}  {member['name']}  {member.get('signature', member['kind'])}"
            else:
                yield f"  {session.path(member['name'], scope)}"

    session.show(result, lines)


@click.command()
@click.argument("target")
@click.option("--depth", type=int, help="How many steps to take, up to 5 (1).")
@click.option("--direction", type=click.Choice(["in", "out", "both"]), help="in gives callers.")
@click.option("--relation", "relation_filter", multiple=True, help="Such as CALLS. Repeatable.")
@click.option("-n", "--limit", type=int, default=500, help="How many (500).")
@click.option("--offset", type=int, help="How many to skip.")
@with_session
def neighbors(session: Session, /, target: str, **arguments: Any) -> None:
    """List callers, callees, members and memories. TARGET is a symbol, a path or an id."""
    enter_unless_named(session, target)
    result = session.call("GET /api/neighbors", entity_id=session.target(target), **arguments)

    def lines(result: Any) -> Iterator[str]:
        scope = result["entity"]["scope_path"]
        yield _heading(session, result["entity"], scope)
        for other in result["neighbors"]:
            arrow = "<-" if other["direction"] == "in" else "->"
            line = f"{'  ' * other['depth']}{arrow} {other['relation']}  "
            line += _heading(session, other, scope)
            if site := other.get("site"):
                line += f"  at {session.path(site['path'], scope)}:{site['line']}"
            yield line + (" (likely)" if other.get("certainty") == "likely" else "")
        if calls := result.get("unbound", {}).get("calls"):
            yield f"Calls of the same name that could not be bound: {calls}."

    session.show(result, lines)


def enter_unless_named(session: Session, *targets: str) -> None:
    """Asking only about named projects is no reason to index the current folder."""
    if session.root or not targets or not all(target.startswith("proj:") for target in targets):
        session.enter_project()


def _heading(session: Session, entity: dict[str, Any], scope: str) -> str:
    """Code by its place, in the form that editors open. Anything else by its id."""
    if not entity.get("path"):
        identifier = entity.get("entity_id") or entity["id"]
        return f"{entity.get('memory_kind') or entity['type']} {identifier}  {entity['name']}"
    place = session.path(entity["path"], scope)
    if entity.get("start_line"):
        place += f":{entity['start_line']}-{entity['end_line']}"
    return f"{place}  {entity['name']}" if entity["type"] == "symbol" else place


def indented(text: str) -> list[str]:
    return [f"    {line}" for line in text.split("\n") if text]
