"""Commands for named tokens. They work on the store's files, so the service need not run."""

import asyncio
import datetime
from collections.abc import Sequence
from typing import Any

import click

from synapsed.commands import options
from synapsed.commands.output import notice, print_json, print_lines
from synapsed_query.grant import Claim
from synapsed_query.tokens import Token, Tokens
from synapsed_shared.errors import Unavailable
from synapsed_shared.scopes import parse_scope
from synapsed_shared.settings import Settings

_json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


@click.group()
def token() -> None:
    """Create, list or revoke named tokens."""


@token.command()
@click.argument("name")
@click.option("--write/--read-only", help="Whether it may change memory. It may not by default.")
@click.option(
    "--project", "projects", multiple=True, metavar="NAME", help="Only this project. Repeatable."
)
@click.option(
    "--graph", "graphs", multiple=True, metavar="NAME", help="Only this graph. Repeatable."
)
@click.option("--all-projects", is_flag=True, help="With --graph: every project too.")
@click.option("--all-graphs", is_flag=True, help="With --project: every knowledge graph too.")
@options.store_option
@_json_option
def create(
    name: str,
    write: bool,
    projects: tuple[str, ...],
    graphs: tuple[str, ...],
    all_projects: bool,
    all_graphs: bool,
    as_json: bool,
) -> None:
    """Make a token and print it, this once.

    With --project or --graph it reaches only what is named. With neither, it reaches all of both.
    """
    from synapsed_query.knowledge.model import checked_namespace

    if (projects and all_projects) or (graphs and all_graphs):
        raise click.UsageError("Name projects or graphs, or give --all-…, but not both for one.")
    settings = options.current_settings()
    settings.store.create()
    is_unlimited = not (projects or graphs)
    claims = asyncio.run(_claims(settings, projects)) if projects else ()
    namespaces = tuple(map(checked_namespace, dict.fromkeys(graphs)))
    made, secret = Tokens(settings.store).create(
        name,
        write=write,
        projects=None if is_unlimited or all_projects else claims,
        graphs=None if is_unlimited or all_graphs else namespaces,
    )
    described = _describe(made, {claim: claim.name for claim in claims})
    if as_json:
        return print_json(described | {"token": secret})
    print_lines([secret])
    return notice(f"{_line(described)}\nCopy the token now: only its hash is kept.")


@token.command("list")
@options.store_option
@_json_option
def list_(as_json: bool) -> None:
    """List the named tokens and what each may do."""
    settings = options.current_settings()
    tokens = Tokens(settings.store).all()
    claims = [claim for each in tokens for claim in each.projects or ()]
    try:
        names = asyncio.run(_names_now(settings, claims)) if claims else {}
    except Unavailable as error:
        # Whoever has to revoke a token must be able to find it, even with the database down.
        notice(f"Note: projects have the names that they had when granted. {error}")
        names = {claim: claim.name for claim in claims}
    described = [_describe(each, names) for each in tokens]
    if as_json:
        return print_json({"tokens": described})
    return print_lines(list(map(_line, described)) or ["No named tokens."])


@token.command()
@click.argument("name")
@options.store_option
@_json_option
def revoke(name: str, as_json: bool) -> None:
    """End a token at once, on every replica, with its streams and its browsers' sign-ins."""
    Tokens(options.current_settings().store).revoke(name)
    if as_json:
        return print_json({"name": name, "revoked": True})
    return print_lines([f"Revoked {name}."])


async def _claims(settings: Settings, names: Sequence[str]) -> tuple[Claim, ...]:
    from synapsed_query.opening import open_service

    bare = (parse_scope(name).project if name.startswith("proj:") else name for name in names)
    async with open_service(settings) as service:
        return await service.catalog.claims_on(bare)


async def _names_now(settings: Settings, claims: Sequence[Claim]) -> dict[Claim, str]:
    """A claim whose project is gone is left out."""
    from synapsed_query.opening import open_service

    async with open_service(settings) as service:
        return {
            claim: name
            for claim in claims
            for name in (await (await service.catalog.limited_to((claim,))).view(None)).projects
        }


def _describe(stored: Token, names: dict[Claim, str]) -> dict[str, Any]:
    claims = stored.projects or ()
    return {
        "name": stored.name,
        "access": "read-write" if stored.write else "read-only",
        "projects": None if stored.projects is None else [names[c] for c in claims if c in names],
        "lost_projects": [claim.name for claim in claims if claim not in names],
        "graphs": stored.graphs,
        "created_at": stored.created_at,
    }


def _line(described: dict[str, Any]) -> str:
    projects, graphs = (
        "all" if names is None else ", ".join(names) or "none"
        for names in (described["projects"], described["graphs"])
    )
    lost = f" (lost: {', '.join(described['lost_projects'])})" * bool(described["lost_projects"])
    day = datetime.date.fromtimestamp(described["created_at"] / 1000)
    return (
        f"{described['name']}  {described['access']}  projects: {projects}{lost}  "
        f"graphs: {graphs}  made {day}"
    )
