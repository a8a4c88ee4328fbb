import itertools
import os

import pytest

from synapsed import Synapse


@pytest.fixture
async def other(tmp_path, embedder, request):
    """A second store, with a memory of its own in the same kind of database."""
    url = ""
    if os.environ.get("SYNAPSE_DATABASE_URL"):
        url = request.getfixturevalue("postgres").new_database()
    path = tmp_path / "other" / "synapse.db"
    async with Synapse(db_path=path, embedder=embedder, database_url=url) as opened:
        yield opened


@pytest.fixture
def exported(tmp_path):
    """``await exported(store)`` gives a new file that holds its export."""
    numbers = itertools.count()

    async def export(store, **only):
        path = tmp_path / f"export{next(numbers)}.jsonl"
        await store.export_to(path, **only)
        return path

    return export
