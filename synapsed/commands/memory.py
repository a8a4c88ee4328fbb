"""Commands that store, list and change memories."""

import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import click

from synapsed.commands.anchors import anchor_lines
from synapsed.commands.code import enter_unless_named, indented
from synapsed.commands.session import Session, with_session


def _field_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--metadata", metavar="JSON", help="An object to keep with it."),
        click.option("--tag", "tags", multiple=True, help="Repeatable, up to 10."),
        click.option("--ttl", "ttl_seconds", type=int, metavar="SECONDS", help="When it expires."),
        click.option("--importance", type=float, help="From 0 to 1. Above 0.8 it never fades."),
        click.option("-k", "--kind", "memory_kind", help="Such as decision, warning or fact."),
        click.option("-s", "--scope", help="The path, path::Symbol or scope that it is about."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="TEXT...")
@_field_options
@click.option("--also", "extra_scopes", multiple=True, help="More code that it is about.")
@click.option("--supersedes", multiple=True, metavar="ID", help="A memory that it replaces.")
@with_session
def remember(session: Session, /, words: tuple[str, ...], scope: str | None, **fields: Any) -> None:
    """Store a memory about this project, or part of it. A TEXT of - is read from stdin."""
    target = target_of(session, scope)
    fields["extra_scopes"] = tuple(map(session.target, fields["extra_scopes"]))
    result = session.call("POST /api/memory", text=text_of(words), target_scope=target, **fields)
    session.show(result, stored_lines)


@click.command()
@click.argument("scopes", nargs=-1, metavar="[SCOPE]...")
@click.option("-k", "--kind", "memory_kinds", multiple=True, help="Only these kinds. Repeatable.")
@click.option("--tag", "tags", multiple=True, help="Only with all of these tags. Repeatable.")
@click.option("--status", "anchor_status", multiple=True, help="Such as stale. Repeatable.")
@click.option("--importance-min", type=float, help="Only those at least this important.")
@click.option("--all", "every", is_flag=True, help="Expired, superseded and archived ones too.")
@click.option("-n", "--limit", type=int, help="How many (20).")
@with_session
def recall(session: Session, /, scopes: tuple[str, ...], every: bool, **filters: Any) -> None:
    """List the memories about this project, or some paths or symbols, most important first."""
    enter_unless_named(session, *scopes)
    if every:
        filters |= {f"include_{state}": "true" for state in ("expired", "superseded", "archived")}
    result = session.call("GET /api/recall", scopes=tuple(map(session.target, scopes)), **filters)

    def lines(result: Any) -> Iterator[str]:
        for number, each in enumerate(result["memories"]):
            yield from [""] if number else []
            yield from _memory_lines(each)
        if not result["memories"]:
            yield "No memories."

    session.show(result, lines)


@click.group()
def memory() -> None:
    """Show, edit, confirm, archive, restore, link or delete a memory."""


@memory.command()
@click.argument("id_", metavar="ID")
@with_session
def show(session: Session, id_: str) -> None:
    """Print a memory in full, with its history."""

    def lines(result: Any) -> Iterator[str]:
        yield from _memory_lines(result)
        for change in result["history"]:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(change["at"] / 1000))
            yield f"{when}  {change['action']}  {change.get('client', '')}".rstrip()
            for name, value in change.get("previous", {}).items():
                yield from indented(f"{name} was {value!r}") if value else ()

    session.show(session.call("GET /api/memory/{id}", id=id_), lines)


@memory.command()
@click.argument("id_", metavar="ID")
@click.argument("words", nargs=-1, metavar="[TEXT]...")
@_field_options
@with_session
def edit(
    session: Session, /, id_: str, words: tuple[str, ...], scope: str | None, **fields: Any
) -> None:
    """Change a memory's text or other fields. --ttl 0 removes its TTL."""
    fields |= {"text": text_of(words) or None, "target_scope": scope and target_of(session, scope)}
    session.show(session.call("PATCH /api/memory/{id}", id=id_, **fields), _memory_lines)


def _add_action(action: str, summary: str) -> None:
    @memory.command(action, help=summary)
    @click.argument("id_", metavar="ID")
    @with_session
    def run(session: Session, id_: str) -> None:
        session.show(session.call("PATCH /api/memory/{id}", id=id_, action=action), _memory_lines)


_add_action("confirm", "Say that a memory still holds, for its code as it is now.")
_add_action("archive", "Take a memory out of recall and search, and keep it.")
_add_action("restore", "Make an archived, superseded or expired memory live again.")


@memory.command()
@click.argument("old")
@click.argument("new")
@with_session
def link(session: Session, old: str, new: str) -> None:
    """Retire the memory OLD in favour of NEW."""
    result = session.call("POST /api/memory/link", source_id=old, target_id=new)
    session.show(result, lambda _: [f"{new} supersedes {old}."])


@memory.command()
@click.argument("id_", metavar="ID")
@with_session
def delete(session: Session, id_: str) -> None:
    """Remove a memory and its history for good."""
    result = session.call("DELETE /api/memory/{id}", id=id_)
    session.show(result, lambda result: [f"Deleted {id_}.", *_revived_lines(result)])


@memory.command()
@with_session
def purge(session: Session) -> None:
    """Delete the memories whose own TTL has passed."""
    result = session.call("POST /api/memory/purge")
    session.show(result, lambda result: [result["message"], *_revived_lines(result)])


def text_of(words: tuple[str, ...]) -> str:
    if words == ("-",):
        try:
            return sys.stdin.buffer.read().decode("utf-8-sig").strip()
        except UnicodeError:
            raise click.ClickException("The input is not UTF-8. Convert it first.") from None
    return " ".join(words)


def target_of(session: Session, scope: str | None) -> str | None:
    enter_unless_named(session, *filter(None, [scope]))
    return scope and session.target(scope)


def stored_lines(result: Any) -> Iterator[str]:
    verb = "Merged into" if result["merged_into"] else "Stored"
    yield f"{verb} {result['entity_id']} at {result['scope_path']}"
    for similar in result["similar"]:
        yield f"Similar: {similar['entity_id']}"
        yield from indented(similar["content"])


def _memory_lines(memory: Any) -> Iterator[str]:
    facts = [memory["memory_kind"], memory["id"], memory["scope_path"], f"{memory['importance']:g}"]
    facts += [f"#{tag}" for tag in memory["tags"]]
    yield "  ".join(facts) + ("" if memory["status"] == "live" else f"  ({memory['status']})")
    yield from indented(memory["content"])
    for anchor in memory.get("anchors") or [memory["anchor"]]:
        yield from anchor_lines(anchor)


def _revived_lines(result: Any) -> list[str]:
    return [f"{id_} is no longer superseded." for id_ in result.get("revived", ())]
