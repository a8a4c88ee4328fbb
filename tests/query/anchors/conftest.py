import pytest

from synapsed import Synapse
from tests.support import repos


class Project:
    """A repository with a store, indexed after each change."""

    def __init__(self, synapse, root):
        self.synapse = synapse
        self.root = root

    async def start(self, files):
        repos.repository(self.root, files)
        await self.synapse.index(self.root, embed=False)

    async def change(self, files, commit=None):
        """A file given as None is deleted. Gives the commit's id, if it makes one."""
        repos.write(self.root, {path: text for path, text in files.items() if text is not None})
        for path in (path for path, text in files.items() if text is None):
            (self.root / path).unlink()
        made = commit and repos.commit(self.root, commit)
        await self.synapse.index(self.root, embed=False)
        return made

    async def note(self, target, text=None, **fields):
        stored = await self.synapse.remember(text or f"About {target}", target, **fields)
        return stored.entity_id

    async def anchor(self, memory_id):
        return (await self.synapse.get_memory(memory_id)).anchor

    async def status(self, memory_id):
        return (await self.anchor(memory_id)).status

    async def recalled(self, *scopes, **filters):
        return [m.id for m in (await self.synapse.recall(list(scopes), **filters)).memories]


@pytest.fixture
async def project(tmp_path, embedder):
    root = tmp_path / "app"
    root.mkdir()
    store = tmp_path / "store" / "synapse.db"
    async with Synapse(db_path=store, embedder=embedder, workspace=root) as synapse:
        yield Project(synapse, root)
