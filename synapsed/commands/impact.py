"""Commands that answer what a change reaches, and where to start."""

from collections.abc import Iterator
from typing import Any

import click

from synapsed.commands.code import enter_unless_named, indented
from synapsed.commands.session import Session, with_session

_max_tokens = click.option("--max-tokens", type=int, help="How long the answer may be (2000).")


@click.command()
@click.argument("target", required=False)
@click.option("--since", metavar="REV", help="Use the working tree's diff against a revision.")
@click.option("--depth", type=int, help="How many calls away to look, up to 6 (3).")
@_max_tokens
@with_session
def impact(session: Session, /, target: str | None, **arguments: Any) -> None:
    """List the callers and tests of a symbol or path, or else of your uncommitted changes."""
    enter_unless_named(session, *filter(None, [target]))
    result = session.call("GET /api/impact", target=target and session.target(target), **arguments)
    session.show(result, lambda result: _impact_lines(session, result))


@click.command()
@click.argument("words", nargs=-1, metavar="[TASK]...")
@click.option("-p", "--path", "paths", multiple=True, help="A path or symbol. Repeatable.")
@_max_tokens
@with_session
def context(
    session: Session, /, words: tuple[str, ...], paths: tuple[str, ...], max_tokens: int | None
) -> None:
    """Print the code and memories that matter for a task, or else a map of the repository."""
    enter_unless_named(session, *paths)
    result = session.call(
        "POST /api/context",
        task=" ".join(words),
        paths=tuple(map(session.target, paths)),
        max_tokens=max_tokens,
    )
    session.show(result, lambda result: _context_lines(session, result))


def _impact_lines(session: Session, result: Any) -> Iterator[str]:
    scope = result["target"]
    yield scope
    if result.get("changed") == [] and "changed" not in result["left_out"]:
        yield "Nothing has changed."
        return
    for change in result.get("changed", ()):
        yield f"  {change['change']} {session.path(change['path'], scope)}"
        for kind in ("removed", "modified", "added"):
            yield from [f"    {kind}: {', '.join(change[kind])}"] if kind in change else []
    for title in ("callers", "tests"):
        yield f"{title.capitalize()}, by distance:" if result[title] else f"No {title} listed."
        for group in result[title]:
            for caller in group["symbols"]:
                yield _caller_line(session.path(group["path"], scope), group, caller)
    if calls := result["unbound"].get("calls"):
        files = ", ".join(session.path(path, scope) for path in result["unbound"]["files"])
        yield f"Calls of the same name that could not be bound: {calls}, as in {files}."
    yield from ["Usually changed with it:"] if result.get("changes_with") else []
    for other in result.get("changes_with", ()):
        yield f"  {session.path(other['path'], scope)}  {other['commits']} of {other['of']} commits"
    yield from _closing_lines(result, "--depth or a higher --max-tokens")


def _caller_line(path: str, group: Any, caller: Any) -> str:
    line = f"  {group['distance']}  {path}:{','.join(map(str, caller['lines']))}  {caller['name']}"
    if "via" in caller or "relation" in caller:
        line += f"  {caller.get('relation', 'CALLS').lower()} {caller.get('via', 'it')}"
    line += ", which is gone" if caller.get("dangling") else ""
    line += " (likely)" if group["certainty"] == "likely" else ""
    return f"{line}  | {caller['code']}" if "code" in caller else line


def _context_lines(session: Session, result: Any) -> Iterator[str]:
    def place(entry: Any) -> str:
        if "project" in entry:
            return f"proj:{entry['project']}/file:{entry['path']}"
        return session.path(entry["path"])

    for file in result.get("map", ()):
        yield f"{place(file)}  {file.get('doc', '')}".rstrip()
        yield from (f"    {symbol}" for symbol in file.get("symbols", ()))
    for passage in result["code"]:
        yield f"{place(passage)}:{passage['start_line']}-{passage['end_line']}  {passage['name']}"
        for part in ("source", "signature", "excerpt"):
            yield from indented(passage.get(part, ""))
        yield from (f"    {member}" for member in passage.get("members", ()))
        for arrow, links in (("<-", "callers"), ("->", "callees")):
            yield from (f"  {arrow} {link}" for link in passage.get(links, ()))
            if more := passage.get(f"more_{links}"):
                yield f"  {arrow} {links} not shown: {more}"
        if unbound := passage.get("unbound"):
            yield f"  <- calls of the same name that could not be bound: {unbound}"
        yield ""
    yield from _closing_lines(result, "a higher --max-tokens")


def _closing_lines(result: Any, remedy: str) -> Iterator[str]:
    for memory in result["memories"]:
        yield f"{memory['memory_kind']} {memory['id']}  {memory['scope_path']}"
        yield from indented(memory["content"])
        if anchor := memory.get("anchor"):
            yield f"    [{anchor['status']}] {anchor.get('reason', '')}".rstrip()
    if result["left_out"]:
        counts = ", ".join(f"{what} ({count})" for what, count in result["left_out"].items())
        yield f"Left out: {counts}. For more, give {remedy}."
