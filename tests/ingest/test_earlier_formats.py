"""An upgrade leaves no index of an earlier format behind."""

from synapsed_shared.workspaces import workspace_id
from tests.support.indexes import index_file
from tests.support.repos import write


async def test_indexing_with_no_worker_deletes_the_earlier_format(synapse, tmp_path):
    root, store = write(tmp_path / "app", {"a.py": "x = 1\n"}), synapse.settings.store
    earlier = f"{workspace_id(root.resolve())}.v1.db"
    write(store.indexes, {earlier: "", f"{earlier}-wal": "", f"{earlier}-shm": ""})
    other = write(tmp_path / "other", {"b.py": "y = 2\n"})
    await synapse.index(other, embed=False)
    await synapse.index(root, embed=False)
    assert not list(store.indexes.glob(f"{earlier}*"))
    assert set(store.indexes.glob("*.db")) == {index_file(store, root), index_file(store, other)}
