"""Running the tools, each on a copy of the repository, and reading their call edges."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from benchmarks.call_graph.score import Edge

_PACKAGES = (
    "@colbymchenry/codegraph@1.6.1",
    "@sourcegraph/scip-python@0.6.6",
    "@sourcegraph/scip-typescript@0.4.0",
)
_OFFLINE = {
    "DO_NOT_TRACK": "1",
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    "CODEGRAPH_NO_DOWNLOAD": "1",
    "CODEGRAPH_NO_DAEMON": "1",
}
_OUR_CALLS = """
    SELECT caller.path, line, callee.path, target.name, target.start_line, target.end_line, resolved
    FROM edges
    JOIN nodes file ON file.key = edges.file AND file.type = 'file'
    JOIN files caller ON caller.id = file.file_id
    JOIN nodes target ON target.key = edges.target AND target.type = 'symbol'
    JOIN files callee ON callee.id = target.file_id
    WHERE relation = 'CALLS'
"""
_CODEGRAPH_CALLS = """
    SELECT source.file_path, line, target.file_path, target.name, target.start_line, target.end_line
    FROM edges
    JOIN nodes source ON source.id = edges.source
    JOIN nodes target ON target.id = edges.target
    WHERE edges.kind IN ('calls', 'instantiates') AND line IS NOT NULL
"""


def install(work: Path) -> None:
    if not (work / "tools" / "node_modules").exists():
        subprocess.run(["npm", "install", "--prefix", str(work / "tools"), *_PACKAGES], check=True)


def synapsed_edges(root: Path) -> list[Edge]:
    with copy_of(root) as copy:
        store = copy.parent / "synapse.db"
        command = [sys.executable, "-P", "-m", "synapsed", "index", str(copy), "--no-embed"]
        environment = os.environ | {"SYNAPSE_DB_PATH": str(store)}
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
        (index,) = copy.parent.glob("synapse.db.d/index/*.db")
        return read_edges(index)


def codegraph_edges(root: Path, work: Path) -> list[Edge]:
    with copy_of(root) as copy:
        run_tool(["codegraph", "init", str(copy)], copy, work)
        return read_edges(copy / ".codegraph" / "codegraph.db", _CODEGRAPH_CALLS)


def read_edges(database: Path, query: str = _OUR_CALLS) -> list[Edge]:
    with closing(apsw.Connection(str(database), apsw.SQLITE_OPEN_READONLY)) as db:
        return [Edge(*row) for row in db.execute(query)]


def run_tool(command: list[str], folder: Path, work: Path) -> bytes:
    programs = work / "tools" / "node_modules" / ".bin"
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | _OFFLINE | {"PATH": path, "HOME": str(folder.parent)}
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        check=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ).stdout


@contextmanager
def copy_of(root: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield shutil.copytree(root, Path(scratch).resolve() / root.name)
