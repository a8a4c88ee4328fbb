"""A request asks only once what has changed, unless it has waited for a change."""

from synapsed_ingest.service import index_once
from synapsed_query.operations import workspaces
from synapsed_query.search import code_source
from tests.support.repos import write


async def test_a_search_that_waits_for_indexing_judges_memories_by_the_new_code(
    synapse, tmp_path, monkeypatch
):
    root = write(tmp_path / "app", {"pay.py": "def refund():\n    return 30\n"})
    await synapse.index(root, embed=False)
    await synapse.remember("A refund takes 30 days", target_scope="pay.py::refund")
    write(root, {"pay.py": "def refund():\n    return 60\n"})
    # As when a client connects, and a worker has yet to look at the disk.
    request = workspaces.IndexRequest(workspace_path=str(root))
    record = await workspaces.register_workspace(synapse.context, request)
    synapse.settings.store.heartbeat.touch()
    wait_for = code_source.wait_for

    async def while_indexing(*arguments):
        await index_once(synapse.settings, record, None)
        return await wait_for(*arguments)

    monkeypatch.setattr(code_source, "wait_for", while_indexing)
    hits = (await synapse.hybrid_query("refund", scopes=["pay.py"])).results
    assert any("return 60" in hit.content for hit in hits if hit.type == "symbol")
    assert [hit.anchor.status for hit in hits if hit.anchor] == ["stale"]
