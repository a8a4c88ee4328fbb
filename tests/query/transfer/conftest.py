import itertools

import pytest

from synapsed import Synapse


@pytest.fixture
async def other(tmp_path, embedder):
    """A second store."""
    async with Synapse(db_path=tmp_path / "other" / "synapse.db", embedder=embedder) as opened:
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
