"""Time a new worktree's indexing, and Claude Code's hooks as whole processes.

python -m benchmarks.clients prepare FOLDER --source REPOSITORY
python -m benchmarks.clients worktree FOLDER
python -m benchmarks.clients hooks FOLDER
"""

import ast
import asyncio
import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path

import click
import psutil

from synapsed import Synapse

_SYNAPSED = [sys.executable, "-P", "-m", "synapsed"]
_GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-C"]
_NOTED_FILES = 100
_NOTES_PER_FILE = 10
_RUNS = 30
Folder = click.Path(resolve_path=True, path_type=Path)


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=Folder)
@click.option("--source", type=Folder, required=True, help="A Python project.")
def prepare(folder: Path, source: Path) -> None:
    """Index a copy of the source, and write memories about its files."""
    if not (root := folder / "main").exists():
        shutil.copytree(source, root, ignore=shutil.ignore_patterns(".git"))
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
            subprocess.run([*_GIT, root, *command], check=True)

    async def run() -> None:
        async with Synapse(db_path=folder / "synapse.db") as synapse:
            await _index(synapse, root)
            for file in _noted_files(root):
                for function in _functions(file)[:_NOTES_PER_FILE]:
                    text = f"Check the callers of {function.name} before changing it."
                    await synapse.remember(text, target_scope=f"{file}::{function.name}")

    asyncio.run(run())


@main.command()
@click.argument("folder", type=Folder)
def worktree(folder: Path) -> None:
    root, worktree, database = folder / "main", folder / "worktree", folder / "synapse.db"

    async def index_worktree() -> None:
        async with Synapse(db_path=database) as synapse:
            await _index(synapse, worktree)
            await synapse.forget_workspace(str(worktree))

    subprocess.run([*_GIT, root, "worktree", "add", "-q", "--detach", worktree], check=True)
    asyncio.run(index_worktree())
    subprocess.run([*_GIT, root, "worktree", "remove", worktree], check=True)


@main.command()
@click.argument("folder", type=Folder)
def hooks(folder: Path) -> None:
    root, database = folder / "main", folder / "synapse.db"
    _time_hook("Read, service down", folder, "PostToolUse")
    serve = [*_SYNAPSED, "serve", "--db", str(database), "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as service:
        try:
            assert service.stdout
            service.stdout.readline()
            catch_up = [*_SYNAPSED, "index", str(root), "--db", str(database)]
            subprocess.run(catch_up, capture_output=True, check=True)
            _time_hook("Session start", folder, "SessionStart")
            _time_hook("Read", folder, "PostToolUse")
            _time_hook("Prompt", folder, "UserPromptSubmit")
            _edit_noted_files(root)
            subprocess.run(catch_up, capture_output=True, check=True)
            _time_hook("Read, just edited", folder, "PostToolUse")
            children = psutil.Process(service.pid).children()
            query = next(child for child in children if "query" in child.cmdline())
            query.suspend()
            try:
                _time_hook("Read, service hung", folder, "PostToolUse")
            finally:
                query.resume()
        finally:
            service.terminate()
    subprocess.run([*_GIT, root, "checkout", "-q", "."], check=True)


async def _index(synapse: Synapse, root: Path) -> None:
    started = time.perf_counter()
    report = await synapse.index(root)
    seconds = time.perf_counter() - started
    print(f"{root.name}: {report.state} in {seconds:.1f} s, {report.embeddings_stored} embedded")


def _noted_files(root: Path) -> list[Path]:
    files = sorted(root.rglob("*.py"))
    random.Random(0).shuffle(files)
    return list(itertools.islice(filter(_functions, files), _NOTED_FILES))


def _functions(file: Path) -> list[ast.FunctionDef]:
    try:
        body = ast.parse(file.read_bytes()).body
    except SyntaxError:
        return []
    return [node for node in body if isinstance(node, ast.FunctionDef)]


def _edit_noted_files(root: Path) -> None:
    for file in _noted_files(root):
        lines = file.read_bytes().splitlines(keepends=True)
        last = _functions(file)[0].body[-1]
        lines.insert(last.end_lineno or 0, b" " * last.col_offset + b"print()\n")
        file.write_bytes(b"".join(lines))


def _time_hook(label: str, folder: Path, name: str) -> None:
    milliseconds, answered, judged = [], 0, 0
    for file in (files := _noted_files(folder / "main")[:_RUNS]):
        event = {
            "hook_event_name": name,
            "session_id": str(uuid.uuid4()),
            "cwd": str(folder / "main"),
            "tool_input": {"file_path": str(file)} if name == "PostToolUse" else {},
        }
        command = [*_SYNAPSED, "hook", "--db", str(folder / "synapse.db")]
        started = time.perf_counter()
        output = subprocess.check_output(command, input=json.dumps(event).encode())
        milliseconds.append(1000 * (time.perf_counter() - started))
        answered += bool(output)
        judged += bool(output) and b"not checked" not in output
    print(
        f"| {label} | {statistics.median(milliseconds):.0f} ms | {max(milliseconds):.0f} ms "
        f"| {answered} of {len(files)} | {judged} |"
    )


if __name__ == "__main__":
    main()
