"""Commands that run and stop the services."""

import sys
from collections.abc import Iterator
from urllib.parse import quote

import click
import msgspec

from synapsed import browser, presence
from synapsed.commands import options
from synapsed.commands.output import notice, print_lines
from synapsed.logs import start_logging
from synapsed_query.server.wire import base_url
from synapsed_shared.settings import Settings
from synapsed_shared.workspaces import checked_root, read_records, request_indexing


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--git", is_flag=True, help="Index the git history of each PATH too.")
@options.store_option
@options.model_options
@options.http_options
@options.demo_options
@options.pattern_options
def serve(paths: tuple[str, ...], git: bool) -> None:
    """Run both services. They watch each PATH and the folders added before."""
    from synapsed.supervisor import StartFailed, supervise

    start_logging(options.given_settings(), "supervisor")
    settings = options.current_settings() if paths else _settings_with_patterns()
    roots = [checked_root(path) for path in paths]
    options.current_graph(settings)  # imports a MEMORY_FILE_PATH, and says where to

    def announce() -> None:
        if running := presence.read_presence(settings.store):
            _announce(settings, running.url, running.token)

    with presence.claim(settings) as claim:
        for root in roots:
            request_indexing(
                settings.store, root, include_git_history=git or None, **options.patterns()
            )
        try:
            supervise(settings, claim, ["--tools", options.given("tools") or "all"], announce)
        except StartFailed:
            sys.exit(1)


@click.command()
@options.store_option
def stop() -> None:
    """Stop the store's running service, and its replicas."""
    store = options.current_settings().store
    stopped = 0
    if store.folder.is_dir():
        with presence.start_lock(store):
            stopped = presence.stop_all(store)
    done = f"Stopped {stopped} replicas." if stopped > 1 else "Stopped."
    print_lines([done if stopped else "The service is not running."])


@click.command()
@options.store_option
@options.model_options
@options.http_options
def query() -> None:
    """Run the query service alone, or as one more replica."""
    from synapsed.running import run_query

    start_logging(options.given_settings(), "query")
    settings = options.current_settings()
    with presence.claim(settings, or_replica=True) as claim:

        def on_listening(port: int, token: str) -> None:
            if not claim.revoked():
                claim.publish(port, token)
            _announce(settings, base_url(settings.host, port), token)

        tools = options.given("tools") or "all"
        run_query(settings, on_listening, claim.wait_until_revoked, tools)


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@options.store_option
@options.model_options
@options.pattern_options
def ingest(paths: tuple[str, ...]) -> None:
    """Run the ingest worker alone. It watches each PATH and the folders added before."""
    import asyncio

    from synapsed.running import until_stopped
    from synapsed_ingest import service

    start_logging(options.given_settings(), "ingest")
    settings = options.current_settings() if paths else _settings_with_patterns()
    for path in paths:
        request_indexing(settings.store, path, **options.patterns())
    asyncio.run(until_stopped(service.serve(settings)))


@click.command()
@options.store_option
@options.model_options
def worker() -> None:
    """Take parsing and embedding jobs from SYNAPSE_REDIS_URL."""
    import asyncio

    from synapsed.running import until_stopped
    from synapsed_ingest import service

    settings = options.given_settings()
    start_logging(settings, "worker")
    asyncio.run(until_stopped(service.work(settings)))


def _settings_with_patterns() -> Settings:
    """With no folder to save them for, patterns apply to every workspace for this run."""
    patterns = {name: value for name, value in options.patterns().items() if value is not None}
    return msgspec.structs.replace(options.current_settings(), **patterns)


def _announce(settings: Settings, url: str, token: str) -> None:
    if settings.log_format == "json":
        # Nobody is watching, and whatever collects the log collects stdout too.
        notice(f"Synapsed is serving {settings.db_path} at {url}")
    else:
        print_lines(_endpoints(settings, url, token))
    if settings.web_open:
        browser.open_browser(settings, url, token)


def _endpoints(settings: Settings, url: str, token: str) -> Iterator[str]:
    secret = "" if settings.no_auth else f"?token={quote(token, safe='')}"
    yield f"Synapsed is serving {settings.db_path}"
    if settings.web:
        yield f"  Web UI                 {browser.link(settings, url, token)}"
    yield f"  MCP (Streamable HTTP)  {url}/mcp{secret}"
    yield f"  MCP (SSE)              {url}/sse{secret}"
    yield f"  REST                   {url}/api/status{secret}"
    yield f"  OpenAPI                {url}/schema{secret}"
    records = read_records(settings.store)
    for record in records:
        yield f"  Workspace              {record.root}"
    if not records and not settings.demo:
        yield "No folder is indexed yet. Add one with `synapsed index PATH`."
