"""The command that fails a build when memories no longer match the code."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from synapsed.commands.anchors import anchor_lines
from synapsed.commands.code import indented
from synapsed.commands.session import Session, with_session


@click.command()
@click.argument("scopes", nargs=-1, metavar="[SCOPE]...")
@click.option("--since", metavar="REV", help="Only what changes after this git revision affect.")
@click.option("-n", "--limit", type=int, help="How many to list (50).")
@with_session
def check(session: Session, /, scopes: tuple[str, ...], **arguments: Any) -> None:
    """List the memories whose code has changed, and exit with 1 if there are any."""
    from synapsed_shared.workspaces import request_indexing

    # The watcher may not have noticed a checkout or a save of a moment ago.
    if session.root:
        request_indexing(session.settings.store, session.root)
    session.enter_project()
    result = session.call("GET /api/check", scope=tuple(map(session.target, scopes)), **arguments)

    def lines(result: Any) -> Iterator[str]:
        for memory in result["memories"]:
            anchor = memory["anchor"]
            place = anchor["scope_path"]
            if "path" in anchor:
                place = f"{session.path(anchor['path'], place)}:{anchor['start_line']}"
            yield f"{place}  {memory['id']}"
            yield from indented(memory["content"])
            yield from anchor_lines(anchor)
            yield ""
        counts = [f"{count} {status}" for status, count in result["counts"].items() if count]
        if counts:
            yield ", ".join(counts) + "."
            yield "Mend each with `synapsed memory confirm`, `edit` or `archive`."
        else:
            yield "No memory is stale, missing or suspect."

    session.show(result, lines)
    sys.exit(bool(result["total"]))
