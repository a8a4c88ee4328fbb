"""Asking for an index while a worker runs."""

import asyncio
import json
import subprocess
import sys

import pytest

from tests.support.indexes import watching
from tests.support.repos import write


@pytest.mark.system
async def test_the_command_leaves_the_work_to_the_worker_and_loads_no_indexer(synapse, tmp_path):
    root = write(tmp_path / "app", {"a.py": "def a(): ...\n"})
    arguments = ["index", root, "--no-embed", "--db", synapse.settings.store.database]
    command = [sys.executable, "-X", "importtime", "-m", "synapsed", *arguments]
    async with watching(synapse, root, embed=False):
        write(root, {"b.py": "def b(): ...\n"})
        done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)

    assert json.loads(done.stdout)["symbolsIndexed"] == 2
    assert "synapsed.api" in done.stderr
    assert "synapsed_ingest.service" not in done.stderr
