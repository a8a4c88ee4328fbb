"""The tools under comparison, each as an MCP server over stdio with a scratch home."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp_types import TextContent

from benchmarks.labels import Span

SYNAPSED = [sys.executable, "-P", "-m", "synapsed"]
CODEGRAPH_PACKAGE = "@colbymchenry/codegraph@1.6.1"
CODEGRAPH_OFFLINE = {
    "DO_NOT_TRACK": "1",
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    "CODEGRAPH_NO_DOWNLOAD": "1",
    "CODEGRAPH_NO_DAEMON": "1",
}
_SEMBLE_PACKAGES = ["semble[mcp]==0.7.0", "tokenizers<1"]


@dataclass(frozen=True)
class Tool:
    name: str
    command: list[str]
    serve: list[str]
    variables: dict[str, str]

    @property
    def environment(self) -> dict[str, str]:
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("SYNAPSE_", "PYTHON"))
        }
        # A tool's own `git status` must not hold the lock that the branch switch needs.
        return inherited | self.variables | {"GIT_OPTIONAL_LOCKS": "0"}

    def run(self, *arguments: str | Path, cwd: Path) -> str:
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            cwd=cwd,
            env=self.environment,
            input="",
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{self.name} {arguments[0]} failed: {done.stderr[-2000:]}")
        return done.stdout

    @contextlib.asynccontextmanager
    async def connect(self, root: Path) -> AsyncIterator[Client]:
        program, *arguments = self.command + self.serve
        server = StdioServerParameters(
            command=program, args=arguments, env=self.environment, cwd=root
        )
        with open(os.devnull, "w") as nowhere:  # noqa: ASYNC230
            async with Client(stdio_client(server, errlog=nowhere)) as client:
                yield client

    async def search(self, client: Client, root: Path, query: str) -> str:
        tool, arguments = self.search_call(root, query)
        return await call(client, tool, **arguments)

    def search_call(self, root: Path, query: str) -> tuple[str, dict[str, Any]]:
        """The name and arguments of the tool's usual search, asked for ten hits."""
        searches: dict[str, tuple[str, dict[str, Any]]] = {
            "synapsed": ("synapse_hybrid_query", {}),
            "semble": ("search", {"repo": str(root), "top_k": 10}),
            "codegraph": ("codegraph_explore", {}),
        }
        tool, arguments = searches[self.name]
        return tool, arguments | {"query": query}


async def call(client: Client, tool: str, **arguments: Any) -> str:
    reply = await client.call_tool(tool, arguments)
    text = "".join(block.text for block in reply.content if isinstance(block, TextContent))
    if reply.is_error:
        raise RuntimeError(f"{tool} failed: {text}")
    return text


def spans(answer: str) -> list[Span]:
    """The hits in an answer from Synapsed or semble."""
    return [
        Span(hit.get("path") or hit["file_path"], hit["start_line"], hit["end_line"])
        for hit in json.loads(answer).get("results", [])
    ]


def synapsed(home: Path, **variables: str) -> Tool:
    variables |= {"SYNAPSE_DB_PATH": str(home / "synapse.db"), "SYNAPSE_PORT": "0"}
    return Tool("synapsed", SYNAPSED, [], variables)


def semble(work: Path, home: Path, model: Path | None) -> Tool:
    environment = work / "semble"
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "-q", *_SEMBLE_PACKAGES], check=True)
    variables = {"SEMBLE_CACHE_LOCATION": str(home), "HF_HUB_DISABLE_TELEMETRY": "1"}
    # Its own model stays in the real home's cache, so that no run pays for the download.
    variables |= {"SEMBLE_MODEL_NAME": str(model), "HOME": str(home)} if model else {}
    return Tool("semble", [str(environment / "bin/semble")], [], variables)


def codegraph(work: Path, home: Path) -> Tool:
    program = work / "node/node_modules/.bin/codegraph"
    if not program.exists():
        subprocess.run(["npm", "install", "--prefix", work / "node", CODEGRAPH_PACKAGE], check=True)
    variables = CODEGRAPH_OFFLINE | {"HOME": str(home), "CODEGRAPH_MCP_TOOLS": "explore,search"}
    return Tool("codegraph", [str(program)], ["serve", "--mcp"], variables)
