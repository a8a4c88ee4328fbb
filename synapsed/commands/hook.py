"""The command that Claude Code's hooks run."""

import contextlib
import os
import sys
import threading
import time

import click
import msgspec

from synapsed.clients.hooks import Event, respond
from synapsed.commands import options
from synapsed_shared.settings import Settings

# Python's own start counts against this, and what is left of 200 ms is for its exit.
_BUDGET_SECONDS = 0.17
_LEAST_PATIENCE_SECONDS = 0.06


@click.command()
@options.store_option
def hook() -> None:
    """Answer a Claude Code hook event on stdin. `synapsed setup` installs it."""
    database, output = options.given("db_path"), threading.Lock()
    patience = max(_BUDGET_SECONDS - time.process_time(), _LEAST_PATIENCE_SECONDS)

    def answer() -> None:
        # Whatever goes wrong, the agent carries on without us. `synapsed doctor` says why.
        with contextlib.suppress(Exception):
            event = msgspec.json.decode(sys.stdin.buffer.read(), type=Event)

            def deliver(text: str) -> None:
                fields = {"hookEventName": event.hook_event_name, "additionalContext": text}
                with output:
                    sys.stdout.buffer.write(msgspec.json.encode({"hookSpecificOutput": fields}))
                    sys.stdout.flush()

            respond(Settings.load(db_path=database).store, event, deliver, patience / 2)

    worker = threading.Thread(target=answer, daemon=True)
    worker.start()
    worker.join(patience)
    # An answer is given whole or not at all, and a thread that is stuck is not waited for.
    output.acquire(timeout=patience)
    os._exit(0)
