import time

import pytest

from synapsed import Synapse
from tests.support.memories import CODE, Clock
from tests.support.repos import repository


@pytest.fixture
def clock(monkeypatch):
    """Moves the system's time of day forward. Timers are not affected."""
    moved, real = Clock(), time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() + moved.nanoseconds)
    return moved


@pytest.fixture
def open_store(tmp_path, embedder):
    def open_(**options):
        return Synapse(
            db_path=tmp_path / "store" / "synapse.db", **{"embedder": embedder} | options
        )

    return open_


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "app", CODE)


@pytest.fixture
async def indexed(open_store, repo):
    """A client in the indexed project "app"."""
    async with open_store(workspace=repo) as synapse:
        await synapse.index(repo, embed=False)
        yield synapse
