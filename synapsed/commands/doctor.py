"""The command that checks an installation."""

import sys
from pathlib import Path

import click

from synapsed import project
from synapsed.clients.doctor import examine
from synapsed.commands import options
from synapsed.commands.output import print_json, print_lines
from synapsed_shared.errors import SynapseError
from synapsed_shared.settings import Settings


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@options.store_option
@options.model_options
def doctor(as_json: bool) -> None:
    """Check the model, store, port, watcher and clients, and say how to mend each."""
    try:
        settings = options.current_settings()
    except SynapseError:
        # A store that is refused is one of the findings.
        settings = Settings.load(db_path=options.given("db_path"))
    findings = list(examine(settings, project.project_root(settings.store, Path.cwd().resolve())))
    if as_json:
        print_json({"findings": findings})
    else:
        for finding in findings:
            print_lines([f"{finding.level:<8} {finding.check:<15} {finding.detail}"])
            print_lines([f"{'':<24} {finding.remedy}"] if finding.remedy else [])
    sys.exit(int(any(finding.level == "problem" for finding in findings)))
