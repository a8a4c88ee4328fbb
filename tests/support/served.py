"""Real ``synapsed`` processes on a scratch store and a free port."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client

from synapsed.presence import read_presence, stop_service
from synapsed_shared.store import Store

SYNAPSED = [sys.executable, "-P", "-m", "synapsed"]
TRANSPORTS = ("http", "sse", "stdio")


@contextlib.contextmanager
def serving(folder, *arguments, **variables):
    """Run ``synapsed serve ARGUMENTS`` on a store in ``folder``, with extra variables."""
    with scratch(folder, **variables) as served:
        served.start("serve", *arguments)
        yield served


@contextlib.contextmanager
def scratch(folder, **variables):
    """A store with nothing running yet. Whatever is started for it is stopped afterwards."""
    served = Served(Path(folder), variables)
    try:
        yield served
    finally:
        served.close()


class Served:
    def __init__(self, folder, variables):
        self.store = Store(folder.resolve() / "store" / "synapse.db")
        self.store.create()
        self.log = folder / "synapsed.log"
        self.environment = (
            {name: value for name, value in os.environ.items() if not name.startswith("SYNAPSE_")}
            | {"SYNAPSE_DB_PATH": str(self.store.database), "SYNAPSE_PORT": "0"}
            | {"CLAUDE_PROJECT_DIR": ""}
            | variables
        )
        # No project: a client started here registers nothing.
        self.nowhere = Path(folder.anchor)
        self.process = None
        self.http = httpx.Client(trust_env=False, timeout=60)
        self._started = []

    def start(self, *arguments):
        """Run a command that serves, and wait until it answers."""
        before = read_presence(self.store)
        self.process = self.spawn(*arguments)

        def answers():
            assert self.process.poll() is None, self.log.read_text()
            service = read_presence(self.store)
            return service and service != before and service.port and self.is_healthy()

        eventually(answers)
        self.http.base_url = self.url
        self.http.headers["Authorization"] = f"Bearer {self.token}"

    def spawn(self, *arguments, cwd=None, variables=None, **streams):
        """Start any command. Its output goes to ``self.log`` unless ``streams`` say otherwise."""
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [*SYNAPSED, *map(str, arguments)],
                cwd=cwd or self.nowhere,
                env=self.environment | (variables or {}),
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | streams,
            )
        self._started.append(process)
        return process

    def cli(self, *arguments, cwd=None, check=True, stdin="", **variables):
        done = subprocess.run(
            [*SYNAPSED, *map(str, arguments)],
            cwd=cwd or self.nowhere,
            env=self.environment | variables,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    @contextlib.asynccontextmanager
    async def mcp(self, transport, workspace=None, *, graph=None, tools=None, **client_options):
        """The SDK's own client over "http", "sse" or "stdio"."""
        options = {name: value for name, value in [("graph", graph), ("tools", tools)] if value}
        with self.log.open("a") as log:
            if transport == "stdio":
                flags = [f"--{name}={value}" for name, value in options.items()]
                command = StdioServerParameters(
                    command=SYNAPSED[0],
                    args=[*SYNAPSED[1:], *flags],
                    env=self.environment,
                    cwd=workspace or self.nowhere,
                )
                server = stdio_client(command, errlog=log)
            else:
                query = httpx.QueryParams(token=self.token, workspace=workspace or "", **options)
                sse = transport == "sse"
                server = sse_client(f"{self.url}/sse?{query}") if sse else f"{self.url}/mcp?{query}"
            async with Client(server, **client_options) as client:
                yield client

    def wait_until_ready(self, states=("ready",)):
        def ready():
            workspaces = self.http.get("/api/status").raise_for_status().json()["workspaces"]
            return all(workspace["state"] in states for workspace in workspaces)

        eventually(ready, seconds=120)

    def is_healthy(self):
        try:
            return self.http.get(f"{self.url}/health").status_code == 200
        except httpx.TransportError:
            return False

    def processes(self, role):
        """This store's "supervisor" (on demand), "query" or "ingest" processes."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                is_role = process.cmdline()[3:5] == ["synapsed.child", role]
                if is_role and Path(process.cwd()) == self.store.folder:
                    found.append(process)
        return found

    @property
    def url(self):
        return read_presence(self.store).url

    @property
    def token(self):
        return read_presence(self.store).token

    def close(self):
        self.http.close()
        stop_service(self.store)
        for process in self._started:
            process.terminate()
            with process:
                process.wait(30)
        # A client may have started another before it was ended.
        stop_service(self.store)


def result_of(reply):
    """The JSON in a successful tool result."""
    assert not reply.is_error, reply.content[0].text
    return json.loads(reply.content[0].text)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not so after {seconds} s."
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
