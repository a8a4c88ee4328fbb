"""Commands for the candidate pool."""

from collections.abc import Iterator
from typing import Any

import click

from synapsed.commands.code import indented
from synapsed.commands.memory import stored_lines, target_of, text_of
from synapsed.commands.session import Session, with_session

_scope_option = click.option("-s", "--scope", help="The path, path::Symbol or scope it is about.")


@click.group()
def candidate() -> None:
    """Add, list, promote or discard observations that are not yet memories."""


@candidate.command()
@click.argument("words", nargs=-1, required=True, metavar="TEXT...")
@_scope_option
@click.option("--confidence", type=float, help="From 0 to 1 (0.7).")
@with_session
def add(session: Session, words: tuple[str, ...], scope: str | None, confidence: float) -> None:
    """Record an observation."""
    arguments = {"scope_path": target_of(session, scope), "confidence": confidence}
    result = session.call("POST /api/candidates", content=text_of(words), **arguments)
    session.show(result, _state_lines)


@candidate.command("list")
@click.option("--status", type=click.Choice(["pending", "promoted", "discarded"]))
@click.option("-n", "--limit", type=int, help="How many (50).")
@with_session
def list_(session: Session, /, **filters: Any) -> None:
    """List this project's observations, newest first."""

    def lines(result: Any) -> Iterator[str]:
        for each in result["candidates"]:
            yield f"{each['status']}  {each['id']}  {each['scope_path'] or ''}".rstrip()
            yield from indented(each["content"])
        if not result["candidates"]:
            yield "No candidates."

    session.show(session.call("GET /api/candidates", **filters), lines)


@candidate.command()
@click.argument("candidate_id", metavar="ID")
@_scope_option
@with_session
def promote(session: Session, candidate_id: str, scope: str | None) -> None:
    """Make a pending observation a memory."""
    route, target = "POST /api/candidates/{candidate_id}/promote", target_of(session, scope)
    session.show(session.call(route, candidate_id=candidate_id, target_scope=target), stored_lines)


@candidate.command()
@click.argument("candidate_id", metavar="ID")
@with_session
def discard(session: Session, candidate_id: str) -> None:
    """Reject a pending observation for good."""
    route = "POST /api/candidates/{candidate_id}/discard"
    session.show(session.call(route, candidate_id=candidate_id), _state_lines)


def _state_lines(result: Any) -> list[str]:
    return [f"{result['status']}  {result['candidate_id']}"]
